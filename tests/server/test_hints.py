import re

from lsprotocol import types as lsp

from server.driver import ADD
from server.test_hover import TEMPLATE

NEST = """\
kernel void nest(global int *restrict b) {
    for (int i = 0; i < 1000; i++) {
        int x = i;
        #pragma unroll
        for (int k = 0; k < 4; k++) x ^= k << i;
        for (int j = 0; j < 1000; j++) b[i * 1000 + j] = x;
    }
}
"""


def test_loops_and_global_accesses_have_hints(editor):
    editor.open("k.cl", ADD)
    loop, accesses = editor.hints("k.cl")
    assert loop[0] == 2
    assert re.fullmatch(r"II 1 · 1,048,576 trips · (99|100)% of time", loop[1])
    assert accesses[0] == 3
    assert re.fullmatch(r"b: burst 100%, a: \w+ 100%", accesses[1])


def test_a_kernel_has_a_lens_that_opens_the_report(editor):
    editor.open("k.cl", ADD)
    (lens,) = editor.lenses("k.cl")
    shape = r"about [\d.]+ ms · could be \d+ us · limited by .+ · [\d.]+% of the device"
    assert re.fullmatch(shape, lens.command.title)
    editor.execute(lens.command)
    assert editor.client.shown_documents[-1].uri.endswith(".html")


def test_each_kind_can_be_switched_off(editor):
    editor.open("k.cl", ADD)
    editor.diagnostics("k.cl")
    refreshes = editor.refreshes
    editor.configure(loopHints=False, kernelLenses=False)
    assert ({line for line, _ in editor.hints("k.cl")}, list(editor.lenses("k.cl"))) == ({3}, [])
    assert editor.refreshes > refreshes
    editor.configure(accessHints=False)
    assert ({line for line, _ in editor.hints("k.cl")}, len(editor.lenses("k.cl"))) == ({2}, 1)


def test_the_outline_nests_loops_in_kernels(editor):
    def tree(symbol):
        return symbol.name[:10], [tree(child) for child in symbol.children]

    editor.open("k.cl", NEST)
    (kernel,) = editor.request(
        lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, lsp.DocumentSymbolParams(editor.document("k.cl"))
    )
    assert tree(kernel) == ("nest", [("for (int i", [("for (int k", []), ("for (int j", [])])])
    assert kernel.children[0].children[0].detail == "unrolled 4x"


def test_hints_in_cpp_fit_vs_codes_limit_and_lead_with_the_worst(editor):
    crowded = TEMPLATE.replace(
        "sum += in[i];", "sum += in[i] + out[i + 1] * in[i * 64 + 1] + out[2 * i + 9];"
    )
    editor.open("k.cpp", crowded)
    hints = dict(editor.hints("k.cpp"))
    assert re.match(r"II (?!1 )\d+ \(slowest of 2\)", hints[6])
    assert re.fullmatch(r"in: [\w -]+ \d%, .*\d more", hints[7])
    assert max(map(len, hints.values())) <= 43


def test_a_hints_tooltip_has_every_instantiation(editor):
    editor.open("k.cpp", TEMPLATE)
    lines = lsp.Range(lsp.Position(5, 0), lsp.Position(5, 99))
    (hint,) = editor.request(
        lsp.TEXT_DOCUMENT_INLAY_HINT, lsp.InlayHintParams(editor.document("k.cpp"), lines)
    )
    tooltip = editor.request(lsp.INLAY_HINT_RESOLVE, hint).tooltip.value
    assert re.findall(r"\*\*loop\*\* in `(.*?)`", tooltip) == ["Sum<double>", "Sum<int>"]


def test_an_ndrange_kernels_loop_is_rated_by_the_iteration(editor):
    body = "float s = 0; for (int i = 0; i < n; i++) s += a[i]; b[get_global_id(0)] = s;"
    editor.open(
        "k.cl", f"kernel void k(global float *restrict a, global float *restrict b, int n) {{ {body} }}"
    )
    assert re.match(r"1 cycle per iteration", editor.lenses("k.cl")[0].command.title)

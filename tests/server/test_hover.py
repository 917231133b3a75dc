import re

from lsprotocol import types as lsp

from server.driver import ADD, SUM

TILED = """\
kernel void tiled(global const float *restrict a, global float *restrict b, int k) {
    float tile[4096];
    for (int i = 0; i < 4096; i++)
        tile[i] = a[i * 16];
    for (int j = 0; j < 4096; j++)
        b[j] = tile[(j + k) & 4095];
}
"""
TEMPLATE = """\
#include <sycl/sycl.hpp>
template <typename T> class Sum;
template <typename T> void run(sycl::queue &q, T *in, T *out) {
    q.single_task<Sum<T>>([=]() [[intel::kernel_args_restrict]] {
        T sum = 0;
        for (int i = 0; i < 65536; i++)
            sum += in[i];
        *out = sum;
    });
}
void both(sycl::queue &q, int *i, double *d) {
    run<int>(q, i, i + 65536);
    run<double>(q, d, d + 65536);
}
"""
CHANNEL = """\
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int items __attribute__((depth(4)));
kernel void producer(global const int *restrict a) {
    for (int i = 0; i < 1024; i++)
        write_channel_intel(items, a[i]);
}
kernel void consumer(global int *restrict b) {
    for (int i = 0; i < 1024; i++)
        b[i] = read_channel_intel(items);
}
"""


def test_a_loop_shows_its_critical_path_with_links_and_the_arithmetic(editor):
    editor.open("k.cl", SUM)
    page = editor.hover("k.cl", "for")
    ii = int(re.search(r"\*\*loop\*\*: II (\d+)", page)[1])
    assert ii > 1
    assert "Critical path, through `sum`" in page
    assert re.search(rf"1\. \[line 4\]\({re.escape(editor.uri('k.cl'))}#L4\): .*add", page)
    assert f"= II {ii}" in page
    assert re.search(r"1,048,576 iterations x [\d.]+ cycles / \d+ MHz = [\d.]+ ms", page)


def test_a_kernel_shows_time_area_and_what_was_assumed(editor):
    editor.open("k.cl", ADD)
    page = editor.hover("k.cl", "add")
    assert re.search(r"\*\*kernel `add`\*\*: single task · about [\d.]+ ms", page)
    assert re.search(r"^Area +ALUTs +FFs +RAMs +DSPs", page, re.MULTILINE)
    assert "board a10gx (the default)" in page


def test_an_unbound_count_gives_the_formula_and_the_way_to_bind_it(editor):
    editor.open("k.cl", ADD.replace("1048576", "n").replace("b)", "b, int n)"))
    assert "`// loopsight: n=4096`" in editor.hover("k.cl", "add")
    editor.replace("k.cl", "kernel", "// loopsight: n=4096\nkernel")
    assert "4,096 trips" in editor.hover("k.cl", "for")


def test_an_access_a_buffer_and_an_array_each_have_a_page(editor):
    editor.open("k.cl", TILED)
    access = editor.hover("k.cl", "a[i * 16]")
    assert "**load from `a`**" in access
    assert "stride of `64` bytes" in access
    assert "**buffer `a`**: 1 LSU" in editor.hover("k.cl", "a, global")
    array = editor.hover("k.cl", "tile[4096]")
    assert "**array `tile`**: on-chip RAM" in array
    assert "16 KiB asked for" in array
    assert "The array, at [line 2]" in editor.hover("k.cl", "tile[(j")


def test_a_pragma_shows_half_and_twice_its_factor(editor):
    editor.open("k.cl", "#define N 4\n" + ADD.replace("    for", "    #pragma unroll N\n    for"))
    rows = re.findall(
        r"^(\d+)(?: \(now\))?  +1  +([\d.]+) ([mu])s", editor.hover("k.cl", "unroll"), re.MULTILINE
    )
    assert [factor for factor, *_ in rows] == ["2", "4", "8"]
    seconds = [float(value) * {"m": 1e-3, "u": 1e-6}[unit] for _, value, unit in rows]
    assert seconds[0] > seconds[1] > seconds[2]


def test_a_directive_that_shapes_no_kernel_still_has_its_help(editor):
    editor.open("k.cl", CHANNEL + "void unused(int *a) {\n#pragma ivdep\nfor (;;) a[0] = depth(1); }\n")
    assert editor.hover("k.cl", "epth(4)").startswith("**`depth`**")
    assert "share no memory" in editor.hover("k.cl", "ivdep")
    assert editor.hover("k.cl", "depth(1)") is None


def test_an_access_outside_any_loop_is_not_called_inefficient(editor):
    editor.open("k.cl", SUM)
    assert (5, "out: burst once") in editor.hints("k.cl")
    assert "efficient" not in editor.hover("k.cl", "*out = sum")


def test_every_instantiation_is_shown(editor):
    editor.open("k.cpp", TEMPLATE)
    page = editor.hover("k.cpp", "for (")
    assert "**loop** in `Sum<int>`: II 1 " in page
    assert re.search(r"\*\*loop\*\* in `Sum<double>`: II (?!1 )", page)
    assert page.index("Sum<double>") < page.index("Sum<int>")
    assert [lens.command.title.partition(":")[0] for lens in editor.lenses("k.cpp")] == [
        "Sum<double> (slowest of 2)"
    ]


def test_a_channel_shows_both_ends_and_leads_to_the_other(editor):
    editor.open("k.cl", CHANNEL)
    page = editor.hover("k.cl", "write_channel")
    assert "depth 4 asked for" in page
    assert "`producer` writes" in page
    assert "`consumer` reads" in page

    def lines_from(words):
        params = lsp.DefinitionParams(editor.document("k.cl"), editor.position("k.cl", words))
        return [
            each.range.start.line + 1 for each in editor.request(lsp.TEXT_DOCUMENT_DEFINITION, params) or ()
        ]

    assert lines_from("write_channel") == [9]
    assert lines_from("items, a") == [9]
    assert lines_from("read_channel") == [5]
    assert lines_from("items __attr") == [5, 9]
    assert lines_from("producer") == []


def test_a_bare_client_gets_plain_text_and_a_flat_outline(start_editor):
    editor = start_editor(lsp.ClientCapabilities(), options={"board": "pac_a10"})
    editor.open("k.cl", SUM)
    page = editor.hover("k.cl", "for")
    assert page.startswith("loop: II ")
    assert "1. line 4: " in page
    assert "pac_a10" in page
    symbols = editor.request(
        lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, lsp.DocumentSymbolParams(editor.document("k.cl"))
    )
    assert [each.container_name for each in symbols] == [None, "total"]


def test_a_figure_of_one_is_singular_and_a_range_has_two_ends(editor):
    editor.open("k.cl", ADD.replace("    for", "    #pragma unroll 16\n    for").replace("a[i]", "a[i * 16]"))
    assert re.search(r"fMAX of \d+ to \d+ MHz gives [\d.]+ ms\.", editor.hover("k.cl", "add"))
    editor.change("k.cl", ADD)
    assert "iterations x 1 cycle /" in editor.hover("k.cl", "for")

"""Whatever the editor sends, the server lives on, and what it shows equals a fresh analysis."""

import os
import random
from concurrent.futures import Future

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from loopsight.analysis import analyse
from loopsight.output.hover.labels import STATE_SIZES_LABEL, kernel_labels, loop_hint
from loopsight.output.hover.places import places_on
from loopsight.settings.schema import Settings
from server.driver import ADD, ALIASED, SUM
from server.editing import DESIGN, HEADER, SYCL, edited


def assert_fresh(editor, name):
    texts = {str(editor.folder / each): text for each, text in editor.texts.items()}

    def read(path):
        if path not in texts:
            raise FileNotFoundError(path)
        return texts[path]

    path = str(editor.folder / name)
    fresh = analyse([path], Settings(), read)
    shown = [
        (
            each.code,
            each.range.start.line + 1,
            each.range.start.character + 1,
            each.message.partition("\nhelp")[0].replace("\n", " "),
        )
        for each in editor.diagnostics(name)
    ]
    own = [each for each in fresh.findings if each.location.path == path]
    assert shown == [(each.code, each.location.line, each.location.column, each.message) for each in own]
    assert [each.command.title for each in editor.lenses(name)] == [
        title
        for _, text, lacks in kernel_labels(fresh, path)
        for title in [text] + [STATE_SIZES_LABEL] * lacks
    ]
    places, room = list(places_on(fresh, path, range(1000))), 80 if name.endswith(".cl") else 43
    lines = {each.location.end_line for each in places}
    loops = {
        (line, loop_hint([each for each in places if each.location.end_line == line], room)) for line in lines
    }
    hints = editor.hints(name)
    assert all(any(line == at and text in hint for at, hint in hints) for line, text in loops if text)


@pytest.mark.parametrize(("name", "source"), [("k.cl", DESIGN), ("k.cpp", SYCL)], ids=["opencl", "sycl"])
def test_any_series_of_edits_equals_a_fresh_analysis(editor, name, source):
    chance, originals = random.Random(0), {name: source, "shared.h": HEADER}
    for each, text in originals.items():
        editor.open(each, text)
    for _ in range(25):
        for each in chance.choices(list(originals), k=chance.choice([1, 1, 4])):
            editor.change(each, edited(editor.texts[each], originals[each], chance))
        if name.endswith(".cl") or "single_task<" in editor.texts[name]:
            assert_fresh(editor, name)


def test_typing_a_kernel_in_gives_no_error_but_the_compilers(editor):
    editor.open("k.cl", "")
    source = "#define N 4\n" + SUM.replace("    for", "    #pragma unroll N\n    for")
    for length in range(1, len(source) + 1):
        editor.change("k.cl", source[:length])
        errors = [
            each for each in editor.diagnostics("k.cl") if each.severity == lsp.DiagnosticSeverity.Error
        ]
        assert [each.code for each in errors] in ([], ["compile-error"])
    assert_fresh(editor, "k.cl")


def test_a_burst_of_edits_requests_cancellations_and_closes(editor):
    chance, names, asked = random.Random(0), ["a.cl", "b.cl", "c.cl"], []
    at = lsp.Position(1, 5)
    for step in range(300):
        name, text = chance.choice(names), f"{chance.choice([ADD, ALIASED, SUM])}// {step}\n"
        if name not in editor.texts:
            editor.open(name, text)
        elif (roll := chance.random()) < 0.5:
            editor.change(name, text)
        elif roll < 0.6:
            editor.close(name)
        else:
            method, params = chance.choice(
                [
                    (lsp.TEXT_DOCUMENT_HOVER, lsp.HoverParams(editor.document(name), at)),
                    (
                        lsp.TEXT_DOCUMENT_CODE_ACTION,
                        lsp.CodeActionParams(
                            editor.document(name), lsp.Range(at, at), lsp.CodeActionContext([])
                        ),
                    ),
                ]
            )
            asked.append(editor.client.protocol.send_request(method, params, msg_id=f"burst {step}"))
            if roll < 0.8:
                editor.client.cancel_request(lsp.CancelParams(f"burst {step}"))
        if step % 40 == 0:
            editor.lenses(name)
    editor.until(lambda: all(answer.done() for answer in asked))
    failures = {error.code for answer in asked if (error := answer.exception())}
    assert failures <= {lsp.LSPErrorCodes.RequestCancelled, lsp.LSPErrorCodes.ContentModified}
    for name in editor.texts:
        assert_fresh(editor, name)
    assert all(editor.diagnostics(name) == [] for name in names if name not in editor.texts)


def test_malformed_messages_are_survived_and_requests_answered(editor):
    editor.open("k.cl", SUM)
    for body in (b"{not json", b"[]", b"null", b"\xff\xfe", b'{"jsonrpc": "2.0"}'):
        editor.send_raw(body)
    editor.send_raw({"method": "textDocument/didChange", "params": {"textDocument": 3}})
    unopened = {"uri": editor.uri("unopened.cl"), "version": 2}
    editor.send_raw(
        {
            "method": "textDocument/didChange",
            "params": {"textDocument": unopened, "contentChanges": [{"text": ""}]},
        }
    )
    editor.send_raw({"method": "textDocument/didClose", "params": {"textDocument": unopened}})
    editor.send_raw(
        {"method": "workspace/didChangeConfiguration", "params": {"settings": {"loopsight": [1]}}}
    )
    for method, params in [
        ("no/such", {}),
        (lsp.WORKSPACE_EXECUTE_COMMAND, lsp.ExecuteCommandParams("loopsight.tune", [editor.uri("k.cl")])),
    ]:
        with pytest.raises(JsonRpcException):
            editor.request(method, params)
    answer = editor.client.protocol._request_futures["bad"] = Future()
    editor.send_raw({"id": "bad", "method": "textDocument/hover", "params": {"textDocument": {}}})
    with pytest.raises(JsonRpcInvalidParams):
        editor.wait(answer)
    far = lsp.Position(2**31 - 1, 2**31 - 1)
    assert editor.request(lsp.TEXT_DOCUMENT_HOVER, lsp.HoverParams(editor.document("k.cl"), far)) is None
    assert editor.codes("k.cl") == ["data-dependency"]


def test_half_a_surrogate_pair_is_only_text(editor):
    editor.open("k.cl", '#include "\ud83d.h"\n' + SUM)
    assert "incomplete-analysis" in editor.codes("k.cl")


DOUBLING = "#define A0 x\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40)) + "A40\n"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(DOUBLING, id="doubling macros"),
        pytest.param('#include "k.cl"\n', id="include cycle"),
        pytest.param('#include "pipe"\n', id="include of a pipe"),
        pytest.param("kernel void k() { int x = " + "(" * 50_000, id="nesting"),
        pytest.param("\0\1\2" * 100, id="binary"),
        pytest.param("{% for i in range(4) %}\nkernel void k{{ i }}() {}\n{% endfor %}\n", id="template"),
        pytest.param("//" + "x" * 5_000_000, id="too long"),
    ],
)
def test_refused_input_gets_one_message_and_the_next_text_is_analysed(editor, text):
    os.mkfifo(editor.folder / "pipe")
    editor.open("k.cl", text)
    assert editor.codes("k.cl") == ["incomplete-analysis"]
    editor.change("k.cl", SUM)
    assert editor.codes("k.cl") == ["data-dependency"]

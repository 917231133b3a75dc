import pytest
from lsprotocol import types as lsp

SYCL = "#include <sycl/sycl.hpp>\n"


def completions(editor, name, text):
    editor.open(name, text + "@")
    params = lsp.CompletionParams(editor.document(name), editor.position(name, "@"))
    return {item.label: item for item in editor.request(lsp.TEXT_DOCUMENT_COMPLETION, params)}


@pytest.mark.parametrize(
    ("name", "text", "label", "replaced", "inserted", "absent"),
    [
        ("k.cl", "  #pragma ", "ii", "", "ii ${1:N}", "numbanks"),
        ("k.cl", "#pragma iv", "ivdep", "iv", "ivdep", "kernel_args_restrict"),
        ("k.cl", "int a[8] __attribute__((memory, numb", "numbanks", "numb", "numbanks(${1:N})", "unroll"),
        (
            "k.cpp",
            SYCL + "[[intel::in",
            "intel::initiation_interval",
            "intel::in",
            "intel::initiation_interval(${1:N})",
            "ii",
        ),
        ("k.cpp", SYCL + "#pragma ", "unroll", "", "unroll ${1:N}", "ii"),
    ],
)
def test_directives_are_completed_in_the_files_dialect(editor, name, text, label, replaced, inserted, absent):
    items = completions(editor, name, text)
    edit = items[label].text_edit
    assert (editor.text_at(name, edit.range), edit.new_text) == (replaced, inserted)
    assert items[label].documentation
    assert absent not in items


@pytest.mark.parametrize(
    ("name", "text"),
    [("k.cl", "int a = f("), ("k.cl", "#pragma unroll "), ("k.cpp", SYCL + "a[b["), ("host.cpp", "[[")],
)
def test_other_places_are_left_to_other_servers(editor, name, text):
    assert completions(editor, name, text) == {}

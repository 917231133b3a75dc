from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls import uris

from server.driver import ADD, ALIASED, SUM


def test_a_warning_comes_and_goes_with_the_text(editor):
    editor.open("k.cl", ADD)
    assert editor.codes("k.cl") == []
    editor.change("k.cl", ALIASED)
    assert editor.codes("k.cl") == ["missing-restrict"]
    editor.change("k.cl", ADD)
    assert editor.codes("k.cl") == []
    assert [each.version for each in editor.published] == [1, 2, 3]


def test_a_diagnostic_has_its_place_related_lines_and_a_page(editor):
    editor.open("k.cl", SUM)
    (found,) = editor.diagnostics("k.cl")
    assert (found.code, found.source) == ("data-dependency", "loopsight")
    assert found.severity == lsp.DiagnosticSeverity.Warning
    assert editor.text_at("k.cl", found.range) == "for (int i = 0; i < 1048576; i++)"
    effect, cause, remedy, *_ = found.message.splitlines()
    assert (effect.endswith("cycles:"), "`sum`" in cause, remedy.startswith("help: ")) == (True, True, True)
    assert 3 in {each.location.range.start.line for each in found.related_information}
    assert Path(uris.to_fs_path(found.code_description.href)).read_text().startswith("# data-dependency")


def test_closing_takes_the_diagnostics_away(editor):
    editor.open("k.cl", SUM)
    assert editor.diagnostics("k.cl")
    editor.close("k.cl")
    assert editor.diagnostics("k.cl") == []


def test_host_code_is_left_alone(editor):
    editor.open("main.cpp", '#include "missing.hpp"\nint main() { for (int i = 0; i < N; i++) f(i); }\n')
    assert (editor.diagnostics("main.cpp"), editor.hints("main.cpp")) == ([], [])
    assert editor.hover("main.cpp", "for") is None


@pytest.mark.parametrize(("client", "encoding"), [("neovim", "utf-8"), ("visual-studio-code", "utf-16")])
def test_columns_count_the_editors_units(start_editor, client, encoding):
    editor = start_editor(client, encoding)
    wide = ALIASED.replace("kernel", "/* é 🙂 */ kernel").replace("    for", "\f/* 求和 🙂 */ for")
    editor.open("k.cl", wide.replace("\n", "\r\n"))
    (found,) = editor.diagnostics("k.cl")
    assert editor.text_at("k.cl", found.range) == "for (int i = 0; i < 1048576; i++)"
    assert "**loop**" in editor.hover("k.cl", "for (")
    assert editor.hover("k.cl", " for (") is None
    editor.act("k.cl", "for (", "`restrict`")
    assert editor.texts["k.cl"] == wide.replace("int *", "int *restrict ").replace("\n", "\r\n")
    assert editor.codes("k.cl") == []

"""Headers, settings, and files that change behind the editor's back."""

from server.driver import ADD, SUM

MAIN = '#define REAL double\n#include "../include/sum.h"\n'
HEADER = SUM.replace("double", "REAL")
TYPED = '#include "types.h"\n' + HEADER


def test_a_header_takes_its_context_from_a_saved_file_that_includes_it(editor):
    editor.save("device/main.cl", MAIN)
    editor.save("include/sum.h", HEADER)
    editor.open("include/sum.h")
    assert editor.codes("include/sum.h") == ["data-dependency"]
    assert "through `sum`" in editor.hover("include/sum.h", "for")


def test_an_open_includer_is_preferred_and_followed(editor):
    editor.save("device/main.cl", MAIN)
    editor.save("include/sum.h", HEADER)
    editor.open("include/sum.h")
    editor.open("device/other.cl", MAIN.replace("double", "int"))
    assert editor.codes("include/sum.h") == []
    editor.replace("device/other.cl", "REAL int", "REAL double")
    assert editor.codes("include/sum.h") == ["data-dependency"]
    editor.change("device/other.cl", ADD)
    assert editor.codes("include/sum.h") == ["data-dependency"]


def test_an_included_cl_file_belongs_to_the_outermost(editor):
    editor.save("main.cl", '#define REAL double\n#include "middle.cl"\n')
    editor.save("middle.cl", '#include "sum.cl"\n')
    editor.save("sum.cl", HEADER)
    editor.open("sum.cl")
    assert editor.codes("sum.cl") == ["data-dependency"]


def test_findings_in_a_closed_header_are_shown_there_while_its_user_is_open(editor):
    editor.save("include/sum.h", HEADER)
    editor.open("device/main.cl", MAIN)
    assert editor.codes("device/main.cl") == []
    assert [each.code for each in editor.shown("include/sum.h")] == ["data-dependency"]
    editor.close("device/main.cl")
    assert editor.codes("include/sum.h") == []


def test_an_unsaved_header_refreshes_its_users_until_it_is_closed(editor):
    editor.save("types.h", "typedef int REAL;\n")
    editor.open("k.cl", TYPED)
    editor.open("types.h")
    assert editor.codes("k.cl") == []
    editor.replace("types.h", "int", "double")
    assert editor.codes("k.cl") == ["data-dependency"]
    editor.close("types.h")
    assert editor.codes("k.cl") == []


def test_a_header_that_the_build_makes_later_is_noticed(editor):
    editor.open("k.cl", TYPED)
    assert "incomplete-analysis" in editor.codes("k.cl")
    editor.save("types.h", "typedef double REAL;\n")
    editor.until(lambda: [each.code for each in editor.shown("k.cl")] == ["data-dependency"])


def test_the_editors_settings_apply_at_once_and_win(editor):
    editor.save("loopsight.toml", 'board = "385a"\n[defines]\nREAL = "int"\n')
    editor.open("k.cl", HEADER)
    assert editor.codes("k.cl") == []
    editor.configure(defines={"REAL": "double"}, board=None)
    assert editor.codes("k.cl") == ["data-dependency"]
    assert "Estimated for 385a" in editor.hover("k.cl", "for")
    editor.configure(defines={"REAL": "double"}, board="pac_a10")
    assert "board pac_a10 (the editor's settings)" in editor.hover("k.cl", "total")


def test_a_new_project_file_applies_and_its_mistakes_are_shown_in_it(editor):
    editor.open("k.cl", SUM)
    assert editor.codes("k.cl") == ["data-dependency"]
    editor.save("loopsight.toml", 'ignore = ["data-dependency"]\nbord = "pac_a10"\n')
    editor.until(lambda: editor.shown("loopsight.toml"))
    (mistake,) = editor.shown("loopsight.toml")
    assert (mistake.range.start.line, "bord" in mistake.message) == (1, True)
    assert editor.codes("k.cl") == []


def test_bad_editor_settings_are_named_once_and_the_rest_works(editor):
    editor.configure(loopHints="yes", bord="pac_a10")
    editor.open("k.cl", SUM)
    editor.diagnostics("k.cl")
    editor.replace("k.cl", "sum = 0", "sum = 1")
    assert editor.codes("k.cl") == ["data-dependency"]
    first, second = (each.message for each in editor.client.messages)
    assert all(word in first + second for word in ("loopHints", "bord"))

import re

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from server.driver import ADD, ALIASED, SUM

OUTDATED = """\
#pragma OPENCL EXTENSION cl_altera_channels : enable
channel int items;
kernel void source(void) { write_channel_altera(items, 1); }
kernel void sink(global int *out) { *out = read_channel_altera(items); }
"""
HOST = """\
void multiply(const float *a, const float *b, float *c) {
    for (int i = 0; i < 1024; i++)
        for (int j = 0; j < 1024; j++) {
            float sum = 0;
            for (int k = 0; k < 1024; k++)
                sum += a[i * 1024 + k] * b[k * 1024 + j];
            c[i * 1024 + j] = sum;
        }
}
"""


def test_a_quick_fix_names_its_gain_and_clears_the_warning(editor):
    editor.open("k.cl", ALIASED)
    action = editor.act("k.cl", "for", "`restrict`")
    assert re.search(r"II \d+ to 1", action.title)
    assert [each.code for each in action.diagnostics] == ["missing-restrict"]
    assert not action.is_preferred, "it rests on an assumption"
    assert (editor.texts["k.cl"], editor.codes("k.cl")) == (ADD, [])


def test_a_fix_is_also_offered_on_the_line_that_causes_the_finding(editor):
    editor.open("k.cl", SUM)
    editor.act("k.cl", "sum += ", "partial sums")
    assert editor.codes("k.cl") == []


def test_a_finding_can_be_ignored(editor):
    editor.open("k.cl", SUM)
    editor.act("k.cl", "for", "data-dependency")
    assert "// loopsight: ignore[data-dependency]" in editor.texts["k.cl"]
    assert editor.codes("k.cl") == []


def test_an_edit_is_stamped_with_its_version(editor):
    editor.open("k.cl", ALIASED)
    action = editor.actions("k.cl", "for")[0]
    editor.change("k.cl", "\n" + ALIASED)
    assert not editor.apply(action.edit)


def test_fix_all_makes_only_safe_changes(editor):
    editor.configure(compiler="21.1")
    editor.open("k.cl", OUTDATED + ALIASED)
    (action,) = editor.actions("k.cl", "kernel", only=[lsp.CodeActionKind.SourceFixAll])
    editor.apply(action.edit)
    assert editor.texts["k.cl"] == OUTDATED.replace("_altera", "_intel") + ALIASED
    assert editor.codes("k.cl") == ["missing-restrict"]


def test_a_line_with_nothing_to_gain_has_no_actions(editor):
    editor.open("k.cl", ADD)
    assert list(editor.actions("k.cl", "}")) == []


def test_tune_shows_progress_and_applies_the_choice(editor):
    editor.open("k.cl", ADD)
    editor.act("k.cl", "add", "Tune add")
    (question,) = editor.questions
    assert len(question.actions) > 1
    assert "#pragma unroll" in editor.texts["k.cl"]
    (reports,) = editor.client.progress_reports.values()
    assert (reports[0].kind, reports[-1].kind) == ("begin", "end")


def test_optimize_shows_gain_and_price_and_applies_the_choice(editor):
    editor.open("k.cl", ADD)
    editor.act("k.cl", "add", "Optimize add")
    question, last_word = editor.questions
    assert [each.title for each in last_word.actions] == ["Apply", "Discard"]
    assert "the speed" in question.actions[0].title
    assert "of the device" in question.actions[0].title
    assert "#pragma unroll" in editor.texts["k.cl"]
    (reports,) = editor.client.progress_reports.values()
    assert (reports[0].kind, reports[-1].kind) == ("begin", "end")


def test_a_host_loop_is_estimated_and_ported_on_request(editor):
    editor.open("host.cpp", HOST)
    editor.act("host.cpp", "for (int i", "offloading")
    assert "gen9_gt2" in editor.client.messages[0].message
    assert "sycl" in editor.texts["host.cpp"]
    assert editor.lenses("host.cpp")


def test_a_resting_cursor_tries_no_fix_until_the_user_asks(editor):
    editor.open("k.cl", ALIASED)
    assert list(editor.actions("k.cl", "}", automatic=True)) == []
    look, ignore = editor.actions("k.cl", "for", automatic=True)
    assert (look.title, ignore.title) == (
        "Look for fixes for missing-restrict",
        "Ignore missing-restrict here",
    )
    editor.execute(look.command)
    assert re.search(r"`restrict`.*II \d+ to 1", editor.questions[0].actions[0].title)
    assert editor.texts["k.cl"] == ADD


def test_a_resting_cursor_gets_the_fixes_that_are_known(editor):
    editor.open("k.cl", ALIASED)
    asked = [each.title for each in editor.actions("k.cl", "for") if not each.disabled]
    assert [each.title for each in editor.actions("k.cl", "for", automatic=True)] == asked


def test_looking_for_fixes_is_refused_once_the_text_has_changed(editor):
    editor.open("k.cl", ALIASED)
    look, _ = editor.actions("k.cl", "for", automatic=True)
    editor.change("k.cl", "\n" + ALIASED)
    with pytest.raises(JsonRpcException, match="has changed"):
        editor.execute(look.command)

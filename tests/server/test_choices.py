"""What becomes of a choice: it is shown before it is made, and an edit in between does not lose it."""

import re
from pathlib import Path

import pytest
from pygls import uris

from server.driver import ADD
from server.test_actions import HOST

UNSIZED = ADD.replace("1048576", "n").replace("b)", "b, int n)")


def shown_text(editor):
    return Path(uris.to_fs_path(editor.client.shown_documents[-1].uri)).read_text(encoding="utf-8")


def edit_at_question(editor, number, old, new):
    """The user edits while that question is open, and then gives the first answer to each."""

    def answer(titles):
        if len(editor.questions) == number:
            editor.replace(*editor.texts, old, new)
        return titles[0]

    editor.answer = answer


def test_optimize_shows_its_diff_and_assumptions_and_can_be_discarded(editor):
    source = ADD.replace("restrict ", "")
    editor.open("k.cl", source)
    editor.answer = lambda titles: "Discard" if "Discard" in titles else titles[0]
    editor.act("k.cl", "add", "Optimize add")
    assert re.search(
        r"It assumes that.*never overlap.*\n@@.*\n\+ *#pragma unroll", shown_text(editor), re.DOTALL
    )
    assert editor.texts["k.cl"] == source


def test_a_choice_from_tune_outlives_an_edit_elsewhere(editor):
    editor.open("k.cl", ADD)
    edit_at_question(editor, 1, "kernel void", "// A new remark.\n#define UNUSED 1\nkernel void")
    editor.act("k.cl", "add", "Tune add")
    assert re.search(r"(?s)A new remark.*#pragma unroll \d+\n *for", editor.texts["k.cl"])
    assert len(editor.questions) == 1


def test_a_choice_that_an_edit_outdates_is_not_applied_and_can_be_made_again(editor):
    editor.open("k.cl", ADD)
    edit_at_question(editor, 1, "i < 1048576", "i < 1000000")
    editor.act("k.cl", "add", "Tune add")
    assert "nothing was applied" in editor.questions[1].message
    assert (len(editor.questions), "#pragma unroll" in editor.texts["k.cl"]) == (3, True)


def test_a_diff_is_not_applied_to_other_text(editor):
    editor.open("k.cl", ADD)

    def answer(titles):
        if "Apply" in titles:
            editor.replace("k.cl", "+ 1", "+ 2")
        return None if titles == ["Run Again"] else titles[0]

    editor.answer = answer
    editor.act("k.cl", "add", "Optimize add")
    assert "nothing was applied" in editor.questions[-1].message
    assert editor.texts["k.cl"] == ADD.replace("+ 1", "+ 2")


def test_an_offload_that_is_run_again_follows_its_loop(editor):
    editor.open("host.cpp", HOST)
    edit_at_question(editor, 2, "void multiply", "\n\n\nvoid multiply")
    editor.act("host.cpp", "for (int i", "offloading")
    assert [each.message for each in editor.questions[::3]] == [
        f"Offload the loop at line {n}" for n in (2, 5)
    ]
    assert "sycl" in editor.texts["host.cpp"]


def test_an_offload_of_unknown_size_offers_to_state_it(editor):
    editor.open("host.cpp", HOST.replace("1024", "n").replace("*c)", "*c, int n)"))
    editor.answer = lambda titles: titles[-1]
    editor.act("host.cpp", "for (int i", "offloading")
    assert "(assumed size)" in shown_text(editor)
    assert re.search(r"// loopsight: n=\d+\n    for \(int i", editor.texts["host.cpp"])


@pytest.mark.parametrize("source", [UNSIZED, UNSIZED.replace("b[i] = a[i] + 1", "b[i] = a[i] / n")])
def test_after_tune_the_lens_shows_the_gain_and_the_share_that_were_promised(editor, source):
    def rate():
        return float(re.match(r"([\d.]+) cycles? per iteration", editor.lenses("k.cl")[0].command.title)[1])

    editor.open("k.cl", source)
    before = rate()
    editor.act("k.cl", "add", "Tune add")
    gain, share = re.search(r"([\d.]+)x the speed, (.*)", editor.questions[0].actions[0].title).groups()
    assert before / rate() == pytest.approx(float(gain), rel=0.1)
    assert editor.lenses("k.cl")[0].command.title.endswith(share)

"""An edit costs nothing in the kernels that it leaves alone."""

import pytest

from loopsight.analysis import Cache, analyse
from loopsight.settings.schema import Settings
from loopsight.timing import design
from support import reader
from timed_designs import BURSTS, EVERY_FOURTH, pair

ALONE = "kernel void fill(global int *restrict o) { for (int i = 0; i < 100000; i++) o[i] = i; }\n"
SOURCE = pair(BURSTS, EVERY_FOURTH) + ALONE


@pytest.fixture
def after_edit(monkeypatch):
    """Gives the timing of the edited text, and the costly steps that it took."""

    def edit(text):
        cache, steps = Cache(), []
        analyse(["k.cl"], Settings(), reader({"k.cl": SOURCE}), cache=cache)
        for name in ("run_kernel", "copies_of", "Group"):
            step = getattr(design, name)
            monkeypatch.setattr(design, name, lambda *a, name=name, step=step: steps.append(name) or step(*a))
        return analyse(["k.cl"], Settings(), reader({"k.cl": text}), cache=cache).timing, steps

    return edit


def test_a_new_line_redoes_nothing_but_moves_the_lines_named(after_edit):
    timing, steps = after_edit("// A note.\n" + SOURCE)
    assert steps == []
    assert "the loop at line 6" in timing.kernels[2].summary


def test_an_edit_of_another_kernel_leaves_the_network_alone(after_edit):
    timing, steps = after_edit(SOURCE.replace("100000", "200000"))
    assert steps == ["run_kernel", "copies_of"]
    assert timing.kernels[2].loops[0].trips == 200_000


def test_an_edit_in_a_network_leaves_the_other_end_alone(after_edit):
    timing, steps = after_edit(SOURCE.replace("i % 1024 < 256", "i % 512 < 128"))
    assert steps == ["run_kernel", "copies_of", "Group"]
    assert timing.channels[0].needed_depth == 96


def test_a_comment_that_binds_redoes_the_kernels_with_that_argument(after_edit):
    timing, steps = after_edit("// loopsight: n=8192\n" + SOURCE)
    assert steps.count("run_kernel") == 2
    assert timing.seconds

"""The pages that docs/write_fixes.py writes are current, and the walkthrough does what it says."""

import runpy
from itertools import pairwise
from pathlib import Path

import pytest

WRITER = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "write_fixes.py"))


@pytest.mark.parametrize("path", WRITER["PAGES"], ids=lambda path: path.name)
def test_page_is_current(path):
    assert path.read_text("utf-8") == WRITER["PAGES"][path](), "run `python docs/write_fixes.py`"


def test_every_step_of_the_walkthrough_gains_and_no_warning_is_left():
    stages = WRITER["replay"]()
    for before, after in pairwise(stage.report["kernels"][0] for stage in stages):
        assert after["seconds"] < before["seconds"] or after["area"]["alut"] < before["area"]["alut"]
    assert [each for each in stages[-1].report["findings"] if each["severity"] in ("warning", "error")] == []

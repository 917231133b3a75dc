"""The walkthrough's kernel computes the same at every step."""

import runpy
from pathlib import Path

from execution.harness.compare import Variant, compare_all


def test_output_is_unchanged(tmp_path):
    naive, *steps = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "write_fixes.py"))["replay"]()
    variants = [Variant(step.source, rounds=True) for step in steps]
    assert list(compare_all({naive.source: variants}, tmp_path).values()) == [None] * len(steps)

"""Fixes applied one after another, on generated kernels."""

import re

import pytest

from fixing import analysed
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.fix_all import fix_all
from slow_kernels import generate


@pytest.mark.parametrize("dialect", ["opencl", "sycl"])
@pytest.mark.parametrize("seed", range(14))
def test_fixing_ends_and_keeps_the_style(seed, dialect):
    source = generate(seed, dialect)
    analysis = analysed(source)
    outcome = fix_all(analysis, unsafe=True)
    (text,) = apply_edits(analysis.design.sources.texts, outcome.edits).values()
    after = analysed(text)
    assert not after.design.gaps
    assert fix_all(after, unsafe=True).applied == ()
    assert set(re.findall(r"\r?\n", text)) == set(re.findall(r"\r?\n", source))
    assert set("".join(re.findall(r"(?m)^[ \t]+", text))) == set("".join(re.findall(r"(?m)^[ \t]+", source)))
    assert sorted(re.findall(r"//.*", text)) == sorted(re.findall(r"//.*", source))
    assert not re.search(r"[ \t]\r?\n", text)


@pytest.mark.parametrize("seed", range(14))
def test_without_unsafe_nothing_is_assumed(seed):
    outcome = fix_all(analysed(generate(seed, "opencl")))
    assert all(fix.safe for fix in outcome.applied) and not any(fix.safe for fix in outcome.withheld)

"""A fix is safe only if it holds in every build, and says what it assumes of the others."""

import pytest

from builds import ASSUMED, PROVEN, REFUSED, total
from fixing import analysed, fix_by, refusal_by
from loopsight.analysis import analyse
from loopsight.fixes.fix_all import fix_all
from loopsight.settings.schema import Settings


@pytest.mark.parametrize("name", PROVEN)
def test_is_proven(name):
    case = PROVEN[name]
    fix, text = fix_by(case.rewrite, case.source, defines=case.defines)
    assert fix.assumption is None and case.expected in text
    assert text.count("#error") == case.source.count("#error")


@pytest.mark.parametrize("name", ASSUMED)
def test_is_assumed(name):
    case = ASSUMED[name]
    fix, text = fix_by(case.rewrite, case.source, defines=case.defines)
    assert case.expected in (fix.assumption or "") and not fix.safe
    assert not analysed(text, defines=case.defines).design.gaps


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(name):
    case = REFUSED[name]
    assert case.expected in refusal_by(case.rewrite, case.source, defines=case.defines)


@pytest.mark.parametrize(
    ("name", "other"), [("a default", ("W", "65")), ("an arm that cannot be read", ("A", "1"))]
)
def test_a_build_that_breaks_the_assumption_stops(name, other):
    _, text = fix_by(ASSUMED[name].rewrite, ASSUMED[name].source)
    assert any("This code assumes" in gap.message for gap in analysed(text, defines=(other,)).design.gaps)


@pytest.mark.parametrize(("body", "is_fixed"), [("cells[i] = i", True), ("return", False)])
def test_a_header_that_only_another_build_includes_is_read(tmp_path, body, is_fixed):
    (tmp_path / "log.h").write_text(f"#define LOG(i) {body}\n")
    above = '#ifdef A\n#include "log.h"\n#else\n#define LOG(i)\n#endif\n'
    (tmp_path / "k.cl").write_text(total("LOG(i);", above))
    result = fix_all(analyse([str(tmp_path / "k.cl")], Settings()), select=["private-variable"])
    assert bool(result.applied) == is_fixed

"""A fix is safe only if it holds in every build, and says what it assumes of the others."""

import pytest

from builds import ASSUMED, PROVEN, REFUSED, W, columns, total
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


def test_the_guard_follows_the_header_that_gives_the_default(tmp_path):
    (tmp_path / "sizes.h").write_text(W)
    above = '#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#include "sizes.h"\n'
    (tmp_path / "k.cl").write_text(columns("W", 64, above))
    result = fix_all(analyse([str(tmp_path / "k.cl")], Settings()), select=["interchange"], unsafe=True)
    assert '"sizes.h"\n\n#if W != 64\n' in result.analysis.design.sources.texts[str(tmp_path / "k.cl")]


@pytest.mark.parametrize(
    "more",
    [
        "#ifdef A\nkernel void more() { write_channel_altera(c, unknown()); }\n#endif",
        "#define PUT(v) write_channel_altera(c, v)",
        "#if 0\nkernel void more() { write_channel_altera(c, 2); }\n#endif",
    ],
)
def test_all_old_channel_calls_change_together(more):
    source = f"""#pragma OPENCL EXTENSION cl_altera_channels : enable
        channel int c;
        kernel void put() {{ write_channel_altera(c, 1); }}
        kernel void get(global int *out) {{ *out = read_channel_altera(c); }}
        {more}
        """
    fix, text = fix_by("current-spelling", source, compiler="19.1")
    assert fix.safe and "altera" not in text

"""Rewrites on awkward code. Gains are left out of it, so that a slower result cannot hide a wrong one."""

import pytest

from fixing import analysed, drafts_by
from traps import REFUSED, REWRITTEN, opencl


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused_with_the_reason(name):
    trap = REFUSED[name]
    texts, reasons = drafts_by(trap.rewrite, trap.source)
    assert list(texts) == []
    assert trap.expected in reasons


@pytest.mark.parametrize("name", REWRITTEN)
def test_is_rewritten(name):
    trap = REWRITTEN[name]
    texts, reasons = drafts_by(trap.rewrite, trap.source)
    assert texts, reasons
    for text in texts:
        assert trap.expected in text
        assert not analysed(text).design.gaps


@pytest.mark.parametrize(
    ("rewrite", "start", "update", "assumption"),
    [
        ("accumulator", "float t = 0", "if (keys[i]) t += xs[i];", None),
        ("accumulator", "float t = 0", "if (keys[i]) t = t + fabs(xs[i]); else t -= ys[i + 1];", None),
        ("accumulator", "float t = xs[0]", "if (keys[i]) t += xs[i];", "rounding"),
        ("accumulator", "float t = 0", "if (keys[i]) t += (float)(xs[i] * xs[i + 1]);", "rounding"),
        ("accumulator", "float t = 0", "if (keys[i]) t += i & 1 ? xs[i] : -(xs[i] * m);", "rounding"),
        ("accumulator", "float t = 0", "if (keys[i]) t = t + xs[i] + xs[i + 1];", "rounding"),
        ("partial-sums", "double t = 0", "if (xs[i] > t) t = xs[i];", None),
        ("partial-sums", "double t = 0", "if (keys[i] && t < xs[i]) t = xs[i];", None),
        ("partial-sums", "double t = 0", "t = fmax(t, fabs((double)xs[i]));", None),
        ("partial-sums", "double t = 0", "if (xs[i] >= t) t = xs[i];", "is -0.0"),
        ("partial-sums", "double t = -1", "if (xs[i] > t) t = xs[i];", "is -0.0"),
        ("partial-sums", "double t = 1", "t = max((double)xs[i], t);", "is NaN"),
        ("partial-sums", "double t = 1", "t *= xs[i];", "overflows"),
    ],
)
def test_a_regrouping_names_what_it_may_change(rewrite, start, update, assumption):
    texts, _ = drafts_by(
        rewrite, opencl(f"\n{start};\nfor (int i = 0; i < n; i++) {{ {update} }}\nys[0] = t;\n")
    )
    (draft,) = texts.values()
    assert assumption in draft.assumption if assumption else draft.assumption is None

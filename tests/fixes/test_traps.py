"""Rewrites on awkward code. Gains are left out of it, so that a slower result cannot hide a wrong one."""

import pytest

from fixing import analysed, drafts_by
from traps import REFUSED, REWRITTEN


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

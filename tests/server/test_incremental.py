"""The server's caches, without the protocol, so that a test chooses where an analysis is cancelled."""

import itertools
import random
from contextlib import suppress

import pytest

from loopsight.errors import Cancelled
from loopsight.fixes.offers import fixes_for
from loopsight.output.hover.page import hover_page
from loopsight.output.hover.places import places_on
from loopsight.output.markdown import to_markdown
from loopsight.output.report_json import report_json
from loopsight_lsp.designs import Designs, Snapshot
from loopsight_lsp.includers import Includers
from loopsight_lsp.options import Options, WorkspaceOptions
from server.driver import ADD, SUM
from server.editing import DESIGN, HEADER, SYCL, edited

SETTINGS = [{}, {"board": "pac_a10"}, {"clock": 300}, {"flags": "-fp-relaxed"}, {"params": {"count": 5}}]


def analysed(designs, path, texts, settings=None, checkpoint=lambda: None):
    options = WorkspaceOptions(Options(overrides=settings or {}))
    return designs.outcomes_for(path, Snapshot(dict(texts), options, Includers()), checkpoint)[-1]


def cancel_after(checkpoints):
    passed = itertools.count()

    def checkpoint():
        if next(passed) >= checkpoints:
            raise Cancelled

    return checkpoint


def all_that_is_shown(outcome):
    """Hovers on pragmas analyse variants, so they also try the cache that those use."""
    if not (analysis := outcome.analysis):
        return outcome.refusal
    places = sorted(places_on(analysis, outcome.source, range(10_000)), key=lambda place: place.location)
    pages = [hover_page(analysis, outcome.resolved, [place], cache=outcome.trial_cache) for place in places]
    return report_json(analysis, ()), [to_markdown(page) for page in pages]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("name", "source"), [("k.cl", DESIGN), ("k.cpp", SYCL)], ids=["opencl", "sycl"])
def test_edits_cancellations_and_trials_leave_no_trace(tmp_path, caplog, name, source, seed):
    chance, path = random.Random(seed), str(tmp_path / name)
    originals = {path: source, str(tmp_path / "shared.h"): HEADER}
    texts, settings, designs = dict(originals), {}, Designs()
    for _ in range(25):
        changed = chance.choice(list(texts))
        texts[changed] = edited(texts[changed], originals[changed], chance)
        settings = chance.choice(SETTINGS) if chance.random() < 0.2 else settings
        checkpoint = cancel_after(chance.choice([chance.randrange(20), chance.randrange(100), 10**9, 10**9]))
        with suppress(Cancelled):
            outcome = analysed(designs, path, texts, settings, checkpoint)
            assert not outcome.resolved.mistakes
            assert all_that_is_shown(outcome) == all_that_is_shown(analysed(Designs(), path, texts, settings))
            for finding in outcome.analysis.findings[:1] if outcome.analysis else ():
                fixes_for(outcome.analysis, finding, cache=outcome.trial_cache, checkpoint=checkpoint)
    assert not caplog.records


def test_an_edit_redoes_only_the_kernel_that_it_touched(tmp_path):
    designs, path = Designs(), str(tmp_path / "k.cl")
    before = analysed(designs, path, {path: ADD + SUM})
    fixes_for(before.analysis, before.analysis.findings[0], cache=before.trial_cache)
    after = analysed(designs, path, {path: "\n" + ADD.replace("+ 1", "* 3") + SUM})
    pairs = zip(before.analysis.estimate.kernels, after.analysis.estimate.kernels, strict=True)
    assert [old is new for old, new in pairs] == [False, True]

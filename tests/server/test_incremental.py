"""The server's caches, without the protocol, so that a test chooses where an analysis is cancelled."""

import random
from contextlib import suppress
from itertools import count, starmap

import pytest

from loopsight.errors import Cancelled
from loopsight.fixes.offers import fixes_for
from loopsight.ir.expressions import Call
from loopsight.ir.walk import walk
from loopsight.lowering import sycl_design
from loopsight.lowering.cxx import statements
from loopsight.lowering.sameness import alike
from loopsight.output.hover.page import hover_page
from loopsight.output.hover.places import places_on
from loopsight.output.markdown import to_markdown
from loopsight.output.report_json import report_json
from loopsight.rules import engine
from loopsight.syntax.chunks import split_chunks, split_edited
from loopsight_lsp.designs import Designs, Snapshot
from loopsight_lsp.includers import Includers
from loopsight_lsp.options import Options, WorkspaceOptions
from server.driver import ADD, SUM
from server.editing import (
    DESIGN,
    HEADER,
    LAUNCH_SWAPS,
    LAUNCHES,
    NEIGHBOURLY_SWAPS,
    NEIGHBOURS,
    PIPELINE,
    PIPELINE_SWAPS,
    SYCL,
    TEMPLATE_SWAPS,
    TEMPLATES,
    edited,
)

SETTINGS = [{}, {"board": "pac_a10"}, {"clock": 300}, {"flags": "-fp-relaxed"}, {"params": {"count": 5}}]


def analysed(designs, path, texts, settings=None, checkpoint=lambda: None):
    options = WorkspaceOptions(Options(overrides=settings or {}))
    return designs.outcomes_for(path, Snapshot(dict(texts), options, Includers()), checkpoint)[-1]


def cancel_after(checkpoints):
    passed = count()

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
    return report_json(analysis, ()), [to_markdown(page, str) for page in pages]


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


@pytest.mark.parametrize(("name", "source"), [("k.cl", DESIGN), ("k.cpp", SYCL)], ids=["opencl", "sycl"])
def test_comments_within_a_kernel_redo_nothing_and_move_its_findings(tmp_path, name, source):
    designs, path = Designs(), str(tmp_path / name)
    texts = {path: source, str(tmp_path / "shared.h"): HEADER}
    before = analysed(designs, path, texts)
    texts[path] = source.replace("sum = 0;", "sum /* so far */ = 0; // at first\n\n  /* one\n two */")
    after, fresh = analysed(designs, path, texts), analysed(Designs(), path, texts)
    assert after.analysis.estimate.kernels == before.analysis.estimate.kernels
    assert after.analysis.findings != before.analysis.findings
    assert all_that_is_shown(after) == all_that_is_shown(fresh)
    assert all_fixes(after) == all_fixes(fresh)


def all_fixes(outcome):
    analysis = outcome.analysis
    return [fixes_for(analysis, each, cache=outcome.trial_cache) for each in analysis.findings]


@pytest.mark.parametrize("seed", range(3))
def test_findings_that_are_kept_follow_the_rest_of_the_design(tmp_path, seed):
    """Other kernels fill the device, lower the clock, fail to parse, and move or respell what is quoted."""
    chance, path, designs = random.Random(seed), str(tmp_path / "k.cl"), Designs()
    text = NEIGHBOURS
    for _ in range(30):
        old, new = chance.choice(NEIGHBOURLY_SWAPS)
        text = text.replace(new, old, 1) if new in text else text.replace(old, new, 1)
        kept, fresh = (analysed(each, path, {path: text}).analysis for each in (designs, Designs()))
        assert report_json(kept, ()) == report_json(fresh, ())


@pytest.mark.parametrize("seed", range(2))
def test_kernels_of_one_host_function_and_their_fixes_follow_its_edits(tmp_path, seed):
    chance, path, designs, text = random.Random(seed), str(tmp_path / "k.cpp"), Designs(), LAUNCHES
    for _ in range(12):
        old, new = chance.choice(LAUNCH_SWAPS)
        text = text.replace(new, old, 1) if new in text else text.replace(old, new, 1)
        kept, fresh = (analysed(each, path, {path: text}) for each in (designs, Designs()))
        assert all_that_is_shown(kept) == all_that_is_shown(fresh)
        assert all_fixes(kept) == all_fixes(fresh)


@pytest.mark.parametrize(
    ("swap", "same"), [(LAUNCH_SWAPS[0], [False, True]), (("wait()", "wait(  ); q.wait()"), [True, True])]
)
def test_an_edit_of_a_host_function_keeps_the_kernels_that_it_leaves_alone(tmp_path, swap, same):
    designs, path = Designs(), str(tmp_path / "k.cpp")
    before, after = (
        analysed(designs, path, {path: text}).analysis for text in (LAUNCHES, LAUNCHES.replace(*swap))
    )
    assert [
        old is new for old, new in zip(before.estimate.kernels, after.estimate.kernels, strict=True)
    ] == same


def test_rules_run_again_only_for_the_kernel_that_was_edited(tmp_path, monkeypatch):
    designs, path, checked = Designs(), str(tmp_path / "k.cl"), set()
    analysed(designs, path, {path: ADD + SUM})
    monkeypatch.setattr(engine, "_problems", lambda rule, context, kernel: checked.add(kernel) or ())
    after = analysed(designs, path, {path: ADD.replace("+ 1", "* 30") + SUM}).analysis
    assert checked == {None, after.estimate.kernels[0]}
    assert [each.kernel for each in after.findings] == ["total"]


@pytest.mark.parametrize("opencl", [True, False])
def test_splitting_an_edited_text_equals_splitting_it_afresh(opencl):
    chance, text = random.Random(0), HEADER + DESIGN + SYCL
    pieces = ["{", "}", ";", '"', "'", "\n", "#", "kernel void ", "struct s ", "[[", "(", "catch", "", ""]
    ranges = list(split_chunks(text, opencl=opencl))
    for turn in range(3000):
        at = chance.randrange(len(text) + 1)
        now = text[:at] + chance.choice(pieces) + text[at + chance.choice([0, 0, 1, 9]) :]
        now = now if turn % 20 else HEADER + DESIGN + SYCL
        text, ranges = now, split_edited(now, text, ranges, opencl=opencl)
        assert ranges == list(split_chunks(text, opencl=opencl))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("text", "swaps"),
    [(TEMPLATES, TEMPLATE_SWAPS), (PIPELINE, PIPELINE_SWAPS)],
    ids=["templates", "pipeline"],
)
def test_what_is_kept_of_sycl_follows_its_types_helpers_pipes_and_callers(tmp_path, text, swaps, seed):
    chance, path, designs = random.Random(seed), str(tmp_path / "k.cpp"), Designs()
    for old, new in chance.sample(swaps * 2, 2 * len(swaps)):
        assert old in text or new in text
        text = text.replace(new, old, 1) if new in text else text.replace(old, new, 1)
        kept, fresh = (analysed(each, path, {path: text}).analysis for each in (designs, Designs()))
        assert kept.complete
        assert all(starmap(alike, zip(kept.design.kernels, fresh.design.kernels, strict=True)))
        assert report_json(kept, ()) == report_json(fresh, ())


@pytest.mark.parametrize(
    ("swap", "lowered"),
    [(("rows = 100", "rows = 999"), []), (("x * x;", "x;"), ["operator()"]), (("] = 0", "] = 1"), [""])],
)
def test_only_the_kernels_that_an_edit_reaches_are_lowered_again(tmp_path, monkeypatch, swap, lowered):
    designs, path, seen, real = Designs(), str(tmp_path / "k.cpp"), [], statements.function_body
    analysed(designs, path, {path: PIPELINE})
    monkeypatch.setattr(
        statements, "function_body", lambda *given: seen.append(given[0].name) or real(*given)
    )
    assert analysed(designs, path, {path: PIPELINE.replace(*swap)}).analysis.complete
    assert [name for name in seen if name not in ("inner", "outer", "step")] == lowered


def test_an_edit_lowers_no_plain_function_again_that_it_leaves_alone(tmp_path):
    def functions(text):
        (kernel,) = analysed(designs, path, {path: text}).analysis.design.kernels
        return {node.function for node in walk(kernel.body, into_calls=True) if isinstance(node, Call)}

    designs, path = Designs(), str(tmp_path / "k.cpp")
    before, text = functions(TEMPLATES), TEMPLATES.replace("i < 4096", "i < 512")
    after = functions(text)
    assert {each.name for each in after - before} == {"counted", "own", "gain"}
    edited = functions(text.replace("x * x", "x * x * x"))
    assert {each.name for each in edited - after} == {"counted", "own", "gain", "square", "norm"}


def test_comments_lower_nothing_but_a_stated_size_does(tmp_path, monkeypatch):
    designs, path, calls, real = Designs(), str(tmp_path / "k.cpp"), [], sycl_design.lower_sycl
    monkeypatch.setattr(sycl_design, "lower_sycl", lambda *given: calls.append(given) or real(*given))
    for comment, lowerings in (("", 1), ("// a note\n\n", 1), ("// loopsight: n=8\n", 2)):
        analysed(designs, path, {path: TEMPLATES.replace("int main", f"{comment}int main")})
        assert len(calls) == lowerings

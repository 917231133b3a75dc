"""The orders in which steps are tried. Most pay only together, so a recipe is judged as a whole."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from loopsight.errors import Cancelled
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.offers import fixes_for
from loopsight.fixes.optimizing.version import Version
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.steps import (
    carry,
    cheaper_functions,
    collapse,
    fixed_trips,
    for_loops,
    inline,
    jam,
    lanes,
    localise,
    lookup_table,
    one_build,
    plain_updates,
    private_bins,
    row_copy,
    scalar_replacement,
    single_store,
    sliding_window,
    stage,
    unroll,
    wavefront,
    work_groups,
    work_items,
)
from loopsight.fixes.rewrites.kernels import single_task
from loopsight.fixes.rewrites.loops import interchange
from loopsight.fixes.rewrites.memory import restrict
from loopsight.fixes.trial import NOTICEABLE
from loopsight.ir.statements import Loop

_log = logging.getLogger(__name__)
_MOST_REPEATS, _DEEPEST = 6, 5
_FEW, _MANY = 32, 1024
"""Copies of a statement that unrolling inner loops may make."""


@dataclass(frozen=True, slots=True)
class Move:
    propose: Callable[[KernelView, Loop], Step | None]
    is_needed: bool = False
    """Without it, the recipe has nothing to add to the others."""
    repeats: bool = False
    is_judged: bool = False
    """Whether it is dropped at once if it costs time or room."""
    takes_nest: bool = False
    """Whether the loop that is worked on may vanish into the loop around it."""


def _of_draft(draft: Draft | None) -> Step | None:
    return (
        Step(draft.action, draft.edits, tuple(filter(None, [draft.assumption])), draft.host)
        if draft
        else None
    )


def _restrict(view: KernelView) -> Step | None:
    carried = (each for loop in view.site.estimate.loops for each in loop.dependences)
    return (
        _of_draft(next(restrict.propose(view.site), None))
        if any(each.certainty == "alias" for each in carried)
        else None
    )


def _single_task(view: KernelView) -> Step | None:
    draft = next(single_task.propose(view.site), None) if view.site.is_sycl else None
    step, known = _of_draft(draft), view.site.analysis.settings.params
    return (
        replace(step, sizes=draft.settings.params[len(known) :])
        if step and draft and draft.settings
        else None
    )


def _sum_from_zero(view: KernelView, loop: Loop) -> Step | None:
    """A DSP block accumulates only from zero. The fix for that needs a plain variable, which a jam ends."""
    analysis = view.site.analysis
    findings = (each for each in analysis.findings if getattr(each.subject, "source", None) is loop)
    fixes = (fix for each in findings for fix in fixes_for(analysis, each, select=["accumulator"]).fixes)
    return next(
        (Step(each.action, each.edits, tuple(filter(None, [each.assumption]))) for each in fixes), None
    )


def _interchange(view: KernelView, loop: Loop) -> Step | None:
    """Makes innermost the loop that comes back to the same elements, which can then stay in variables."""
    outer = next(iter(view.site.code.loops_around(loop)), None)
    counter = view.subscripts.counters.get(outer) if outer else None
    updates = (each.subscript for each in view.references(loop) if each.writes)
    if not (outer and counter and any(each and counter.symbol not in each.symbols for each in updates)):
        return None
    site = replace(view.site, subject=view.site.copies(outer)[0])
    return _of_draft(next(interchange.propose(site), None))


_TO_SINGLE_TASK = (work_items.propose, _single_task, work_groups.propose)
_PREPARATION = (
    plain_updates.propose,
    localise.propose,
    inline.propose,
    _restrict,
    scalar_replacement.propose,
)
CHEAPER_FUNCTIONS = Move(cheaper_functions.propose)

_LANES, _COLLAPSE = Move(lanes.propose, is_needed=True), Move(collapse.propose)
_ONE_STORE = Move(single_store.propose, repeats=True)
_CARRY, _ACCUMULATE = Move(carry.propose), Move(_sum_from_zero)
_SUM_INNERMOST = (
    Move(_interchange, is_needed=True, takes_nest=True),
    Move(lambda view, _: scalar_replacement.propose(view), is_needed=True),
)
_ON_CHIP = (
    *(
        Move(partial(stage.propose, depth=depth, updated=updated), is_judged=True)
        for updated in (False, True)
        for depth in range(_DEEPEST)
    ),
    Move(lookup_table.propose, repeats=True),
    Move(private_bins.propose, repeats=True),
)


def _unroll(most_copies: int) -> Move:
    return Move(partial(unroll.propose, most_copies=most_copies), takes_nest=True)


def _fix_trips(most_copies: int) -> Move:
    return Move(partial(fixed_trips.propose, most_copies=most_copies), is_needed=True, takes_nest=True)


def _window(dimensions: int) -> Move:
    return Move(partial(sliding_window.propose, dimensions=dimensions), is_needed=True)


def _jam(outwards: int) -> Move:
    return Move(partial(jam.propose, outwards=outwards), is_needed=True)


RECIPES: Sequence[Sequence[Move]] = (
    *((_unroll(_MANY), _ONE_STORE, _window(dimensions), *_ON_CHIP) for dimensions in (3, 2, 1)),
    (Move(wavefront.propose, is_needed=True), *_ON_CHIP),
    (_unroll(_FEW), _ONE_STORE, _COLLAPSE, _CARRY, _LANES, *_ON_CHIP),
    (_COLLAPSE, _LANES, *_ON_CHIP),
    (Move(row_copy.propose, is_needed=True), _ONE_STORE, _LANES, *_ON_CHIP),
    *((_unroll(_FEW), Move(lanes.propose), _ACCUMULATE, _jam(outwards), *_ON_CHIP) for outwards in range(3)),
    *(
        (*_SUM_INNERMOST, Move(lanes.propose), _ACCUMULATE, _jam(outwards), *_ON_CHIP)
        for outwards in range(2)
    ),
    (_unroll(_MANY), _ONE_STORE, _COLLAPSE, _LANES, *_ON_CHIP),
    *((_fix_trips(_MANY), _ONE_STORE, _window(dimensions), *_ON_CHIP) for dimensions in (2, 1)),
    *((_fix_trips(most_copies), _LANES, *_ON_CHIP) for most_copies in (_FEW, _MANY)),
    (_unroll(_FEW), _CARRY, *_ON_CHIP),
)


class Cook:
    """Applies steps, and keeps the reasons why some could not be."""

    def __init__(self) -> None:
        self.refusals: dict[str, None] = {}
        self._made: dict[object, Version | None] = {}

    def attempt(
        self, version: Version, propose: Callable[[KernelView], Step | None], widen_to: Loop | None = None
    ) -> Version | None:
        try:
            step = propose(version.view)
            return version.after(step, widen_to=widen_to) if step else None
        except Refuse as reason:
            self.refusals[str(reason)] = None
        except Cancelled:
            raise
        except Exception:
            _log.exception("a step of `optimize` failed, and is left out")
        return None

    def repeat(self, version: Version, propose: Callable[[KernelView], Step | None]) -> Version:
        for _ in range(_MOST_REPEATS):
            if (result := self.attempt(version, propose)) is None:
                break
            version = result
        return version

    def prepared(self, version: Version) -> Version | None:
        """As a single task in the form that the recipes start from. None if it cannot become one."""
        for propose in (one_build.propose, for_loops.propose):
            version = self.repeat(version, propose)
        if version.estimate.kernel.kind == "ndrange":
            local, earlier = self.attempt(version, localise.propose) or version, dict(self.refusals)
            if (
                task := next(filter(None, (self.attempt(local, each) for each in _TO_SINGLE_TASK)), None)
            ) is None:
                return None
            version, self.refusals = task, earlier
        for propose in _PREPARATION:
            version = self.repeat(version, propose)
        return version

    def move(self, version: Version, move: Move) -> Version | None:
        key = (
            version,
            getattr(move.propose, "func", move.propose),
            *getattr(move.propose, "keywords", {}).values(),
        )
        if key not in self._made:
            self._made[key] = self._move(version, move)
        return self._made[key]

    def _move(self, version: Version, move: Move) -> Version | None:
        if not (hot := version.hot_loops()):
            return None
        loop, code = hot[0][0], version.site.code
        wider = [loop, *code.loops_around(loop)][-1] if move.takes_nest else None
        result = self.attempt(version, lambda view: move.propose(view, loop), wider)
        harms = result and (
            result.seconds > version.seconds * NOTICEABLE or result.share > max(1, version.share)
        )
        return None if harms and move.is_judged else result

    def follow(self, version: Version, recipe: Sequence[Move]) -> Version | None:
        for move in recipe:
            for _ in range(_MOST_REPEATS if move.repeats else 1):
                if (result := self.move(version, move)) is None:
                    if move.is_needed:
                        return None
                    break
                version = result
        return version

    def results(self, version: Version) -> Iterator[tuple[Sequence[Move], Version]]:
        """Of every recipe that applies, each text once."""
        seen = [version.texts]
        for recipe in RECIPES:
            if (result := self.follow(version, recipe)) and result.texts not in seen:
                seen.append(result.texts)
                yield recipe, result

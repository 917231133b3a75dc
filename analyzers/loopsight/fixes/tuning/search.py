"""Finds the front of time against area.

Loops that follow one another add their times and areas. So each is varied alone, the best combinations are
worked out from those differences, and only these go through the model. A factor stops growing once it no
longer fits or gains. Every point that is reported has been estimated in full.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

from loopsight.analysis import Analysis, Cache
from loopsight.errors import RefusedInput
from loopsight.fixes.draft import Refuse
from loopsight.fixes.trial import NOTICEABLE
from loopsight.fixes.tuning.knobs import Knob, compute_units, loop_knobs, simd_widths
from loopsight.fixes.tuning.macros import with_macros
from loopsight.fixes.tuning.points import Choice, Evaluator, Point, by_merit, front_of
from loopsight.fixes.tuning.workers import Workers
from loopsight.frames import recurses_deeply
from loopsight.ir.statements import Loop
from loopsight.source.figures import listing

MOST_MACRO_SETTINGS = 1_000
_SHORT_LOOP = 16
_MOST_COMBINATIONS = 24
_WORTH_A_ROW = 1.2


@dataclass(frozen=True, slots=True)
class Tuning:
    current: Point
    front: tuple[Point, ...]
    """All fit; the smallest comes first."""
    best: Point | None
    """None if nothing beats the kernel as it is."""
    tried: int
    """Points that went through the model."""
    covered: int
    """Points that the search chose among."""


class _Step(NamedTuple):
    """What some unroll factors add to the base."""

    weight: float
    seconds: float
    unrolls: Mapping[Loop, int]


@recurses_deeply
def tune(
    analysis: Analysis,
    kernel_name: str,
    *,
    macros: Mapping[str, Sequence[str]] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    checkpoint: Callable[[], None] = lambda: None,
    cores: int = 1,
) -> Tuning:
    """A long search uses as many `cores`, with the same result."""
    macros = macros or {}
    present = _evaluator(analysis, kernel_name, checkpoint)
    if not present.estimate.kernel.complete:
        raise RefusedInput(
            f"part of {kernel_name} could not be read, so it cannot be tuned; see `loopsight check`"
        )
    if (combinations := math.prod(map(len, macros.values()))) > MOST_MACRO_SETTINGS:
        raise RefusedInput(
            f"the macros' values make {combinations:,} combinations; the limit is {MOST_MACRO_SETTINGS:,}"
        )
    settings = [tuple(zip(macros, values, strict=True)) for values in product(*macros.values())]
    points, tried, covered, cache = [present.current], 0, 0, Cache()
    with closing(Workers(cores)) as workers:
        for index, setting in enumerate(settings):
            try:
                varied = with_macros(analysis, setting, cache, checkpoint) if setting else analysis
            except Refuse as reason:
                raise RefusedInput(f"{' '.join(map('='.join, setting))}: {reason}") from reason
            if len(varied.design.gaps) > len(analysis.design.gaps):
                continue
            evaluator = _evaluator(varied, kernel_name, checkpoint, setting, present if setting else None)
            search = _Search(evaluator, loop_knobs(varied, evaluator.estimate, macros), workers)
            for share in search.run():
                progress(int(100 * (index + share)), 100 * len(settings))
            points += evaluator.points.values()
            tried, covered = tried + len(evaluator.points), covered + search.size
    progress(100 * len(settings), 100 * len(settings))
    best = next(iter(by_merit(front_of(points))), None)
    shown = [each for each in front_of(points, _WORTH_A_ROW) if each is not best] + ([best] if best else [])
    front = tuple(front_of(shown, 1))
    return Tuning(
        present.current,
        front,
        best if best and _beats(best, present.current) else None,
        tried,
        max(covered, tried),
    )


def carried_over(point: Point, analysis: Analysis, checkpoint: Callable[[], None]) -> Point | None:
    """The same factors in a design that has been edited since, if they still fit and gain as much."""
    earlier = point.evaluator
    evaluator = _evaluator(analysis, earlier.estimate.kernel.name, checkpoint)
    then, now = (
        [each.analysis.design.sources.expanded(loop.header).split() for loop in each.factors]
        for each in (earlier, evaluator)
    )
    if then != now or point.choice.macros or not evaluator.estimate.kernel.complete:
        return None
    loops = dict(zip(earlier.factors, evaluator.factors, strict=True))
    unrolls = {loops[loop]: factor for loop, factor in point.choice.unrolls.items()}
    again = evaluator.point(replace(point.choice, unrolls=unrolls))
    return again if again.changes and again.fits and again.speedup * NOTICEABLE >= point.speedup else None


def _evaluator(
    analysis: Analysis,
    name: str,
    checkpoint: Callable[[], None],
    macros: tuple[tuple[str, str], ...] = (),
    original: Evaluator | None = None,
) -> Evaluator:
    kernels = {each.kernel.name: each for each in analysis.estimate.kernels}
    if name not in kernels:
        raise RefusedInput(
            f"there is no kernel '{name}'" + f", only {listing(list(kernels))}" * bool(kernels)
        )
    return Evaluator(analysis, kernels[name], checkpoint, macros, original)


def _beats(point: Point, current: Point) -> bool:
    is_smaller = point.weight * NOTICEABLE < current.weight and point.seconds < current.seconds * NOTICEABLE
    return is_smaller or point.seconds * NOTICEABLE < current.seconds or not current.fits


class _Search:
    def __init__(self, evaluator: Evaluator, knobs: list[Knob], workers: Workers) -> None:
        self.evaluator, self.knobs = evaluator, knobs
        self._prepare = partial(workers.prepare, evaluator)
        self.everything = [each for knob in knobs for each in knob.all()]
        self.widths = simd_widths(evaluator.analysis, evaluator.estimate)
        self.copies = compute_units(evaluator.analysis, evaluator.estimate)
        self.size = math.prod(map(_count, knobs)) * len(self.widths) * len(self.copies)

    def run(self) -> Iterator[float]:
        """Yields the share of the work that is done."""
        rolled = {knob.loop: 1 for knob in self.everything}
        # An array becomes registers only once all the short loops over it are unrolled, so try them together.
        short = {
            k.loop: k.trips for k in self.everything if k.trips and k.trips <= _SHORT_LOOP and not k.inner
        }
        bases = list(product(self.widths, [{}, short] if len(short) > 1 else [{}]))
        for index, (width, fixed) in enumerate(bases):
            base = Choice(rolled | fixed, width, self.copies[0])
            if not self.evaluator.point(base).fits:
                continue
            steps = [_Step(0, 0, {})]
            self._prepare([[_plus(base, each) for each in _options(knob, fixed)] for knob in self.everything])
            for done, knob in enumerate(self.knobs, 1):
                steps = _together(steps, self._steps(knob, base, fixed))
                yield (index + done / (len(self.knobs) + 1)) / len(bases)
            self._prepare([[_plus(base, step.unrolls)] for step in steps])
            found = [self.evaluator.point(_plus(base, step.unrolls)) for step in steps]
            front = [{**self.evaluator.factors, **point.choice.unrolls} for point in front_of(found)]
            replicated = [[Choice(unrolls, width, copies) for copies in self.copies] for unrolls in front]
            self._prepare(replicated)
            for chain in replicated:
                list(self.evaluator.rising(chain))
            yield (index + 1) / len(bases)

    def _steps(self, knob: Knob, base: Choice, fixed: Mapping[Loop, int]) -> list[_Step]:
        """Either the inner loops vary, or they are all unrolled and this one does."""
        steps, start = [_Step(0, 0, {})], self.evaluator.point(base)
        for inner in knob.inner:
            steps = _together(steps, self._steps(inner, base, fixed))
        if options := _options(knob, fixed):
            points = self.evaluator.rising(_plus(base, option) for option in options)
            steps += [
                _Step(p.weight - start.weight, p.seconds - start.seconds, o)
                for p, o in zip(points, options, strict=False)
            ]
            if (
                knob.trips
                and knob.trips <= _SHORT_LOOP
                and (whole := self.evaluator.point(_plus(base, options[-1]))).fits
            ):
                steps.append(_Step(whole.weight - start.weight, whole.seconds - start.seconds, options[-1]))
        return _undominated(steps)


def _options(knob: Knob, fixed: Mapping[Loop, int]) -> list[dict[Loop, int]]:
    """Each of its factors, with all inner loops unrolled."""
    inside = None if knob.loop in fixed else _all_unrolled(knob)
    return [] if inside is None else [inside | {knob.loop: factor} for factor in knob.factors]


def _all_unrolled(knob: Knob) -> dict[Loop, int] | None:
    """The factors that leave no loop inside this one, if there are any."""
    inner = [each for each in knob.all() if each is not knob]
    factors = {each.loop: each.trips for each in inner if each.trips and each.trips in each.factors}
    return factors if len(factors) == len(inner) else None


def _count(knob: Knob) -> int:
    own = len(knob.factors) - 1 if _all_unrolled(knob) is not None else 0
    return math.prod(map(_count, knob.inner)) + own


def _plus(base: Choice, unrolls: Mapping[Loop, int]) -> Choice:
    return replace(base, unrolls={**base.unrolls, **unrolls})


def _together(first: list[_Step], second: list[_Step]) -> list[_Step]:
    pairs = product(first, second)
    return _undominated(
        [_Step(a.weight + b.weight, a.seconds + b.seconds, {**a.unrolls, **b.unrolls}) for a, b in pairs]
    )


def _undominated(steps: list[_Step]) -> list[_Step]:
    kept: list[_Step] = []
    for step in sorted(steps, key=lambda each: each[:2]):
        if not kept or step.seconds < kept[-1].seconds:
            kept.append(step)
    if len(kept) <= _MOST_COMBINATIONS:
        return kept
    return [kept[index * (len(kept) - 1) // (_MOST_COMBINATIONS - 1)] for index in range(_MOST_COMBINATIONS)]

"""A choice of factors for one kernel, and what the model makes of it. No text is read again."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from loopsight.analysis import Analysis
from loopsight.fixes.sizes import pinned
from loopsight.fixes.trial import NOTICEABLE
from loopsight.fixes.tuning.groups import group_size
from loopsight.ir.declarations import Directive, directive_number
from loopsight.ir.design import Kernel
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.model.design import assemble
from loopsight.model.estimates import KernelEstimate
from loopsight.model.kernel import estimate_kernel
from loopsight.targets.resources import Area
from loopsight.timing.kernel import time_kernel
from loopsight.timing.results import Change

_MODEST_SHARE = 0.5
_WORTH_THE_DEVICE = 1.25


@dataclass(frozen=True, slots=True)
class Choice:
    """What is left out stays as it is."""

    unrolls: Mapping[Loop, int] = field(default_factory=dict)
    simd: int | None = None
    compute_units: int | None = None
    macros: tuple[tuple[str, str], ...] = ()


Key = frozenset[str]
"""A point's changes, which name it in any process."""


class Measure(NamedTuple):
    """What the model says of a choice; see `Point`."""

    seconds: float
    area: Area
    share: float
    weight: float
    fits: bool
    has_margin: bool


@dataclass(frozen=True, slots=True)
class Point:
    choice: Choice
    changes: tuple[str, ...]
    """How it differs from the code as it is, such as "unroll 8 at line 12"."""
    seconds: float
    """At nominal sizes, where nothing binds them."""
    speedup: float
    area: Area
    """Of the kernel."""
    share: float
    """Of the device's scarcest resource, for the whole design."""
    weight: float
    """The shares of all resources, added up: one figure by which to compare areas."""
    fits: bool
    has_margin: bool
    """Whether it fits even if the estimate is too low by the model's usual error."""
    evaluator: Evaluator

    @property
    def label(self) -> str:
        first, word, rest = ", ".join(self.changes).partition("unroll ")
        return first + word + rest.replace("unroll ", "") or "as it is"


class Evaluator:
    def __init__(
        self,
        analysis: Analysis,
        estimate: KernelEstimate,
        checkpoint: Callable[[], None],
        macros: tuple[tuple[str, str], ...] = (),
        original: Evaluator | None = None,
    ) -> None:
        """`analysis` already has the `macros`; `original` is for the design without them."""
        self.analysis, self.estimate, self.checkpoint, self.macros = analysis, estimate, checkpoint, macros
        self.target = analysis.estimate.target
        self.group = group_size(analysis, estimate) or (1, 1, 1)
        self.factors = {loop.source: _factor(estimate, loop.source) for loop in estimate.loops}
        self.work = self._work_against(original) if original else 1
        self.reference: float = original.reference if original else self._seconds(estimate)
        self.current = self._point(Choice(macros=macros), self._measure(estimate))
        self.points: dict[Key, Point] = {frozenset(self.current.changes): self.current}
        """Those that were asked for."""
        self.measures: dict[Key, Measure] = {}
        """Of those, and of others that were estimated ahead."""
        self.seconds_a_point = 0.0
        """How long the latest took to estimate."""

    @property
    def is_bound(self) -> bool:
        """Whether times are for known sizes."""
        return self.analysis.timing.of_kernel(self.estimate).seconds is not None

    def point(self, choice: Choice) -> Point:
        choice = self._changes_only(choice)
        key = frozenset(self._changes(choice))
        if key not in self.points:
            if key not in self.measures:
                kernel, start = _with_attributes(self.estimate.kernel, choice, self.group), time.monotonic()
                estimate = estimate_kernel(kernel, self.target, choice.unrolls, self.checkpoint)
                self.measures[key], self.seconds_a_point = self._measure(estimate), time.monotonic() - start
            self.points[key] = self._point(choice, self.measures[key])
        return self.points[key]

    def knows(self, choice: Choice) -> bool:
        key = frozenset(self._changes(self._changes_only(choice)))
        return key in self.points or key in self.measures

    def rising(self, choices: Iterable[Choice]) -> Iterator[Point]:
        """Until one does not fit, or two in a row gain nothing."""
        fastest, idle = math.inf, 0
        for choice in choices:
            point = self.point(choice)
            idle = 0 if point.seconds < fastest * 0.998 else idle + 1
            if not point.fits or idle == 2:
                return
            fastest = min(fastest, point.seconds)
            yield point

    def _changes_only(self, choice: Choice) -> Choice:
        return Choice(
            {loop: factor for loop, factor in choice.unrolls.items() if factor != self.factors.get(loop)},
            None if choice.simd == self.estimate.simd else choice.simd,
            None if choice.compute_units == self.estimate.compute_units else choice.compute_units,
            self.macros,
        )

    def _changes(self, choice: Choice) -> tuple[str, ...]:
        places = sorted(
            (self.analysis.design.sources.locate(loop.header), n) for loop, n in choice.unrolls.items()
        )
        lines = [
            place.line
            for place in map(self.analysis.design.sources.locate, (each.header for each in self.factors))
        ]
        return (
            *(f"{name}={value}" for name, value in choice.macros),
            *(
                f"unroll {n} at line {at.line}" + f":{at.column}" * (lines.count(at.line) > 1)
                for at, n in places
            ),
            *([f"SIMD {choice.simd}"] if choice.simd else []),
            *(
                [f"{choice.compute_units} compute unit{'s' * (choice.compute_units > 1)}"]
                if choice.compute_units
                else []
            ),
        )

    def _seconds(self, estimate: KernelEstimate) -> float:
        """For the original's amount of work."""
        timing = time_kernel(estimate, self.target, self.analysis.settings, self.analysis.design.sources)
        # A sum that unrolling holds up gets its terms gathered when the choice is applied.
        sums = {name for loop in self.estimate.loops for name in loop.accumulators}
        held = [
            each for each in estimate.loops if each.recurrences and {r.name for r in each.recurrences} <= sums
        ]
        saving = (
            timing.saving(Change(ii=dict.fromkeys(held, 1))) if held and estimate is not self.estimate else 0
        )
        return timing.nominal_seconds * (1 - saving) / self.work

    def _work_against(self, original: Evaluator) -> float:
        """A macro may change what the arguments mean; the bytes that the kernel touches show by how much."""
        settings, _ = pinned(original.analysis, original.estimate)
        timings = (
            time_kernel(e.estimate, e.target, settings, e.analysis.design.sources) for e in (self, original)
        )
        now, before = (sum(each.bytes or 0 for each in timing.transfers) for timing in timings)
        return now / before if now and before else 1

    def _point(self, choice: Choice, measure: Measure) -> Point:
        speedup = self.reference / measure.seconds
        return Point(choice, self._changes(choice), speedup=speedup, evaluator=self, **measure._asdict())

    def _measure(self, estimate: KernelEstimate) -> Measure:
        kernels = tuple(
            estimate if each is self.estimate else each for each in self.analysis.estimate.kernels
        )
        design, capacity = assemble(self.analysis.design, self.target, kernels), self.target.capacity
        return Measure(
            self._seconds(estimate),
            estimate.area,
            share=design.fill,
            weight=sum((design.total - design.board).shares(capacity).values()),
            fits=design.fits and self.group[0] % estimate.simd == 0 and _reaches_its_iis(estimate),
            has_margin=design.high.fill(capacity) <= 1,
        )


def _factor(estimate: KernelEstimate, loop: Loop) -> int:
    return max((each.factor for each in estimate.graph.unrolled if each.source is loop), default=1)


def _reaches_its_iis(estimate: KernelEstimate) -> bool:
    """An `ii` that cannot be reached fails the compile."""
    asked = ((directive_number(loop.source.directives, "ii"), loop.least_ii) for loop in estimate.loops)
    return all(ii >= least for ii, least in asked if ii and least)


def summing_loops(estimate: KernelEstimate, choice: Choice) -> tuple[Loop, ...]:
    """The loops whose iterations the choice may give several terms for an accumulator."""
    summing = {each.source for each in estimate.loops if each.accumulators}
    unrolled = {loop for loop, factor in choice.unrolls.items() if factor > 1} & summing
    loops = dict.fromkeys(each.source for each in estimate.loops)
    return tuple(loop for loop in loops if not unrolled.isdisjoint(walk(loop)))


def _with_attributes(kernel: Kernel, choice: Choice, group: tuple[int, ...]) -> Kernel:
    wanted: dict[str, tuple[int, ...]] = {}
    if choice.simd:
        wanted |= {"num_simd_work_items": (choice.simd,), "reqd_work_group_size": group}
    if choice.compute_units:
        wanted["num_compute_units"] = (choice.compute_units,)
    kept = (each for each in kernel.directives if each.name not in wanted)
    added = (Directive(name, arguments, kernel.name_span) for name, arguments in wanted.items())
    return replace(kernel, directives=(*kept, *added)) if wanted else kernel


def front_of(points: Iterable[Point], gain: float = NOTICEABLE) -> list[Point]:
    """Smallest first, each faster by `gain` than the one before."""
    front: list[Point] = []
    for point in sorted(
        (each for each in points if each.fits), key=lambda each: (each.weight, len(each.changes))
    ):
        if not front or point.seconds * gain < front[-1].seconds:
            front.append(point)
    return front


def by_merit(points: Iterable[Point]) -> list[Point]:
    """Those that fit. Of two that are about as fast, the smaller comes first.

    Filling more than half of the device slows the compile and the clock, so it must gain a quarter.
    """
    fitting = [each for each in points if each.fits]
    if not fitting:
        return []
    current = fitting[0].evaluator.current
    room = max(_MODEST_SHARE, current.share if current.fits else 0)
    modest = min((each.seconds for each in (*fitting, current) if each.share <= room), default=math.inf)
    worthy = [each for each in fitting if each.share <= room or each.seconds * _WORTH_THE_DEVICE <= modest]
    fastest = min((each.seconds for each in worthy if each.has_margin), default=0)

    def rank(point: Point) -> tuple[bool, float, float]:
        return not point.has_margin, max(point.seconds, fastest * NOTICEABLE), point.weight

    return sorted(worthy, key=rank)

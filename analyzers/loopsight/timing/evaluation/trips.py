"""How many iterations a loop runs, each time that it starts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Node, Region
from loopsight.dataflow.operations import conjuncts, integer
from loopsight.timing.evaluation.nominal import NOMINAL
from loopsight.timing.evaluation.operators import Values
from loopsight.timing.evaluation.recurrence_traces import TooIrregular
from loopsight.timing.evaluation.samples import IterationSample

_SCANNED = 64
_FURTHEST = 1 << 48


@dataclass(frozen=True, slots=True)
class TripCounts:
    """One count for each point around the loop, or a single one.

    exact     as the code gives it, at nominal values of what is `unbound`
    at-most   a further test can end the loop sooner
    estimate  stated by the user, or found by a search that takes the exit test to flip only once
    unknown   nominal
    endless   nominal
    """

    values: Values
    kind: Literal["exact", "at-most", "estimate", "unknown", "endless"]
    unbound: frozenset[str] = frozenset()

    @property
    def is_open(self) -> bool:
        return self.kind in ("unknown", "endless")


def trip_counts(around: IterationSample, loop: Region) -> TripCounts:
    inputs = around.inputs
    counted = None
    with suppress(TooIrregular):
        counted = _counted(around, loop)
    stated = dict(inputs.bindings.trips).get(loop)
    if stated and not (counted and counted.kind == "exact" and not counted.unbound):
        return TripCounts(np.array([-(-stated // loop.unroll)]), "estimate")
    if counted:
        return counted
    if integer(loop.proceed) == 1:
        return TripCounts(np.array([inputs.nominal]), "endless")
    outermost = loop.depth == 1 and inputs.work_items == 1
    nominal = inputs.nominal if outermost else NOMINAL.data_trips
    return TripCounts(
        np.array([max(1, min(nominal // loop.unroll, most_trips(inputs.evolution, loop)))]), "unknown"
    )


def most_trips(evolution: ScalarEvolution, loop: Region) -> int:
    """However its data turns out, as `j < (x & 3)` allows three."""
    if (trips := evolution.trips(loop)) is None:
        return _FURTHEST
    distance = 0
    for monomial, factor in trips.distance.terms.items():
        corners = product(*map(evolution.ranges.of, monomial))
        distance += max(factor * math.prod(corner) for corner in corners)
    return min(-(-distance // trips.step), trips.most or _FURTHEST)


def _from_formula(around: IterationSample, loop: Region) -> TripCounts | None:
    inputs = around.inputs
    trips = inputs.evolution.trips(loop)
    if trips is None or (origin := inputs.origin_of_all(trips.distance.symbols)).data:
        return None
    values = np.clip(-(-around.polynomial(trips.distance) // trips.step), 1, trips.most)
    return TripCounts(values, "exact" if trips.exact else "at-most", origin.unbound)


def _counted(around: IterationSample, loop: Region) -> TripCounts | None:
    """A formula follows one of a loop's exit tests. Where there are others, the first to fail ends it."""
    formula = _from_formula(around, loop)
    if formula and formula.kind == "exact":
        return formula
    tests = conjuncts(loop.proceed)
    known = [test for test in tests if not around.inputs.origin(test).data]
    searched = None
    if known and (len(known) > 1 or not formula):
        with suppress(TooIrregular):
            searched = _from_exit_tests(around, loop, known)
    if not searched:
        return formula
    values = np.minimum(searched.values, formula.values) if formula else searched.values
    unbound = searched.unbound | (formula.unbound if formula else frozenset())
    return TripCounts(values, searched.kind if len(known) == len(tests) else "at-most", unbound)


def _from_exit_tests(around: IterationSample, loop: Region, tests: Sequence[Node]) -> TripCounts | None:
    origin = around.inputs.origin_of_all(tests)
    differ = any(len(around.of(node)) > 1 for node in origin.nodes if node.region.depth < loop.depth)
    starts = np.arange(len(around) if differ else 1)

    def proceeds(iterations: Values, picks: Values) -> Values:
        points = around.enter(loop, iterations, picks)
        return np.asarray(np.all([points.each(points.of(test)) != 0 for test in tests], axis=0))

    early = proceeds(np.tile(np.arange(_SCANNED), len(starts)), starts.repeat(_SCANNED)).reshape(-1, _SCANNED)
    ended = ~early.all(axis=1)
    low = np.where(ended, early.argmin(axis=1) - 1, _SCANNED - 1)
    high = np.where(ended, low + 1, 2 * low)
    while (going := proceeds(high, starts)).any():
        if high.max() > _FURTHEST:
            return None
        low, high = np.where(going, high, low), np.where(going, 2 * high, high)
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        going = proceeds(middle, starts)
        low, high = np.where(going, middle, low), np.where(going, high, middle)
    return TripCounts(high + 1, "exact" if ended.all() else "estimate", origin.unbound)

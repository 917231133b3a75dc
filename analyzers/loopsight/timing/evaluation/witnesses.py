"""Bounded enumeration of executions that reach a place. Unlike a sample, each of them really happens."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from loopsight.dataflow.graph import Node, Region
from loopsight.dataflow.operations import conjuncts
from loopsight.timing.evaluation.inputs import Inputs
from loopsight.timing.evaluation.operators import Values
from loopsight.timing.evaluation.recurrence_traces import TooIrregular
from loopsight.timing.evaluation.samples import IterationSample
from loopsight.timing.evaluation.trips import trip_counts

# These bound the effort. Past them, a loop is tried near its ends alone, and then only at its start.
_WHOLE_LOOPS = 4096
_MOST_POINTS = 1 << 15


@dataclass(frozen=True, slots=True)
class Executions:
    """Iterations of one region, of which those that are `live` reach the place."""

    points: IterationSample
    live: Values
    items: Values
    """The work-item of each, counted through the groups."""
    steps: Values
    """Equal for the work-items of one group in the same iterations of all loops."""
    undecided: tuple[Node, ...] = ()
    """The tests on the way that could not be evaluated, and are taken to hold."""


class Witnesses:
    """Tries the given work-groups whole, or with none the first work-item."""

    def __init__(self, inputs: Inputs, groups: Sequence[int] = ()) -> None:
        self.inputs = inputs
        self.group_items = size = math.prod(inputs.local_size) if groups else 1
        self._knows_groups = bool(groups)
        items = (np.array(groups or [0])[:, None] * size + np.arange(size)).ravel()
        top = IterationSample.of_kernel(inputs, items)
        self._within = {top.region: Executions(top, np.ones(len(items), bool), items, items // size)}

    def values(self, node: Node, points: IterationSample) -> Values | None:
        if self._is_known(node):
            with suppress(TooIrregular):
                return points.each(points.of(node))
        return None

    def reaching(self, region: Region, guard: Node) -> Executions:
        if region not in self._within:
            assert region.parent
            self._within[region] = self._enter(self.reaching(region.parent, region.guard), region)
        found = self._within[region]
        live, undecided = found.live, found.undecided
        for test in conjuncts(guard):
            if (held := self.values(test, found.points)) is None:
                undecided += (test,)
            else:
                live = live & (held != 0)
        return replace(found, live=live, undecided=undecided)

    def _is_known(self, node: Node) -> bool:
        origin = self.inputs.origin(node)
        return origin.known and (self._knows_groups or all(n.op != "local_size" for n in origin.nodes))

    def _enter(self, around: Executions, loop: Region) -> Executions:
        starts, trips = np.flatnonzero(around.live), np.ones(len(around.live), np.int64)
        if not len(starts):
            starts = np.zeros(1, np.int64)
        elif len(starts) <= _MOST_POINTS and self._is_known(loop.proceed):
            counted = trip_counts(around.points, loop)
            if counted.kind == "exact" and not counted.unbound:
                trips = around.points.each(counted.values)
        tried = _iterations_to_try(trips[starts])
        rows, columns = np.nonzero(tried < trips[starts, None])
        picks = starts[rows]
        _, steps = np.unique(around.steps[picks] * len(tried) + columns, return_inverse=True)
        points = around.points.enter(loop, tried[columns], picks)
        return Executions(points, around.live[picks], around.items[picks], steps, around.undecided)


def _iterations_to_try(trips: Values) -> Values:
    """The same ones for every start of the loop, so that a group's work-items can be compared."""
    room, most = max(4, _WHOLE_LOOPS // len(trips)), int(trips.max())
    if most <= room:
        return np.arange(most)
    ends, edge = np.unique(trips), np.arange(room // 4)
    lasts = ends[np.linspace(0, len(ends) - 1, len(edge)).astype(np.int64)] - 1
    return np.unique(np.concatenate([edge, most - 1 - edge, lasts, ends[:1]]))

"""How often each loop starts and each iteration and access runs.

A small iteration space is walked whole. A large one is sampled evenly, so that cost does not grow with size.
Code that few work-items run is sampled among those.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loopsight.analyses.divergence import IDS, IdRange, id_ranges
from loopsight.analyses.flow import origins
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.graph import ChannelCall, Node, Region
from loopsight.dataflow.operations import conjuncts
from loopsight.ir.types import BOOL
from loopsight.settings.comments import GLOBAL_SIZE
from loopsight.timing.bindings import Bindings
from loopsight.timing.evaluation.inputs import Inputs, dimension_of
from loopsight.timing.evaluation.nominal import NOMINAL
from loopsight.timing.evaluation.operators import Values, noise
from loopsight.timing.evaluation.rare_items import dimensions_in, rare_items
from loopsight.timing.evaluation.recurrence_traces import TooIrregular
from loopsight.timing.evaluation.samples import IterationSample
from loopsight.timing.evaluation.trips import TripCounts, most_trips, trip_counts

_MOST_ITERATIONS = 1e40
"""Far more than can ever run, and far less than overflows a float."""
_SAMPLES = 512
_PLACES = (np.arange(_SAMPLES) + noise(np.arange(_SAMPLES), 0) / 2**24) / _SAMPLES
"""One in each of equal strata, jittered so that no period in a guard can hide between them."""
_VARYING = (*IDS, "iteration", "phi")
_FEW = 1 / 8
"""Of the values of an id. An even sample counts a smaller share badly, or misses it."""


@dataclass(eq=False, frozen=True, slots=True)
class RegionCount:
    starts: float
    iterations: float
    """In one run of the kernel; for its body, the work-items."""
    trips: TripCounts
    points: IterationSample
    """Equally weighted."""

    @property
    def is_sampled(self) -> bool:
        return self.iterations > len(self.points)

    @property
    def mean_trips(self) -> float:
        return self.iterations / self.starts if self.starts else float(self.trips.values.mean())


class Counts:
    def __init__(self, facts: KernelFacts, bindings: Bindings) -> None:
        graph = facts.graph
        self.inputs = inputs = Inputs(facts.evolution, bindings, NOMINAL.single)
        has_channels = any(isinstance(effect, ChannelCall) for effect in graph.top.effects())
        self.unbound_depth = self._unbound_depth(graph.top)
        if has_channels or self.unbound_depth + (not inputs.size_is_bound) > 1:
            inputs.nominal = NOMINAL.nested
        self.guessed_branches = False
        """Whether a count rests on which way a condition goes."""
        self._held: dict[tuple[Node, IterationSample], Values] = {}
        self._chances: dict[tuple[Node, Region], float] = {}
        self._limits: dict[Node, dict[Node, tuple[IdRange, int]]] = {}
        self._polarities: dict[Node, set[bool]] = {}
        guards = {loop.guard for loop in graph.top.regions()} | {own.guard for own in graph.top.effects()}
        for guard in guards:
            for test, wanted in _tests(guard):
                self._polarities.setdefault(test, set()).add(wanted)
        items = inputs.work_items
        chosen = np.arange(items) if items <= _SAMPLES else (_PLACES * items).astype(np.int64)
        whole = TripCounts(np.array([items]), "exact")
        self.of = {graph.top: RegionCount(1, items, whole, IterationSample.of_kernel(inputs, chosen))}
        for region in graph.top.regions():
            for loop in region.loops:
                self.of[loop] = self._count(loop, self.of[region])

    @cached_property
    def unbound(self) -> tuple[str, ...]:
        """The names that the counts lack."""
        names = {name for count in self.of.values() if count.starts for name in count.trips.unbound}
        return tuple(sorted(names if self.inputs.size_is_bound else names | {GLOBAL_SIZE}))

    @cached_property
    def open_loops(self) -> tuple[Region, ...]:
        """Those whose trip count no value could bind."""
        return tuple(loop for loop, count in self.of.items() if count.starts and count.trips.is_open)

    @property
    def unentered_loops(self) -> Iterator[Region]:
        """Those that no sampled iteration starts, although one that was not sampled might."""
        for loop, count in self.of.items():
            if loop.parent and not count.starts:
                outer, nodes = self.of[loop.parent], self.inputs.origin(loop.guard).nodes
                if outer.is_sampled and any(each.op in _VARYING for each in nodes):
                    yield loop

    @property
    def is_bound(self) -> bool:
        return not (self.unbound or self.open_loops)

    def has_bound_trips(self, region: Region) -> bool:
        """A triangular loop's mean is bound only if the loops that it follows are."""
        trips = self.of[region].trips
        if region.parent is None:
            return self.inputs.size_is_bound
        if trips.unbound or trips.is_open:
            return False
        return trips.values.min() == trips.values.max() or self.has_bound_iterations(region.parent)

    def has_bound_iterations(self, region: Region) -> bool:
        outer = region.parent
        return self.has_bound_trips(region) and (not outer or self.has_bound_iterations(outer))

    def chance(self, guard: Node, region: Region) -> float:
        if (guard, region) not in self._chances:
            points, share = self._candidates(guard, self.of[region])
            held = self.holds(guard, points)
            self._chances[guard, region] = share * int(np.count_nonzero(held)) / len(held)
        return self._chances[guard, region]

    def id_limits(self, guard: Node, region: Region) -> dict[tuple[str, int], int]:
        """Of the ids that only few values of reach this code: how many, by query and dimension."""
        found = self.id_limits(region.guard, region.parent) if region.parent else {}
        for id, (_, count) in self._few_ids(guard).items():
            key = id.op, dimension_of(id)
            found[key] = min(count, found.get(key, count))
        return found

    def _few_ids(self, guard: Node) -> dict[Node, tuple[IdRange, int]]:
        inputs = self.inputs
        if guard not in self._limits:
            found = self._limits[guard] = {}
            for each in id_ranges(inputs.evolution, guard) if inputs.work_items > 1 else ():
                count, values = self._size_of(each), inputs.values_of(each.id)
                is_few = count == 1 or (each.id not in inputs.assumed_groups and 0 < count <= _FEW * values)
                if is_few and count < (found[each.id][1] if each.id in found else values):
                    found[each.id] = each, count
        return self._limits[guard]

    def _size_of(self, limit: IdRange) -> int:
        """Zero unless it is known, and the same throughout the run."""
        symbols, top = limit.count.symbols, self.inputs.graph.top
        if all(each.region is top for each in symbols) and self.inputs.origin_of_all(symbols).known:
            with suppress(TooIrregular):
                return int(self.of[top].points.polynomial(limit.count)[0])
        return 0

    def _candidates(self, guard: Node, count: RegionCount) -> tuple[IterationSample, float]:
        """A sample of the iterations whose ids may pass a guard, and their share of all."""
        inputs, points, share = self.inputs, count.points, 1.0
        limits, granted = self._few_ids(guard), []
        if not limits:
            return points, share
        skewed = _skewed_dimensions(points.region)
        by_global_id = {dimension_of(id) for id in limits if id.op == "global_id"}
        for id, (limit, size) in limits.items():
            is_known = inputs.origin_of_all(limit.first.symbols).known
            is_implied = id.op != "global_id" and dimension_of(id) in by_global_id
            if dimension_of(id) in skewed or is_implied or (is_known and not count.is_sampled):
                continue
            values = inputs.values_of(id)
            with suppress(TooIrregular):
                first = points.polynomial(limit.first) if is_known else 0
                moved = first + (points.of(id) * (size / values)).astype(np.int64)
                points = points.with_id(id.op, dimension_of(id), np.clip(moved, 0, values - 1))
                share *= size / values
                granted += [] if is_known else [limit.test]
        # Where it is not known which work-item is meant, the first stands in for it.
        self._held |= {(test, points): np.array([True]) for test in granted}
        return points, share

    def _entrants(self, loop: Region, outer: RegionCount) -> tuple[IterationSample, float]:
        """As `_candidates`, with a search as well: a long loop can take all the time in a few work-items."""
        inputs = self.inputs
        points, share = self._candidates(loop.guard, outer)
        if not outer.is_sampled or inputs.work_items == 1:
            return points, share
        settled = _skewed_dimensions(points.region) | set(map(dimension_of, self._few_ids(loop.guard)))
        tests = [
            test
            for test in conjuncts(loop.guard)
            if test.region is inputs.graph.top
            and (origin := inputs.origin(test)).known
            and not origin.nodes & inputs.assumed_groups
            and (own := dimensions_in(inputs, [test]))
            and not own & settled
        ]
        if tests and np.all([points.each(self.holds(each, points)) for each in tests], axis=0).mean() < _FEW:
            with suppress(TooIrregular):
                if found := rare_items(inputs, tests, len(points)):
                    for dimension, ids in found.global_ids.items():
                        points = points.with_id("global_id", dimension, ids)
                    share *= found.share
        return points, share

    def holds(self, guard: Node, points: IterationSample) -> Values:
        """A test that cannot be decided lets its code run; with code on both sides, half of the time."""
        if guard.op == "constant":
            return np.array([bool(guard.value)])
        if (guard, points) not in self._held:
            self._held[guard, points] = self._decide(guard, points)
        return self._held[guard, points]

    def _decide(self, guard: Node, points: IterationSample) -> Values:
        if not self.inputs.origin(guard).oversized:
            if guard.type == BOOL and guard.op == "not":
                return ~self.holds(guard.args[0], points)
            if guard.type == BOOL and guard.op in ("and", "or"):
                left, right = (self.holds(operand, points) for operand in guard.args)
                return np.asarray(left & right if guard.op == "and" else left | right)
            origin = self.inputs.origin(guard)
            # Bounds checks on a group's place hold for the host's own groups, and not for assumed ones.
            by_place = any(node.op == "group_id" for node in origin.nodes & self.inputs.assumed_groups)
            if origin.known and not (by_place and guard.op not in ("eq", "ne")):
                with suppress(TooIrregular):
                    return np.asarray(points.of(guard) != 0)
        self.guessed_branches |= self.inputs.origin(guard).data
        wanted = self._polarities.get(guard, {True})
        return np.asarray(points.noise(guard.id) & 1 == 0) if len(wanted) > 1 else np.array([*wanted])

    def trips(self, around: IterationSample, loop: Region) -> TripCounts:
        trips = trip_counts(around, loop)
        if trips.unbound and trips.values.max() <= 1:
            # Nominal values cancelled out, as they do in `end - start`.
            return replace(trips, values=np.array([max(2, self.inputs.nominal // loop.unroll)]))
        return trips

    def _count(self, loop: Region, outer: RegionCount) -> RegionCount:
        around, share = self._entrants(loop, outer)
        trips = self.trips(around, loop)
        started = around.each(self.holds(loop.guard, around))
        candidates = min(outer.iterations, _MOST_ITERATIONS) * share
        weight = candidates / len(around) * loop.weight / around.region.weight
        lengths = around.each(trips.values) * (started if started.any() else 1)
        ends = np.cumsum(lengths, dtype=np.float64)
        total = float(ends[-1])
        places = np.arange(total) if total <= _SAMPLES else _PLACES * total
        picks = np.searchsorted(ends, places, side="right")
        points = around.enter(loop, (places - (ends - lengths)[picks]).astype(np.int64), picks)
        starts = weight * int(np.count_nonzero(started))
        return RegionCount(starts, weight * total if starts else 0, trips, points)

    def _unbound_depth(self, region: Region) -> int:
        """The most unbound counts that any nest multiplies."""
        own = 0
        if region.source and most_trips(self.inputs.evolution, region) > NOMINAL.data_trips:
            trips = self.inputs.evolution.trips(region)
            terms = trips.distance.terms if trips else [(region.proceed,)]
            own = max((sum(map(self._unbound_factors, term)) for term in terms), default=0)
        return own + max(map(self._unbound_depth, region.loops), default=0)

    def _unbound_factors(self, symbol: Node) -> int:
        """A flattened nest's count is a product, which may lie behind a choice."""
        products = (node for node in self.inputs.origin(symbol).nodes if node.op == "mul")
        is_product = any(all(self.inputs.origin(each).unbound for each in node.args) for node in products)
        return 2 if is_product else self._is_open(symbol)

    def _is_open(self, symbol: Node) -> bool:
        return symbol.op == "iteration" or not self.inputs.origin(symbol).known


def _skewed_dimensions(region: Region) -> set[int]:
    """Those along which work-items may not all run equally many of a region's iterations."""
    tests = []
    while region.parent:
        tests += [region.guard, region.proceed]
        region = region.parent
    return {dimension_of(node) for node in origins(tests) if node.op in IDS}


def _tests(guard: Node) -> Iterator[tuple[Node, bool]]:
    """The tests in a guard, each with the outcome that favours it."""
    pending, seen = [(guard, True)], set()
    while pending:
        node, wanted = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        if node.type == BOOL and node.op in ("and", "or", "not"):
            pending += [(operand, wanted != (node.op == "not")) for operand in node.args]
        else:
            yield entry

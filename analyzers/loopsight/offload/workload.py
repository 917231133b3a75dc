"""What a nest or kernel does, on whichever machine: its loops, operations and memory references."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.graph import Access, Region
from loopsight.ir.queries import sole_statement
from loopsight.offload.addresses import IterationSpace
from loopsight.offload.caches.footprint import Geometry, footprints
from loopsight.offload.caches.references import Level, Reference
from loopsight.offload.machines import Precision
from loopsight.offload.operations import count_operations
from loopsight.offload.order import Order, host_only, order_of, unsettled
from loopsight.offload.results import Copies
from loopsight.source import figures
from loopsight.source.positions import SourceMap, Span
from loopsight.timing.bindings import Bindings
from loopsight.timing.counts import Counts

_MOST_DIMENSIONS = 3
# A copy cannot skip gaps that are smaller than a page.
_PAGES = Geometry(4096)


class LoopWork:
    """A loop without its inner loops, or the code outside all loops."""

    def __init__(self, region: Region, facts: KernelFacts, space: IterationSpace, texts: SourceMap) -> None:
        self.region, self._facts, self._texts = region, facts, texts
        self.level = space.levels.get(region)
        self.iterations = space.counts.of[region].iterations
        self.operations = count_operations(region)
        self.accesses = sum(isinstance(item, Access) for item in region.body)

    @cached_property
    def order(self) -> Order:
        if self.region.source:
            return order_of(self.region, self._facts, self._texts, unsettled(self.region, self._facts))
        return Order("independent", "work-items are independent")


class Workload:
    """Its totals cover all `executions`; its loops and references describe one."""

    def __init__(
        self,
        title: str,
        facts: KernelFacts,
        bindings: Bindings,
        texts: SourceMap,
        array_bytes: Mapping[str, float],
    ) -> None:
        graph = facts.graph
        self.title, self.graph, self._texts, self._array_bytes = title, graph, texts, array_bytes
        self.executions = 1.0
        self.counts = Counts(facts, bindings)
        self._space = IterationSpace(self.counts, texts)
        self.has_groups = self._space.has_groups
        self.of = {region: LoopWork(region, facts, self._space, texts) for region in graph.top.regions()}
        self.loops = [loop for loop in self.of.values() if loop.iterations]

    @cached_property
    def references(self) -> list[Reference]:
        return self._space.references(self._array_bytes)

    @cached_property
    def host_only(self) -> str | None:
        return host_only(self.graph.top, self._texts)

    @cached_property
    def order(self) -> Order:
        """Of what would be spread over work-items."""
        top = self.graph.top
        if len(top.loops) == 1 and not self._space.range:
            return self.of[top.loops[0]].order
        return self.of[top].order if self._space.range else Order("dependent", "it is one serial task")

    def overrule(self, order: Order, depth: int = 0) -> None:
        """Replaces the order of one of the parallel loops."""
        self.of[self.parallel_loops[depth]].order = order
        self.order = self.of[self.parallel_loops[0]].order
        del self.parallel_loops

    def adopt_obstacle(self, other: Workload) -> None:
        """From the same nest with other values: whatever leaves that one fewer parallel loops."""
        depth = len(other.parallel_loops)
        inner = (other.parallel_loops[-1] if depth else other.graph.top).loops
        if inner and depth < len(self.parallel_loops) and not (order := other.of[inner[0]].order).is_parallel:
            self.overrule(replace(order, reductions=(), chains=()), depth)

    @cached_property
    def parallel_loops(self) -> list[Region]:
        """The outer loops that can become an NDRange: independent, rectangular and perfectly nested."""
        found: list[Region] = []
        region = self.graph.top
        while len(region.loops) == 1 and len(found) < _MOST_DIMENSIONS and not self._space.range:
            (region,) = region.loops
            if not self.of[region].order.is_parallel or (found and not self._extends(found, region)):
                break
            found.append(region)
        return found

    def _extends(self, outer: list[Region], inner: Region) -> bool:
        assert outer[-1].source
        gathered = {each.phi.name for each in self.of[outer[0]].order.reductions}
        trips = self.counts.inputs.evolution.trips(inner)
        return (
            sole_statement(outer[-1].source.body) is inner.source
            and {each.phi.name for each in self.of[inner].order.reductions} <= gathered
            and trips is not None
            and not any(outer[0].holds(symbol.region) for symbol in trips.distance.symbols)
        )

    @property
    def parallel(self) -> list[Level]:
        return self._space.range or [self._space.levels[region] for region in self.parallel_loops]

    @cached_property
    def operations(self) -> dict[Precision, float]:
        """In one execution."""
        total: dict[Precision, float] = dict.fromkeys(("single", "double", "integer"), 0)
        for loop in self.loops:
            for precision, count in loop.operations.counts.items():
                total[precision] += count * loop.iterations
        return total

    @property
    def float_operations(self) -> float:
        return (self.operations["single"] + self.operations["double"]) * self.executions

    @property
    def integer_operations(self) -> float:
        return self.operations["integer"] * self.executions

    @property
    def precision(self) -> Precision:
        if not self.float_operations:
            return "integer"
        return "double" if self.operations["double"] >= self.operations["single"] else "single"

    def share_outside(self, loops: Collection[Span]) -> float:
        """Of its operations and accesses, those that lie in none of these inner loops."""
        regions = (each for each in self.graph.top.regions() if each.source and each.source.span in loops)
        inside = {region for each in regions for region in each.regions()}
        steps = {
            each.region: each.iterations * (each.operations.instructions.total() + each.accesses)
            for each in self.loops
        }
        return sum(steps[each] for each in steps.keys() - inside) / (sum(steps.values()) or 1)

    def on_chip_bytes(self, across: Level | None = None, lanes: float = 1) -> float:
        """So many neighbours `across` a level read one word of shared memory as one."""

        def sharers(access: Access) -> float:
            is_shared = across and self.has_groups and access.memory.shared
            return (
                lanes
                if across and is_shared and self._space.reference(access, None).stride(across) == 0
                else 1
            )

        return self.executions * sum(
            access.size * loop.iterations * self.counts.chance(access.guard, loop.region) / sharers(access)
            for loop in self.loops
            for access in loop.region.body
            if isinstance(access, Access) and access.memory.space == "local"
        )

    @cached_property
    def _copies(self) -> dict[tuple[str, bool], float]:
        """What is read goes to the device, and what is written comes back.

        A triangle is copied as the rectangle around it, but no further than its addresses reach.
        """
        found, widest = {}, self._space.at_most_trips(self.references)
        for writes in (False, True):
            mean, most = (
                footprints([each for each in side if each.writes == writes], _PAGES)
                for side in (self.references, widest)
            )
            for array, pages in mean.items():
                size = pages.lines * _PAGES.line
                if most[array].lines > pages.lines:
                    size = min(most[array].lines * _PAGES.line, self._space.reach(array, writes=writes))
                found[array, writes] = min(size, self._array_bytes.get(array) or math.inf)
        return found

    @property
    def array_spans(self) -> dict[str, float]:
        """The bytes of each array that a device needs."""
        return {
            array: max(self._copies.get((array, each), 0) for each in (False, True))
            for array, _ in self._copies
        }

    def copies(self, arrays: Collection[str] | None = None) -> Copies:
        sizes = [size for (array, _), size in self._copies.items() if arrays is None or array in arrays]
        return Copies(len(sizes) * self.executions, sum(sizes) * self.executions)

    @cached_property
    def guesses(self) -> list[str]:
        """The trip counts that the code does not settle."""
        found = []
        for loop in self.loops:
            trips = self.counts.of[loop.region].trips
            if (
                loop.region.source
                and loop.level
                and (trips.unbound or trips.kind not in ("exact", "estimate"))
            ):
                line = self._texts.locate(loop.region.source.header).line
                runs = "all of its" if trips.kind == "at-most" else "for"
                found.append(
                    f"the loop at line {line} runs {runs} {figures.count(loop.level.trips, 'iteration')}"
                )
        if not self.counts.inputs.size_is_bound:
            items = figures.count(self.counts.inputs.work_items, "work-item")
            found.append(f"it has {items} (state them with `// loopsight: global_size=N`)")
        return found

    @property
    def sized(self) -> bool:
        trips = [self.counts.of[loop.region].trips for loop in self.loops]
        open_ended = any(each.unbound or each.kind in ("unknown", "endless") for each in trips)
        return self.counts.inputs.size_is_bound and not open_ended

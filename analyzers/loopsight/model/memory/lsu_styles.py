"""Chooses the style and modifiers of each unit that reaches DDR."""

from __future__ import annotations

import math
from collections.abc import Sequence

from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import intra_iteration_conflicts
from loopsight.analyses.ranges import unconverted
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Access, Memory, Region
from loopsight.dataflow.operations import integer
from loopsight.ir.declarations import find_directive
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.estimates import Lsu, Modifier, UnitStyle
from loopsight.model.memory.coalescing import Placed
from loopsight.targets.target import Target


class UnitStyles:
    def __init__(
        self,
        placed: Sequence[Placed],
        dependences: Sequence[Dependence],
        evolution: ScalarEvolution,
        target: Target,
    ) -> None:
        self._evolution, self._target, self._compiler = evolution, target, target.compiler
        self._kernel = evolution.graph.kernel
        self._accessors = {
            parameter.variable for parameter in self._kernel.parameters if parameter.is_accessor
        }
        self._written: dict[Memory, int] = {}
        """For each buffer, the place in program order of the first loop nest that stores to it."""
        for place in placed:
            if place.unit.op != "load":
                self._written.setdefault(place.unit.memory, _outermost_start(place.unit))
        ordered = [
            (d.earlier, d.later) for d in dependences if d.earlier is not d.later and assumed_distance(d)
        ]
        ordered += [
            (a.access, b.access) for a, b in intra_iteration_conflicts([place.footprint for place in placed])
        ]
        self._follows = {later: earlier for earlier, later in ordered if earlier.op != "load"}
        self.awaited = {earlier for earlier, _ in ordered if earlier.op == "store"}
        """Stores that must be known to have arrived, as a later access may touch the same bytes."""

    def choose(self, unit: Lsu) -> None:
        unit.style, unit.reason = self._style(unit)
        if unit.style == "semi-streaming":
            unit.modifiers = ("cached",)
        elif unit.style == "burst-coalesced":
            present: dict[Modifier, bool] = {
                "cached": self._is_cached(unit),
                "non-aligned": self._is_non_aligned(unit),
                "write-ack": self._compiler.names_write_ack and unit.accesses[0] in self.awaited,
            }
            unit.modifiers = tuple(name for name, applies in present.items() if applies)

    def _style(self, unit: Lsu) -> tuple[UnitStyle, str]:
        if unit.op == "atomic":
            return "atomic", "it is an atomic operation"
        if request := unit.accesses[0].request:
            return request.style, "the source asks for it"
        stale = self._may_be_stale(unit) if unit.op == "load" else None
        if unit.op == "load" and self._compiler.simple_loads and self._runs_once(unit) and not stale:
            return "simple", "it is read only once"
        if unit.memory.space == "constant":
            return "constant", "the buffer is __constant, so it is read through the shared cache"
        memory = unit.memory
        is_read_only = memory.variable in self._accessors and memory.read_only and memory.restrict
        if self._target.caches_accessors and is_read_only:
            return "constant", "the accessor is read-only and has no alias, so the read-only cache serves it"
        if not stale and self._streams(unit):
            return "streaming", "each work-item takes the next element"
        if unit.op == "store":
            return "burst-coalesced", "stores are gathered into bursts"
        if stale or unit.pattern.kind != "contiguous":
            return "burst-coalesced", stale or f"its addresses are {unit.pattern.kind}"
        if self._compiler.streams and self._target.caching and self._nearly_streams(unit):
            return "semi-streaming", "it reads consecutive addresses, but may skip some or go back"
        if obstacle := self._against_prefetching(unit):
            return "burst-coalesced", obstacle
        return "prefetching", "it reads consecutive addresses that nothing writes first"

    def _runs_once(self, unit: Lsu) -> bool:
        return self._kernel.kind == "single-task" and unit.region.source is None

    def _may_be_stale(self, unit: Lsu) -> str | None:
        """Why data that was fetched early could be wrong, if it could."""
        if unit.memory.volatile:
            return "the buffer is volatile"
        if unit.memory in self._written and not self._is_read_first(unit):
            return "the kernel also writes this buffer"
        if unit.memory.variable is None:
            return "nothing is known of a pointer that was itself read"
        store = self._follows.get(unit.accesses[0])
        return f"it may overlap {store.memory.name}, which the kernel writes" if store else None

    def _is_read_first(self, unit: Lsu) -> bool:
        return _outermost_start(unit) < self._written[unit.memory]

    def _streams(self, unit: Lsu) -> bool:
        address = unit.pattern.address
        by_id = {symbol.op for symbol in address.symbols} == {"global_id"} and not address.offset
        return (
            self._compiler.streams and by_id and unit.pattern.kind == "contiguous" and not unit.region.source
        )

    def _nearly_streams(self, unit: Lsu) -> bool:
        access = unit.accesses[0]
        narrow = any(
            unconverted(node).type.bits < self._compiler.narrowest_streamed_index for node, _ in access.terms
        )
        in_group_loop = self._kernel.kind == "ndrange" and unit.region.source is not None
        return (narrow or in_group_loop or integer(access.guard) != 1) and self._is_plain(unit)

    def _against_prefetching(self, unit: Lsu) -> str | None:
        if self._is_non_aligned(unit):
            return "it is not aligned to its width"
        if unit.width_bits > self._compiler.widest_prefetch_bits:
            return "it is too wide for a prefetcher"
        if self._kernel.kind == "ndrange" and unit.region.source:
            return "work-items take turns in its loop"
        trips = self._constant_trips(unit.region) or math.inf
        if unit.region.depth > 1 and trips < self._compiler.fewest_prefetched_trips:
            return "its loop is too short to fetch ahead"
        if any(integer(access.guard) != 1 for access in unit.accesses):
            return "it is conditional"
        if not (self._compiler.widens_indices or self._is_plain(unit)):
            return "its 32-bit index also changes with an outer loop, and might wrap"
        return None

    def _is_plain(self, unit: Lsu) -> bool:
        """Whether no index narrower than an address mixes this loop's counter with an outer loop's values."""
        narrow = (
            node for node, _ in unit.accesses[0].terms if node.type.bits < 64 and node.region is unit.region
        )
        regions = {symbol.region for node in narrow for symbol in self._evolution.of(node).symbols}
        return not any(region.source and region is not unit.region for region in regions)

    def _constant_trips(self, region: Region) -> int | None:
        trips = self._evolution.trips(region) if region.source else None
        return trips.constant if trips else None

    def _is_non_aligned(self, unit: Lsu) -> bool:
        alignment = unit.pattern.alignment
        if unit.memory.variable in self._accessors:
            # An accessor may start anywhere in its buffer.
            alignment = min(alignment, unit.memory.type.align)
        if len(unit.accesses) == 1 and unit.used_bytes <= unit.memory.type.align:
            return False
        return alignment < min(unit.width_bits, self._target.board.port_bits) // 8

    def _is_cached(self, unit: Lsu) -> bool:
        if request := unit.accesses[0].request:
            return request.cache_bytes > 0
        if unit.op != "load" or not self._target.caching or self._may_be_stale(unit) or self._runs_once(unit):
            return False
        if not (unit.memory.restrict or unit.memory.read_only or not self._written):
            return False
        if self._kernel.kind == "ndrange":
            return bool(unit.region.source) or unit.pattern.repeats or _waits_for_data(unit.accesses[0])
        if (
            find_directive(self._kernel.directives, "max_global_work_dim")
            and not self._compiler.caches_declared_tasks
        ):
            return False
        if self._compiler.caches_on_suspicion:
            return unit.pattern.kind != "contiguous" or unit.pattern.repeats or not self._is_plain(unit)
        return self._reuse_fits_cache(unit)

    def _reuse_fits_cache(self, unit: Lsu) -> bool:
        """Whether the loops inside one that repeats its addresses are known to touch few enough bytes."""
        symbols, touched, region = unit.pattern.address.symbols, float(unit.used_bytes), unit.region
        if any(symbol.op != "iteration" and symbol.region.source for symbol in symbols):
            return False
        while region.parent and region.iteration in symbols:
            touched *= self._constant_trips(region) or math.inf
            region = region.parent
        return region.parent is not None and touched <= self._compiler.cache_bytes


def _waits_for_data(access: Access) -> bool:
    return any(isinstance(node, Access) for node in sources(access.args, access.region))


def _outermost_start(unit: Lsu) -> int:
    region = unit.region
    while region.parent and region.parent.source:
        region = region.parent
    return region.iteration.id if region.source else 0

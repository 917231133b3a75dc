"""Chooses the style and modifiers of each unit that reaches DDR."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import intra_iteration_conflicts
from loopsight.analyses.ranges import comparisons
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Access, Memory, Node, Region
from loopsight.dataflow.operations import integer
from loopsight.ir.declarations import find_directive
from loopsight.ir.expressions import OWN_IDS
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.estimates import Lsu, Modifier, UnitStyle
from loopsight.model.memory.coalescing import Placed
from loopsight.targets.compiler import CachedLoad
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
        self._kernel_dimensions = _dimensions(evolution.graph.top.nodes)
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
        if self._target.board.burst_words == 1:
            return "pipelined", "the memory port has no bursts"
        stale = self._may_be_stale(unit) if unit.op == "load" else None
        if unit.op == "load" and self._compiler.simple_loads and self._runs_once(unit) and not stale:
            return "simple", "it is read only once"
        if unit.memory.space == "constant":
            return "constant", "the buffer is __constant, so it is read through the shared cache"
        memory = unit.memory
        is_read_only = memory.variable in self._accessors and memory.read_only and memory.restrict
        if self._target.caches_accessors and is_read_only:
            return "constant", "the accessor is read-only and has no alias, so the read-only cache serves it"
        if unit.op == "load" and not self._target.device.features.prefetchers:
            return "burst-coalesced", f"the {self._target.device.family.name} gets no prefetching units"
        if not stale and self._streams(unit):
            return "streaming", "each work-item takes the next element"
        if unit.op == "store":
            return "burst-coalesced", "stores are gathered into bursts"
        if stale or unit.pattern.kind != "contiguous":
            return "burst-coalesced", stale or f"its addresses are {unit.pattern.kind}"
        if self._compiler.streams and self._target.caching and self._nearly_streams(unit):
            return "semi-streaming", "it reads consecutive addresses, but may skip some"
        if obstacle := self._against_prefetching(unit):
            return "burst-coalesced", obstacle
        return "prefetching", "it reads consecutive addresses that nothing writes first"

    def _runs_once(self, unit: Lsu) -> bool:
        """Or could: its address is the same throughout the launch."""
        if self._kernel.kind == "single-task" and unit.region.source is None:
            return True
        return all(symbol.op == "argument" for symbol in unit.pattern.address.symbols)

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
        can_stream = self._compiler.streams and self._target.device.features.prefetchers
        return can_stream and by_id and unit.pattern.kind == "contiguous" and not unit.region.source

    def _nearly_streams(self, unit: Lsu) -> bool:
        if self._kernel.kind == "ndrange" and unit.region.source:
            return False
        return self._skips(unit.accesses[0]) and self._is_plain(unit)

    def _skips(self, access: Access) -> bool:
        """Whether its condition is more than a bound on the loop's counter."""
        tests = [test for test in comparisons(access.guard) if test[1].region is access.region]
        is_bound = tests and all(
            op in ("lt", "le", "gt", "ge") and self._evolution.of(side).symbols <= {access.region.iteration}
            for op, side, _ in tests
        )
        return integer(access.guard) != 1 and not is_bound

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
        if len(unit.accesses) > 1 and not self._compiler.prefetches_merged:
            return "it is merged from several loads"
        if self._kernel.kind == "ndrange":
            if any(integer(access.guard) != 1 for access in unit.accesses):
                return "it is conditional"
            if len(_dimensions(unit.pattern.address.symbols)) > 1:
                return "it jumps from one row of work-items to the next"
        if not self._is_plain(unit):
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
        if unit.memory.variable in self._accessors or not self._target.board.aligns_pointers:
            # An accessor may start anywhere in its buffer, and a shared pointer anywhere at all.
            alignment = min(alignment, unit.memory.type.align)
        if len(unit.accesses) == 1 and unit.used_bytes <= unit.memory.type.align:
            return False
        return alignment < min(unit.width_bits, self._target.board.port_bits) // 8

    def _is_cached(self, unit: Lsu) -> bool:
        if request := unit.accesses[0].request:
            return request.cache_bytes > 0
        may_cache = self._target.caching and self._target.device.features.load_caches
        if unit.op != "load" or not may_cache or self._may_be_stale(unit):
            return False
        if not (unit.memory.restrict or unit.memory.read_only or not self._written):
            return False
        if self._kernel.kind == "ndrange":
            return self._waits_for_data(unit.accesses[0]) or self._is_shared(unit)
        is_declared = find_directive(self._kernel.directives, "max_global_work_dim")
        if not unit.region.source or (is_declared and not self._compiler.caches_declared_tasks):
            return False
        address, trips = unit.pattern.address, self._constant_trips(unit.region) or math.inf
        is_small = trips * unit.used_bytes <= self._compiler.cache_bytes
        has_fixed_strides = address.degree <= 1 and all(s.op == "iteration" for s in address.symbols)
        signs: dict[CachedLoad, bool] = {
            "random": unit.pattern.kind == "random",
            "irregular": unit.pattern.kind != "contiguous" or not self._is_plain(unit),
            "repeating": unit.pattern.repeats,
            "counted": unit.region.depth > 1 and trips < math.inf,
            "reused": unit.pattern.repeats and has_fixed_strides and is_small,
        }
        return any(signs[sign] for sign in self._compiler.cached_loads)

    def _waits_for_data(self, access: Access) -> bool:
        return any(isinstance(node, Access) for node in sources(access.args, self._evolution.graph.top))

    def _is_shared(self, unit: Lsu) -> bool:
        """Whether other work-items or iterations may come back to its addresses."""
        inputs = sources(unit.pattern.address.symbols, self._evolution.graph.top)
        if unit.pattern.repeats or _dimensions(inputs) != self._kernel_dimensions:
            return True
        is_tiled = any(node.op == "group_id" for node in inputs)
        return bool(unit.region.source) and (is_tiled or unit.pattern.kind == "irregular")


def _dimensions(nodes: Iterable[Node]) -> set[object]:
    return {node.value for node in nodes if node.op in OWN_IDS or node.op == "group_id"}


def _outermost_start(unit: Lsu) -> int:
    region = unit.region
    while region.parent and region.parent.source:
        region = region.parent
    return region.iteration.id if region.source else 0

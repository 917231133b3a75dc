"""Chooses the style, modifiers, latency and area of each unit that reaches DDR."""

from __future__ import annotations

import math
from collections.abc import Sequence

from loopsight.analyses.evolution import Evolution
from loopsight.dataflow.graph import Access
from loopsight.dataflow.operations import integer
from loopsight.model.costs import Costs
from loopsight.model.estimates import KernelEstimate, Unit, UnitStyle
from loopsight.model.resources import Area
from loopsight.model.tables import table
from loopsight.model.target import Target

_PRICED_BITS = 512


class GlobalUnits:
    def __init__(
        self, units: Sequence[Unit], awaited: set[Access], evolution: Evolution, target: Target, costs: Costs
    ) -> None:
        """`awaited` holds the stores that a later access depends on."""
        self._units, self._awaited, self._evolution = units, awaited, evolution
        self._target, self._costs = target, costs
        self._kernel = evolution.graph.kernel
        self._written = {unit.memory for unit in units if unit.op != "load"}
        self._accessors = {
            parameter.variable for parameter in self._kernel.parameters if parameter.is_accessor
        }

    def choose(self) -> None:
        crowding = self._crowding()
        for unit in self._units:
            unit.style, unit.reason = self._style(unit)
            unit.modifiers = self._modifiers(unit)
            unit.latency = round(self._latency(unit, crowding))
            unit.area = self._area(unit) * unit.count

    def _style(self, unit: Unit) -> tuple[UnitStyle, str]:
        access = unit.accesses[0]
        if unit.op == "atomic":
            return "atomic", "it is an atomic operation"
        if access.request:
            return access.request.style, "the source asks for it"
        if unit.memory.space == "constant":
            return "constant", "the buffer is __constant, so it is read through the shared cache"
        if self._streams(unit):
            return "streaming", "every work-item takes the next element, unconditionally"
        if unit.op == "store":
            return "burst-coalesced", "stores are gathered into bursts"
        if obstacle := self._written_by(unit):
            return "burst-coalesced", obstacle
        if unit.pattern.kind != "contiguous":
            return (
                "burst-coalesced",
                f"its addresses are {unit.pattern.kind}, so nothing can be fetched ahead",
            )
        if obstacle := self._against_prefetching(unit):
            return "burst-coalesced", obstacle
        return "prefetching", "it reads consecutive addresses that nothing writes"

    def _written_by(self, unit: Unit) -> str | None:
        """Why data read earlier might be stale, if it might."""
        if unit.memory.volatile:
            return "the buffer is volatile"
        writer = next((memory for memory in self._written if memory.may_alias(unit.memory)), None)
        if writer is unit.memory:
            return "the kernel also writes this buffer"
        return f"it may overlap {writer.name}, which the kernel writes" if writer else None

    def _streams(self, unit: Unit) -> bool:
        address = unit.pattern.address
        by_id = {symbol.op for symbol in address.symbols} == {"global_id"} and not address.offset
        plain = unit.pattern.kind == "contiguous" and unit.region.source is None
        return (
            self._costs.behaviour.streams
            and by_id
            and plain
            and (unit.op == "store" or not self._written_by(unit))
        )

    def _against_prefetching(self, unit: Unit) -> str | None:
        if self._is_non_aligned(unit):
            return "it is not aligned to its width"
        if self._kernel.kind == "ndrange" and unit.region.source:
            return "work-items take turns in its loop"
        trips = self._evolution.trips(unit.region) if unit.region.source else None
        if trips and (trips.constant or math.inf) < table("memory")["choice"]["fewest_prefetched_trips"]:
            return "its loop is too short to fetch ahead"
        if any(integer(access.guard) != 1 for access in unit.accesses):
            return "it is conditional"
        return None

    def _is_non_aligned(self, unit: Unit) -> bool:
        element = unit.accesses[0].element
        alignment = unit.pattern.alignment
        if unit.memory.variable in self._accessors:
            # An accessor may start anywhere in its buffer.
            alignment = min(alignment, unit.memory.type.align)
        return max(alignment, element.align) < min(unit.width_bits, self._target.board.port_bits) // 8

    def _is_cached(self, unit: Unit) -> bool:
        if request := unit.accesses[0].request:
            return request.cache_bytes > 0
        allowed = self._kernel.kind == "ndrange" or self._costs.behaviour.caches_in_single_task
        if not (allowed and self._target.caching and unit.op == "load") or self._written_by(unit):
            return False
        runs_once = self._kernel.kind == "single-task" and unit.region.source is None
        regular = unit.pattern.kind == "contiguous" and not unit.pattern.repeats
        return not runs_once and not regular

    def _modifiers(self, unit: Unit) -> tuple[str, ...]:
        if unit.style != "burst-coalesced":
            return ()
        acknowledged = self._costs.behaviour.names_write_ack and unit.accesses[0] in self._awaited
        present = {
            "cached": self._is_cached(unit),
            "non-aligned": self._is_non_aligned(unit),
            "write-ack": acknowledged,
        }
        return tuple(name for name, applies in present.items() if applies)

    def _crowding(self) -> float:
        """The cycles that each unit waits longer for sharing the interconnect."""
        latency = self._costs.latency
        if not latency["grows"] or len({unit.width_bits for unit in self._units}) > 1:
            return 0
        words = sum(
            unit.count * math.ceil(unit.width_bits / self._target.board.port_bits) for unit in self._units
        )
        return latency["per_unit"] * (min(words, latency["most_units"]) - 1)

    def _latency(self, unit: Unit, crowding: float) -> float:
        latency = self._costs.latency
        if unit.op == "store":
            return (
                latency["ordered_store"] + crowding if unit.accesses[0] in self._awaited else latency["store"]
            )
        if unit.style in ("burst-coalesced", "pipelined"):
            board = (self._target.board.latency_cycles - latency["board"]) * latency["per_board_cycle"]
            return latency["load"] + max(0, board) + crowding
        return latency.get(unit.style, latency["prefetching"])

    def _area(self, unit: Unit) -> Area:
        if unit.style == "burst-coalesced":
            words = [modifier for modifier in unit.modifiers if modifier != "write-ack"]
        else:
            words = [] if unit.op == "atomic" else ["simple" if unit.style == "pipelined" else unit.style]
        prices = self._costs.units
        price = prices.get("_".join([*words, unit.op]).replace("-", "_"), prices[unit.op])
        wider = max(0, unit.width_bits / _PRICED_BITS - 1)
        return (
            price.area
            + price.per_bit * unit.width_bits
            + Area(ram=price.area.ram, mlab=price.area.mlab) * wider
        )


def interconnect_area(kernels: Sequence[KernelEstimate], target: Target) -> Area:
    """With interleaving every unit is wired to every bank; without it, to one."""
    figures = table("memory")["interconnect"]
    area = Area(*figures["description_rom"])
    if any(unit.style == "constant" for kernel in kernels for unit in kernel.units):
        area += Area(*figures["constant_cache"])
    if count := sum(
        u.count * k.compute_units for k in kernels for u in k.units if u.memory.space == "global"
    ):
        is_tree = count <= figures["tree_units"]
        network = figures["tree" if is_tree else "ring"]
        per_bank = Area(*network["area"]) + Area(*network["per_unit"]) * (count - is_tree)
        area += per_bank * (target.board.banks if target.interleaved else 1)
    return area

"""The latency and area of the units that reach DDR, and of the interconnect between them."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from loopsight.dataflow.graph import Access, Graph
from loopsight.model.estimates import KernelEstimate, Lsu, Modifier, PrintUnit
from loopsight.targets.device import Device
from loopsight.targets.resources import Area
from loopsight.targets.target import Target


def estimate_units(units: Sequence[Lsu], awaited: Collection[Access], graph: Graph, target: Target) -> None:
    """`awaited` holds the stores that a later access waits for."""
    latency = target.device.latency
    crowding = _crowding([unit for unit in units if not unit.shares], target)
    board = (target.board.latency_cycles - latency.board) * latency.per_board_cycle
    least = latency.hyper_optimised_load if _is_hyper_optimised(units, graph, target) else 0
    cycles: float
    for unit in units:
        if target.board.burst_words == 1:
            cycles = latency.without_bursts
        elif unit.op == "store":
            cycles = latency.ordered_store + crowding if unit.accesses[0] in awaited else latency.store
        elif unit.style in ("burst-coalesced", "pipelined"):
            cycles = max(least, latency.load + board + crowding)
        else:
            cycles = {"atomic": latency.atomic, "constant": latency.constant}.get(
                unit.style, latency.prefetching
            )
        unit.latency, unit.area = (
            round(cycles),
            _area(unit, target.device) * (0 if unit.shares else unit.count),
        )


def _is_hyper_optimised(units: Sequence[Lsu], graph: Graph, target: Target) -> bool:
    """Registers in the stall signals, which few kernels allow: Best Practices Guide, 10.5."""
    if not (target.device.features.hyper_optimised and target.hyper_optimised):
        return False
    if any(unit.style != "burst-coalesced" or "cached" in unit.modifiers for unit in units):
        return False
    return not any(loop.loops or graph.kernel.kind == "ndrange" for loop in graph.top.loops)


def _crowding(units: Sequence[Lsu], target: Target) -> float:
    """The cycles that each unit waits longer for sharing the interconnect."""
    latency = target.device.latency
    if not latency.grows or len({unit.width_bits for unit in units}) != 1:
        return 0
    words = sum(unit.count * math.ceil(unit.width_bits / target.board.port_bits) for unit in units)
    return latency.per_unit * (min(words, latency.most_units) - 1)


def _area(unit: Lsu, device: Device) -> Area:
    if unit.style == "burst-coalesced":
        words: list[str] = [modifier for modifier in unit.modifiers if modifier != "write-ack"]
    else:
        words = [] if unit.op == "atomic" else [unit.style]
    return _at_width(words, unit.op, unit.width_bits, device)


def _at_width(words: Sequence[str], op: str, bits: int, device: Device) -> Area:
    cost = device.lsus.get("_".join([*words, op]).replace("-", "_"), device.lsus[op])
    wider = max(0, bits / device.lsu_bits - 1)
    return cost.area + cost.per_bit * bits + Area(ram=cost.area.ram, mlab=cost.area.mlab) * wider


def print_units(graph: Graph, target: Target) -> tuple[PrintUnit, ...]:
    bits = target.compiler.print_bits
    modifiers: tuple[Modifier, ...] = () if target.compiler.print_is_aligned else ("non-aligned",)
    area = _at_width(modifiers, "store", bits, target.device)
    calls = (effect for effect in graph.top.effects() if effect.op == "print")
    return tuple(PrintUnit(call.span, bits, modifiers, area * call.weight) for call in calls)


def interconnect_area(kernels: Sequence[KernelEstimate], target: Target) -> Area:
    """With interleaving every unit is wired to every bank; without it, to one."""
    figures = target.device.interconnect
    area = figures.description_rom
    if any(unit.style == "constant" for kernel in kernels for unit in kernel.units):
        size = target.constant_cache_bytes / target.compiler.constant_cache_bytes
        area += figures.constant_cache + Area(ram=math.ceil(figures.constant_cache.ram * (size - 1)))
    if count := sum(_global_units(kernel) * kernel.compute_units for kernel in kernels):
        is_tree = count <= figures.tree_units
        network = figures.tree if is_tree else figures.ring
        per_bank = network.area + network.per_unit * (count - is_tree)
        area += per_bank * (target.board.banks if target.interleaved else 1)
    return area


def _global_units(kernel: KernelEstimate) -> int:
    return len(kernel.print_units) + sum(u.count for u in kernel.built_units if u.memory.space == "global")

"""Time on a GPU, with one work-item for each iteration of the nest's independent outer loops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from loopsight.offload.caches.references import Level, Reference, moved_inside, repeated, tiled
from loopsight.offload.caches.traffic import misses
from loopsight.offload.machines import Gpu, Precision
from loopsight.offload.models.terms import Link, overlapped
from loopsight.offload.operations import Instruction
from loopsight.offload.results import MachineRun, Roof, Roofline, Term
from loopsight.offload.roofline.advice import Remedies, advised
from loopsight.offload.roofline.blocking import TileStore
from loopsight.offload.roofline.chart import place
from loopsight.offload.workload import Workload
from loopsight.source import figures


def link_of(gpu: Gpu) -> Link:
    return Link(gpu.setup_seconds, gpu.launch_seconds, gpu.link_bytes_per_second)


def run_on_gpu(work: Workload, gpu: Gpu) -> MachineRun:
    """Without its launches."""
    references = [_in_every_item(reference, work.parallel) for reference in work.references]
    resident = repeated(_in_running_order(references, work, gpu), work.executions)
    across = next((level for level in reversed(work.parallel) if level.trips > 1), None)
    lanes = min(gpu.simd_lanes, across.trips) if across else 1
    cached = _bytes_through_first_cache(references, across, lanes, gpu) * work.executions
    moved = [cached + work.on_chip_bytes(across, lanes)]
    moved += [misses(resident, each.bytes, gpu.geometry(each)).total for each in gpu.levels[:-1]]
    terms = [_arithmetic(work, gpu), _one_item(work, gpu)]
    terms += [
        Term(level.bound, f"{level.name} bandwidth", total / level.bytes_per_second)
        for level, total in zip(gpu.levels, moved, strict=True)
    ]
    run = overlapped(terms, zip((level.name for level in gpu.levels), moved, strict=True))
    return replace(run, roofline=_roofline(work, gpu, moved, cached, run.terms[0]))


def _in_every_item(reference: Reference, parallel: Sequence[Level]) -> Reference:
    """A load that was hoisted out of a parallel loop is back in each of its work-items."""
    if reference.writes and not reference.strides:
        return reference  # A result, stored once at the end.
    serial = (entry for entry in reference.strides if entry[0] not in parallel)
    return replace(reference, strides=(*((level, reference.stride(level)) for level in parallel), *serial))


def _in_running_order(references: list[Reference], work: Workload, gpu: Gpu) -> list[Reference]:
    """The work-items that fill the machine go through their serial loops side by side."""
    levels = list(work.parallel)
    if len(levels) > 1 and not work.has_groups:
        references, groups = tiled(references, dict.fromkeys(levels[-2:], math.isqrt(gpu.group_items)))
        over, within = zip(*groups.values(), strict=True)
        levels = [*levels[:-2], *over, *within]
    room, wave = float(gpu.execution_units * gpu.threads_per_unit * gpu.simd_lanes), {}
    for level in reversed(levels):
        wave[level] = max(1, min(level.trips, room))
        room /= wave[level]
    references, waves = tiled(references, wave)
    return moved_inside(references, [waves[level][1] for level in levels])


def _bytes_through_first_cache(
    references: Sequence[Reference], across: Level | None, lanes: float, gpu: Gpu
) -> float:
    """Each access of a thread moves every line that one of its lanes touches."""
    total = 0.0
    for reference in references:
        stride = reference.stride(across) if across else 0
        apart = lanes * math.ceil(reference.size / gpu.line_bytes)
        together = (
            math.inf if stride is None else ((lanes - 1) * abs(stride) + reference.size) / gpu.line_bytes
        )
        total += reference.executions / lanes * math.ceil(min(apart, together)) * gpu.line_bytes
    return total


def _per_cycle(gpu: Gpu) -> dict[Precision, float]:
    return {"single": gpu.single_per_cycle, "double": gpu.double_per_cycle, "integer": gpu.integer_per_cycle}


def _adds(instruction: Instruction, gpu: Gpu) -> float:
    costs = gpu.slow_double if instruction.precision == "double" else gpu.slow_single
    return costs.get(instruction.slow, 1) if instruction.slow else 1


def _arithmetic(work: Workload, gpu: Gpu) -> Term:
    cycles = sum(
        loop.iterations * count * _adds(instruction, gpu) / _per_cycle(gpu)[instruction.precision]
        for loop in work.loops
        for instruction, count in loop.operations.instructions.items()
    )
    return Term("compute", "arithmetic", cycles * work.executions / gpu.execution_units / gpu.clock_hz)


def _one_item(work: Workload, gpu: Gpu) -> Term:
    """However few the work-items, each takes its own steps in turn."""
    cycles = 0.0
    for loop in work.loops:
        adds = sum(count * _adds(each, gpu) for each, count in loop.operations.instructions.items())
        cycles += loop.iterations * (
            adds * gpu.lone_cycles + (gpu.lone_access_cycles if loop.accesses else 0)
        )
    items = math.prod(level.trips for level in work.parallel)
    seconds = cycles / items * work.executions / gpu.clock_hz
    if work.parallel:
        return Term("compute", f"having only {figures.count(items, 'work-item')}", seconds)
    return Term("dependency", "its serial iterations", seconds)


def _detailed(term: Term) -> str:
    return "slow operations or index arithmetic" if term.name == "arithmetic" else term.name


def _roofline(
    work: Workload, gpu: Gpu, moved: Sequence[float], cached: float, slowest: Term
) -> Roofline | None:
    # Each precision has its own peak, and takes its share of the time.
    counts = {
        each: count
        for each, count in work.operations.items()
        if count and (each == "integer") == (work.precision == "integer")
    }
    cycles = sum(count / _per_cycle(gpu)[each] for each, count in counts.items())
    adds = sum(counts.values()) / (cycles or 1) * gpu.execution_units * gpu.clock_hz
    name = "mixed" if len(counts) > 1 else work.precision
    roofs = [Roof(f"{name} multiply-add", 2 * adds), Roof(f"{name} add", adds)]
    levels = [
        (Roof(each.name, each.bytes_per_second), total) for each, total in zip(gpu.levels, moved, strict=True)
    ]
    chart = place(
        work, gpu.name, roofs[1:] if work.precision == "integer" else roofs, levels, slowest.seconds
    )
    if chart is None:
        return None
    tiles = TileStore("shared local memory", gpu.local_bytes, math.isqrt(gpu.group_items), cached)
    remedies = Remedies(
        on_compute_roof="only fewer or narrower operations will help",
        under_no_roof=f"It is far from every roof, limited by {_detailed(slowest)}.",
        tiles=tiles,
        line=gpu.line_bytes,
        neighbours=work.parallel[-1:],
    )
    return advised(chart, work, remedies)

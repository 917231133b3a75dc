"""Estimates one kernel."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from loopsight.analyses.divergence import divergent_loops
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.lifetimes import narrow_scopes
from loopsight.analyses.patterns import per_work_item
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.build import BuildOptions
from loopsight.dataflow.graph import ChannelCall, Graph
from loopsight.ir.declarations import directive_number, find_directive
from loopsight.ir.design import Kernel
from loopsight.ir.statements import Loop
from loopsight.model.area import AreaModel
from loopsight.model.assumed_dependences import assumed_dependences
from loopsight.model.circuit import Circuit, Delay
from loopsight.model.estimates import AreaItem, KernelEstimate, LoopEstimate
from loopsight.model.loops import LoopModel
from loopsight.model.memory.coalescing import coalesce
from loopsight.model.memory.lsu_costs import estimate_units, print_units
from loopsight.model.memory.lsu_styles import UnitStyles
from loopsight.model.memory.onchip import lay_out
from loopsight.model.memory.private_copies import private_copies
from loopsight.model.nests import NestFeedback, nest_feedback
from loopsight.model.pipelining import obstacle_to_pipelining
from loopsight.model.recurrences import RecurrenceFinder
from loopsight.model.schedule import schedule
from loopsight.targets.resources import total
from loopsight.targets.target import Target


def graph_options(target: Target) -> BuildOptions:
    return BuildOptions(
        fast_math=target.reassociate,
        register_bytes=target.compiler.register_bytes,
        written_register_bytes=target.compiler.written_register_bytes,
        automatic_unroll_size=target.compiler.automatic_unroll_size,
        local_argument_bytes=target.compiler.local_argument_bytes,
    )


def estimate_kernel(
    kernel: Kernel,
    target: Target,
    unroll_overrides: Mapping[Loop, int] | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> KernelEstimate:
    if mhz := directive_number(kernel.directives, "scheduler_target_fmax_mhz"):
        target = replace(target, target_mhz=max(1, mhz))
    options = replace(graph_options(target), unroll_overrides=unroll_overrides or {}, checkpoint=checkpoint)
    if kernel.kind == "ndrange":
        options = replace(options, automatic_unroll_size=target.compiler.ndrange_unroll_size)
    facts = KernelFacts(kernel, options)
    graph, evolution, loops = facts.graph, facts.evolution, list(facts.graph.top.regions())[1:]
    narrow_scopes(evolution)
    is_ndrange = kernel.kind == "ndrange"
    simd = _simd_width(evolution) if is_ndrange else 1
    along_items = per_work_item(graph, dimension=0) if is_ndrange else set()

    placed = coalesce(evolution, along_items, simd)
    units = [place.unit for place in placed]
    dependences = {
        loop: assumed_dependences(
            evolution,
            loop,
            [place.footprint for place in placed if loop.holds(place.unit.region)],
            target.compiler.blind_spots,
        )
        for loop in loops
    }
    nests = {
        loop: NestFeedback() if is_ndrange else nest_feedback(loop, evolution, dependences) for loop in loops
    }
    obstacles = {
        loop: None if is_ndrange else obstacle_to_pipelining(loop, evolution, nests[loop], target.compiler)
        for loop in loops
    }
    checkpoint()

    off_chip = [place for place in placed if place.unit.memory.space != "local"]
    carried = [dependence for found in dependences.values() for dependence in found]
    styles = UnitStyles(off_chip, carried, evolution, target)
    for place in off_chip:
        styles.choose(place.unit)
    estimate_units([place.unit for place in off_chip], styles.awaited, graph, target)
    pipelined = {loop for loop in loops if not obstacles[loop]}
    memories = [
        lay_out(memory, own, private_copies(memory, own, graph, pipelined, target), graph, pipelined, target)
        for memory in graph.memories
        if memory.space == "local" and (own := [unit for unit in units if unit.memory is memory])
    ]

    circuit = Circuit(graph, evolution.ranges, target)
    for unit in units:
        for access in unit.accesses:
            circuit.cells[access].delay = Delay(unit.latency)
    schedules = {region: schedule(region, circuit.cells) for region in graph.top.regions()}
    checkpoint()
    finder = RecurrenceFinder(circuit, placed, memories, target)
    estimates = LoopModel(facts, circuit, finder, schedules, dependences, nests, obstacles, target).estimate()

    intervals = {loop.region: loop.ii or 1 for loop in estimates if loop.region in pipelined}
    for at, laid in enumerate(memories):
        memory, loop = laid.memory, laid.memory.region
        if loop in intervals and not loop.loops:
            starts = [schedules[loop].start[unit.accesses[0]] for unit in laid.units]
            in_flight = math.ceil((max(starts) - min(starts) + 1) / intervals[loop])
            copies = private_copies(memory, laid.units, graph, pipelined, target, in_flight)
            memories[at] = lay_out(memory, laid.units, copies, graph, pipelined, target)
    items = AreaModel(graph, circuit, schedules, evolution.ranges, target, simd, along_items).items(
        units, memories
    )
    printers = print_units(graph, target)
    items += [AreaItem("unit", "printf store", unit.span, unit.area) for unit in printers]
    _share_out(items, estimates, graph)
    copies = _compute_units(kernel)
    area = total(item.area for item in items) * copies
    latency = schedules[graph.top].latency
    return KernelEstimate(
        kernel,
        facts,
        tuple(estimates),
        tuple(units),
        tuple(memories),
        tuple(items),
        area,
        latency,
        simd,
        copies,
        _assumptions(graph),
        printers,
    )


def _simd_width(evolution: ScalarEvolution) -> int:
    """Lanes move in step, which channels forbid, and so do loops that work-items run differently."""
    top, directives = evolution.graph.top, evolution.graph.kernel.directives
    asked = directive_number(directives, "num_simd_work_items") or 1
    if asked <= 1 or not find_directive(directives, "reqd_work_group_size"):
        return 1
    if any(isinstance(effect, ChannelCall) for effect in top.effects()):
        return 1
    return 1 if any(divergent_loops(evolution)) else asked


def _compute_units(kernel: Kernel) -> int:
    directive = find_directive(kernel.directives, "num_compute_units")
    return math.prod(max(1, n) for n in directive.arguments if isinstance(n, int)) if directive else 1


def _share_out(items: Sequence[AreaItem], loops: Sequence[LoopEstimate], graph: Graph) -> None:
    """Give each loop the area of what was built inside it."""
    placed = sorted(((item.node, item.area) for item in items if item.node), key=lambda row: row[0].id)
    ids = [node.id for node, _ in placed]
    made: dict[Loop, list[range]] = {}
    for record in graph.unrolled:
        made.setdefault(record.source, []).append(record.ids)
    for loop in loops:
        if region := loop.region:
            inside = set(region.regions())
            loop.area = total([area for node, area in placed if node.region in inside])
        else:
            stretches = (
                placed[bisect_left(ids, r.start) : bisect_left(ids, r.stop)] for r in made[loop.source]
            )
            loop.area = total(area for stretch in stretches for _, area in stretch)


def _assumptions(graph: Graph) -> tuple[str, ...]:
    found = []
    unread = dict.fromkeys(
        effect.name for effect in graph.top.effects() if effect.op == "opaque" and effect.name
    )
    if unread or not graph.kernel.complete:
        found.append(
            f"its figures are lower bounds, as {', '.join(unread) or 'part of it'} could not be read"
        )
    if any(node.weight != 1 for node in graph.nodes()):
        found.append("the first lanes of a very large unroll stand for all of them")
    if any(memory.location is not None for memory in graph.memories):
        found.append("every `buffer_location` is as fast as the board's default memory")
    return tuple(found)

"""The private copies of an on-chip array: one for each work-group, or iteration, that is in flight."""

from __future__ import annotations

from collections.abc import Sequence

from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Graph, Memory, Region
from loopsight.ir.declarations import directive_number
from loopsight.ir.types import next_power_of_two
from loopsight.model.estimates import Lsu
from loopsight.targets.compiler import Compiler
from loopsight.targets.target import Target


def private_copies(
    memory: Memory,
    units: Sequence[Lsu],
    graph: Graph,
    pipelined: set[Region],
    target: Target,
    in_flight: int = 1,
) -> int:
    """`in_flight` counts the iterations of an innermost loop that lie between its first and last access."""
    if asked := directive_number(memory.variable.directives if memory.variable else (), "private_copies"):
        return max(1, asked)
    if memory.read_only:
        return 1
    if graph.kernel.kind == "ndrange":
        compiler = target.compiler
        return _groups_in_flight(graph.top, compiler) if memory.shared else compiler.private_item_copies
    loop = memory.region
    if loop.source is None or loop not in pipelined:
        return 1
    if asked := directive_number(loop.source.directives, "max_concurrency"):
        return max(1, asked)
    # Each inner loop that uses it can be at another iteration. A large array gets a copy for each nest only.
    is_small = memory.type.size <= target.compiler.freely_copied_bytes
    inner = list(loop.regions())[1:] if is_small else loop.loops
    stages = sum(any(each.holds(unit.region) for unit in units) for each in inner)
    wanted = stages + 1 if loop.loops else in_flight
    return next_power_of_two(wanted) if target.device.features.rounds_private_copies else wanted


def _groups_in_flight(top: Region, compiler: Compiler) -> int:
    """Each barrier holds a group back, and so does a loop that its work-items go round on their own."""
    barriers = [effect.region for effect in top.effects() if effect.op == "barrier"]
    if not barriers:
        return 1
    if len(barriers) > compiler.most_overlapped_barriers and any(map(_runs_unevenly, barriers)):
        return compiler.fewest_group_copies
    free_loops = sum(not any(map(loop.holds, barriers)) for loop in top.loops)
    stages = max(compiler.least_group_stages, len(barriers) + 1) + compiler.group_stages_per_loop * free_loops
    return min(stages, compiler.most_group_copies)


def _runs_unevenly(region: Region) -> bool:
    """Whether it is a loop whose trip count is not fixed when it is compiled."""
    inputs = sources([region.proceed], region) if region.source else ()
    return any(node.op != "constant" and not region.holds(node.region) for node in inputs)

"""Finds arrays whose contents do not outlive an iteration, although they are declared outside its loop."""

from __future__ import annotations

from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access, Memory, Region
from loopsight.dataflow.operations import integer


def narrow_scopes(evolution: ScalarEvolution) -> None:
    """Move each on-chip array of a single task into the loop that holds all its uses and first refills it."""
    graph = evolution.graph
    if graph.kernel.kind != "single-task":
        return
    uses: dict[Memory, list[Access]] = {}
    for effect in graph.top.effects():
        if isinstance(effect, Access) and effect.memory.space == "local":
            for memory in (effect.memory, *effect.others):
                uses.setdefault(memory, []).append(effect)
    for memory, accesses in uses.items():
        filling = accesses[0].region
        loop = filling.parent
        inside = loop and loop.depth > memory.region.depth and all(loop.holds(a.region) for a in accesses)
        if loop and inside and _fills(filling, [a for a in accesses if filling.holds(a.region)], evolution):
            memory.region = loop


def _fills(loop: Region, accesses: list[Access], evolution: ScalarEvolution) -> bool:
    """Whether these accesses, all that `loop` makes to an array, always write the whole of it."""
    trips = evolution.trips(loop)
    always = [loop.guard, *(access.guard for access in accesses)]
    if not (trips and trips.exact and trips.constant) or any(integer(guard) != 1 for guard in always):
        return False
    step = 0
    for access in sorted(accesses, key=lambda access: evolution.address(access).offset):
        start = evolution.address(access).split(loop.iteration)[1]
        if access.op != "store" or access.others or access.region is not loop or start.constant != step:
            return False
        step += access.size
    strides = {evolution.address(access).split(loop.iteration)[0].constant for access in accesses}
    return strides == {step} and step * trips.constant >= accesses[0].memory.type.size

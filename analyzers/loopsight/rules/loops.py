"""Questions about a kernel's loops."""

from collections.abc import Iterable
from itertools import pairwise

from loopsight.dataflow.graph import Region
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Recurrence
from loopsight.rules.context import Context
from loopsight.rules.thresholds import SLOW_CLOCK


def loop_of(kernel: KernelEstimate, region: Region) -> LoopEstimate | None:
    return next((loop for loop in kernel.loops if loop.region is region), None)


def loops_within(kernel: KernelEstimate, regions: Iterable[Region]) -> list[LoopEstimate]:
    """The loops of these regions, and all inside them."""
    inside = {inner for region in regions for inner in region.regions()}
    return [loop for loop in kernel.loops if loop.region in inside]


def source_trips(loop: LoopEstimate) -> int | None:
    """Its iterations as written, if they are constant; rounded up to its unroll factor."""
    trips = loop.trips.constant if loop.trips else None
    return trips and trips * loop.unroll


def drain_cycles(kernel: KernelEstimate, loop: LoopEstimate) -> int:
    """How long the pipelines of a loop and of the loops in it take to empty."""
    return sum(inner.latency for inner in loops_within(kernel, [loop.region] if loop.region else []))


def lowers_clock(context: Context, loop: LoopEstimate) -> bool:
    if loop.clock_path and is_row_of_selects(loop.clock_path):
        return False
    return loop.clock_mhz is not None and loop.clock_mhz < SLOW_CLOCK * context.target.usual_mhz


def is_row_of_selects(path: Recurrence) -> bool:
    """Whether most of it is selects that only pass the one before on. Synthesis may merge those."""
    in_a_row = (
        step.cycles
        for before, step in pairwise(path.steps)
        if {before.node.op, step.node.op} <= {"select", "mux"} and before.node in step.node.args[1:]
    )
    return sum(in_a_row) > sum(step.cycles for step in path.steps) / 2


def repeats(kernel: KernelEstimate, region: Region) -> bool:
    """Whether code here runs more than once in a launch."""
    return region.source is not None or kernel.kernel.kind == "ndrange"

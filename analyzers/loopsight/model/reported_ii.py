"""The II that the vendor's report prints. For an outer loop that is only its first block's, as `>=1`."""

from __future__ import annotations

from loopsight.analyses.ranges import comparisons
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Effect, Exit, Phi, Region
from loopsight.model.estimates import LoopEstimate, Recurrence
from loopsight.targets.target import Target

_RELAXED_II = 2


def reported_ii(estimate: LoopEstimate, evolution: ScalarEvolution, target: Target) -> int | None:
    loop = estimate.region
    if not (loop and loop.loops) or estimate.status != "pipelined" or estimate.cause == "requested":
        return estimate.ii
    early = [each.ii for each in estimate.recurrences if not _follows_inner_loop(each, loop)]
    return max([_RELAXED_II if _is_relaxed(estimate, loop, evolution, target) else 1, *early])


def _follows_inner_loop(recurrence: Recurrence, loop: Region) -> bool:
    """The report lists such a chain as a further dependency, and leaves it out of the II."""
    first_inner = loop.loops[0].iteration.id
    inputs = sources((step.node for step in recurrence.steps), loop, earlier_iterations=False)
    return any(isinstance(node, Effect | Exit) and node.id > first_inner for node in inputs)


def _is_relaxed(estimate: LoopEstimate, loop: Region, evolution: ScalarEvolution, target: Target) -> bool:
    """The inner loops take longer than two cycles anyway, so a slow exit test is given two."""
    match target.compiler.relaxes_outer_loops:
        case "uncounted":
            return _might_wrap(loop)
        case "at-speed" if target.target_mhz > target.compiler.relaxing_mhz:
            is_variable = estimate.trips is not None and estimate.trips.constant is None
            return is_variable and (bool(estimate.serial_regions) or _holds_counted_loop(loop, evolution))
        case _:
            return False


def _might_wrap(loop: Region) -> bool:
    """Whether its counter is narrow, or may reach a variable bound, so that its trips cannot be counted."""
    tests = [(op, left) for op, left, right in comparisons(loop.proceed) if right.op != "constant"]
    counters = [(op, left) for op, left in tests if op in ("lt", "le") and left.region is loop]
    is_narrow = (
        isinstance(node, Phi) and node.region is loop and node.type.bits < 32
        for node in sources((counter for _, counter in counters), loop)
    )
    return any(op == "le" for op, _ in counters) or any(is_narrow)


def _holds_counted_loop(loop: Region, evolution: ScalarEvolution) -> bool:
    counted = (evolution.trips(inner) for top in loop.loops for inner in top.regions())
    return any(trips and (trips.constant or 0) > 1 for trips in counted)

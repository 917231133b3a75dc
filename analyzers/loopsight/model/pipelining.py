"""What keeps a loop from being pipelined."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import forwarded_phi, sources
from loopsight.dataflow.graph import Access, Effect, Exit, Region
from loopsight.dataflow.operations import exclusive
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import Cause
from loopsight.model.nests import NestFeedback
from loopsight.source.positions import Span
from loopsight.targets.compiler import Compiler

Obstacle = tuple[Cause, tuple[Span, ...]]


def obstacle_to_pipelining(
    loop: Region, evolution: ScalarEvolution, feedback: NestFeedback, compiler: Compiler
) -> Obstacle | None:
    assert loop.source
    if directive := find_directive(loop.source.directives, "disable_loop_pipelining"):
        return "pipelining-disabled", (directive.span,)
    inner = loop.loops
    if not inner:
        return None
    if compiler.needs_convergent_loops:
        for a, b in combinations(inner, 2):
            if exclusive(a.guard, b.guard) and loop.holds(a.guard.region):
                return "divergent-inner-loops", _headers([a, b])
    if late := _late_exit(loop, evolution, compiler):
        return "exit-condition", late
    if compiler.needs_ordered_iterations:
        # Outer iterations can overtake each other in such a loop, which matters if it nests or feeds back.
        serial = {region for found in feedback.serial if found.distance == 1 for region in found.loops}
        carried = (phi for phi in loop.phis if not evolution.is_counter(phi))
        serial |= {taker.region for taker in map(forwarded_phi, carried) if taker}
        ordered = [region for top in inner if top.loops or top in serial for region in top.regions()]
        uneven = [region for region in ordered if _varies(region, loop, evolution)]
        if uneven:
            return "out-of-order-inner-loop", _headers(uneven)
    return None


def _headers(loops: Sequence[Region]) -> tuple[Span, ...]:
    return tuple(loop.source.header for loop in loops if loop.source)


def _late_exit(loop: Region, evolution: ScalarEvolution, compiler: Compiler) -> tuple[Span, ...]:
    """What the exit test waits for, if that is too late in the iteration to start the next on time."""
    trips = evolution.trips(loop)
    if trips and trips.exact:
        return ()
    awaited = [node for node in sources([loop.proceed], loop) if node.region is loop]
    late = [node.span for node in awaited if isinstance(node, Exit)]
    first_inner = loop.loops[0].iteration.id
    stores = any(isinstance(e, Access) and e.op == "store" and e.memory.space == "global" for e in loop.body)
    always_late = stores and compiler.stores_wait_for_exit
    late += [
        node.span for node in awaited if isinstance(node, Effect) and (node.id > first_inner or always_late)
    ]
    return tuple(sorted(set(late)))


def _varies(inner: Region, outer: Region, evolution: ScalarEvolution) -> bool:
    trips = evolution.trips(inner)
    if trips and trips.exact:
        return any(outer.holds(symbol.region) for symbol in trips.distance.symbols)
    steering = sources([inner.proceed], inner)
    return any(
        outer.holds(node.region) and (isinstance(node, Effect) or not inner.holds(node.region))
        for node in steering
    )

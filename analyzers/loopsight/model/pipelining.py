"""What keeps a loop from being pipelined, and which of its inner loops run one iteration at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from loopsight.analyses.facts import Dependence
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import forwarded_phi, sources
from loopsight.dataflow.graph import Access, Effect, Exit, Region
from loopsight.dataflow.operations import exclusive
from loopsight.ir.declarations import find_directive
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.estimates import Cause, SerialRegion
from loopsight.source.positions import Span
from loopsight.targets.compiler import Compiler

Obstacle = tuple[Cause, tuple[Span, ...]]


def obstacle_to_pipelining(
    loop: Region, evolution: ScalarEvolution, dependences: Sequence[Dependence], compiler: Compiler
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
        serial = {region for found in serial_regions(loop, evolution, dependences) for region in found.loops}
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


def serial_regions(
    loop: Region, evolution: ScalarEvolution, dependences: Sequence[Dependence]
) -> Iterator[SerialRegion]:
    if not loop.loops:
        return
    seen = set()
    for phi in loop.phis:
        if phi.next and phi.name not in seen and not evolution.is_counter(phi) and not forwarded_phi(phi):
            feeding = sources([phi.next], loop, earlier_iterations=False)
            exits = [node for node in feeding if isinstance(node, Exit) and node.region is loop]
            through = {e.loop: None for e in exits if phi in sources([e], loop, earlier_iterations=False)}
            if through:
                seen.add(phi.name)
                yield SerialRegion(phi.name or "a value", phi.span, tuple(through))
    for dependence in dependences:
        earlier, later = dependence.earlier, dependence.later
        if earlier.op == "load":
            orders = earlier.region is not later.region
        else:
            orders = later.op != "store" and (earlier.region is not loop or later.region is not loop)
        if orders and assumed_distance(dependence) == 1:
            low, high = sorted((earlier.id, later.id))
            spanned = [
                inner
                for inner in loop.loops
                if low < inner.iteration.id < high or inner.holds(earlier.region) or inner.holds(later.region)
            ]
            if earlier.memory.name not in seen and later.id < earlier.id:
                seen.add(earlier.memory.name)
                span = earlier.memory.variable.span if earlier.memory.variable else earlier.span
                yield SerialRegion(earlier.memory.name, span, tuple(spanned), dependence)

"""The dependences that the vendor's compiler assumes: its blind spots add some, and `ivdep` waives some."""

from collections.abc import Sequence

from loopsight.analyses.dependence import Motion, carried_dependences
from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import Footprint, may_meet
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Region
from loopsight.targets.compiler import BlindSpot


def assumed_dependences(
    evolution: ScalarEvolution, loop: Region, footprints: Sequence[Footprint], missed: Sequence[BlindSpot]
) -> list[Dependence]:
    """It has the subscript tests, but nothing like the prover."""
    return carried_dependences(
        evolution, loop, footprints, lambda *pair: any(_BLIND_SPOTS[name](*pair) for name in missed)
    )


def assumed_distance(dependence: Dependence) -> int | None:
    """The distance that the compiler schedules for; None if `ivdep` makes it ignore the dependence."""
    ivdep = dependence.ivdep
    if ivdep is None:
        return dependence.distance
    if not ivdep.number:
        return None
    return max(dependence.distance, ivdep.number // dependence.loop.unroll)


def _rests_on_outer_data(a: Footprint, b: Footprint, first: Motion, second: Motion) -> bool:
    """Whether an address rests on an outer loop's data, and no constant offset tells the two apart."""
    outer_data = any(
        s.op != "iteration" and s.region.source for s in first.fixed.symbols | second.fixed.symbols
    )
    return outer_data and a is not b and may_meet(a, b)


def _is_triangular(a: Footprint, b: Footprint, first: Motion, second: Motion) -> bool:
    """As `v[x]` and `v[y]` are, if only the start of `y` above an outer counter `x` keeps them apart."""
    if first.stride == second.stride or not may_meet(a, b):
        return False
    starts = (phi.args[0] for f in (a, b) for phi in f.access.region.phis)
    return any(start.region.source for start in starts) and any(
        symbol.region.source for symbol in first.fixed.symbols & second.fixed.symbols
    )


def _spans_sibling_loops(a: Footprint, b: Footprint, first: Motion, second: Motion) -> bool:
    """A block of a buffer that one inner loop reads, and another writes."""
    one, other = a.access.region, b.access.region
    apart = not (one.holds(other) or other.holds(one))
    return apart and a.access.memory.space == "global" and bool(first.inner and second.inner)


_BLIND_SPOTS = {
    "outer-data": _rests_on_outer_data,
    "triangular": _is_triangular,
    "sibling-loops": _spans_sibling_loops,
}

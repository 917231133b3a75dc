"""Dependences that a loop carries through memory, by the GCD and Banerjee subscript tests.

Whatever they cannot rule out is reported; `KernelFacts.dependences` puts that to the prover.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from loopsight.analyses.facts import Certainty, Dependence
from loopsight.analyses.footprints import (
    Footprint,
    comparable,
    footprints_in,
    may_conflict,
    residue_meets,
)
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access, Region
from loopsight.dataflow.operations import integer
from loopsight.ir.declarations import Directive

_ZERO = Polynomial.of(0)
_MOST_COMPARED = 128


@dataclass(frozen=True, slots=True)
class Motion:
    """An address as `stride * iteration + fixed + inner`; `inner` changes within an iteration."""

    stride: Polynomial
    fixed: Polynomial
    inner: Polynomial
    reach: tuple[Polynomial, Polynomial] | None
    """The least and greatest `inner`, if known."""


def carried_dependences(
    evolution: ScalarEvolution,
    loop: Region,
    footprints: Sequence[Footprint] | None = None,
    keeps: Callable[[Footprint, Footprint, Motion, Motion], bool] = lambda *_: False,
) -> list[Dependence]:
    """A pair that the tests rule out is listed, as "disproved", only if `keeps` says so."""
    if footprints is None:
        footprints = footprints_in(evolution, loop)
    shared = [f for f in footprints if not loop.holds(f.access.memory.region)]
    shared = _thinned(shared)
    stores = [f for f in shared if f.writes]
    pairs = [(a, b) for a in shared for b in (shared if a.writes else stores) if may_conflict(a, b)]
    motions = {
        f.access: _motion(evolution, loop, f.address) for f in {id(f): f for p in pairs for f in p}.values()
    }
    trips = evolution.trips(loop)
    most = (trips.constant if trips else None) or math.inf
    found = []
    for a, b in pairs:
        certainty: Certainty
        if comparable(a, b):
            first, second = motions[a.access], motions[b.access]
            distance = _least_distance(first, second, a.size, b.size, most)
            certainty = "proven" if _surely_meet(loop, a, b, first, second) else "possible"
            if distance is None and keeps(a, b, first, second):
                distance, certainty = 1, "disproved"
        else:
            distance, certainty = 1, "possible" if a.access.memory is b.access.memory else "alias"
        if distance is not None and distance < most:
            ivdep = _covering_ivdep(loop, a.access, b.access)
            found.append(Dependence(loop, a.access, b.access, distance, certainty, comparable(a, b), ivdep))
    return found


def _thinned(footprints: list[Footprint]) -> list[Footprint]:
    """Of very many like accesses, the first and last few stand for all, and may then be anywhere."""
    kinds: dict[tuple[object, str], list[Footprint]] = {}
    for footprint in footprints:
        kinds.setdefault((footprint.access.memory, footprint.access.op), []).append(footprint)
    return [
        footprint
        for alike in kinds.values()
        for footprint in (
            alike
            if len(alike) <= _MOST_COMPARED
            else [replace(f, exact=False) for f in alike[:8] + alike[-8:]]
        )
    ]


def _covering_ivdep(loop: Region, a: Access, b: Access) -> Directive | None:
    covering = [
        directive
        for directive, arrays in loop.ivdeps
        if arrays is None or a.memory in arrays or b.memory in arrays
    ]
    return max(covering, key=lambda directive: directive.number or math.inf, default=None)


def _surely_meet(loop: Region, a: Footprint, b: Footprint, first: Motion, second: Motion) -> bool:
    always = all(f.access.region is loop and integer(f.access.guard) == 1 for f in (a, b))
    regular = not (first.inner or second.inner) and first.stride == second.stride
    known = first.stride.constant is not None and first.fixed.varying == second.fixed.varying
    return always and regular and known and a is not b


def _motion(evolution: ScalarEvolution, loop: Region, address: Polynomial) -> Motion:
    def changes(monomial: tuple[object, ...]) -> bool:
        return any(symbol in moving for symbol in monomial) or monomial.count(loop.iteration) > 1

    moving = {s for s in address.symbols if loop.holds(s.region) and s is not loop.iteration}
    inner = Polynomial({m: factor for m, factor in address.terms.items() if changes(m)})
    stride, fixed = (address - inner).split(loop.iteration)
    return Motion(stride, fixed, inner, _reach(evolution, loop, inner))


def _reach(
    evolution: ScalarEvolution, loop: Region, inner: Polynomial
) -> tuple[Polynomial, Polynomial] | None:
    low = high = _ZERO
    for monomial, factor in inner.terms.items():
        if len(monomial) > 1:
            return None
        (symbol,) = monomial
        if symbol.op != "iteration":
            ends = [Polynomial.of(end) for end in evolution.ranges.of(symbol)]
        elif (last := _last_iteration(evolution, symbol.region)) is not None:
            ends = [_ZERO, _at_its_largest(evolution, loop, last)]
        else:
            return None
        if any(loop.holds(s.region) for s in ends[1].symbols):
            return None
        low, high = low + ends[factor < 0] * factor, high + ends[factor > 0] * factor
    return low, high


def _at_its_largest(evolution: ScalarEvolution, loop: Region, bound: Polynomial) -> Polynomial:
    """A triangular bound, over all iterations of `loop` and of the loops within it."""
    while moving := [s for s in bound.symbols if s.op == "iteration" and loop.holds(s.region)]:
        symbol = max(moving, key=lambda symbol: symbol.region.depth)
        slope, rest = bound.split(symbol)
        last = _last_iteration(evolution, symbol.region)
        if slope.constant is None or last is None:
            break
        bound = rest + last * max(0, slope.constant)
    return bound


def _last_iteration(evolution: ScalarEvolution, loop: Region) -> Polynomial | None:
    trips = evolution.trips(loop)
    if trips and trips.constant is not None:
        return Polynomial.of(trips.constant - 1)
    # Comparing strides relies on a positive count.
    return trips.distance - 1 if trips and trips.step == 1 and trips.is_positive else None


def _least_distance(a: Motion, b: Motion, a_size: int, b_size: int, trips: float) -> int | None:
    """The fewest iterations after `a` at which `b` may overlap it, or None if it never does."""
    gap = b.fixed - a.fixed
    loose = math.gcd(a.inner.divisor, b.inner.divisor, gap.varying.divisor)
    if not residue_meets(gap.offset, math.gcd(loose, a.stride.divisor, b.stride.divisor), a_size, b_size):
        return None
    if not (a.reach and b.reach):
        return 1
    # They overlap only if the strides add between `least` and `most` bytes to the gap.
    least = a.reach[0] - b.reach[1] - gap - (b_size - 1)
    most = a.reach[1] - b.reach[0] - gap + (a_size - 1)
    first, second = a.stride.constant, b.stride.constant
    if first is None or second is None or least.constant is None or most.constant is None:
        return _by_rows(a, b, least, most) if a.stride == b.stride else 1
    if first != second:
        return 1 if _can_add(first, second, least.offset, most.offset, trips) else None
    if first == 0:
        return 1 if least.offset <= 0 <= most.offset else None
    near, far = (least.offset, most.offset) if first > 0 else (-most.offset, -least.offset)
    candidates = range(max(1, -(-near // abs(first))), far // abs(first) + 1)
    if not (candidates and loose):
        return next(iter(candidates), None)
    # Solve `first * distance = overlap - gap` modulo `loose`, for each way in which they can overlap.
    common = math.gcd(first, loose)
    period, inverse = loose // common, pow(first // common, -1, loose // common)
    overlaps = range(1 - b_size + (gap.offset + b_size - 1) % common, a_size, common)
    residues = ((overlap - gap.offset) // common * inverse for overlap in overlaps)
    distance = min((candidates[0] + (residue - candidates[0]) % period for residue in residues), default=0)
    return distance if distance in candidates else None


def _can_add(first: int, second: int, least: int, most: int, trips: float) -> bool:
    """Banerjee's test: can `second * j - first * i` lie in the range, for some i < j?"""
    last = trips - 1

    def times(factor: int, count: float) -> float:
        return factor * count if factor else 0

    corners = (second, times(second, last), times(second - first, last) + first)
    return min(corners) <= most and max(corners) >= least


def _by_rows(a: Motion, b: Motion, least: Polynomial, most: Polynomial) -> int | None:
    """With a symbolic stride: if each iteration keeps to one row, only one distance is possible."""
    stride = a.stride
    leading = next((monomial for monomial in stride.terms if monomial), None)
    if leading is None or not (a.inner and b.inner):
        return 1
    rows = round((a.fixed - b.fixed).terms.get(leading, 0) / stride.terms[leading])
    above, below = (stride * (rows + 1) - most).constant, (least - stride * (rows - 1)).constant
    if above is None or below is None or above <= 0 or below <= 0:
        return 1
    return rows if rows >= 1 else None

"""Delinearisation: a nest's loads as neighbours, a constant offset from its counters in each dimension."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.subscripts import Case, Reference, Subscripts
from loopsight.ir.statements import Loop

Offsets = tuple[Polynomial, ...]
"""Outermost dimension first. Made of constants, and of the counters of loops inside the nest."""
_ZERO = Polynomial.of(0)


class Grid(NamedTuple):
    """The element at some coordinates is `base` plus each times its stride."""

    base: Polynomial
    strides: tuple[Polynomial, ...]

    def at(self, coordinates: Sequence[Polynomial]) -> Polynomial:
        return sum((each * stride for each, stride in zip(coordinates, self.strides, strict=True)), self.base)


@dataclass(frozen=True, slots=True)
class Neighbour:
    reference: Reference
    grid: Grid
    offsets: Offsets
    is_clamped: bool
    """Whether it is the nearest element within the loops' bounds, where the offsets lead outside them."""


def neighbour(subscripts: Subscripts, reference: Reference, nest: Sequence[Loop]) -> Neighbour | None:
    for value in dict.fromkeys(case.value for case in reference.cases):
        if found := _split(subscripts, value, nest, reference.loops[reference.loops.index(nest[-1]) + 1 :]):
            plain = Neighbour(reference, *found, is_clamped=False)
            if reference.subscript is not None:
                return plain
            if fits_clamping(subscripts, plain, nest):
                return Neighbour(reference, *found, is_clamped=True)
    return None


def coordinates(subscripts: Subscripts, found: Neighbour, nest: Sequence[Loop]) -> list[Polynomial]:
    counters = (Polynomial.of(subscripts.counters[loop].symbol) for loop in nest)
    return [counter + offset for counter, offset in zip(counters, found.offsets, strict=True)]


def fits_clamping(subscripts: Subscripts, found: Neighbour, nest: Sequence[Loop]) -> bool:
    """Whether the load always reads the element that clamping its coordinates to the loops' bounds gives."""

    def clamped(coordinate: Polynomial, loop: Loop, case: Case) -> Polynomial | None:
        first, last = subscripts.counters[loop].first, subscripts.counters[loop].last
        if subscripts.proves(coordinate - first, case.when) and subscripts.proves(
            last - coordinate, case.when
        ):
            return coordinate
        if subscripts.proves(first - coordinate, case.when):
            return first
        return last if subscripts.proves(coordinate - last, case.when) else None

    for case in found.reference.cases:
        nearest = [
            clamped(*pair, case) for pair in zip(coordinates(subscripts, found, nest), nest, strict=True)
        ]
        known = [each for each in nearest if each is not None]
        if len(known) < len(nest) or not subscripts.proves_equal(found.grid.at(known), case.value, case.when):
            return False
    return True


def reach(subscripts: Subscripts, offsets: Sequence[Polynomial]) -> tuple[Polynomial, Polynomial]:
    """The least and the greatest of some offsets, over all values of the inner counters."""
    ends = list(offsets)
    for counter in subscripts.counters.values():
        limits = counter.first, counter.last
        ends = list(dict.fromkeys(end.substitute(counter.symbol, limit) for end in ends for limit in limits))
    ordered = sorted(ends, key=lambda end: subscripts.number(end) or 0)
    return ordered[0], ordered[-1]


def _split(
    subscripts: Subscripts, value: Polynomial, nest: Sequence[Loop], inner: Sequence[Loop]
) -> tuple[Grid, Offsets] | None:
    strides = []
    for loop in nest:
        stride, value = value.split(subscripts.counters[loop].symbol)
        strides.append(stride)
    if strides[-1].constant != 1 or any(not each or subscripts.varies_in(each, nest[0]) for each in strides):
        return None
    ranges = (subscripts.counters[loop] for loop in inner if loop in subscripts.counters)
    small = subscripts.constants.keys() | {
        each.symbol for each in ranges if None not in map(subscripts.number, (each.first, each.last))
    }
    offsets = []
    for stride in strides:
        lead = max(stride.terms, key=lambda monomial: (len(monomial), [each.id for each in monomial]))
        offset = _ZERO
        for monomial, factor in value.terms.items():
            rest = list((Counter(monomial) - Counter(lead)).elements())
            if len(rest) + len(lead) == len(monomial) and small.issuperset(rest):
                whole = (2 * factor + stride.terms[lead]) // (2 * stride.terms[lead])
                offset += Polynomial.collect([(tuple(rest), whole)])
        offsets.append(offset)
        value -= offset * stride
    return None if subscripts.varies_in(value, nest[0]) else (Grid(value, tuple(strides)), tuple(offsets))

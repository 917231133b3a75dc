"""Fourier-Motzkin elimination over the integers, with the Omega test's handling of equalities.

A polynomial stands for the claim that it is at least zero. Each monomial counts as an unknown of its own,
so a contradiction is certain, and the lack of one tells nothing.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, product
from operator import neg

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Node

Choice = Sequence[Sequence[Polynomial]]
"""Alternatives, of which one holds."""
_Row = tuple[tuple[int, ...], int]
"""The factor of each unknown, and the constant."""
_System = dict[tuple[int, ...], int]

# These bound the effort. Past them, no contradiction is found.
_MOST_ROWS = 300
_MOST_CASES = 200


def equal(a: Polynomial, b: Polynomial | int) -> list[Polynomial]:
    return [a - b, (a - b) * -1]


def is_nonnegative(claim: Polynomial, facts: Sequence[Polynomial]) -> bool:
    rows = [*facts, claim * -1 - 1]
    return contradict(rows) or contradict([*rows, *products(facts, claim, claim.symbols)])


def products(
    facts: Sequence[Polynomial], claim: Polynomial, symbols: Collection[Node]
) -> Iterator[Polynomial]:
    """The linear facts about each symbol, times its symbolic factor in the claim (Handelman's products)."""
    factors: dict[Polynomial, set[Node]] = {}
    for symbol in symbols:
        if (factor := claim.split(symbol)[0]).constant is None:
            factors.setdefault(factor.primitive, set()).add(symbol)
    for factor, own in factors.items():
        if has_no_sign(factor, facts):
            yield from (fact * factor for fact in facts if fact.degree == 1 and fact.symbols & own)


def has_no_sign(value: Polynomial, facts: Sequence[Polynomial]) -> bool:
    """Whether it is at least zero: as a whole, or as a sum of products of what is."""
    if contradict([*facts, value * -1 - 1]):
        return True
    is_sum = value.degree > 1 and min(value.terms.values()) > 0
    return is_sum and all(has_no_sign(Polynomial.of(symbol), facts) for symbol in value.symbols)


def contradict(facts: Sequence[Polynomial], choices: Sequence[Choice] = ()) -> bool:
    """Whether no integers satisfy the facts and one alternative of each choice."""
    everything = chain(facts, *chain(*choices))
    unknowns = list(dict.fromkeys(monomial for each in everything for monomial in each.terms if monomial))

    def rows_of(claims: Sequence[Polynomial]) -> list[_Row]:
        return [(tuple([each.terms.get(m, 0) for m in unknowns]), each.offset) for each in claims]

    options = [list(map(rows_of, choice)) for choice in choices]
    pending = [(rows_of(facts), 0)]
    for _ in range(_MOST_CASES):
        rows, decided = pending.pop()
        if not _eliminate(_tightened(rows)):
            if decided == len(options):
                return False
            pending += [(rows + alternative, decided + 1) for alternative in options[decided]]
        if not pending:
            return True
    return False


def _eliminate(system: _System | None) -> bool:
    while system and len(system) <= _MOST_ROWS:
        equality = None
        for factors, offset in system.items():
            slack = offset + system.get(tuple(map(neg, factors)), math.inf)
            if slack < 0:
                return True
            equality = equality if slack else (factors, offset)
        system = _tightened(_solved(system, equality) if equality else _projected(system))
    return system is None


def _tightened(rows: Iterable[_Row]) -> _System | None:
    """Each in its lowest terms, and of parallel ones the strictest. None if one is false."""
    system: _System = {}
    for factors, offset in rows:
        divisor = math.gcd(*factors)
        if divisor > 1:
            factors, offset = tuple([factor // divisor for factor in factors]), offset // divisor
        if divisor:
            system[factors] = min(offset, system.get(factors, offset))
        elif offset < 0:
            return None
    return system


def _plus(row: _Row, other: _Row, times: int, own: int = 1) -> _Row:
    if not times:
        return row
    factors = tuple([own * a + times * b for a, b in zip(row[0], other[0], strict=True)])
    return factors, own * row[1] + times * other[1]


def _solved(system: _System, equality: _Row) -> list[_Row]:
    """Euclid's algorithm changes the unknowns until one has the factor 1, and that one is substituted."""
    rows = list(system.items())
    while True:
        _, at, factor = min((abs(factor), at, factor) for at, factor in enumerate(equality[0]) if factor)
        if abs(factor) == 1:
            return [_plus(row, equality, -row[0][at] * factor) for row in rows]
        shift = tuple(0 if place == at else each // factor for place, each in enumerate(equality[0])), 0
        equality, *rows = (_plus(row, shift, -row[0][at]) for row in (equality, *rows))


def _projected(system: _System) -> list[_Row]:
    """Without one unknown: preferably one whose shadow is exact, and small."""
    rows, costs, unbounded = list(system.items()), [], []
    for at, column in enumerate(zip(*system, strict=True)):
        low, high = min(column), max(column)
        if low < 0 < high:
            lower = sum([factor > 0 for factor in column])
            costs.append((low < -1 and high > 1, lower * (len(column) - column.count(0) - lower), at))
        elif low or high:
            unbounded.append(at)
    if unbounded:
        return [row for row in rows if not any(row[0][at] for at in unbounded)]
    *_, at = min(costs)
    pairs = product((row for row in rows if row[0][at] > 0), (row for row in rows if row[0][at] < 0))
    return [row for row in rows if not row[0][at]] + [_plus(a, b, a[0][at], -b[0][at]) for a, b in pairs]

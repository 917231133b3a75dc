"""Fourier-Motzkin elimination over the integers, with the Omega test's handling of equalities.

A polynomial stands for the claim that it is at least zero. Each monomial counts as an unknown of its own,
so a contradiction is certain, and the lack of one tells nothing.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, product

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Node

Choice = Sequence[Sequence[Polynomial]]
"""Alternatives, of which one holds."""
_Factors = tuple[tuple[int, int], ...]
"""The unknowns that occur, by rising number, each with its factor. Few of a large system's do."""
_Row = tuple[_Factors, int]
"""With the constant."""
_System = dict[_Factors, int]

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
    unknowns = dict.fromkeys(monomial for each in everything for monomial in each.terms if monomial)
    number = {monomial: at for at, monomial in enumerate(unknowns)}

    def rows_of(claims: Sequence[Polynomial]) -> list[_Row]:
        return [
            (tuple(sorted([(number[m], f) for m, f in each.terms.items() if m and f])), each.offset)
            for each in claims
        ]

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
            slack = offset + system.get(tuple([(at, -factor) for at, factor in factors]), math.inf)
            if slack < 0:
                return True
            equality = equality if slack else (factors, offset)
        system = _tightened(_solved(system, equality) if equality else _projected(system))
    return system is None


def _tightened(rows: Iterable[_Row]) -> _System | None:
    """Each in its lowest terms, and of parallel ones the strictest. None if one is false."""
    system: _System = {}
    for factors, offset in rows:
        divisor = math.gcd(*[factor for _, factor in factors])
        if divisor > 1:
            factors, offset = tuple([(at, factor // divisor) for at, factor in factors]), offset // divisor
        if divisor:
            system[factors] = min(offset, system.get(factors, offset))
        elif offset < 0:
            return None
    return system


def _factor(row: _Row, unknown: int) -> int:
    for at, factor in row[0]:
        if at == unknown:
            return factor
    return 0


def _plus(row: _Row, other: _Row, times: int, own: int = 1) -> _Row:
    if not times:
        return row
    factors = {at: own * factor for at, factor in row[0]}
    for at, factor in other[0]:
        factors[at] = factors.get(at, 0) + times * factor
    return tuple(sorted([each for each in factors.items() if each[1]])), own * row[1] + times * other[1]


def _solved(system: _System, equality: _Row) -> list[_Row]:
    """Euclid's algorithm changes the unknowns until one has the factor 1, and that one is substituted."""
    rows = list(system.items())
    while True:
        _, at, factor = min((abs(factor), at, factor) for at, factor in equality[0])
        if abs(factor) == 1:
            return [_plus(row, equality, -_factor(row, at) * factor) for row in rows]
        shift = tuple((place, each // factor) for place, each in equality[0] if place != at), 0
        equality, *rows = (_plus(row, shift, -_factor(row, at)) for row in (equality, *rows))


def _projected(system: _System) -> list[_Row]:
    """Without one unknown: preferably one whose shadow is exact, and small."""
    rising: defaultdict[int, list[tuple[int, _Row]]] = defaultdict(list)
    falling: defaultdict[int, list[tuple[int, _Row]]] = defaultdict(list)
    for row in system.items():
        for at, factor in row[0]:
            (rising if factor > 0 else falling)[at].append((abs(factor), row))
    if unbounded := rising.keys() ^ falling.keys():
        return [row for row in system.items() if unbounded.isdisjoint([at for at, _ in row[0]])]

    def cost(at: int) -> tuple[bool, int, int]:
        is_inexact = all(any(factor > 1 for factor, _ in side[at]) for side in (rising, falling))
        return is_inexact, len(rising[at]) * len(falling[at]), at

    at = min(rising, key=cost)
    pairs = product(rising[at], falling[at])
    kept = [row for row in system.items() if not _factor(row, at)]
    return kept + [_plus(lower, upper, up, down) for (up, lower), (down, upper) in pairs]

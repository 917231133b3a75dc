"""Fourier-Motzkin elimination over the integers, with the Omega test's handling of equalities.

A polynomial stands for the claim that it is at least zero. Each monomial counts as an unknown of its own,
so a contradiction is certain, and the lack of one tells nothing.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence

from loopsight.analyses.polynomial import Monomial, Polynomial
from loopsight.dataflow.graph import Node

Choice = Sequence[Sequence[Polynomial]]
"""Alternatives, of which one holds."""

# These bound the effort. Past them, no contradiction is found.
_MOST_ROWS = 300
_MOST_CHOICES = 8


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


def contradict(facts: Iterable[Polynomial], choices: Sequence[Choice] = ()) -> bool:
    """Whether no integers satisfy the facts and one alternative of each choice."""
    rows = _tightened(facts)
    if rows is None or _eliminate(rows):
        return True
    rest = choices[1:_MOST_CHOICES]
    return bool(choices) and all(contradict([*rows, *alternative], rest) for alternative in choices[0])


def _eliminate(rows: list[Polynomial] | None) -> bool:
    while rows and len(rows) <= _MOST_ROWS:
        known = set(rows)
        equality = next((row for row in rows if row * -1 in known), None)
        rows = _tightened(_solved(rows, equality) if equality else _projected(rows))
    return rows is None


def _tightened(rows: Iterable[Polynomial]) -> list[Polynomial] | None:
    """Each in its lowest terms, and of parallel ones the strictest. None if one is false."""
    least: dict[Polynomial, int] = {}
    for row in rows:
        varying = row.varying
        if divisor := varying.divisor:
            key, offset = varying // divisor, row.offset // divisor
            least[key] = min(offset, least.get(key, offset))
        elif row.offset < 0:
            return None
    return [varying + offset for varying, offset in least.items()]


def _solved(rows: list[Polynomial], equality: Polynomial) -> list[Polynomial]:
    """Euclid's algorithm changes the unknowns until one has the factor 1, and that one is substituted."""
    while True:
        unknown, factor = min(equality.varying.terms.items(), key=lambda term: abs(term[1]))
        if abs(factor) == 1:
            return [row - equality * (row.terms.get(unknown, 0) * factor) for row in rows]
        shift = Polynomial.collect(
            (m, f // factor) for m, f in equality.varying.terms.items() if m != unknown
        )
        equality, *rows = (row - shift * row.terms.get(unknown, 0) for row in (equality, *rows))


def _projected(rows: list[Polynomial]) -> Iterator[Polynomial]:
    """Without one unknown: preferably one whose shadow is exact, and small."""
    bounds: dict[Monomial, tuple[list[Polynomial], list[Polynomial]]] = {}
    for row in rows:
        for monomial, factor in row.varying.terms.items():
            bounds.setdefault(monomial, ([], []))[factor < 0].append(row)
    if unbounded := {monomial for monomial, sides in bounds.items() if not all(sides)}:
        yield from (row for row in rows if unbounded.isdisjoint(row.terms))
        return

    def cost(unknown: Monomial) -> tuple[bool, int]:
        is_exact = any(all(abs(row.terms[unknown]) == 1 for row in side) for side in bounds[unknown])
        return not is_exact, math.prod(map(len, bounds[unknown]))

    unknown = min(bounds, key=cost)
    lower, upper = bounds[unknown]
    yield from (row for row in rows if unknown not in row.terms)
    yield from (low * -high.terms[unknown] + high * low.terms[unknown] for low in lower for high in upper)

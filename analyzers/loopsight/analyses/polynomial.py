"""Integer polynomials whose symbols are graph nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from loopsight.dataflow.graph import Node
from loopsight.dataflow.known_bits import trailing_zeros

Monomial = tuple[Node, ...]


def _node_id(node: Node) -> int:
    return node.id


class Polynomial:
    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash = 0

    @staticmethod
    def of(value: int | Node) -> Polynomial:
        if isinstance(value, Node):
            return Polynomial({(value,): 1})
        return Polynomial({(): value} if value else {})

    @staticmethod
    def collect(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        total: dict[Monomial, int] = {}
        for monomial, factor in terms:
            total[monomial] = total.get(monomial, 0) + factor
        return Polynomial({monomial: factor for monomial, factor in total.items() if factor})

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return self._plus(other, 1)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self._plus(other, -1)

    def _plus(self, other: Polynomial | int, sign: int) -> Polynomial:
        total = self.terms.copy()
        for monomial, factor in (((), other),) if isinstance(other, int) else other.terms.items():
            if factor := total.get(monomial, 0) + sign * factor:
                total[monomial] = factor
            else:
                total.pop(monomial, None)
        return Polynomial(total)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial({m: factor * other for m, factor in self.terms.items()} if other else {})
        return Polynomial.collect(
            (tuple(sorted(a + b, key=_node_id)), x * y)
            for a, x in self.terms.items()
            for b, y in other.terms.items()
        )

    def __floordiv__(self, divisor: int) -> Polynomial:
        """Term by term."""
        return Polynomial.collect((monomial, factor // divisor) for monomial, factor in self.terms.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        self._hash = self._hash or hash(frozenset(self.terms.items()))
        return self._hash

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __repr__(self) -> str:
        return " + ".join("*".join([str(factor), *map(repr, m)]) for m, factor in self.terms.items()) or "0"

    @property
    def offset(self) -> int:
        """The constant term."""
        return self.terms.get((), 0)

    @property
    def constant(self) -> int | None:
        """The value, if no symbol is left."""
        return self.offset if len(self.terms) == (() in self.terms) else None

    @property
    def varying(self) -> Polynomial:
        """All but the constant term."""
        return Polynomial({m: factor for m, factor in self.terms.items() if m})

    @property
    def symbols(self) -> set[Node]:
        return {symbol for monomial in self.terms for symbol in monomial}

    @property
    def divisor(self) -> int:
        """A number that always divides it; 0 for zero."""
        return math.gcd(*self.terms.values())

    @property
    def primitive(self) -> Polynomial:
        """Divided by `divisor`, and with a positive first term."""
        leading = max(self.terms, key=lambda monomial: (len(monomial), *map(_node_id, monomial)), default=())
        return self and self // (self.divisor if self.terms[leading] > 0 else -self.divisor)

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def period(self) -> int:
        """Like `divisor`, but the low bits that its symbols are seen to lack count too."""
        return math.gcd(*(f << sum(map(trailing_zeros, m)) for m, f in self.terms.items()))

    @property
    def alignment(self) -> int:
        """A power of two that always divides it; 0 for zero."""
        period = self.period
        return period & -period

    def split(self, symbol: Node) -> tuple[Polynomial, Polynomial]:
        """`(a, b)` such that it equals `a * symbol + b`, with no `symbol` in `b`."""
        slope, rest = {}, {}
        for monomial, factor in self.terms.items():
            if symbol in monomial:
                at = monomial.index(symbol)
                slope[monomial[:at] + monomial[at + 1 :]] = factor
            else:
                rest[monomial] = factor
        return Polynomial(slope), Polynomial(rest)

    def substitute(self, symbol: Node, value: Polynomial) -> Polynomial:
        slope, rest = self.split(symbol)
        return slope.substitute(symbol, value) * value + rest if slope else rest

    def renamed(self, name: Callable[[Node], Node]) -> Polynomial:
        return Polynomial({tuple(sorted(map(name, m), key=_node_id)): f for m, f in self.terms.items()})

    def evaluate(self, value_of: Callable[[Node], float | None]) -> float | None:
        total: float = 0
        for monomial, factor in self.terms.items():
            product: float = factor
            for symbol in monomial:
                value = value_of(symbol)
                if value is None:
                    return None
                product *= value
            total += product
        return total

"""Path conditions: the inequalities that hold whenever an access happens.

They come from its loops' bounds, its guards, its rows' lengths, and from what quotients, remainders and
choices mean.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count

from loopsight.analyses.inequalities import Choice, equal, has_no_sign
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.ranges import comparisons
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access, Node, Region, Subscript
from loopsight.dataflow.operations import conjuncts
from loopsight.ir.declarations import Variable
from loopsight.ir.types import BOOL, LONG, Array, Struct

_COUNTS = ("iteration", "global_id", "local_id", "group_id", "global_size", "local_size", "num_groups")
_MOST_SYMBOLS = 48
_ids = count(-1, -1)


def fresh_symbol(region: Region) -> Node:
    return Node("undefined", LONG, (), region, region.iteration.span, next(_ids))


def _is_part_of(subscript: Subscript, access: Access) -> bool:
    """Whether it picks a row or a column for this access. C keeps each within its own dimension."""
    own, whole = subscript.span, access.span
    is_inside = own.chunk == whole.chunk and own.start == whole.start and own.end <= whole.end
    is_index = subscript.grain == subscript.width == 1 and not subscript.offset and len(subscript.terms) == 1
    kind = subscript.array.type if isinstance(subscript.array, Variable) else None
    has_rows = not isinstance(kind, Array) or isinstance(kind.element, Array | Struct)
    is_here = subscript.region is access.region and subscript.guard is access.guard
    return is_inside and is_here and is_index and subscript.terms[0][1] == 1 and has_rows


class Conditions:
    def __init__(self, evolution: ScalarEvolution, access: Access) -> None:
        self._evolution = evolution
        self._explained: set[Node] = set()
        self.facts: list[Polynomial] = []
        self.choices: list[Choice] = []
        self.quotients: dict[tuple[Polynomial, Polynomial, bool], tuple[Polynomial, Polynomial]] = {}
        """The quotient and the remainder, by dividend, divisor, and whether it rounds down."""
        self._enter(access.region)
        self._assume(access.guard)
        self.address = self._explain(evolution.address(access))
        for subscript in evolution.graph.subscripts:
            if _is_part_of(subscript, access):
                index = self._value(subscript.terms[0][0])
                self.facts += [index, index * -1 + (subscript.length - 1)]

    def _enter(self, region: Region) -> None:
        if not region.parent:
            return
        self._enter(region.parent)
        self._assume(region.guard)
        iteration, trips = self._explain(Polynomial.of(region.iteration)), self._evolution.trips(region)
        if trips and trips.constant is not None:
            self.facts.append(iteration * -1 + (trips.constant - 1))
        elif trips:
            within = self._explain(trips.distance) - iteration * trips.step - 1
            if trips.is_positive:
                self.facts.append(within)
            else:
                self.choices.append([[within], [iteration * -1]])

    def _assume(self, condition: Node) -> None:
        facts, choices = self._meaning(condition)
        self.facts += facts
        self.choices += choices

    def _meaning(self, condition: Node, *, holds: bool = True) -> tuple[list[Polynomial], list[Choice]]:
        facts: list[Polynomial] = []
        choices: list[Choice] = []
        for op, left, right in comparisons(condition, holds=holds):
            if op in ("lt", "le", "eq") and self._is_as_written(right):
                facts.append(self._value(right) - self._value(left) - (op == "lt"))
            elif op == "ne" and left.id < right.id:
                gap = self._value(right) - self._value(left)
                choices.append([[gap - 1], [gap * -1 - 1]])
        for test in conjuncts(condition) if holds else ():
            if test.op == "or" and test.type == BOOL:
                choices.append([self._meaning(each)[0] for each in test.args])
            elif test.op == "not" and len(denied := conjuncts(test.args[0])) > 1:
                choices.append([self._meaning(each, holds=False)[0] for each in denied])
        return facts, choices

    def _is_as_written(self, node: Node) -> bool:
        """Whether its polynomial is its value. An unsigned one that drops below zero wraps."""
        value = self._evolution.of(node)
        if node.type.kind == "int" or self._evolution.is_never_negative(value):
            return True
        return has_no_sign(self._explain(value), self.facts)

    def _value(self, node: Node) -> Polynomial:
        return self._explain(self._evolution.of(node))

    def _explain(self, value: Polynomial) -> Polynomial:
        for symbol in sorted(value.symbols, key=lambda each: each.id):
            if symbol not in self._explained and len(self._explained) < _MOST_SYMBOLS:
                self._explained.add(symbol)
                self.facts += self._define(symbol)
        return value

    def _define(self, symbol: Node) -> Iterable[Polynomial]:
        own, (low, high) = Polynomial.of(symbol), self._evolution.ranges.of(symbol)
        # A wide unsigned number is not taken to be positive: adding it may well subtract.
        facts = (
            [own] if symbol.op in _COUNTS else [own - low, own * -1 + high] if high - low < 1 << 31 else []
        )
        if symbol.type.kind not in ("int", "uint"):
            return facts
        if symbol.op == "select":
            condition, *arms = symbol.args
            self.choices.append(
                [
                    [*self._meaning(condition, holds=holds)[0], *equal(own, self._value(arm))]
                    for holds, arm in zip((True, False), arms, strict=True)
                ]
            )
        elif symbol.op in ("div", "rem", "shr", "and") and (division := self._divide(symbol)):
            facts += equal(own, division[symbol.op in ("rem", "and")])
        return facts

    def _divide(self, node: Node) -> tuple[Polynomial, Polynomial] | None:
        dividend, divisor = self._value(node.args[0]), self._explain(self._evolution.divisor(node))
        is_exact = node.op == "and" or all(map(self._is_as_written, node.args))
        if not (divisor and is_exact and self._evolution.keeps_high_bits(node, dividend)):
            return None
        key = dividend, divisor, node.op in ("shr", "and") or has_no_sign(dividend, self.facts)
        if key not in self.quotients:
            quotient, rest = (Polynomial.of(fresh_symbol(node.region)) for _ in range(2))
            self.quotients[key] = quotient, rest
            self.facts += equal(dividend, quotient * divisor + rest)
            self.facts += [divisor] if node.type.kind == "uint" else []
            if key[2] and (rows := self._rows(dividend, divisor)):
                forwards = [divisor - rest - 1, quotient, rows - quotient - 1]
                backwards = [divisor * -1 - rest - 1, quotient * -1, quotient - rows - 1]
                self.facts.append(rest)
                self.choices.append([forwards, backwards])
            elif has_no_sign(divisor - 1, self.facts):
                self.facts += [divisor - rest - 1, rest if key[2] else divisor + rest - 1]
            if not key[2]:
                self.choices.append([[dividend, rest], [dividend * -1, rest * -1]])
        return self.quotients[key]

    def _rows(self, index: Polynomial, width: Polynomial) -> Polynomial | None:
        """`h`, if the index is below `width * h`. That bounds its quotient, even if both are negative."""
        heights = (
            fact.split(symbol)[0] for symbol in width.symbols for fact in self.facts if fact.degree > 1
        )
        return next((h for h in heights if h and has_no_sign(width * h - index - 1, self.facts)), None)

"""An exact dependence test: two accesses are apart if their overlap contradicts their path conditions.

Symbolic row lengths are delinearised by cases. It is far dearer than the subscript tests of `dependence.py`,
and settles what those leave open. Index arithmetic of 32 bits or more is taken not to overflow.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from loopsight.analyses.conditions import Conditions, fresh_symbol
from loopsight.analyses.facts import Dependence
from loopsight.analyses.inequalities import Choice, contradict, equal, has_no_sign, products
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Access, Effect, Node, Phi, Region
from loopsight.dataflow.operations import conjuncts

_LONGEST_DISTANCE = 1 << 16


class Prover:
    def __init__(self, evolution: ScalarEvolution) -> None:
        self._evolution = evolution
        self._conditions = cache(partial(Conditions, evolution))
        self._twin: Callable[[Node], Node] = cache(lambda symbol: fresh_symbol(symbol.region))
        self.pitches: set[Node] = set()
        """Arguments that stand for the size of a row, which no subscript within that row leaves."""

    def may_meet(
        self,
        dependence: Dependence,
        *,
        within: int = 0,
        backwards: Region | None = None,
        given: Sequence[Polynomial] = (),
    ) -> bool:
        """Whether it may happen at all, or at a distance of at most `within`.

        With `backwards`, a meeting counts only if the later access is less far into that inner loop.
        """
        ahead = self._ahead(dependence.loop)
        order = [*given, ahead - dependence.distance, *([ahead * -1 + within] if within else [])]
        order += [self._ahead(backwards) * -1 - 1] if backwards else []
        earlier, later = dependence.earlier, dependence.later
        return not dependence.comparable or self.may_overlap(earlier, later, order, dependence.loop)

    def least_distance(self, dependence: Dependence) -> int | None:
        """No two iterations that are closer than this meet. None if none ever do."""
        if self.may_meet(dependence, within=dependence.distance):
            return dependence.distance
        if not self.may_meet(dependence):
            return None
        near, far = dependence.distance + 1, dependence.distance * 4
        while far < _LONGEST_DISTANCE and not self.may_meet(dependence, within=far):
            near, far = far + 1, far * 4
        return near + bisect_left(range(near, far), True, key=lambda d: self.may_meet(dependence, within=d))

    def sure_distance(self, dependence: Dependence) -> int | None:
        """The iterations after which `later` has the very address of `earlier`, for any arguments."""
        loop, earlier, later = dependence.loop, dependence.earlier, dependence.later
        distance = self._likely_distance(dependence) if dependence.comparable else None
        if not (distance and all(self._is_understood(each.guard, loop) for each in (earlier, later))):
            return None
        order = equal(self._ahead(loop), distance)
        order += [row for inner in list(loop.regions())[1:] for row in equal(self._ahead(inner), 0)]
        gap, facts, choices = self._system(earlier, later, order, loop)
        is_sure = gap.degree > 1 or contradict(facts, [[[gap - 1], [gap * -1 - 1]], *choices])
        return distance if is_sure and not contradict(facts, choices) else None

    def _likely_distance(self, dependence: Dependence) -> int | None:
        """By the addresses' form: some whole steps apart, or on a ring. Most pairs are spared a proof."""
        loop = dependence.loop
        stored, loaded = (self._evolution.address(each) for each in (dependence.earlier, dependence.later))
        others = [
            {s for s in at.symbols if s.op != "iteration" and loop.holds(s.region)} for at in (stored, loaded)
        ]
        if any(others):
            is_ring = all(len(own) == 1 and all(s.op in ("rem", "and") for s in own) for own in others)
            return (
                self.least_distance(dependence) if is_ring and stored.degree == loaded.degree == 1 else None
            )
        if not (step := loaded.split(loop.iteration)[0]):
            return 1 if stored == loaded else None
        monomial, factor = next(iter(step.terms.items()))
        steps = (stored - loaded).terms.get(monomial, 0) // factor
        is_whole = loop.iteration not in step.symbols and stored - loaded == step * steps
        return steps if is_whole and steps >= dependence.distance else None

    def may_overlap(
        self, a: Access, b: Access, order: Sequence[Polynomial], loop: Region | None = None
    ) -> bool:
        """In one memory, given `order`. What `loop` computes has other values at `b` than at `a`."""
        gap, facts, choices = self._system(a, b, order, loop)
        parts = [gap]
        for pitch in sorted(self.pitches & gap.symbols, key=lambda symbol: symbol.id):
            parts = [part for each in parts for part in each.split(pitch)]
        *outer, gap = parts
        for rows in filter(None, outer):
            facts += equal(rows, 0)
            choices[:0] = [_cases(row, stride, facts) for row, stride in _delinearised(rows)]
        overlap = [gap + (b.size - 1), gap * -1 + (a.size - 1)]
        if gap.degree > 1:
            moving = [symbol for symbol in gap.symbols if symbol.region.parent]
            choices[:0] = [_cases(row, stride, facts) for row, stride in _delinearised(gap)]
            facts += products(facts, gap, sorted(moving, key=lambda symbol: symbol.id))
        return not contradict([*facts, *overlap], choices)

    def _is_understood(self, guard: Node, loop: Region) -> bool:
        """A test of data may come out either way. Any other must be one that the conditions describe."""

        def is_described(node: Node) -> bool:
            if isinstance(node, Phi):
                return self._evolution.is_counter(node)
            is_division = node.op in ("div", "rem", "shr", "and") and bool(self._evolution.divisor(node))
            is_test = node.type.kind == "bool" and node.op != "xor"
            return (
                is_test or is_division or node.op == "select" or node not in self._evolution.of(node).symbols
            )

        tests = ([n for n in sources([test], loop) if loop.holds(n.region)] for test in conjuncts(guard))
        return all(
            any(isinstance(n, Effect) for n in nodes) or all(map(is_described, nodes)) for nodes in tests
        )

    def _ahead(self, loop: Region) -> Polynomial:
        """By how many iterations the later access is further."""
        return Polynomial.of(self._twin(loop.iteration)) - Polynomial.of(loop.iteration)

    def _system(
        self, a: Access, b: Access, order: Sequence[Polynomial], loop: Region | None
    ) -> tuple[Polynomial, list[Polynomial], list[Choice]]:
        """The gap between the addresses, and all that bears on it."""

        def later(value: Polynomial) -> Polynomial:
            return value.renamed(lambda s: self._twin(s) if loop and loop.holds(s.region) else s)

        first, second = self._conditions(a), self._conditions(b)
        gap, facts = later(second.address) - first.address, [*order, *first.facts, *map(later, second.facts)]
        choices = [*first.choices, *([[*map(later, rows)] for rows in each] for each in second.choices)]
        for key, (quotient, _) in first.quotients.items():
            if key in second.quotients and key[1].constant is None and later(key[1]) == key[1]:
                choices.insert(0, _cases(later(second.quotients[key][0]) - quotient, key[1], facts))
        # A condition on data that no subscript uses would only multiply the cases.
        used = {symbol for row in (gap, *facts) for symbol in row.symbols}
        choices = [each for each in choices if all(any(row.symbols & used for row in rows) for rows in each)]
        return gap, facts, choices


def _delinearised(gap: Polynomial) -> Iterator[tuple[Polynomial, Polynomial]]:
    """Pairs `(row, stride)`, longest stride first, whose products make up the gap's nonlinear terms."""
    moving = sorted((symbol for symbol in gap.symbols if symbol.region.parent), key=lambda each: each.id)
    strides = dict.fromkeys(gap.split(symbol)[0].primitive for symbol in moving)
    for stride in sorted(strides, key=lambda each: -each.degree):
        if stride.degree and not any(symbol.region.parent for symbol in stride.symbols):
            leading, factor = max(stride.terms.items(), key=lambda term: len(term[0]))
            row = gap
            for symbol in leading:
                row = row.split(symbol)[0]
            if row and row.divisor % factor == 0:
                yield row.primitive, stride
                gap -= row // factor * stride


def _cases(row: Polynomial, stride: Polynomial, facts: Sequence[Polynomial]) -> Choice:
    """The same row, a later one or an earlier one. Other rows are a whole stride away."""
    signs = [sign for sign in (1, -1) if has_no_sign(stride * sign, facts)][:1] or [1, -1]
    others = (
        [away, stride * sign, away * stride * sign] for away in (row - 1, row * -1 - 1) for sign in signs
    )
    return [[*equal(row, 0), *equal(row * stride, 0)], *others]

"""Proves accesses apart where the vendor's compiler cannot: by the loops' symbolic bounds, and modulo a size.

Like the analyses, it takes index arithmetic of 32 bits or more not to overflow.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from loopsight.analyses.dependence import carried_dependences
from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import comparable, footprint_of
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.build import build_graph
from loopsight.dataflow.graph import Node, Region
from loopsight.dataflow.operations import integer
from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site
from loopsight.ir.statements import Loop
from loopsight.model.kernel import graph_options

_MOST_STEPS = 400
_LONGEST_CYCLE = 1 << 16


def provers(site: Site, loop: Loop) -> list[Prover]:
    """One for each time that the loop is built. Nothing is unrolled, so distances are the source's."""
    options = replace(graph_options(site.analysis.estimate.target), keep_loops=True, compute_id=None)
    sources = {copy.source for copy in site.copies(loop)}
    found = []
    for estimate in site.analysis.estimate.kernels:
        if any(each.source in sources for each in estimate.loops):
            if not estimate.kernel.complete:
                raise Refuse(f"part of `{estimate.kernel.name}` could not be read")
            evolution = ScalarEvolution(
                build_graph(estimate.kernel, replace(options, checkpoint=site.checkpoint))
            )
            found += [
                Prover(evolution, each) for each in evolution.graph.top.regions() if each.source in sources
            ]
    if opaque := next(
        (e for each in found for e in each.loop.effects() if e.op in ("opaque", "undefined-store")), None
    ):
        raise Refuse(f"line {site.line(opaque.span)} may touch any memory")
    return found


class Prover:
    def __init__(self, evolution: ScalarEvolution, loop: Region) -> None:
        self.evolution, self.loop = evolution, loop
        self.dependences = carried_dependences(evolution, loop)
        self._ids = count(-1, -1)
        self._steps = 0

    def least_distance(self, dependence: Dependence) -> float:
        """No two iterations that are closer than this meet; infinite if none ever do."""
        if dependence.certainty == "disproved" or self.are_apart(dependence):
            return math.inf
        return max(dependence.distance, self._cycle(dependence)) if self._is_comparable(dependence) else 1

    def are_apart(self, dependence: Dependence, backwards: Region | None = None) -> bool:
        """Whether the two never meet in different iterations.

        With `backwards`, a meeting counts only if the later one is less far into that inner loop.
        """
        if not self._is_comparable(dependence):
            return False
        earlier, later = dependence.earlier, dependence.later
        twins = {region.iteration: self._twin(region.iteration) for region in self.loop.regions()}
        first, second = self.evolution.address(earlier), self.evolution.address(later)
        facts = list(self._bounds(earlier.region))
        theirs = list(self._bounds(later.region))
        for symbol in {symbol for each in (second, *theirs) for symbol in each.symbols}:
            if self.loop.holds(symbol.region) and symbol not in twins:
                twins[symbol] = self._twin(symbol)
        facts += [
            *self._ranges([first, *facts]),
            *(_renamed(each, twins) for each in [*theirs, *self._ranges([second, *theirs])]),
        ]
        facts.append(Polynomial.of(twins[self.loop.iteration]) - Polynomial.of(self.loop.iteration) - 1)
        if backwards:
            facts.append(Polynomial.of(backwards.iteration) - Polynomial.of(twins[backwards.iteration]) - 1)
        gap, facts = _renamed(second, twins) - first, list(dict.fromkeys(reversed(facts)))
        return self._proves(gap - earlier.size, facts) or self._proves(gap * -1 - later.size, facts)

    def _is_comparable(self, dependence: Dependence) -> bool:
        return comparable(
            *(footprint_of(self.evolution, each) for each in (dependence.earlier, dependence.later))
        )

    def _twin(self, symbol: Node) -> Node:
        """The same quantity at the time of the later access."""
        return Node(symbol.op, symbol.type, (), symbol.region, symbol.span, next(self._ids))

    def _bounds(self, region: Region) -> Iterator[Polynomial]:
        """What is at least zero whenever the region runs."""
        while region.source and region.parent:
            iteration, trips = Polynomial.of(region.iteration), self.evolution.trips(region)
            yield iteration
            if trips and trips.constant is not None:
                yield iteration * -1 + (trips.constant - 1)
            elif trips and region.source.tests_first:
                yield trips.distance - iteration * trips.step - 1
            region = region.parent

    def _ranges(self, polynomials: Sequence[Polynomial]) -> Iterator[Polynomial]:
        for symbol in sorted({s for each in polynomials for s in each.symbols}, key=lambda s: s.id):
            low, high = self.evolution.ranges.of(symbol)
            if symbol.op != "iteration" and low >= 0:
                yield Polynomial.of(symbol) - low
            if symbol.op != "iteration" and high - low < _LONGEST_CYCLE:
                yield Polynomial.of(symbol) * -1 + high

    def _proves(self, claim: Polynomial, facts: list[Polynomial]) -> bool:
        self._steps = 0
        return self._is_nonnegative(claim, facts)

    def _is_nonnegative(self, claim: Polynomial, facts: list[Polynomial]) -> bool:
        """Takes multiples of facts from the claim, each time losing a symbol, until a number is left."""
        if claim.constant is not None:
            return claim.constant >= 0
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return False
        symbol = max(claim.symbols, key=lambda each: (each.region.depth, each.id < 0, each.id))
        slope, _ = claim.split(symbol)
        for fact in facts:
            if rate := fact.split(symbol)[0].constant:
                times = slope * (1 if rate > 0 else -1)
                others = [each for each in facts if each is not fact]
                if self._is_nonnegative(times, facts if symbol not in times.symbols else others) and (
                    self._is_nonnegative(claim * abs(rate) - times * fact, others)
                ):
                    return True
        return False

    def _cycle(self, dependence: Dependence) -> int:
        """For subscripts such as `(i + 3) % 64`: the fewest iterations after which they agree."""
        accesses = dependence.earlier, dependence.later
        wrapped = [self._wrapped(self.evolution.address(each), each.size) for each in accesses]
        if not (wrapped[0] and wrapped[1]):
            return 1
        (*kind, first), (*other_kind, second) = wrapped[0], wrapped[1]
        (step, start), (other_step, other_start) = (
            first.split(self.loop.iteration),
            second.split(self.loop.iteration),
        )
        lead, modulus = (other_start - start).constant, wrapped[0][0]
        moving = any(self.loop.holds(symbol.region) for symbol in start.symbols)
        if kind != other_kind or step != other_step or step.constant is None or lead is None or moving:
            return 1
        return next((d for d in range(1, modulus + 1) if (lead + step.offset * d) % modulus == 0), modulus)

    def _wrapped(self, address: Polynomial, size: int) -> tuple[int, int, Polynomial, Polynomial] | None:
        """`(modulus, scale, base, index)` if the address is `base + scale * (index mod modulus)`."""
        moving = [symbol for symbol in address.symbols if self.loop.holds(symbol.region)]
        if len(moving) != 1 or moving[0].op not in ("and", "rem"):
            return None
        (scale, base), (operand, constant) = address.split(moving[0]), moving[0].args
        index, modulus = self.evolution.of(operand), (integer(constant) or 0) + (moving[0].op == "and")
        is_power = modulus & (modulus - 1) == 0
        # An unsigned index that drops below zero wraps at a power of two, and not at the modulus.
        is_true = is_power or (
            moving[0].op == "rem"
            and (operand.type.kind == "int" or self._proves(index, list(self._bounds(self.loop))))
        )
        usable = is_true and 1 < modulus <= _LONGEST_CYCLE and (scale.constant or 0) >= size
        return (modulus, scale.offset, base, index) if usable else None


def _renamed(polynomial: Polynomial, twins: Mapping[Node, Node]) -> Polynomial:
    for symbol in polynomial.symbols & twins.keys():
        polynomial = polynomial.substitute(symbol, Polynomial.of(twins[symbol]))
    return polynomial

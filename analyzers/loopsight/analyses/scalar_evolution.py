"""Scalar evolution: integers as polynomials in loop iterations, and the trip counts that follow.

Arithmetic of 32 bits or more is taken not to overflow; narrower arithmetic must be shown not to.
"""

from __future__ import annotations

from dataclasses import replace

from loopsight.analyses.facts import Trips
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.ranges import Ranges, comparisons
from loopsight.analyses.traversal import memoised
from loopsight.dataflow.graph import Access, Exit, Graph, Node, Phi, Region
from loopsight.dataflow.operations import conjuncts, integer

_DIVIDING = {"shr", "div", "rem", "and"}
_FOLLOWED = {*_DIVIDING, "add", "sub", "neg", "mul", "shl", "or", "convert", "fpga_reg"}
# A larger polynomial tells nothing about strides, and products of them would grow without end.
_MOST_TERMS = 24
_HIGHEST_DEGREE = 5
_OVERFLOWING_FACTOR = 1 << 16


class ScalarEvolution:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.ranges = Ranges()
        self._open: dict[Node, Polynomial] = {}
        self._counters: dict[Phi, Polynomial | None] = {}
        self._closed: dict[Node, Polynomial] = {}
        self._addresses: dict[tuple[tuple[Node, int], ...], Polynomial] = {}
        self._trips: dict[Region, Trips | None] = {}
        self._open_trips: dict[Region, Trips | None] = {}

    def of(self, node: Node) -> Polynomial:
        if node not in self._closed:
            self._closed[node] = self._close_all(self._with_phis(node))
        return self._closed[node]

    def address(self, access: Access) -> Polynomial:
        if access.terms not in self._addresses:
            scaled = (self.of(node) * scale for node, scale in access.terms)
            self._addresses[access.terms] = self._recombined(sum(scaled, Polynomial.of(0)))
        return self._addresses[access.terms] + access.offset

    def trips(self, loop: Region) -> Trips | None:
        if loop not in self._trips:
            trips = self._trips_with_phis(loop)
            self._trips[loop] = trips and replace(trips, distance=self._close_all(trips.distance))
        return self._trips[loop]

    def is_counter(self, phi: Phi) -> bool:
        return self._counter(phi) is not None

    def _recombined(self, value: Polynomial) -> Polynomial:
        """`i / w * w + i % w` is `i`, and so is the place of `a[i / 8][i % 8]` in rows of 8."""
        symbols = sorted(value.symbols, key=lambda symbol: symbol.id)
        for rest in (symbol for symbol in symbols if symbol.op in ("rem", "and")):
            dividend, divisor, scale = rest.args[0], self.divisor(rest), value.split(rest)[0]
            for quotient in (s for s in symbols if s.op in ("div", "shr") and s.args[0] is dividend):
                rounds_alike = (rest.op == "rem") == (quotient.op == "div") or self.ranges.of(dividend)[
                    0
                ] >= 0
                if (
                    divisor
                    and rounds_alike
                    and self.divisor(quotient) == divisor
                    and value.split(quotient)[0] == scale * divisor
                ):
                    parts = Polynomial.of(quotient) * divisor + Polynomial.of(rest)
                    return self._recombined(value + (self.of(dividend) - parts) * scale)
        return value

    def divisor(self, node: Node) -> Polynomial:
        """Of a division, a remainder, or a shift or mask that stands for one. Zero if it is none."""
        operand = self.of(node.args[1])
        is_symbolic = node.op in ("div", "rem") and operand.constant is None
        return operand if is_symbolic else Polynomial.of(_divisor(node.op, operand.constant or 0) or 0)

    def _with_phis(self, node: Node) -> Polynomial:
        """The polynomial in which the values that enclosing loops carry are still symbols."""
        return memoised(node, self._open, _operands, self._compute)

    def _compute(self, node: Node) -> Polynomial:
        if (value := integer(node)) is not None:
            return Polynomial.of(value)
        if isinstance(node, Exit) and node.type.kind != "float":
            result = self._after_loop(node)
        elif (operands := _operands(node)) and (node.type.bits >= 32 or not self.ranges.may_wrap(node)):
            polynomials = [self._operand(node, operand) for operand in operands]
            result = (
                self._divided(node, *polynomials) if node.op in _DIVIDING else _apply(node.op, polynomials)
            )
        else:
            result = None
        if (
            result is None
            or len(result.terms) > _MOST_TERMS
            or any(len(m) > _HIGHEST_DEGREE for m in result.terms)
        ):
            return Polynomial.of(node)
        return result

    def _divided(self, node: Node, a: Polynomial, b: Polynomial) -> Polynomial | None:
        """Of `16 * j + 9`, the quotient by 8 is `2 * j + 1` and the remainder is 1."""
        divisor = _divisor(node.op, b.constant or 0)
        if not divisor or a.varying.divisor % divisor or not self.keeps_high_bits(node, a):
            return None
        rounds_down = (
            node.op in ("shr", "and") or self.ranges.of(node.args[0])[0] >= 0 or self.is_never_negative(a)
        )
        if a.offset % divisor and not rounds_down:
            return None
        if node.op in ("rem", "and"):
            return Polynomial.of(a.offset % divisor)
        return a // divisor

    def keeps_high_bits(self, node: Node, dividend: Polynomial) -> bool:
        """Whether a division sees all of its dividend. Hashes and `i << 24 >> 24` overflow on purpose."""
        scales_up = any(abs(factor) >= _OVERFLOWING_FACTOR for factor in dividend.terms.values())
        return node.op == "and" or not (scales_up and self.ranges.may_wrap(node.args[0]))

    def is_never_negative(self, value: Polynomial) -> bool:
        return all(
            factor > 0 and all(s.op == "iteration" or self.ranges.of(s)[0] >= 0 for s in monomial)
            for monomial, factor in value.terms.items()
        )

    def _operand(self, node: Node, operand: Node) -> Polynomial:
        """Adding 0xffffffff to a 32-bit value is how unsigned arithmetic subtracts one."""
        value, span = integer(operand), 1 << node.type.bits
        if node.op in ("add", "sub", "mul") and value and value >= span // 2 and self.ranges.may_wrap(node):
            return Polynomial.of(value - span)
        return self._open[operand]

    def _after_loop(self, node: Exit) -> Polynomial | None:
        loop, trips = node.loop, self._trips_with_phis(node.loop)
        last = self._close(self._with_phis(node.args[0]), loop)
        if not (trips and trips.exact) or any(
            _varies(s, loop) and s is not loop.iteration for s in last.symbols
        ):
            return None
        if trips.constant is not None:
            count = Polynomial.of(trips.constant)
        elif trips.step == 1:
            count = trips.distance
        else:
            return None
        # Only a sum of steps is also right when the loop never starts.
        if last.substitute(loop.iteration, Polynomial.of(-1)) != self._with_phis(node.args[1]):
            return None
        return last.substitute(loop.iteration, count - 1) if _starts_by_count(loop) else None

    def _counter(self, phi: Phi) -> Polynomial | None:
        if phi not in self._counters:
            self._counters[phi] = None
            if phi.next and phi.type.kind != "float":
                step = self._with_phis(phi.next) - Polynomial.of(phi)
                if not any(_varies(symbol, phi.region) for symbol in step.symbols):
                    start = self._with_phis(phi.args[0])
                    self._counters[phi] = start + step * Polynomial.of(phi.region.iteration)
        return self._counters[phi]

    def _close(self, polynomial: Polynomial, loop: Region) -> Polynomial:
        for symbol in polynomial.symbols:
            if (
                isinstance(symbol, Phi)
                and symbol.region is loop
                and (form := self._counter(symbol)) is not None
            ):
                polynomial = polynomial.substitute(symbol, form)
        return polynomial

    def _close_all(self, polynomial: Polynomial) -> Polynomial:
        while phis := [s for s in polynomial.symbols if isinstance(s, Phi) and self.is_counter(s)]:
            polynomial = self._close(polynomial, max(phis, key=lambda phi: phi.region.depth).region)
        return polynomial

    def _trips_with_phis(self, loop: Region) -> Trips | None:
        if loop not in self._open_trips:
            tests, count = comparisons(loop.proceed), len(conjuncts(loop.proceed))
            found = [(test[0], trips) for test in tests if (trips := self._trips_by(loop, *test))]
            best = _combine([trips for _, trips in found], count)
            if best and not (best.exact and len({op == "ne" for op, _ in found}) == 1):
                # Another test may be what ends the loop, as with `i != limit` for a limit of -1.
                best = _combine([t for op, t in found if op != "ne" or t.constant is not None], count)
            self._open_trips[loop] = best
        return self._open_trips[loop]

    def _trips_by(self, loop: Region, op: str, left: Node, right: Node) -> Trips | None:
        """The loop goes round again after iteration k while `gap - step * k` is above zero."""
        difference = self._close(self._with_phis(right) - self._with_phis(left), loop)
        slope, gap = difference.split(loop.iteration)
        step = -(slope.constant or 0)
        if op in ("gt", "ge", "eq") or step <= 0 or any(_varies(symbol, loop) for symbol in gap.symbols):
            return None
        if op == "ne" and gap.constant is not None and (gap.constant < 0 or gap.constant % step):
            return None
        distance = gap + step + int(op == "le")
        entries = (
            self._with_phis(high) - self._with_phis(low) + int(test == "le")
            for test, low, high in comparisons(loop.guard)
            if test in ("lt", "le")
        )
        return Trips(distance, step, is_positive=op == "ne" or distance in entries)


def _combine(found: list[Trips], tests: int) -> Trips | None:
    """Tests that differ by a constant, as those of unrolled lanes do, end the loop at the earliest."""
    if not found:
        return None
    first = found[0]
    alike = [t for t in found if t.step == first.step and t.distance.varying == first.distance.varying]
    most = min(filter(None, (trips.constant for trips in found)), default=None)
    return replace(min(alike, key=lambda trips: trips.distance.offset), exact=len(alike) == tests, most=most)


def _starts_by_count(loop: Region) -> bool:
    return loop.source is not None and (loop.source.tests_first or loop.guard.op == "constant")


def _varies(symbol: Node, loop: Region) -> bool:
    return loop.holds(symbol.region)


def _operands(node: Node) -> tuple[Node, ...]:
    followed = (
        node.op in _FOLLOWED and node.type.kind in ("int", "uint") and node.args[0].type.kind != "float"
    )
    return node.args if followed else ()


def _divisor(op: str, constant: int) -> int | None:
    if constant <= 0 or (op == "shr" and constant >= 64) or (op == "and" and constant & (constant + 1)):
        return None
    return 1 << constant if op == "shr" else constant + 1 if op == "and" else constant


def _apply(op: str, operands: list[Polynomial]) -> Polynomial | None:
    a, b = operands[0], operands[-1]
    constant = b.constant
    match op:
        case "convert" | "fpga_reg":
            return a
        case "neg":
            return a * -1
        case "add":
            return a + b
        case "sub":
            return a - b
        case "mul":
            return a * b
        case "shl" if constant is not None and 0 <= constant < 64:
            return a * (1 << constant)
        case "or" if constant is not None and constant >= 0 and a.divisor % (1 << constant.bit_length()) == 0:
            return a + b
    return None

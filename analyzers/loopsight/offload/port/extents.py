"""How many elements lie behind a pointer, as an expression in the user's names.

A buffer must hold all that the loop touches, and as it copies its whole range, no more than is there.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from loopsight.analyses.conditions import Conditions
from loopsight.analyses.inequalities import has_no_sign, is_nonnegative
from loopsight.analyses.liveness import declared_in
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.ranges import comparisons
from loopsight.analyses.source_facts import SourceFacts
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Access, Node, Region
from loopsight.dataflow.operations import conjuncts
from loopsight.fixes.builds.symbols import is_symbol
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import unconverted
from loopsight.ir.types import Array, Struct, Type
from loopsight.ir.walk import walk
from loopsight.offload.port.premises import condition, is_argument, written
from loopsight.offload.port.proof import GeneralLoop
from loopsight.offload.port.source import LoopSource, operand
from loopsight.offload.program.outline import pitch_name


class CopyLength(NamedTuple):
    text: str
    is_exact: bool
    """Whether the loop is sure to touch the last element."""
    is_whole: bool = False
    """Whether it is the length of the array itself, whatever the loop touches."""


class _End(NamedTuple):
    """Just past the last element that one access touches."""

    value: Polynomial
    conditions: tuple[Polynomial, ...]
    """Unless these are at least zero, it touches nothing."""
    is_reached: bool
    is_checked: bool
    """Whether a test on counters or arguments, and so perhaps a bounds check, protects it."""


class Extents:
    """The port itself tests that the `entered` loops run."""

    def __init__(self, loop: GeneralLoop, entered: Sequence[Region]) -> None:
        self.loop, self.evolution, self.premises = loop, loop.facts.evolution, loop.premises
        trips = (self.evolution.trips(region) for region in entered)
        self.known = [each.distance - 1 for each in trips if each and each.is_positive]

    def touched(self, accesses: Sequence[Access], element: Type, *, whole_rows: bool) -> CopyLength | None:
        before = list(self.premises.used)
        found = [self._end(access, element) for access in accesses]
        if whole_rows:
            found = [end and _rounded_up(end) for end in found]
        ends = sorted(
            dict.fromkeys(filter(None, found)), key=lambda end: (end.is_reached, written(end.value))
        )
        for end in list(ends):
            if any(other is not end and self._covers(other, end) for other in ends):
                ends.remove(end)
        if None in found or any(end.is_checked for end in ends):
            self.premises.used = before
            return None
        texts = [self._text(end) for end in ends]
        if len(ends) > 1 or not self._follows(ends[0].value, ends[0].conditions):
            texts = [f"std::max<std::int64_t>({{0, {', '.join(f'std::int64_t({text})' for text in texts)}}})"]
        return CopyLength(texts[0], all(end.is_reached for end in ends))

    def _follows(self, claim: Polynomial, conditions: Sequence[Polynomial]) -> bool:
        facts = [*self.known, *self.premises.used, *conditions]
        return is_nonnegative(claim, facts) or _is_product_of(claim, facts)

    def _covers(self, wider: _End, end: _End) -> bool:
        claims = (wider.value - end.value, *wider.conditions)
        return wider.is_reached >= end.is_reached and all(
            self._follows(each, end.conditions) for each in claims
        )

    def _text(self, end: _End) -> str:
        tests = " && ".join(map(condition, end.conditions))
        return f"{tests} ? {written(end.value)} : 0" if tests else written(end.value)

    def _end(self, access: Access, element: Type) -> _End | None:
        path = Conditions(self.evolution, access)
        first = None if access.others else self._element_index(path.address, access.size, element)
        if first is None or not self.premises.prove(
            lambda given: self._follows(first, [*path.facts, *given]), [first]
        ):
            return None
        index = first
        tests = self._tests(access)
        distances: list[Polynomial] = []
        is_reached, region = not tests, access.region
        while region.parent:
            trips = self.evolution.trips(region)
            is_reached &= trips is not None and trips.exact
            distances += [trips.distance - 1] if trips and trips.is_positive else []
            slope, index = index.split(region.iteration)
            if has_no_sign(slope * -1, [*path.facts, *self.premises.used]):
                last = Polynomial.of(0)
            elif not (trips and region.iteration not in slope.symbols and self._rises(slope, path.facts)):
                return None
            elif trips.constant or (trips.step == 1 and trips.is_positive):
                last = Polynomial.of(trips.constant - 1) if trips.constant else trips.distance - 1
            elif trips.is_positive and slope.divisor % trips.step == 0:
                slope, last, is_reached = slope // trips.step, trips.distance - 1, False
            else:
                return None
            index += slope * last
            if any(region.iteration in each.symbols for each in distances):
                # An inner loop may be empty in just the iteration that would reach furthest.
                moving = [each for each in distances if region.iteration in each.symbols]
                own = [trips.distance - 1] if trips else []
                is_reached &= all(
                    self._follows(each.substitute(region.iteration, last), own) for each in moving
                )
                distances = [each for each in distances if each not in moving]
            region = region.parent
        if not all(map(is_argument, index.symbols)):
            return None
        open_ = [each for each in dict.fromkeys(distances) if not self._follows(each, ())]
        conditions = tuple(each for each in open_ if all(map(is_argument, each.symbols)))
        is_checked = any(self._may_be_bounds_check(test, first) for test in tests)
        return _End(index + 1, conditions[::-1], is_reached and len(conditions) == len(open_), is_checked)

    def _may_be_bounds_check(self, test: Node, index: Polynomial) -> bool:
        """A test of data is none, and nor is one of only such counters as do not move the address."""
        nodes, moving = sources([test], self.evolution.graph.top), {each.region for each in index.symbols}
        return not any(node.op == "load" for node in nodes) and any(
            node.op == "argument" or (node.op in ("phi", "iteration") and node.region in moving)
            for node in nodes
        )

    def _rises(self, slope: Polynomial, facts: list[Polynomial]) -> bool:
        return self.premises.prove(lambda given: has_no_sign(slope, [*facts, *given]), [slope])

    def _element_index(self, address: Polynomial, size: int, element: Type) -> Polynomial | None:
        if isinstance(element, Array | Struct):
            own = (each for each in self.loop.facts.prover.pitches if each.value == pitch_name(element))
            return address.split(pitch)[0] if (pitch := next(own, None)) else Polynomial.of(0)
        return (
            address // element.size if size <= element.size and address.divisor % element.size == 0 else None
        )

    def _tests(self, access: Access) -> list[Node]:
        """What it is guarded by, beyond the tests on entering its loops."""
        tests, region = list(conjuncts(access.guard)), access.region
        while region.parent:
            trips = self.evolution.trips(region)
            for test in conjuncts(region.guard):
                gaps = (
                    self.evolution.of(b) - self.evolution.of(a) + (op == "le")
                    for op, a, b in comparisons(test)
                    if op in ("lt", "le")
                )
                tests += [] if trips and trips.distance in gaps else [test]
            region = region.parent
        return [test for test in tests if test.op != "constant"]


def _rounded_up(end: _End) -> _End:
    """From `rows * columns - 1` to the end of that row."""
    value, degree = end.value, end.value.degree
    if degree > 1:
        value = Polynomial({m: factor for m, factor in value.terms.items() if factor > 0 or len(m) == degree})
    elif degree:
        value += -value.offset % value.varying.divisor
    return end._replace(value=value, is_reached=end.is_reached and value == end.value)


def _is_product_of(claim: Polynomial, facts: Sequence[Polynomial]) -> bool:
    """Whether it is at least zero by Horner's scheme: `(x - low) * slope + rest`, with no part below zero."""
    if claim.degree <= 1:
        return is_nonnegative(claim, facts)
    for symbol in sorted(
        {each for monomial in claim.terms if monomial[1:] for each in monomial}, key=lambda each: each.id
    ):
        slope, rest = claim.split(symbol)
        low = next((low for low in (2, 1, 0) if is_nonnegative(Polynomial.of(symbol) - low, facts)), None)
        if low is not None and _is_product_of(slope, facts) and _is_product_of(rest + slope * low, facts):
            return True
    return False


def allocated_extent(pointer: Variable, source: LoopSource) -> str | None:
    """The count that it was allocated with in this function, if that still means the same at the loop."""
    function = source.site.function
    code = SourceFacts(function)
    own = [*declared_in(function.body), *function.parameters]
    value, since = _last_given(pointer, source.site.loop, code)
    call = value and unconverted(value)

    def is_kept(variable: Variable) -> bool:
        return variable in own and not any(code.may_change(variable, each) for each in since)

    if not (isinstance(call, e.Opaque) and is_kept(pointer)):
        return None
    for node in (node for each in call.operands for node in walk(each)):
        if isinstance(node, e.Call | e.Opaque | e.Dereference | e.Assign):
            return None
        if isinstance(node, e.Name) and not is_symbol(node.variable) and not is_kept(node.variable):
            return None
    words = re.findall(r"\w+", " ".join(map(source.text, call.operands)))
    if any(each.name in words and each.span.start > call.span.end for each in code.declarations):
        return None  # It may be hidden.
    match call.what, [source.text(each) for each in call.operands]:
        case "new", [count]:
            return count
        case "malloc", [size]:
            return f"{operand(size)} / sizeof *{pointer.name}"
        case "calloc", [count, size]:
            return f"{operand(count)} * {operand(size)} / sizeof *{pointer.name}"
    return None


def _last_given(
    pointer: Variable, loop: s.Loop, code: SourceFacts
) -> tuple[e.Expression | None, list[s.Statement]]:
    """The last value that is sure to be given it before the loop, and all that may run after that."""
    since: list[s.Statement] = []
    for inner, block in pairwise([loop, *code.around(loop)]):
        if isinstance(block, s.Block) and isinstance(inner, s.Statement):
            at = block.statements.index(inner)
            since.append(inner)
            for statement in reversed(block.statements[:at]):
                match statement:
                    case s.Declare(variable=variable, initial=value) if variable is pointer:
                        return value, since
                    case s.Evaluate(expression=e.Assign(target=e.Name(variable=variable), value=given)) if (
                        variable is pointer
                    ):
                        return given, since
                since.append(statement)
    return None, since

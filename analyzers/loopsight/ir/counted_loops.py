"""Induction-variable recognition: `for (i = first; i < bound; i += step)` in any spelling.

It reads the loop alone. `analyses/source_facts.py` adds what takes the whole function: that no pointer or
store reaches the counter or the bound, and that the counter does not wrap.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from loopsight.ir import expressions as ir
from loopsight.ir.answers import Unproven
from loopsight.ir.arithmetic import MIRRORED, NEGATED, wrap
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, is_integer, is_pure, unconverted, variables_in
from loopsight.ir.statements import Declare, Evaluate, Loop
from loopsight.ir.types import Scalar
from loopsight.ir.walk import Node


@dataclass(frozen=True, slots=True)
class CountedLoop:
    """`counter <comparison> bound` is tested, and `sign * step` added.

    The loop assigns to nothing that they name. A `break` or `return` may still end it sooner.
    """

    loop: Loop
    counter: Variable
    first: Expression | None
    """None if the header does not set the counter."""
    comparison: str
    """`lt`, `le`, `gt`, `ge` or `ne`, with the counter on the left however it is written."""
    bound: Expression
    """It has the type in which the two are compared."""
    step: Expression
    sign: int
    declares: bool
    """Whether the counter is the header's own."""
    is_plain: bool
    """Whether the header does nothing else, and `first` is there and has no effects."""

    @property
    def stride(self) -> int | None:
        """What each iteration adds, if that is a constant."""
        step = unconverted(self.step)
        return self.signed(int(step.value)) if isinstance(step, ir.Constant) else None

    @property
    def ascends(self) -> bool:
        return (self.stride or self.sign) > 0 if self.comparison == "ne" else self.comparison in ("lt", "le")

    @property
    def is_inclusive(self) -> bool:
        return self.comparison in ("le", "ge")

    def trips(self, first: int, bound: int, step: int) -> int | None:
        """For these values of the three expressions. None if the counter would wrap, or miss the bound."""
        step, direction = self.signed(step), 1 if self.ascends else -1
        distance = (bound - first) * direction + self.is_inclusive
        if self.comparison == "ne" and (distance < 0 or not step or distance % step):
            return None
        if distance > 0 and step * direction <= 0:
            return None
        trips = -(-distance // abs(step)) if distance > 0 else 0
        types = [each for each in (self.counter.type, self.bound.type) if isinstance(each, Scalar)]
        fits = all(wrap(end, each) == end for end in (first, first + trips * step) for each in types)
        return trips if fits else None

    def signed(self, step: int) -> int:
        """Adding 0xffffffff is how unsigned arithmetic subtracts one."""
        assert isinstance(self.step.type, Scalar)
        return wrap(self.sign * step, Scalar("int", self.step.type.bits))


def counted_loop(loop: Loop, changed: Callable[[Node], set[Variable]] = assigned) -> CountedLoop | Unproven:
    """`changed` may be a quicker way to the answer of `assigned`."""
    test, steps = _test(loop.condition), _parts(loop.step)
    if test is None or test[0] == "eq" or not loop.tests_first:
        return Unproven("its test does not compare a counter with a bound")
    operator, left, right = test
    for comparison, own, bound in ((operator, left, right), (MIRRORED[operator], right, left)):
        name = unconverted(own)
        counter = name.variable if isinstance(name, ir.Name) else None
        update = next((each for each in steps if counter and _sets(each, counter)), None)
        if not (counter and update and _reads(own, counter) and (change := _change(update, counter))):
            continue
        step, sign = change
        moved = set().union(*map(changed, [loop.body, *(each for each in steps if each is not update)]))
        if counter in moved or counter.volatile:
            return Unproven(f"`{counter.name}` is also changed outside the loop's step", refuted=True)
        for part in (bound, step):
            if not is_pure(part, into_calls=True) or variables_in(part) & {counter, *moved}:
                return Unproven(f"the bound or the step of `{counter.name}` may change while the loop runs")
        starts = [part for each in loop.start for part in _parts(each)]
        first, declares = _first(starts, counter)
        is_plain = first is not None and is_pure(first, into_calls=True) and len(starts) == len(steps) == 1
        return CountedLoop(loop, counter, first, comparison, bound, step, sign, declares, is_plain)
    return Unproven("it has no integer counter that moves by a fixed step")


def _test(condition: Expression | None) -> tuple[str, Expression, Expression] | None:
    match condition:
        case ir.Binary(operator=operator, left=left, right=right) if operator in MIRRORED:
            return operator, left, right
        case ir.Unary(operator="not", operand=ir.Binary(operator=operator, left=left, right=right)):
            return (NEGATED[operator], left, right) if operator in NEGATED else None
        case ir.Convert(operand=operand) if is_integer(operand.type) and not isinstance(operand, ir.Convert):
            return "ne", operand, ir.Constant(operand.type, operand.span, 0)
        case ir.Convert(operand=operand):
            return _test(operand)
    return None


def _parts(node: Node | None) -> list[Node]:
    match node:
        case Evaluate(expression=inner) | ir.Convert(operand=inner):
            return _parts(inner)
        case ir.Comma(parts=parts):
            return [each for part in parts for each in _parts(part)]
    return [node] if node else []


def _sets(node: Node, counter: Variable) -> bool:
    return (
        isinstance(node, ir.Assign) and isinstance(node.target, ir.Name) and node.target.variable is counter
    )


def _widened(expression: Expression, counter: Variable) -> Expression | None:
    """What lies under conversions that lose none of the counter's bits."""
    while (
        is_integer(expression.type) and is_integer(counter.type) and expression.type.bits >= counter.type.bits
    ):
        if not isinstance(expression, ir.Convert):
            return expression
        expression = expression.operand
    return None


def _reads(expression: Expression, counter: Variable) -> bool:
    inner = _widened(expression, counter)
    return isinstance(inner, ir.Current) or (isinstance(inner, ir.Name) and inner.variable is counter)


def _change(update: Node, counter: Variable) -> tuple[Expression, int] | None:
    match isinstance(update, ir.Assign) and _widened(update.value, counter):
        case ir.Binary(operator="add" | "sub" as operator, left=left, right=right) if _reads(left, counter):
            return right, 1 if operator == "add" else -1
        case ir.Binary(operator="add", left=left, right=right) if _reads(right, counter):
            return left, 1
    return None


def _first(starts: list[Node], counter: Variable) -> tuple[Expression | None, bool]:
    for start in reversed(starts):
        if isinstance(start, Declare) and start.variable is counter:
            return start.initial, True
        if counter in assigned(start):
            return start.value if isinstance(start, ir.Assign) and _sets(start, counter) else None, False
    return None, False

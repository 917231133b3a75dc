"""What a loop's text shows before it is built: what it assigns, and whether it counts."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Scalar
from loopsight.ir.walk import Node, children, walk

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "ne": "ne"}
_PURE = (e.Constant, e.Name, e.Unary, e.Binary, e.Convert, e.Conditional, e.Member, e.Builtin, e.WorkItem)
_COPYING = (
    *(s.Block, s.Declare, s.Evaluate, s.Loop),
    *(e.Constant, e.Name, e.Binary, e.Convert, e.Index, e.Member, e.Swizzle, e.Assign, e.Current),
    *(e.AddressOf, e.Offset, e.Dereference),
)


@dataclass(frozen=True, slots=True)
class Counter:
    """`for (; variable <comparison> bound; variable += sign * step)`, changed nowhere else."""

    variable: Variable
    comparison: str
    bound: e.Expression
    step: e.Expression
    sign: int

    def trips(self, first: int, bound: int, step: int) -> int | None:
        step *= self.sign
        distance = bound + {"le": 1, "ge": -1}.get(self.comparison, 0) - first
        if self.comparison == "ne":
            return distance // step if step and distance % step == 0 and distance * step >= 0 else None
        if self.comparison in ("gt", "ge"):
            distance, step = -distance, -step
        if distance <= 0:
            return 0
        return -(-distance // step) if step > 0 else None


@dataclass(frozen=True, slots=True)
class LoopShape:
    assigned: tuple[Variable, ...]
    counter: Counter | None
    size: int
    """IR nodes in its body."""
    only_copies: bool
    """No branch, call or jump: it could be the shift of a shift register."""
    innermost: bool


class LoopShapes:
    def __init__(self) -> None:
        self._known: dict[s.Loop, LoopShape] = {}
        self._sizes: dict[s.Function, int] = {}

    def inlined_size(self, function: s.Function) -> int:
        if function not in self._sizes:
            nodes = list(walk(function.body))
            calls = (self.inlined_size(node.function) for node in nodes if isinstance(node, e.Call))
            self._sizes[function] = len(nodes) + sum(calls)
        return self._sizes[function]

    def of(self, loop: s.Loop) -> LoopShape:
        if loop not in self._known:
            self._known[loop] = self._measure(loop)
        return self._known[loop]

    def _measure(self, loop: s.Loop) -> LoopShape:
        assigned: dict[Variable, None] = {}
        size, only_copies, innermost = 0, True, True
        pending: list[Node] = [loop.body]
        while pending:
            node = pending.pop()
            size += 1
            only_copies = only_copies and isinstance(node, _COPYING)
            if isinstance(node, s.Loop):
                inner = self.of(node)
                assigned |= dict.fromkeys(inner.assigned)
                size += inner.size
                only_copies, innermost = only_copies and inner.only_copies, False
                pending += node.start
                continue
            if isinstance(node, e.Assign) and (variable := _root(node.target)):
                assigned[variable] = None
            pending += children(node)
        counter = _counter(loop, assigned)
        for part in filter(None, (loop.condition, loop.step)):
            roots = (_root(node.target) for node in walk(part) if isinstance(node, e.Assign))
            assigned |= dict.fromkeys(filter(None, roots))
        return LoopShape(tuple(assigned), counter, size, only_copies, innermost)


def _root(place: e.Expression) -> Variable | None:
    while isinstance(place, e.Index | e.Member | e.Swizzle):
        place = place.base
    return place.variable if isinstance(place, e.Name) else None


def _bare(expression: e.Expression) -> e.Expression:
    while isinstance(expression, e.Convert):
        expression = expression.operand
    return expression


def _counter(loop: s.Loop, assigned: dict[Variable, None]) -> Counter | None:
    test, step = loop.condition and _bare(loop.condition), loop.step and _bare(loop.step)
    if not (isinstance(test, e.Binary) and test.operator in _MIRRORED and isinstance(step, e.Assign)):
        return None
    update = _bare(step.value)
    if not (isinstance(step.target, e.Name) and isinstance(update, e.Binary)):
        return None
    variable = step.target.variable

    def is_counter(expression: e.Expression) -> bool:
        bare = _bare(expression)
        return isinstance(bare, e.Current) or (isinstance(bare, e.Name) and bare.variable is variable)

    def is_fixed(expression: e.Expression) -> bool:
        nodes = list(walk(expression))
        names = [node.variable for node in nodes if isinstance(node, e.Name)]
        return all(isinstance(n, _PURE) for n in nodes) and not any(
            n is variable or n in assigned for n in names
        )

    counts = isinstance(variable.type, Scalar) and variable.type.kind != "float" and variable not in assigned
    if not (
        counts and update.operator in ("add", "sub") and is_counter(update.left) and is_fixed(update.right)
    ):
        return None
    sign = 1 if update.operator == "add" else -1
    if is_counter(test.left) and is_fixed(test.right):
        return Counter(variable, test.operator, test.right, update.right, sign)
    if is_counter(test.right) and is_fixed(test.left):
        return Counter(variable, _MIRRORED[test.operator], test.left, update.right, sign)
    return None

"""What is known of values: that a loop leaves them alone, that a loop counts, and their bounds."""

from __future__ import annotations

from dataclasses import dataclass, field

from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, bare, declared, is_pure, origin
from loopsight.ir.statements import Declare, Evaluate, Loop
from loopsight.ir.types import Scalar
from loopsight.ir.walk import walk

Bounds = tuple[int, int]


def is_invariant(site: Site, expression: Expression, loop: Loop) -> bool:
    """Whether it has the same value just before the loop as anywhere in it."""
    aliased = {origin(node.place) for node in site.nodes if isinstance(node, ir.AddressOf)}
    changing = assigned(loop) | declared(loop) | (aliased & assigned(site.kernel.body))
    for node in walk(expression):
        if isinstance(node, ir.Name) and (node.variable in changing or node.variable.volatile):
            return False
        if isinstance(node, ir.Dereference) and not _is_never_written(site, origin(node)):
            return False
    return is_pure(expression)


def _is_never_written(site: Site, pointer: Variable | None) -> bool:
    memory = next((each for each in site.estimate.graph.memories if each.variable is pointer), None)
    written = (unit.memory for unit in site.estimate.units if unit.op != "load")
    return memory is not None and not memory.volatile and not any(map(memory.may_alias, written))


@dataclass(frozen=True, slots=True)
class Counted:
    """`for (counter = first; counter < bound; counter += step)`, where the body changes none of them."""

    counter: Variable
    first: Expression
    comparison: str
    bound: Expression
    step: int
    declares: bool
    """Whether the counter is the header's own."""


def counted(site: Site, loop: Loop) -> Counted | None:
    match loop.start:
        case [Declare(variable=counter, initial=Expression() as first)]:
            declares = True
        case [Evaluate(expression=ir.Assign(target=ir.Name(variable=counter), value=first))]:
            declares = False
        case _:
            return None
    test, step = loop.condition and bare(loop.condition), _step(loop.step, counter)
    if not (step and isinstance(test, ir.Binary) and _is(test.left, counter) and loop.tests_first):
        return None
    if test.operator not in (("lt", "le") if step > 0 else ("gt", "ge")) or counter in assigned(loop.body):
        return None
    is_steady = is_invariant(site, test.right, loop) and is_pure(first)
    return Counted(counter, first, test.operator, test.right, step, declares) if is_steady else None


def _is(expression: Expression, variable: Variable) -> bool:
    name = bare(expression)
    return isinstance(name, ir.Name) and name.variable is variable


def _step(step: Expression | None, counter: Variable) -> int | None:
    if not (isinstance(step, ir.Assign) and _is(step.target, counter)):
        return None
    match bare(step.value):
        case ir.Binary(operator="add" | "sub" as operator, left=left, right=right):
            amount, is_own = bare(right), isinstance(bare(left), ir.Current) or _is(left, counter)
            if is_own and isinstance(amount, ir.Constant) and isinstance(amount.value, int):
                return amount.value if operator == "add" else -amount.value
    return None


@dataclass
class Ranges:
    """The least and greatest values of integer expressions."""

    site: Site
    constants: list[ir.Constant] = field(default_factory=list)
    """Those that the answers rest on."""

    def of(self, expression: Expression) -> Bounds:
        kind = expression.type
        if not isinstance(kind, Scalar) or kind.kind == "float":
            return -(2**63), 2**64
        signed = kind.kind == "int"
        widest = -signed << (kind.bits - 1), (1 << (kind.bits - signed)) - 1
        found = self._derived(expression)
        return found if found and widest[0] <= found[0] <= found[1] <= widest[1] else widest

    def _derived(self, expression: Expression) -> Bounds | None:
        match expression:
            case ir.Constant(value=value):
                self.constants.append(expression)
                return int(value), int(value)
            case ir.Convert(operand=operand):
                return self.of(operand)
            case ir.Name():
                return self._of_name(expression)
            case ir.Binary(operator=operator, left=left, right=right):
                return _combine(operator, self.of(left), self.of(right))
            case ir.Conditional(then=then, otherwise=otherwise):
                ends = *self.of(then), *self.of(otherwise)
                return min(ends), max(ends)
            case ir.Builtin(name="min" | "max" as name, arguments=(left, right)):
                return _combine(name, self.of(left), self.of(right))
            case ir.Builtin(name="clamp", arguments=(_, low, high)):
                return self.of(low)[0], self.of(high)[1]
        return None

    def _of_name(self, name: ir.Name) -> Bounds | None:
        inside = [name, *self.site.around(name)]
        for loop in self.site.loops_around(name):
            count = counted(self.site, loop) if loop.body in inside else None
            if count and count.counter is name.variable:
                first, bound = self.of(count.first), self.of(count.bound)
                if count.step > 0:
                    return first[0], bound[1] - (count.comparison == "lt")
                return bound[0] + (count.comparison == "gt"), first[1]
        declaration = self.site.declarations.get(name.variable)
        initial = declaration.initial if declaration else name.variable.initial
        is_fixed = initial is not None and name.variable not in assigned(self.site.kernel.body)
        return self.of(initial) if initial and is_fixed and declaration not in inside else None


def _combine(operator: str, left: Bounds, right: Bounds) -> Bounds | None:
    (a, b), (c, d) = left, right
    match operator:
        case "add":
            return a + c, b + d
        case "sub":
            return a - d, b - c
        case "mul":
            return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
        case "min":
            return min(a, c), min(b, d)
        case "max":
            return max(a, c), max(b, d)
        case "and" if a >= 0 or c >= 0:
            return 0, min(high for low, high in (left, right) if low >= 0)
        case "rem" if c > 0:
            return (0 if a >= 0 else 1 - d), d - 1
        case "div" if a >= 0 and c > 0:
            return a // d, b // c
        case "shr" if c == d >= 0:
            return a >> c, b >> c
    return None

"""Finds reductions: variables that a loop only ever adds to, multiplies, or takes an extreme of."""

from collections.abc import Iterator
from dataclasses import dataclass

from loopsight.fixes.draft import Refuse
from loopsight.fixes.legality.memory_uses import require_no_return
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import declared, form, holder, is_pure, mentions
from loopsight.ir.statements import Block, Evaluate, If, Loop
from loopsight.ir.types import Array, Scalar, Type, Vector
from loopsight.ir.walk import Node, walk
from loopsight.source.positions import Span

_EXTREMES = ("min", "max", "fmin", "fmax")


@dataclass(frozen=True, slots=True)
class Reduction:
    """Of a scalar or a vector, or of each element of an array in registers."""

    variable: Variable
    operator: str
    """`add`, `mul`, `xor`, a built-in such as `fmax`, or `>` or `<` for an extreme found by comparing."""
    updates: tuple[ir.Assign, ...]
    mentions: tuple[ir.Name, ...]

    @property
    def element(self) -> Type:
        return _element(self.variable.type)

    @property
    def rounds(self) -> bool:
        """Whether another order of the terms may give another result."""
        return _is_float(self.element) and self.operator in ("add", "mul")


def reductions_of(site: Site, loop: Loop, declared_at: list[Span]) -> list[Reduction]:
    """Those of the variables that are updated like a reduction. Refuses if one is also used otherwise."""
    assignments = [node for node in walk(loop.body) if isinstance(node, ir.Assign)]
    targets = dict.fromkeys(filter(None, (holder(each.target) for each in assignments)))
    wanted = [each for each in targets if each.span in declared_at and each not in declared(loop)]
    found = [_reduction(site, loop, variable, assignments) for variable in wanted]
    return [reduction for reduction in found if reduction]


def _reduction(site: Site, loop: Loop, variable: Variable, assignments: list[ir.Assign]) -> Reduction | None:
    updates = [each for each in assignments if holder(each.target) is variable]
    chains = [list(_chains(each.value, each.target)) or _compares(site, each) for each in updates]
    operators = {operator for found in chains for operator, _ in found}
    in_registers = not isinstance(variable.type, Array) or variable in site.estimate.graph.registers
    if not (isinstance(_element(variable.type), Scalar | Vector) and in_registers and len(operators) == 1):
        return None
    if (
        not all(len(found) == 1 or (found and found[0][0] in ("<", ">")) for found in chains)
        or None in operators
    ):
        return None
    # An update may name its variable as its target and as its old value, and nowhere else.
    allowed = [_name_in(each.target) for each in updates] + [
        _name_in(old) for found in chains for _, old in found
    ]
    used: list[Expression] = [each for each in mentions(variable, loop) if each not in allowed]
    used += [each.target for each in updates if not isinstance(site.code.parents[each], Evaluate)]
    if operators <= {"<", ">"} and isinstance(_element(variable.type), Vector):
        raise Refuse(f"the lanes of `{variable.name}` are compared one by one")
    if used:
        raise Refuse(f"line {site.line(used[0].span)} needs the running value of `{variable.name}`")
    if variable.volatile or any(
        isinstance(n, ir.AddressOf) and holder(n.place) is variable for n in site.code.nodes
    ):
        raise Refuse(f"`{variable.name}` may be read through a pointer")
    require_no_return(site, loop)
    return Reduction(variable, operators.pop() or "", tuple(updates), tuple(mentions(variable, loop)))


def _chains(
    value: Expression, target: Expression, above: str | None = None
) -> Iterator[tuple[str | None, Expression]]:
    """Each place where the target's old value enters `value` through one kind of operation alone."""

    def through(operator: str, *operands: Expression) -> Iterator[tuple[str | None, Expression]]:
        for operand in operands if above in (None, operator) else ():
            yield from _chains(operand, target, operator)

    match value:
        case ir.Current():
            yield above, value
        case _ if form(value) == form(target) and is_pure(target):
            yield above, value
        case ir.Convert(operand=operand, implicit=True) if _keeps_sums(operand.type, value.type, above):
            yield from _chains(operand, target, above)
        case ir.Binary(operator="add" | "mul" | "xor" as operator, left=left, right=right):
            yield from through(operator, left, right)
        case ir.Binary(operator="sub", left=left):
            yield from through("add", left)
        case ir.Builtin(name="fma" | "mad", arguments=(_, _, addend)):
            yield from through("add", addend)
        case ir.Builtin(name=name, arguments=arguments) if name in _EXTREMES:
            yield from through(name, *arguments) if value.type == target.type else ()


def _compares(site: Site, update: ir.Assign) -> list[tuple[str | None, Expression]]:
    """The old value's places in `if (x > m) m = x;` or `m = x > m ? x : m;`, and their mirror images."""
    target, value, kept = form(update.target), update.value, []
    branch = next(
        (each for each in site.code.around(site.code.parents[update]) if not _is_lone_block(each)), None
    )
    if isinstance(value, ir.Conditional) and target in (form(value.then), form(value.otherwise)):
        keeps_if_true = form(value.then) == target
        test, kept = value.condition, [value.then if keeps_if_true else value.otherwise]
        value = value.otherwise if keeps_if_true else value.then
        # Where a false test picks the new value, a NaN would replace the extreme.
        if keeps_if_true and _is_float(value.type):
            return []
    elif (
        isinstance(branch, If)
        and branch.otherwise is None
        and isinstance(site.code.parents[update], Evaluate)
    ):
        test, keeps_if_true = branch.condition, False
    else:
        return []
    if not (isinstance(test, ir.Binary) and test.operator in ("lt", "le", "gt", "ge") and is_pure(test)):
        return []
    if {form(test.left), form(test.right)} != {target, form(value)}:
        return []
    old = test.left if form(test.left) == target else test.right
    is_greatest = (test.operator in ("gt", "ge")) == ((old is test.right) != keeps_if_true)
    return [(">" if is_greatest else "<", place) for place in (old, *kept)]


def _is_lone_block(node: Node) -> bool:
    return isinstance(node, Block) and len(node.statements) == 1


def _keeps_sums(source: Type, result: Type, above: str | None) -> bool:
    """Widths may change on the way, but an integer that passes through a float, or a bool, is no sum."""
    kinds = {getattr(getattr(each, "element", each), "kind", None) for each in (source, result)}
    return kinds == {"float"} or (kinds <= {"int", "uint"} and above not in _EXTREMES)


def _name_in(place: Expression) -> Expression:
    while isinstance(place, ir.Index | ir.Swizzle):
        place = place.base
    return place


def _element(of: Type) -> Type:
    return _element(of.element) if isinstance(of, Array) else of


def _is_float(of: Type) -> bool:
    scalar = of.element if isinstance(of, Vector) else of
    return isinstance(scalar, Scalar) and scalar.kind == "float"

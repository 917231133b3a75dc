"""Questions about the structured IR."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeGuard

from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Block, Break, Continue, Declare, Function, Loop, Return, Statement, Switch
from loopsight.ir.types import Pointer, Scalar, Type
from loopsight.ir.walk import Node, children, walk

_PARTS = ir.Index, ir.Member, ir.Swizzle
_EFFECTS = (
    *(ir.Assign, ir.Call, ir.ChannelRead, ir.ChannelWrite, ir.Atomic),
    *(ir.Synchronise, ir.Print, ir.GroupCopy, ir.Opaque),
)


def bare(expression: Expression) -> Expression:
    """Without the conversions that the user did not write."""
    while isinstance(expression, ir.Convert) and expression.implicit:
        expression = expression.operand
    return expression


def unconverted(expression: Expression) -> Expression:
    while isinstance(expression, ir.Convert):
        expression = expression.operand
    return expression


def sole_statement(statement: Statement) -> Statement:
    while isinstance(statement, Block) and len(statement.statements) == 1:
        (statement,) = statement.statements
    return statement


def sole_result(function: Function) -> Expression | None:
    """What it returns, if it does nothing else, as a getter does."""
    body = sole_statement(function.body)
    return body.value if isinstance(body, Return) else None


def is_integer(of: Type) -> TypeGuard[Scalar]:
    return isinstance(of, Scalar) and of.kind in ("int", "uint")


def holder(place: Expression) -> Variable | None:
    """The variable whose own storage a place lies in."""
    while isinstance(place, _PARTS):
        place = place.base
    return place.variable if isinstance(place, ir.Name) else None


def origin(place: Expression) -> Variable | None:
    """The array or pointer by which a place or an address is reached."""
    match place:
        case ir.Name(variable=variable):
            return variable
        case (
            ir.Index(base=inner) | ir.Member(base=inner) | ir.Swizzle(base=inner) | ir.AddressOf(place=inner)
        ):
            return origin(inner)
        case ir.Dereference(pointer=inner) | ir.Offset(pointer=inner) | ir.Convert(operand=inner):
            return origin(inner)
    return None


def roots(nodes: Iterable[Node], pointer: Variable | None) -> set[Variable | None]:
    """The variables from which a pointer may be derived, itself included. None stands for any other."""
    sources: defaultdict[Variable | None, set[Variable | None]] = defaultdict(set)
    for node in nodes:
        match node:
            case Declare(variable=target, initial=Expression() as value):
                sources[target].add(pointed_from(value))
            case ir.Assign(target=ir.Name(variable=target), value=value):
                moves = isinstance(value, ir.Offset) and isinstance(value.pointer, ir.Current)
                sources[target].add(target if moves else pointed_from(value))
            case ir.Call(function=function, arguments=arguments):
                for target, value in zip(function.parameters, arguments, strict=False):
                    sources[target].add(pointed_from(value))
            case ir.AddressOf(place=ir.Name(variable=target)):
                sources[target].add(None)
    found, pending = set(), [pointer]
    while pending:
        found.add(variable := pending.pop())
        if variable and isinstance(variable.type, Pointer):
            pending += sources[variable] - found
    return found


def pointed_from(value: Expression) -> Variable | None:
    """A pointer that is read from memory, or from within a variable, may have come from anywhere."""
    while isinstance(value, ir.Offset | ir.Convert):
        value = value.pointer if isinstance(value, ir.Offset) else value.operand
    return origin(value) if isinstance(value, ir.Name | ir.AddressOf) else None


def mentions(variable: Variable, within: Node) -> list[ir.Name]:
    found = walk(within, into_calls=True)
    return [node for node in found if isinstance(node, ir.Name) and node.variable is variable]


def variables_in(within: Node) -> set[Variable]:
    return {node.variable for node in walk(within, into_calls=True) if isinstance(node, ir.Name)}


def exposed(node: Node) -> Variable | None:
    """The variable that this very node assigns to, or takes the address of."""
    if isinstance(node, ir.Assign):
        return holder(node.target)
    return holder(node.place) if isinstance(node, ir.AddressOf) else None


def assigned(within: Node) -> set[Variable]:
    """The variables that are assigned to, or whose address is taken."""
    return set(filter(None, map(exposed, walk(within, into_calls=True))))


def declared(within: Node) -> set[Variable]:
    return {node.variable for node in walk(within) if isinstance(node, Declare)}


def is_pure(expression: Expression, *, into_calls: bool = False) -> bool:
    """A call counts as an effect, unless its function is looked into."""
    nodes = (node for node in walk(expression, into_calls=into_calls) if isinstance(node, _EFFECTS))
    return all(into_calls and isinstance(node, ir.Call) for node in nodes)


def form(expression: Expression) -> Hashable:
    """Equal for expressions that are written alike."""

    def part(value: object) -> Hashable:
        if isinstance(value, tuple):
            return tuple(map(part, value))
        return form(value) if isinstance(value, Expression) else value

    fields = (field.name for field in dataclasses.fields(expression) if field.name != "span")
    return type(expression), *(part(getattr(expression, name)) for name in fields)


def jumps(loop: Loop) -> Iterator[Break | Continue | Return]:
    """The statements that end one of this loop's iterations early."""

    def search(node: Node, own: tuple[type[Break | Continue], ...]) -> Iterator[Break | Continue | Return]:
        if isinstance(node, Break | Continue | Return) and type(node) in (Return, *own):
            yield node
        if isinstance(node, Loop | Switch):
            own = tuple(kind for kind in own if kind is Continue and isinstance(node, Switch))
        for child in children(node):
            if isinstance(child, Statement):
                yield from search(child, own)

    return search(loop.body, (Break, Continue))

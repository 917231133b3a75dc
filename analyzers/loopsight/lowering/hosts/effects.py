"""Writes host code's statements as IR, and says what the code that is not read may change."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Compose, Convert, Expression, Name, Opaque
from loopsight.ir.queries import is_integer
from loopsight.ir.statements import Block, Declare, Evaluate, If, Statement
from loopsight.ir.types import BOOL, ULONG, VOID, Array, Scalar
from loopsight.lowering.core import entities as en
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.conversions import address_of, is_place
from loopsight.lowering.core.scope import Scope
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node


def emit(statement: Statement, scope: Scope) -> None:
    scope.unit.frame.prelude.append(statement)


@contextmanager
def block(span: Span, scope: Scope) -> Iterator[Block]:
    """Gathers what is emitted within."""
    frame, made = scope.unit.frame, Block(span, ())
    outer, frame.prelude = frame.prelude, []
    try:
        yield made
    finally:
        made.statements, frame.prelude = tuple(frame.prelude), outer


def perhaps(statement: Statement, scope: Scope) -> None:
    span = statement.span
    emit(If(span, Opaque(BOOL, span, "input"), Block(span, ()), statement), scope)


def kept(value: Expression, scope: Scope) -> Expression:
    """The value that it has now."""
    span = _within_range(value).span
    variable = Variable("temporary", value.type, span)
    emit(Declare(span, variable, with_constants(value, scope)), scope)
    return Name(value.type, span, variable)


def with_constants(value: Expression, scope: Scope) -> Expression:
    """Constants where they can be had, down to an allocation's size or one side of a range."""
    if isinstance(value, Opaque):
        return replace(value, operands=tuple(with_constants(each, scope) for each in value.operands))
    if isinstance(value, Compose):
        return replace(value, parts=tuple((at, with_constants(part, scope)) for at, part in value.parts))
    constant = folded(value, scope.unit) if isinstance(value.type, Scalar) else None
    return replace(constant, span=_within_range(value).span) if constant else value


def _within_range(value: Expression) -> Expression:
    """The `n` of `range<1>(n)`."""
    while isinstance(value, Convert) and value.type == ULONG and is_integer(value.operand.type):
        value = value.operand
    return value


def may_change(things: Iterable[en.Entity | Node | None], span: Span, scope: Scope) -> None:
    """What they hold, or what this code names, is from here on a default at best."""
    pending, addresses = [(each, scope) for each in things], []
    seen: set[int] = set()
    for thing, where in pending:
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        parts: Iterable[en.Entity | Node | None] = ()
        match thing:
            case Node():
                parts = [where.find(each.text) for each in thing.descendants() if not each.children]
            case en.Closure(routine=routine):
                parts, where = [routine.body], routine.scope
            case en.HostValue():
                parts = [thing.place]
            case en.FieldName():
                parts = [where.find("this")]
            case en.Object():
                parts = thing.fields.values()
            case (
                en.Buffer(extents=parts)
                | en.Pack(items=parts)
                | en.Handle(of=en.LibraryName(arguments=parts))
            ):
                pass
            case Expression() if is_place(thing) and not isinstance(thing.type, Array):
                addresses.append(address_of(thing, span))
        pending += [(each, where) for each in parts]
    if addresses:
        perhaps(Evaluate(span, Opaque(VOID, span, "code that was not read", tuple(addresses))), scope)

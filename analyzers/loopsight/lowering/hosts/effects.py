"""Writes host code's statements as IR, and says what the code that is not read may change."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from loopsight.ir.declarations import Variable
from loopsight.ir.design import MAY_CHANGE
from loopsight.ir.expressions import Compose, Convert, Dereference, Expression, Name, Opaque
from loopsight.ir.queries import is_integer
from loopsight.ir.statements import Block, Declare, Evaluate, If, Statement
from loopsight.ir.types import BOOL, ULONG, VOID, Array, Pointer, Scalar, Type
from loopsight.lowering.core import entities as en
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.conversions import address_of, is_place
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import names
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node, Unparsed

_PLAIN_FUNCTIONS = re.compile(
    r"[fs]?n?printf|mem(?:cpy|set|cmp|move)|assert|s?rand|f?(?:read|write|seek|close|puts)|str(?:n?c(?:py|at|mp)|len|dup)"
    r"|(?:ceil|floor|round|sqrt|pow|log2?|log10|exp|f?abs|f?min|f?max|sin|cos)f?|_?exit|quick_exit|abort|terminate"
    r"|\w*(?:alloc|memalign|[fF]ree)|alloca|get(?:env|opt\w*)|ato[ilf]|sto[ilf]|u?sleep|concatenated|input"
)
"""Of the C library, which gives numbers and pointers."""
_TAKE_VALUES = re.compile(
    r"(?:fill|copy|generate)(?:_n)?|prefetch|to_string|setw|setprecision|reserve|iota|seek[gp]|accumulate|equal"
    r"|host_accessor|\w+_distribution|checkError|_checkError|createProgramFromBinary|cl[A-Z]\w+|get\w*Info"
)
_LEAVE_THE_LENGTH = ("size", "data", "begin", "end", "empty", "at", "front", "back")
_ONLY_READ_IN = (
    "binary_expression",
    "unary_expression",
    "subscript_argument_list",
    "sizeof_expression",
    "assignment_expression",
)


def is_plain_function(name: str) -> bool:
    return bool(_PLAIN_FUNCTIONS.fullmatch(name))


def takes_values(callee: en.LibraryName) -> bool:
    """Any other function that is not declared may take its arguments by reference."""
    return is_plain_function(callee.name) or bool(_TAKE_VALUES.fullmatch(callee.name))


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


def perhaps(statement: Statement, scope: Scope, unless: str = "input") -> None:
    span = statement.span
    emit(If(span, Opaque(BOOL, span, unless), Block(span, ()), statement), scope)


def kept(value: Expression, scope: Scope) -> Expression:
    """The value that it has now."""
    span = _within_range(value).span
    variable = Variable("temporary", value.type, span, is_temporary=True)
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
    if addresses := _addresses(things, span, scope, handles=False):
        perhaps(Evaluate(span, Opaque(VOID, span, MAY_CHANGE, addresses)), scope)


def forget(things: Iterable[en.Entity | None], span: Span, scope: Scope) -> None:
    """What they hold is from here on unknown, and so is which buffers they are."""
    if addresses := _addresses(things, span, scope, handles=True):
        emit(Evaluate(span, Opaque(VOID, span, MAY_CHANGE, addresses)), scope)


def _addresses(
    things: Iterable[en.Entity | Node | None], span: Span, scope: Scope, *, handles: bool
) -> tuple[Expression, ...]:
    pending, addresses = [(each, scope) for each in things], []
    seen: set[int] = set()
    for thing, where in pending:
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        parts: Iterable[en.Entity | Node | None] = ()
        match thing:
            case Node():
                parts = list(_exposed(thing, where))
            case en.Closure(routine=routine):
                parts, where = [routine.body], routine.scope
            case en.HostValue():
                parts = [thing.place]
            case en.FieldName():
                parts = [where.find("this")]
            case en.Stored() | en.Lazy():
                with suppress(en.Unreadable, Unparsed), scope.unit.collecting():
                    parts = [names.used(thing, "", span, scope)]
            case en.Object():
                parts = thing.fields.values()
            case en.Buffer():
                parts = (*thing.extents, thing.handle if handles else None)
            case en.Pack(items=parts) | en.Handle(of=en.LibraryName(arguments=parts)):
                pass
            case Expression() if is_place(thing) and not isinstance(thing.type, Array):
                addresses.append(address_of(thing, span))
        pending += [(each, where) for each in parts]
    return tuple(addresses)


def _exposed(node: Node, scope: Scope, is_read: bool = False) -> Iterator[en.Entity | None]:
    """What it names, but for numbers that it only computes with, and the lengths of what it only indexes."""
    if not node.children:
        found = scope.find(node.text)
        if not (is_read and (isinstance(found, en.Lazy) or isinstance(_type_of(found), Scalar))):
            yield found
        return
    symbol, base, member = node.get("operator"), node.get("argument"), node.get("field")
    is_indexed = node.kind == "subscript_expression" or (member and member.text in _LEAVE_THE_LENGTH)
    if is_indexed and base and isinstance(of := _type_of(scope.find(base.text)), Pointer):
        with suppress(en.Unreadable):
            if isinstance(whole := names.plain(base, scope), Expression):
                yield Dereference(of.pointee, node.span, whole)
    else:
        base = None
    reads = node.kind in _ONLY_READ_IN and not node.broken and not (symbol and symbol.text in (">>", "&"))
    for child in (each for each in node.children if each is not base):
        is_target = node.kind == "assignment_expression" and child.role == "left"
        yield from _exposed(child, scope, reads and not is_target)


def _type_of(found: en.Entity | None) -> Type | None:
    if isinstance(found, en.Stored):
        return None if found.reference else found.variable.type
    return found.place.type if isinstance(found, en.HostValue) else None

"""The host program's variables, and the kernel parameters that they become."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

from loopsight.ir.declarations import Variable
from loopsight.ir.design import Parameter
from loopsight.ir.expressions import Compose, Constant, Expression, Name, Opaque
from loopsight.ir.types import Array, Pointer, Scalar, Struct, Type
from loopsight.lowering.core.constants import fold_integer, folded
from loopsight.lowering.core.conversions import decayed
from loopsight.lowering.core.entities import AUTO, IR_TYPES, Accessor, Entity, Handle, HostValue, LibraryName
from loopsight.lowering.core.scope import Captures, Scope
from loopsight.lowering.cxx import objects, records
from loopsight.lowering.cxx.variables import Declared
from loopsight.source.positions import Span

_CHANGE = re.compile(
    r"\b(\w+)\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--|\.\s*(?:resize|push_back|emplace_back|assign|insert)\b)"
    r"|(?:\+\+|--|>>|[(,]\s*&)\s*(?:\w+\.)?(\w+)\b(?!\[)"
)
_BYTE_COUNTS = ("malloc", "aligned_alloc")


@lru_cache(maxsize=256)
def _last_changes(text: str) -> dict[str, int]:
    return {match[1] or match[2]: match.start() for match in _CHANGE.finditer(text)}


def _may_change(what: Declared, scope: Scope) -> bool:
    if what.qualified.const:
        return False
    if "this" in scope.names:  # A field, which any function may set.
        return any(what.name in _last_changes(text) for text in scope.unit.declared.texts.values())
    return _last_changes(scope.unit.declared.texts[what.span.chunk]).get(what.name, 0) > what.span.end


def host_variable(what: Declared, given: Entity | None, scope: Scope) -> Entity:
    qualified = what.qualified
    of = qualified.type
    if isinstance(given, Expression) and (of is AUTO or isinstance(of, Array | LibraryName)):
        of = decayed(given).type if of is AUTO and not qualified.reference else given.type
    if given is None or isinstance(given, Expression):
        record = records.record_of(of, scope)
        if record and (not isinstance(of, Struct) or record.scope.member("operator()")):
            return objects.unknown(record, what.span, scope)
        given = given or (None if isinstance(of, IR_TYPES) else objects.by_default(of, what.span, scope))
    if isinstance(given, Accessor):
        return replace(given, name=what.name, span=what.span, declaration=what.declaration)
    if not isinstance(of, IR_TYPES) or (
        given is not None and not isinstance(given, Expression) and not isinstance(given, Handle)
    ):
        return given or Handle(LibraryName(what.name))
    known = _known(given, scope) if isinstance(given, Expression) and not _may_change(what, scope) else None
    is_integer = isinstance(of, Scalar) and of.kind != "float"
    if (
        isinstance(known, Constant)
        and qualified.const
        and is_integer
        and "from the host" not in qualified.words
    ):
        return known
    return HostValue(what.name, of, what.span, what.declaration, known)


def _known(value: Expression, scope: Scope) -> Expression:
    """Constants where they can be had, down to an allocation's size or one side of a range."""
    if isinstance(value, Opaque):
        return replace(value, operands=tuple(_known(operand, scope) for operand in value.operands))
    if isinstance(value, Compose):
        return replace(value, parts=tuple((offset, _known(part, scope)) for offset, part in value.parts))
    return folded(value, scope.unit) or value


def length_of(value: Expression | None, scope: Scope) -> int | None:
    """How many elements a host pointer or container has."""
    if value is not None and isinstance(value.type, Array):
        return value.type.length
    if not isinstance(value, Opaque) or not value.operands or not isinstance(value.type, Pointer):
        return None
    count = fold_integer(value.operands[0], scope.unit)
    if count is not None and value.what in _BYTE_COUNTS:
        return count // max(value.type.pointee.size, 1)
    return count if value.what in ("vector", "new") else None


def host_value(found: HostValue, span: Span, scope: Scope) -> Expression:
    kernel = scope.unit.frame.kernel
    if kernel is None:
        scope.unit.host.reads += 1
        return replace(found.known, span=span) if found.known else Opaque(found.type, span, found.name)
    if found not in kernel.parameters:
        of = found.type
        if isinstance(of, Pointer):
            of = replace(of, space="global", restrict=of.restrict or kernel.restrict)
        parameter = add_parameter(kernel, found, found.name, of, found.span, found.declaration)
        parameter.value = (
            found.known.value if isinstance(found.known, Constant) and isinstance(of, Scalar) else None
        )
        parameter.elements = length_of(found.known, scope) if isinstance(of, Pointer) else None
    return named(kernel.parameters[found].variable, span)


def add_parameter(
    kernel: Captures, key: Hashable, name: str, of: Type, span: Span, declaration: Span
) -> Parameter:
    parameter = kernel.parameters[key] = Parameter(Variable(name, of, span), declaration)
    return parameter


def named(variable: Variable, span: Span) -> Expression:
    return Name(variable.type, span, variable)

"""`a.b` and `p->b`."""

from __future__ import annotations

from dataclasses import replace

from loopsight.ir.expressions import Constant, Dereference, Expression, Member, Opaque
from loopsight.ir.types import INT, Array, Pointer, Struct, Vector
from loopsight.lowering.core import bit_fields, operators
from loopsight.lowering.core.entities import (
    Entity,
    FieldName,
    Handle,
    LibraryName,
    Object,
    Overloads,
    Reference,
    Unreadable,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.cxx import call_site, calls, expressions, names, records, templates
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node


def receiver(node: Node, scope: Scope) -> Entity:
    """The object before the `.` or `->`."""
    argument = node["argument"]
    base = expressions.evaluate(argument, scope)
    if node["operator"].text != "->":
        return base
    if isinstance(base, Object) and base.kind in ("pointer", "null"):
        return replace(base, kind="named")
    base = calls.operator("->", base, call_site.CallSite([], [], argument.span, scope)) or base
    if isinstance(base, Expression) and isinstance(base.type, Pointer | Array):
        return operators.dereference(base, argument.span)
    return base


def access(node: Node, scope: Scope) -> Entity:
    return field(receiver(node, scope), node["field"].text, node.span, scope)


def field(base: Entity, name: str, span: Span, scope: Scope) -> Entity:
    if isinstance(base, Object) and name in base.fields:
        return names.used(base.fields[name], name, span, scope)
    if isinstance(base, Expression) and isinstance(base.type, Struct):
        for each in records.completed(base.type, scope).fields:
            if each.name == name and isinstance(each.type, Reference):
                of = each.type.pointee
                of = records.completed(of, scope) if isinstance(of, Struct) else of
                return Dereference(of, span, Member(Pointer(of), span, base, each))
            if each.name == name:
                return bit_fields.read(Member(each.type, span, base, each), each, span)
    record = records.record_of(templates.type_of(base), scope)
    declared = record.scope.member(name) if record else None
    if isinstance(declared, Overloads):
        return replace(declared, receiver=base)
    if declared is not None and not isinstance(declared, FieldName):
        return names.used(declared, name, span, scope)
    if declared is not None and scope.unit.frame.types_only:
        return names.used(declared, name, span, scope)
    if isinstance(base, LibraryName) and base.name == "integral_constant":
        return base.arguments[1]
    if isinstance(base, Handle) and scope.unit.frame.on_host:
        return base
    value = expressions.as_value(base, span, scope)
    if isinstance(value.type, Vector) and (lanes := operators.swizzle(value, name, span)):
        return lanes
    if isinstance(static := scope.unit.library.named(LibraryName(name), value.type, span, scope), Constant):
        return static
    if isinstance(value, Opaque) or any(problem.undefined for problem in scope.unit.problems):
        return Opaque(INT, span, name, (value,))  # Its type is one of those already reported as unknown.
    raise Unreadable(span, f"`{describe(value.type)}` has no member `{name}`")

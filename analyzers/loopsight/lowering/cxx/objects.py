"""Constructs objects of any type: the IR's own, the user's classes and the libraries'."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Comma, Compose, Constant, Dereference, Expression, Name, Opaque
from loopsight.ir.statements import Block, Declare, Evaluate, Return
from loopsight.ir.types import INT, VOID, Array, Container, Pointer, Scalar, Struct, Type, Vector
from loopsight.lowering.core import bit_fields, operators
from loopsight.lowering.core.conversions import address_of, convert, is_place
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    AnyType,
    Braces,
    DataMember,
    Entity,
    FieldName,
    Handle,
    Item,
    LibraryName,
    Object,
    Overloads,
    Qualified,
    Record,
    Reference,
    Routine,
    Stored,
    Template,
    Unreadable,
    View,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import (
    call_site,
    calls,
    directives,
    expressions,
    functions,
    initialisers,
    members,
    names,
    overloads,
    records,
    statements,
    templates,
    variables,
)
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite


_DESTRUCTOR = re.compile(r"~\s*\w+\s*\(\s*\)[\w\s]*(?:;|\{\s*[^\s}])")


def initialised(given: Entity, of: AnyType, span: Span, scope: Scope) -> Entity:
    """`given` as an `of`, as in `T x = given`."""
    if of is AUTO or (
        isinstance(given, Handle) and scope.unit.frame.on_host and not isinstance(of, LibraryName)
    ):
        return given
    if isinstance(of, View) and templates.type_of(given) != of and not isinstance(given, Braces):
        return construct(of, call_site.CallSite([given], [span], span, scope))
    if isinstance(of, Reference):
        return _referred(value_as(given, of.pointee, span, scope), of, scope)
    if isinstance(given, Expression) and given.type == of:
        return convert(given, of)
    record = records.record_of(of, scope) if scope.unit.dialect != "opencl" else None
    if isinstance(given, Object) and isinstance(of, Pointer) and scope.unit.frame.on_host:
        return replace(given, kind="pointer")
    if isinstance(given, Object) and (record is given.record or record in given.record.bases):
        keeps = scope.unit.frame.on_host or not isinstance(of, Struct)
        return given if keeps else expressions.as_value(given, span, scope)
    if record and isinstance(given, Expression) and (part := _base_part(given, record, scope)):
        return part
    if isinstance(given, Braces) and isinstance(of, Container) and given.node.children:
        listed = call_site.CallSite.of(given.node.children, span, given.scope)
        if all(isinstance(each, Expression) and isinstance(each.type, Scalar) for each in listed.arguments):
            return Opaque(of, span, "vector", (Constant(INT, span, len(listed)), *listed.values()))
        return construct(of, listed)
    if isinstance(given, Braces):
        plain = (
            isinstance(of, IR_TYPES)
            and not isinstance(of, Container | View)
            and not (record and _has_code(record, scope))
        )
        if not plain and record and given.node.child("initializer_pair"):
            return construct(of, _designated(given, record, span))
        if not plain:
            return construct(of, call_site.CallSite.of(given.node.children, span, given.scope))
    elif isinstance(of, LibraryName) and not isinstance(given, Expression):
        return (
            construct(of, call_site.CallSite([given], [span], span, scope))
            if isinstance(given, Handle) and of.name in ("buffer", "accessor") and of.arguments
            else given
        )
    elif isinstance(of, LibraryName | Template | Record) or (record and record.constructors):
        return construct(of, call_site.CallSite([given], [span], span, scope))
    return initialisers.converted(given, of, span, scope) if isinstance(of, IR_TYPES) else given


def _designated(braces: Braces, record: Record, span: Span) -> CallSite:
    """`{.b = 1}`, as one argument for each member."""
    written = {
        each["designator"].text.lstrip(". "): each["value"]
        for each in braces.node.children
        if each.kind == "initializer_pair"
    }
    nothing = Braces(braces.node.like("initializer_list", span.start, span.start), braces.scope)
    arguments = [
        expressions.evaluate(node, braces.scope if member.name in written else record.scope)
        if (node := written.get(member.name) or member.default)
        else nothing
        for member in record.members
    ]
    return call_site.CallSite(arguments, [span] * len(arguments), span, braces.scope)


def value_as(given: Entity, of: AnyType, span: Span, scope: Scope) -> Expression:
    return expressions.as_value(initialised(given, of, span, scope), span, scope)


def _referred(value: Expression, of: Reference, scope: Scope) -> Expression:
    place = value
    if not is_place(value):
        place = variables.temporary(value.type, value.span, scope)
        scope.unit.frame.prelude.append(Evaluate(value.span, operators.assign("", place, value, value.span)))
    return replace(address_of(place, value.span), type=of)


def _base_part(whole: Expression, base: Record, scope: Scope) -> Expression | None:
    own, of, span = records.record_of(whole.type, scope), base.type, whole.span
    if own is None or base not in own.bases or not isinstance(of, Struct):
        return None
    if is_place(whole) and own.members[: len(base.members)] == base.members:
        return operators.dereference(address_of(whole, span, of), span)
    return _gathered(whole, of, span, scope)


def _has_code(record: Record, scope: Scope) -> bool:
    defaults = any(member.default for member in record.members)
    return defaults or bool(record.constructors) or scope.unit.frame.on_host


def by_default(of: AnyType, span: Span, scope: Scope) -> Entity | None:
    """What `T x;` holds, or None if it is left uninitialised."""
    record = records.record_of(of, scope) if scope.unit.dialect != "opencl" else None
    if isinstance(of, IR_TYPES) and not (record and _has_code(record, scope)):
        return None
    return construct(of, call_site.CallSite([], [], span, scope))


def construct(of: Entity, site: CallSite) -> Entity:
    """`T(arguments)`."""
    scope = site.scope
    if isinstance(of, Template):
        of = _deduced(of, site)
    if isinstance(of, LibraryName):
        if len(site) == 1 and isinstance(copied := site.arguments[0], Item) and copied.kind == of.name:
            return copied
        return scope.unit.library.construct(of, site) or _of_unknown_class(of, site)
    if record := records.record_of(of, scope):
        return _of_record(record, site)
    if isinstance(of, View) and site.arguments:
        return scope.unit.library.construct(LibraryName("span", (of,)), site) or of
    if not isinstance(of, IR_TYPES):
        return site.arguments[0] if site.arguments else of
    if isinstance(of, Container):
        return Opaque(of, site.span, "vector", tuple(a for a in site.arguments if isinstance(a, Expression)))
    if not site.arguments:
        return initialisers.zero(of, site.span)
    if isinstance(of, Vector) and len(site) > 1:
        return initialisers.vector(site.values(), of, site.span)
    if isinstance(of, Array | Struct) and (
        len(site) > 1 or templates.type_of(site.entity(0)) == _first_part(of)
    ):
        return initialisers.aggregate(site, of)
    if isinstance(of, Array | Struct) or isinstance(site.arguments[0], Braces):
        return site.value(0, of)
    return convert(site.scalar(0), of, site.span)


def _of_unknown_class(of: LibraryName, site: CallSite) -> Entity:
    unit = site.scope.unit
    if result := unit.library.host_call(replace(of, arguments=(*of.arguments, *site.arguments)), None, site):
        return result
    if unit.dialect == "cpp" or not unit.frame.evaluated:
        return Handle(of)
    expressions.as_value(of, site.span, site.scope)
    return site.value(0) if len(site) == 1 else Opaque(INT, site.span, of.name)


def _first_part(of: Array | Struct) -> Type | None:
    return of.element if isinstance(of, Array) else next((field.type for field in of.fields), None)


def _deduced(template: Template, site: CallSite) -> Entity:
    """The class that `Name(arguments)` means, found as for a function template."""
    constructors = [
        Routine(node, node["declarator"], template.scope, template.parameters)
        for node in template.node["body"].children
        if node.kind == "function_definition" and "type" not in node.fields
    ]
    if not constructors:
        return templates.instantiate(template, [], site.span)
    choice = overloads.choose(Overloads(template.name, constructors), site)
    return templates.instantiate(template, choice.scope.arguments, site.span)


def _of_record(record: Record, site: CallSite) -> Entity:
    if len(site) == 1 and templates.type_of(site.arguments[0]) == record.type:
        return site.arguments[0]
    if site.scope.unit.frame.on_host or not isinstance(record.type, Struct):
        return scalarised(record, site)
    if (choice := _constructor(record, site)) is None:
        return _aggregate(record, record.type, site)
    choice = replace(choice, result=Qualified(record.type))
    return functions.call(choice, None, site, lambda scope: _constructor_body(record, choice.routine, scope))


def _constructor(record: Record, site: CallSite) -> overloads.ResolvedOverload | None:
    try:
        return overloads.choose(Overloads(record.name, record.constructors), site)
    except Unreadable:
        if site.arguments and record.constructors:
            raise
        return None


def _aggregate(record: Record, of: Struct, site: CallSite) -> Expression:
    parts, fields = list(initialisers.aggregate(site, of).parts), {field.name: field for field in of.fields}
    for member in record.members[len(site) :]:
        if member.name and (value := _initial(member, {}, record.scope)) is not None:
            field = fields[member.name]
            bit_fields.put(parts, field.offset, field, expressions.as_value(value, site.span, site.scope))
    return Compose(of, site.span, tuple(parts))


def _field_initialisers(routine: Routine | None) -> dict[str, Node]:
    listed = routine.node.child("field_initializer_list") if routine else None
    return {
        names.split_template_id(names.last_component(each.first))[0]: each.children[-1]
        for each in (listed.children if listed else ())
    }


def _initial(member: DataMember, written: dict[str, Node], scope: Scope) -> Entity | None:
    node = written.get(member.name) or member.default
    if member.qualified.indirect and variables.is_null(node):
        return null(member.qualified.type, member.span, scope)
    if node is None:
        return by_default(member.qualified.type, member.span, scope)
    return variables.initial_value(node, member.qualified.type, scope)


def _inherited(record: Record, routine: Routine | None, span: Span, scope: Scope) -> dict[str, Entity]:
    """The fields that the constructors of bases set, or another of this class's."""
    owner = next((each for each in record.bases if routine and each.scope is routine.scope), record)
    listed = routine.node.child("field_initializer_list") if routine else None
    arguments: dict[Record, list[Node]] = {}
    for each in listed.children if listed else ():
        if not isinstance(owner.scope.member(each.first.text), FieldName) and (
            base := records.record_of(names.qualified(each.first, scope), scope)
        ):
            arguments[base] = each.children[-1].children
    indirect = {inner for base in owner.bases for inner in base.bases}
    for base in () if owner in arguments else owner.bases:
        if base not in indirect and any(each.constructors for each in (base, *base.bases)):
            arguments.setdefault(base, [])
    given: dict[str, Entity] = {}
    for base, nodes in arguments.items():
        built = construct(base.type, call_site.CallSite.of(nodes, span, scope))
        if isinstance(built, Expression) and not is_place(built):  # It is made once, for all its fields.
            built = operators.dereference(_referred(built, Reference(built.type), scope), span)
        given |= {
            each.name: members.field(built, each.name, span, scope) for each in base.members if each.name
        }
    return given


def _constructor_body(record: Record, routine: Routine, scope: Scope) -> Block:
    """A constructor is a function that returns the object."""
    of, span = record.type, routine.node.span
    assert isinstance(of, Struct)
    variable = Variable(routine.name or record.name, of, span)
    this = Name(of, span, variable)
    scope.names["this"] = Stored(variable)
    frame, written = scope.unit.frame, _field_initialisers(routine)
    frame.constructed = this
    frame.prelude.append(Declare(span, variable))
    inherited = _inherited(record, routine, span, scope)
    for member in record.members:
        value = inherited.get(member.name) or _initial(member, written, scope)
        target = members.field(this, member.name, member.span, scope) if member.name else None
        if member.qualified.reference and isinstance(target, Dereference) and value:
            target, value = target.pointer, value_as(value, Reference(target.type), member.span, scope)
        if isinstance(value, Expression) and isinstance(target, Expression):
            frame.prelude.append(Evaluate(value.span, operators.assign("", target, value, value.span)))
    return Block(span, (*frame.prelude, statements.function_body(routine, scope), Return(span, this)))


def has_destructor(of: AnyType, scope: Scope) -> bool:
    """Whether leaving a scope runs host code, which is not lowered."""
    record = records.record_of(of, scope) if scope.unit.dialect == "cpp" else None
    return record is not None and any(_DESTRUCTOR.search(each.node.text) for each in (record, *record.bases))


def unknown(record: Record, span: Span, scope: Scope) -> Object:
    """A host object of which only the class is known."""
    built = Object(record)
    for member in record.members:
        declared = variables.Declared(member.name, member.span, member.qualified, member.node.span)
        of = member.qualified.type
        given: Entity | None = Opaque(of, span, "input") if isinstance(of, IR_TYPES) else None
        given = null(of, span, scope) if member.qualified.indirect else given
        built.fields[member.name] = variables.define(declared, given, scope)
    return built


def null(of: AnyType, span: Span, scope: Scope) -> Entity:
    """A pointer to an `of` that is still to be set. Until it is seen to be, nothing is known of that."""
    if record := records.record_of(of, scope):
        return replace(unknown(record, span, scope), kind="null")
    named = LibraryName("pointer", (of,))
    return scope.unit.library.construct(named, call_site.CallSite([], [], span, scope)) or Handle(named)


def scalarised(record: Record, site: CallSite) -> Object:
    """An object of the host, or one that holds what cannot be stored. Each field is a variable."""
    built, span, choice = Object(record), site.span, _constructor(record, site)
    scope = (choice.scope if choice else record.scope).child()
    if choice:
        variables.bind_arguments(choice, site, scope)
    scope.names["this"] = built
    written = _field_initialisers(choice.routine if choice else None)
    given = _inherited(record, choice.routine if choice else None, span, scope)
    arguments = (
        {}
        if choice
        else dict(zip(record.members, zip(site.arguments, site.spans, strict=True), strict=False))
    )
    for member in record.members:
        try:
            if member in arguments:
                given[member.name] = initialised(
                    arguments[member][0], member.qualified.type, arguments[member][1], site.scope
                )
            value = given.get(member.name) or _initial(member, written, scope)
        except Unreadable as error:
            if not scope.unit.frame.on_host:
                raise
            value = Handle(LibraryName(member.name), error.problem)  # The other members are of use still.
            scope.unit.library.unread(written.get(member.name) or member.node, scope)
        built.fields[member.name] = _field(member, value, record, scope)
    if choice and scope.unit.frame.on_host:
        scope.unit.library.host_body(choice.routine, scope)
    elif choice:
        scope.unit.frame.prelude.append(statements.function_body(choice.routine, scope))
    return built


def _field(member: DataMember, value: Entity | None, record: Record, scope: Scope) -> Entity:
    node = member.node
    attributes = directives.between(node.chunk, node.start, node.end - 1, record.scope)
    what = variables.Declared(
        member.name, member.span, member.qualified, node.span, attributes, is_passed=True
    )
    return variables.define(what, value, scope)


def held(given: Object, qualified: Qualified, span: Span, scope: Scope) -> Object:
    """What a variable that is given this object stands for: the object, a pointer of its own, or a copy."""
    if qualified.reference:
        return given
    if qualified.indirect or given.kind in ("pointer", "null"):
        return replace(given, kind="null" if given.kind == "null" else "pointer")
    if given.kind == "temporary" or (qualified.const and not scope.unit.frame.on_host):
        return replace(given, kind="named")
    record, copy = given.record, Object(given.record, kind="named")
    for member in (each for each in record.members if each.name in given.fields):
        copy.fields[member.name] = _field(
            member, members.field(given, member.name, span, scope), record, scope
        )
    return copy


def assembled(parts: Object, span: Span, scope: Scope) -> Expression:
    """The value of an object that is kept in parts."""
    of = parts.record.type
    if not isinstance(of, Struct):
        raise Unreadable(span, f"`{parts.record.name}` holds things that cannot be stored")
    return _gathered(parts, of, span, scope)


def _member(whole: Entity, name: str, span: Span, scope: Scope) -> Expression:
    return expressions.as_value(members.field(whole, name, span, scope), span, scope)


def _gathered(whole: Entity, of: Struct, span: Span, scope: Scope) -> Compose:
    parts: bit_fields.Parts = []
    for field in of.fields:
        value = _member(whole, field.name, span, scope)
        value = _referred(value, field.type, scope) if isinstance(field.type, Reference) else value
        bit_fields.put(parts, field.offset, field, value)
    return Compose(of, span, tuple(parts))


def assign_parts(target: Object, given: Entity, span: Span, scope: Scope) -> Expression:
    source, parts = initialised(given, target.record.type, span, scope), []
    if target.kind in ("pointer", "null") or not isinstance(source, Object | Expression):
        raise Unreadable(span, "this assignment is not understood")
    for name in target.fields:
        place, value = (members.field(side, name, span, scope) for side in (target, source))
        site = call_site.CallSite([place, value], [span, span], span, scope)
        if isinstance(place, Expression):
            parts.append(operators.assign("", place, expressions.as_value(value, span, scope), span))
        elif scope.unit.library.operator("=", site) is None and isinstance(place, Object):
            parts.append(assign_parts(place, value, span, scope))
    return Comma(VOID, span, tuple(parts))


def converted_by_class(given: Entity, to: Type | None, span: Span, scope: Scope) -> Entity | None:
    """Through a conversion operator, or the `value` of a type trait."""
    record = records.record_of(templates.type_of(given), scope)
    if record is None or record.type == to:
        return None
    conversion = record.scope.member("operator")
    if isinstance(conversion, Overloads):
        site = call_site.CallSite([], [], span, scope)
        routines = sorted(
            conversion.routines, key=lambda each: overloads.result_of(each, each.scope).type != to
        )
        return calls.run(overloads.choose(Overloads("operator", routines[:1]), site), given, site)
    is_trait = not record.members and record.scope.member("value")
    return members.field(given, "value", span, scope) if is_trait else None

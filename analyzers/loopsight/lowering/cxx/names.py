"""Looks names up, plain or qualified."""

from __future__ import annotations

from loopsight.ir.expressions import Constant, Dereference, Name
from loopsight.ir.types import Pointer, Scalar
from loopsight.lowering.core import predefined
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Entity,
    FieldName,
    HostValue,
    Lazy,
    LibraryName,
    Overloads,
    Stored,
    Template,
    Unreadable,
    excerpt,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.core.type_names import KEYWORD_TYPES, builtin_type, describe
from loopsight.lowering.cxx import constraints, expressions, members, packs, records, templates
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node, per_node

TEMPLATE_IDS = ("template_type", "template_function", "template_method")


@per_node
def split_template_id(node: Node) -> tuple[str, Node | None]:
    """An unqualified name, and its template arguments."""
    if node.kind == "dependent_name":
        node = node.first
    if node.kind in TEMPLATE_IDS:
        return node["name"].text, node["arguments"]
    return "".join(node.text.split()) if node.kind == "operator_name" else node.text, None


def last_component(node: Node) -> Node:
    while node.kind == "qualified_identifier":
        node = node["name"]
    return node


def plain(node: Node, scope: Scope) -> Entity:
    name = node.text
    if name in KEYWORD_TYPES:
        return KEYWORD_TYPES[name]
    found = scope.find(name)
    return used(found, name, node.span, scope) if found else _undeclared(name, None, None, node.span, scope)


def qualified(node: Node, scope: Scope, *, instantiate: bool = True) -> Entity:
    """`a::b<T>::c`. Without `instantiate`, the last template arguments are left out."""
    whole, owner = node, None
    while node.kind in ("qualified_identifier", "nested_namespace_specifier"):
        outer, node = (node.get("scope"), node["name"]) if node.fields else (node.first, node.children[-1])
        owner = scope.root if outer is None else _component(owner, outer, outer.span, scope, True)
    return _component(owner, node, whole.span, scope, instantiate)


def _component(owner: Entity | None, node: Node, span: Span, scope: Scope, instantiate: bool) -> Entity:
    if node.kind == "decltype":
        return templates.declared_type(node, scope)
    name, listed = split_template_id(node)
    listed = listed if instantiate else None
    if owner is None:
        found = scope.find(name)
    elif isinstance(owner, Scope):
        found = owner.member(name)
    elif record := records.record_of(owner, scope):
        found = record.scope.member(name)
        if found is None:
            raise Unreadable(span, f"`{record.name}` has no member `{name}`", is_ill_formed=True)
    else:
        found = None
    if found is None:
        return _undeclared(name, listed, owner, span, scope)
    entity = used(found, name, span, scope)
    if listed is None:
        return entity
    if isinstance(entity, LibraryName):
        return _undeclared(entity.name, listed, entity.owner, span, scope)
    arguments = packs.template_arguments(listed, scope)
    if isinstance(entity, Overloads):
        return Overloads(entity.name, entity.routines, arguments, entity.receiver)
    if (record := records.record_of(entity, scope)) and record.template:
        entity = record.template  # Within a class, its name stands for the template as well.
    if not isinstance(entity, Template):
        raise Unreadable(span, f"`{excerpt(node)}` is not a template")
    return used(templates.instantiate(entity, arguments, span), name, span, scope)


def _undeclared(name: str, listed: Node | None, owner: Entity | None, span: Span, scope: Scope) -> Entity:
    if constant := predefined.constant(name):
        return Constant(constant[0], span, constant[1])
    arguments = None if listed is None else packs.template_arguments(listed, scope, tolerant=name != "void_t")
    spelt = name if arguments is None else templates.spelt(name, arguments)
    named = LibraryName(name, arguments or (), spelt, owner if isinstance(owner, LibraryName) else None)
    builtin = builtin_type(name) if arguments is None else None
    found = scope.unit.library.named(named, owner, span, scope)
    if found is None and isinstance(owner, IR_TYPES) and type(owner) in (Scalar, Pointer):
        raise Unreadable(span, f"`{describe(owner)}` has no member `{name}`", is_ill_formed=True)
    return found or builtin or named


def used(found: Entity, name: str, span: Span, scope: Scope) -> Entity:
    """What a declared name gives where it is used."""
    if isinstance(found, Lazy):
        found = scope.unit.force(found, name, span)
    if isinstance(found, Stored):
        place = Name(found.variable.type, span, found.variable)
        if found.reference and isinstance(place.type, Pointer):
            return Dereference(place.type.pointee, span, place)
        return place
    if isinstance(found, Constant):
        return Constant(found.type, span, found.value, found.text)
    if isinstance(found, HostValue):
        return expressions.as_value(found, span, scope)
    if isinstance(found, FieldName) and scope.unit.frame.types_only:
        return constraints.stand_in(found.type, span)
    if isinstance(found, FieldName):
        return members.field(this(span, scope), name, span, scope)
    return found


def this(span: Span, scope: Scope) -> Entity:
    """The object whose member function this is."""
    found = scope.find("this")
    if found is None:
        raise Unreadable(span, "a member is used without its object")
    return used(found, "this", span, scope)


def is_type(node: Node, scope: Scope) -> bool:
    if isinstance(scope.find(node.text), Stored | HostValue | FieldName):
        return False
    try:
        with scope.unit.collecting():
            return isinstance(qualified(node, scope), IR_TYPES)
    except Unreadable:
        return False

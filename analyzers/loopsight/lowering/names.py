"""Looks names up."""

from loopsight.ir.expressions import Constant, Dereference, Name
from loopsight.ir.types import Pointer
from loopsight.lowering import predefined
from loopsight.lowering.entities import IR_TYPES, Entity, Lazy, Library, Stored, Unreadable
from loopsight.lowering.scope import Scope
from loopsight.lowering.type_names import builtin_type
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node


def resolve(node: Node, scope: Scope) -> Entity:
    name = node.text
    found = scope.find(name)
    if found is None:
        if constant := predefined.constant(name):
            return Constant(constant[0], node.span, constant[1])
        return builtin_type(name) or Library(name, spelt=name)
    return used(found, name, node.span, scope)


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
        return Constant(found.type, span, found.value)
    return found


def is_type(node: Node, scope: Scope) -> bool:
    found = scope.find(node.text)
    if isinstance(found, Stored):
        return False
    try:
        with scope.unit.collecting():
            return isinstance(resolve(node, scope), IR_TYPES)
    except Unreadable:
        return False

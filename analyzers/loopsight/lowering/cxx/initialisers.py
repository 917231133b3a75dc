"""Gives a value, or a list in braces, the type of what it initialises."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from loopsight.ir.expressions import Compose, Constant, Expression
from loopsight.ir.types import Array, Field, Pointer, Scalar, Struct, Type, Vector
from loopsight.lowering.core import bit_fields, literals
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import Braces, Entity, Handle, Text, Unreadable, ValueArray
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions, objects, packs
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite

_Parts = list[tuple[int, Expression]]
_Item = tuple[Node, Entity | None]


def converted(given: Entity, to: Type, span: Span, scope: Scope) -> Expression:
    """The result's type is `to`, but for an array whose length the initialiser decides."""
    if isinstance(given, Braces):
        return _braced(given, to, span)
    if isinstance(given, Text) and isinstance(to, Array):
        parts = tuple((at, Constant(literals.CHAR, span, ord(c))) for at, c in enumerate(given.value))
        return Compose(Array(to.element, to.length or len(parts) + 1), span, parts[: to.length])
    if isinstance(given, Handle) and (typed := scope.unit.library.converted(given, to, span, scope)):
        return typed
    if not isinstance(given, Expression) or isinstance(given.type, Struct):
        given = objects.converted_by_class(given, to, span, scope) or given
    return convert(expressions.as_value(given, span, scope), to)


def zero(of: Type, span: Span) -> Expression:
    if isinstance(of, Scalar | Pointer):
        return Constant(of, span, 0.0 if isinstance(of, Scalar) and of.kind == "float" else 0)
    return Compose(of, span, ())


def vector(items: list[Expression], to: Vector, span: Span) -> Expression:
    """From scalars and shorter vectors."""
    parts: _Parts = []
    lane = 0
    for item in items:
        lanes = item.type.lanes if isinstance(item.type, Vector) else 1
        parts.append(
            (lane * to.element.size, convert(item, Vector(to.element, lanes) if lanes > 1 else to.element))
        )
        lane += lanes
    if lane > to.lanes:
        raise Unreadable(span, f"{lane} values do not fit a vector of {to.lanes}")
    return Compose(to, span, tuple(parts))


def _braced(braces: Braces, to: Type, span: Span) -> Expression:
    scope = braces.scope
    items: deque[_Item] = deque(
        (node, None if node.kind == "initializer_pair" else expressions.evaluate(node, each))
        for node, each in packs.expanded(braces.node.children, scope)
    )
    first = items[0][1] if len(items) == 1 else None
    if not items:
        return zero(to, span)
    if isinstance(to, ValueArray) and isinstance(first, Braces) and len(first.node.children) > 1:
        flat = not isinstance(to.element, Array | Struct | Vector)
        if flat or first.node.first.kind == "initializer_list":
            return _braced(first, to, span)
    if first and (
        not isinstance(to, Array | Struct | Vector) or (isinstance(first, Expression) and first.type == to)
    ):
        return converted(first, to, items[0][0].span, scope)
    if isinstance(to, Vector):
        if first and scope.unit.dialect != "opencl":
            return converted(first, to, span, scope)
        return vector(
            [expressions.as_value(given or to, node.span, scope) for node, given in items], to, span
        )
    if not isinstance(to, Array | Struct):
        raise Unreadable(span, "these braces hold too many values")
    parts: _Parts = []
    count = _fill(to, 0, items, parts, scope, braced=True)
    if isinstance(to, Array) and to.length is None:
        to = Array(to.element, count)
    return Compose(to, span, tuple(parts))


def aggregate(site: CallSite, of: Array | Struct) -> Compose:
    """From one argument for each element."""
    parts: _Parts = []
    for position in range(len(site)):
        if slot := _slot(of, position):
            bit_fields.put(parts, slot.offset, slot, site.value(position, slot.declared))
    return Compose(of, site.span, tuple(parts))


def _slot(of: Array | Struct, position: int) -> Field | None:
    if isinstance(of, Array):
        within = position >= 0 and (of.length is None or position < of.length)
        return Field("", of.element, position * of.element.size) if within else None
    return of.fields[position] if position < len(of.fields) else None


def _fill(
    of: Array | Struct, offset: int, items: deque[_Item], parts: _Parts, scope: Scope, *, braced: bool
) -> int:
    """Takes the items that one aggregate needs, and gives how many positions they reach."""
    position = reached = 0
    while items:
        node, given = items[0]
        deeper: list[Node] = []
        if node.kind == "initializer_pair":
            if not braced:
                break
            first, *deeper = node.every("designator")
            position = _designated(of, first, scope)
            items[0] = node, given = node["value"], None
        elif isinstance(of, Struct) and of.is_union and position:
            break
        slot = _slot(of, position)
        for designator in deeper:
            if slot and isinstance(slot.type, Array | Struct):
                inner = _slot(slot.type, _designated(slot.type, designator, scope))
                slot = inner and replace(inner, offset=slot.offset + inner.offset)
        if slot is None:
            break
        at, part = offset + slot.offset, slot.declared
        given = expressions.evaluate(node, scope) if given is None else given
        if isinstance(part, Array | Struct) and isinstance(given, Expression) and given.type != part:
            items[0] = node, given  # C lets the braces of an inner aggregate be left out.
            if not _fill(part, at, items, parts, scope, braced=False):
                break
        else:
            items.popleft()
            bit_fields.put(parts, at, slot, objects.value_as(given, part, node.span, scope))
        position += 1
        reached = max(reached, position)
    return reached


def _designated(of: Array | Struct, designator: Node, scope: Scope) -> int:
    if isinstance(of, Array):
        return expressions.integer(designator.first, scope)
    name = designator.text.lstrip(". ")
    position = next((at for at, field in enumerate(of.fields) if field.name == name), None)
    if position is None:
        raise Unreadable(designator.span, f"`{of.name}` has no member `{name}`")
    return position

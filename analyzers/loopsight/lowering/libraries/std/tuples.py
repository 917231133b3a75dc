"""`std::pair` and `std::tuple`, which the IR holds as structs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopsight.ir.expressions import Comma, Constant, Expression, Member
from loopsight.ir.types import INT, VOID, Struct
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import AnyType, Entity, Library, Pack
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import call_site, expressions, initialisers, objects, records, variables
from loopsight.lowering.libraries import library_types
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite


def element(whole: Expression, position: int, span: Span) -> Expression:
    """Of a struct or an array."""
    if isinstance(whole.type, Struct) and 0 <= position < len(whole.type.fields):
        return Member(whole.type.fields[position].type, span, whole, whole.type.fields[position])
    return operators.subscript(whole, Constant(INT, span, position), span)


def get(callee: Library, site: CallSite) -> Entity:
    whole, position = site.entity(0), library_types.integer_at(callee.arguments, 0, site.span)
    if isinstance(whole, Pack) and 0 <= position < len(whole.items):
        return whole.items[position]
    return element(expressions.as_value(whole, site.span, site.scope), position, site.span)


def in_parts(of: AnyType, name: str, span: Span, scope: Scope) -> Pack | None:
    """A tuple of classes that each wrap a memory."""
    if not isinstance(of, Struct) or not of.fields or records.record_of(of, scope):
        return None
    wrappers = [record for field in of.fields if (record := objects.is_kept_in_parts(field.type, scope))]
    if len(wrappers) < len(of.fields):
        return None
    site = call_site.CallSite([], [], span, scope)
    return Pack(tuple(objects.in_parts(each, site, f"{name}[{at}]") for at, each in enumerate(wrappers)))


def make(callee: Library, site: CallSite) -> Entity:
    parts = [value.type for value in site.values()]
    return initialisers.aggregate(site, library_types.tuple_type(callee.name.removeprefix("make_"), parts))


def assign_tied(places: Pack, value: Expression, span: Span, scope: Scope) -> Expression:
    """`std::tie(a, b) = value`. What is no place is `std::ignore`."""
    whole = variables.temporary(value.type, span, scope)
    parts = [
        operators.assign("", place, element(whole, position, span), span)
        for position, place in enumerate(places.items)
        if isinstance(place, Expression)
    ]
    return Comma(VOID, span, (operators.assign("", whole, value, span), *parts))

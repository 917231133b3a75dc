"""`std::pair` and `std::tuple`, which the IR holds as structs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopsight.ir.expressions import Comma, Constant, Expression, Member
from loopsight.ir.types import INT, VOID, Struct
from loopsight.lowering import expressions, initialisers, library_types, operators, variables
from loopsight.lowering.entities import Entity, Library, Pack
from loopsight.lowering.scope import Scope
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.lowering.call_site import CallSite


def element(whole: Expression, position: int, span: Span) -> Expression:
    """Of a struct or an array."""
    if isinstance(whole.type, Struct) and 0 <= position < len(whole.type.fields):
        return Member(whole.type.fields[position].type, span, whole, whole.type.fields[position])
    return operators.subscript(whole, Constant(INT, span, position), span)


def get(callee: Library, site: CallSite) -> Entity:
    whole = expressions.as_value(site.entity(0), site.span, site.scope)
    return element(whole, library_types.integer_at(callee.arguments, 0, site.span), site.span)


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

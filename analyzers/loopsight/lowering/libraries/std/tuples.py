"""`std::pair` and `std::tuple`, which the IR holds as structs."""

from dataclasses import replace

from loopsight.ir.expressions import Comma, Constant, Expression
from loopsight.ir.types import INT, VOID, Array
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import Entity, LibraryName, Pack
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, expressions, initialisers, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import library_types
from loopsight.source.positions import Span


def get(callee: LibraryName, site: CallSite) -> Entity:
    whole, position = site.entity(0), library_types.integer_at(callee.arguments, 0, site.span)
    if isinstance(whole, Pack) and 0 <= position < len(whole.items):
        return whole.items[position]
    return operators.element(expressions.as_value(whole, site.span, site.scope), position, site.span)


def apply(site: CallSite) -> Entity:
    whole = site.entity(1)
    count = (
        len(whole.items) if isinstance(whole, Pack) else len(library_types.decomposed(site.value(1).type)[1])
    )
    if isinstance(whole, Expression) and isinstance(whole.type, Array):
        count = whole.type.length or 0
    parts = [get(LibraryName("get", (Constant(INT, site.span, at),)), site.rest()) for at in range(count)]
    return calls.invoke(site.entity(0), replace(site, arguments=parts, spans=[site.span] * count), site.span)


def make(callee: LibraryName, site: CallSite) -> Entity:
    parts = [value.type for value in site.values()]
    return initialisers.aggregate(site, library_types.tuple_type(callee.name.removeprefix("make_"), parts))


def assign_tied(places: Pack, value: Expression, span: Span, scope: Scope) -> Expression:
    """`std::tie(a, b) = value`. What is no place is `std::ignore`."""
    whole = variables.temporary(value.type, span, scope)
    parts = [
        operators.assign("", place, operators.element(whole, position, span), span)
        for position, place in enumerate(places.items)
        if isinstance(place, Expression)
    ]
    return Comma(VOID, span, (operators.assign("", whole, value, span), *parts))

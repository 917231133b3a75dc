"""Calls: what is called, and with what."""

from __future__ import annotations

from dataclasses import replace

from loopsight.ir.expressions import Expression, Opaque
from loopsight.ir.types import INT
from loopsight.lowering.core.conversions import decayed
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Closure,
    Entity,
    Handle,
    LibraryName,
    Overloads,
    Record,
    Template,
    Unreadable,
    unknown,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import (
    call_site,
    expressions,
    functions,
    members,
    names,
    objects,
    overloads,
    packs,
    records,
    templates,
)
from loopsight.source.positions import Span
from loopsight.syntax.tree import Chunk, Node


def call(node: Node, scope: Scope) -> Entity:
    function = node["function"]
    if function.kind == "field_expression":
        return _method_call(node, function, scope)
    callee = expressions.evaluate(function, scope)
    if (
        function.kind == "identifier"
        and isinstance(callee, Overloads)
        and any(each.is_virtual for each in callee.routines)
    ):
        callee = members.field(names.this(node.span, scope), callee.name, function.span, scope)
    return invoke(callee, call_site.CallSite.of(node["arguments"].children, node.span, scope), function.span)


def _method_call(node: Node, function: Node, scope: Scope) -> Entity:
    receiver = members.receiver(function, scope)
    name, listed = names.split_template_id(names.last_component(function["field"]))
    record = records.record_of(templates.type_of(receiver), scope)
    arguments = packs.template_arguments(listed, scope, tolerant=record is None) if listed else ()
    site = call_site.CallSite.of(node["arguments"].children, node.span, scope)
    if record is None or record.scope.member(name) is None:
        return _library_method(receiver, LibraryName(name, arguments, name), function["field"], site)
    callee = members.field(receiver, name, function.span, scope)
    return invoke(
        replace(callee, arguments=arguments) if isinstance(callee, Overloads) else callee, site, function.span
    )


def value_of_method(receiver: Entity, name: str, site: call_site.CallSite) -> Expression:
    """For a call that the language or a library implies, such as that of `begin`."""
    scope = site.scope
    record = records.record_of(templates.type_of(receiver), scope)
    if record and record.scope.member(name):
        result = invoke(members.field(receiver, name, site.span, scope), site, site.span)
    else:
        nameless = Node("field_identifier", Chunk(site.span.chunk, ""), site.span.start, site.span.end)
        result = _library_method(receiver, LibraryName(name), nameless, site)
    return expressions.as_value(result, site.span, scope)


def _library_method(receiver: Entity, called: LibraryName, name: Node, site: call_site.CallSite) -> Entity:
    unit = site.scope.unit
    if result := unit.library.method(receiver, called, name, site) or unit.library.host_call(
        called, None, site
    ):
        return result
    if isinstance(receiver, Handle | LibraryName):
        expressions.as_value(receiver, site.span, site.scope)
    elif not (isinstance(receiver, Opaque) or any(problem.undefined for problem in unit.problems)):
        unit.report(Unreadable(name.span, f"the member function `{called.name}` is not known"))
    operands = tuple(each for each in (receiver, *site.arguments) if isinstance(each, Expression))
    return Opaque(INT, site.span, called.name, operands)


def invoke(callee: Entity, site: call_site.CallSite, named_at: Span) -> Entity:
    library = site.scope.unit.library
    if isinstance(callee, Overloads):
        try:
            choice = overloads.choose(callee, site)
        except Unreadable:
            if (builtin := library.function(LibraryName(callee.name, callee.arguments), site)) is None:
                raise
            return builtin
        return run(choice, callee.receiver, site)
    if isinstance(callee, LibraryName):
        return _undeclared(callee, site, named_at)
    if isinstance(callee, (*IR_TYPES, Record, Template)):
        return objects.construct(callee, site)
    if isinstance(callee, Closure):
        return run(overloads.choose(Overloads(callee.name, [callee.routine]), site), None, site)
    whole = replace(site, arguments=[callee, *site.arguments], spans=[named_at, *site.spans])
    result = operator("()", callee, site) or library.operator("()", whole)
    if result is None and isinstance(callee, Handle):
        result = library.host_call(callee.of, None, site)
    if result is None and isinstance(callee, Handle) and not callee.problem:
        result = library.host_call(LibraryName(f"{callee.of.name}()"), None, site)
    if result is None:
        raise Unreadable(site.span, "this is not a function")
    return result


def run(choice: overloads.ResolvedOverload, receiver: Entity | None, site: call_site.CallSite) -> Entity:
    if receiver is None and choice.routine.is_method and site.scope.find("this") is not None:
        receiver = names.this(site.span, site.scope)
    receiver = receiver if choice.routine.is_method else None
    return site.scope.unit.library.host_call(choice, receiver, site) or functions.call(choice, receiver, site)


def operator(symbol: str, first: Entity, others: call_site.CallSite) -> Entity | None:
    """The user's overload of an operator, if there is one."""
    scope, name = others.scope, f"operator{symbol}"
    record = records.record_of(templates.type_of(first), scope)
    if record and isinstance(own := record.scope.member(name), Overloads):
        try:
            return run(overloads.choose(own, others), first, others)
        except Unreadable:
            if symbol in ("()", "[]"):
                raise
    site = replace(others, arguments=[first, *others.arguments], spans=[others.span, *others.spans])
    operands = [record, *(records.record_of(templates.type_of(other), scope) for other in others.arguments)]
    for where in (scope, *(each.scope for each in operands if each)) if any(operands) else ():
        for candidate in (where.find(f"friend {name}"), where.find(name)):
            if isinstance(candidate, Overloads) and not candidate.routines[0].is_method:
                try:
                    return run(overloads.choose(candidate, site), None, site)
                except Unreadable:
                    continue
    return None


def _undeclared(callee: LibraryName, site: call_site.CallSite, named_at: Span) -> Entity:
    if (result := site.scope.unit.library.function(callee, site)) is not None:
        return result
    for argument in site.arguments:
        record = records.record_of(templates.type_of(argument), site.scope)
        if (
            record
            and callee.owner is None
            and isinstance(nearby := record.scope.find(callee.name), Overloads)
        ):
            return invoke(replace(nearby, arguments=callee.arguments), site, named_at)
    if result := site.scope.unit.library.host_call(callee, None, site):
        return result
    site.scope.unit.report(unknown(callee, named_at))
    reachable = tuple(decayed(argument) for argument in site.arguments if isinstance(argument, Expression))
    return Opaque(INT, site.span, callee.name, reachable)

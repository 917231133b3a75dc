"""Lowers a SYCL program's host code by inlining, as far as it may launch kernels or set their values."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.design import RUNTIME, UNREAD
from loopsight.ir.expressions import AddressOf, Call, Dereference, Expression, Name, Opaque
from loopsight.ir.queries import is_integer
from loopsight.ir.types import BOOL, VOID, Pointer, Scalar, Void
from loopsight.limits import MAX_CALL_DEPTH
from loopsight.lowering.core.conversions import address_of, decayed, is_place
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Buffer,
    Closure,
    Entity,
    Handle,
    Lazy,
    LibraryName,
    Object,
    Overloads,
    Qualified,
    Routine,
    Unreadable,
)
from loopsight.lowering.core.scope import Frame, Scope
from loopsight.lowering.cxx import (
    calls,
    declarators,
    expressions,
    objects,
    packs,
    statements,
    templates,
    variables,
)
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.cxx.overloads import ResolvedOverload
from loopsight.lowering.hosts import control, effects
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node, Unparsed, words_in

_CALLS_ONCE = re.compile(r"submit|j?thread|async|invoke|call_once|emplace_back")
_COPIES_NOTHING = re.compile(r"free|\w*alloc\w*|get_\w+|queue|context|vector|\w+_back|j?thread|async|bind")
_TYPE_DECLARATIONS = (
    "type_definition",
    "alias_declaration",
    "using_declaration",
    "namespace_alias_definition",
)


def frame(**fields: object) -> Frame:
    return Frame(on_host=True, evaluated=True, **fields)  # type: ignore[arg-type]


def may_launch(node: Node, scope: Scope) -> bool:
    return not scope.unit.host.launchers.isdisjoint(words_in(node))


def _launching_closure(argument: Entity) -> bool:
    return isinstance(argument, Closure) and may_launch(argument.routine.node, argument.routine.scope)


def call(choice: ResolvedOverload, receiver: Entity | None, site: CallSite) -> Entity | None:
    """None for a `constexpr` function or a formula, which is lowered and run like any other."""
    unit, routine, of = site.scope.unit, choice.routine, choice.result.type
    closures = [
        formal for formal in choice.formals if formal.argument and _launching_closure(formal.argument)
    ]
    launches = routine.body is not None and (bool(closures) or may_launch(routine.body, site.scope))
    if not launches and ("constexpr" in declarators.words_of(routine.node) or _is_formula(choice)):
        return None
    key = routine, templates.identities(choice.scope.arguments)
    changed = [
        each.argument
        for each in choice.formals
        if (each.declarator.qualified.reference and not each.declarator.qualified.const)
        or each.declarator.qualified.indirect
        or isinstance(each.argument, AddressOf | Object | Closure)
    ]
    matters = any(isinstance(each, Expression | Object | Closure | Buffer) for each in (receiver, *changed))
    commands = routine.name in unit.host.commanders
    worthwhile = launches or commands or matters or routine.is_lambda or not isinstance(of, Scalar | Void)
    if not (worthwhile and routine.body) or key in unit.host.calls or len(unit.host.calls) >= MAX_CALL_DEPTH:
        effects.may_change(
            [receiver, *(each for each in changed if not isinstance(each, Expression))], site.span, site.scope
        )
        set_here = [
            address_of(each, site.span) for each in changed if isinstance(each, Expression) and is_place(each)
        ]
        _opaque(choice.name, [*site.arguments, *set_here], site)
        if not routine.body:
            _may_copy(site)
        unknown = Opaque(of, site.span, "a result") if isinstance(of, IR_TYPES) else None
        return unknown or objects.by_default(of, site.span, site.scope) or Handle(LibraryName(choice.name))
    unit.count_instantiation()
    unit.host.launchers.update(formal.declarator.name.text for formal in closures if formal.declarator.name)
    unit.host.calls[key] = choice.name
    scope = choice.scope.child()
    if receiver is not None:
        scope.names["this"] = receiver
    try:
        variables.bind_arguments(choice, site, scope := scope.child())
        return run_body(routine, site.span, scope, choice.result) or Handle(LibraryName(choice.name))
    finally:
        del unit.host.calls[key]


def _may_copy(site: CallSite) -> None:
    """Of a function with no source."""
    if any(isinstance(each, Handle) and each.of.name == "queue" for each in site.arguments):
        effects.emit(st.Evaluate(site.span, Opaque(VOID, site.span, f"{RUNTIME}elsewhere")), site.scope)


def _is_formula(choice: ResolvedOverload) -> bool:
    """Whether it makes an integer of numbers, as one that rounds a size up does."""
    routine, given = choice.routine, (each.declarator.qualified for each in choice.formals)
    return (
        is_integer(of if isinstance(of := choice.result.type, Scalar) else VOID)
        and bool(routine.body and choice.formals)
        and not (routine.is_method or routine.is_lambda or routine.name in choice.scope.unit.host.commanders)
        and all(isinstance(each.type, Scalar) and (each.const or not each.reference) for each in given)
    )


def _opaque(name: str, arguments: Iterable[Entity], site: CallSite) -> None:
    operands = tuple(decayed(each) for each in arguments if isinstance(each, Expression))
    effects.emit(st.Evaluate(site.span, Opaque(VOID, site.span, name, operands)), site.scope)


def unknown_call(callee: LibraryName, site: CallSite) -> Entity:
    """It runs any function that it is given: once, as `std::thread` does, or else any number of times."""
    for position, argument in enumerate(site.arguments):
        if isinstance(argument, Closure) and _launching_closure(argument):
            given = [
                *site.arguments[position + 1 :],
                *[Handle(LibraryName("handler"))] * len(argument.routine.parameters),
            ]
            given = given[: len(argument.routine.parameters)]
        elif isinstance(argument, Overloads) and argument.name in site.scope.unit.host.launchers:
            given = site.arguments[position + 1 :]
        else:
            is_copied = isinstance(argument, Expression) and (
                type(argument.type) is Pointer or effects.takes_values(callee)
            )
            if isinstance(argument, Expression | Object | Closure) and not is_copied:
                effects.may_change([argument], site.span, site.scope)
            continue
        with effects.block(site.span, site.scope) as once:
            calls.invoke(argument, replace(site, arguments=given, spans=[site.span] * len(given)), site.span)
        repeated = st.Loop(site.span, site.span, (), Opaque(BOOL, site.span, "input"), None, once)
        effects.emit(once if _CALLS_ONCE.fullmatch(callee.name) else repeated, site.scope)
    _opaque(callee.name, site.arguments, site)
    if not _COPIES_NOTHING.fullmatch(callee.name):
        _may_copy(site)
    return Handle(callee)


def run_body(
    routine: Routine, called_at: Span, scope: Scope, result: Qualified | None = None
) -> Entity | None:
    unit, span = scope.unit, routine.node.span
    with unit.inside(frame(result=result or Qualified(VOID))) as own:
        body = block(routine.body.children if routine.body else (), span, scope)
    returned = own.returned
    of = returned.type if isinstance(returned, Expression) else VOID
    function = st.Function(routine.name, span, (), of, body)
    unit.host.followed.setdefault(routine.node, {})[function] = called_at
    variable = Variable("result", of, called_at, is_temporary=True)
    effects.emit(st.Declare(called_at, variable, Call(of, called_at, function, ())), scope)
    if not isinstance(returned, Expression):
        return returned
    value = Name(of, called_at, variable)
    return (
        Dereference(of.pointee, called_at, value)
        if own.result.reference and isinstance(of, Pointer)
        else value
    )


def block(nodes: Iterable[Node], span: Span, scope: Scope) -> st.Block:
    with effects.block(span, scope) as made:
        run_all(nodes, scope.child())
    return made


def run_all(nodes: Iterable[Node], scope: Scope) -> list[Entity | None]:
    results = []
    for node in nodes:
        try:
            results.append(_run(node, scope))
        except (Unreadable, Unparsed) as error:
            if isinstance(error, Unreadable):
                scope.unit.host.lost.append((node.span, error.problem))  # Reported only if it hides a launch.
                right = node.get("right") if node.kind == "assignment_expression" else None
                if (
                    right
                    and error.problem.span.end <= right.start
                    and error.problem.span.chunk == node.chunk.id
                ):
                    run_all([right], scope)  # `events[i][j] = launch()` launches, wherever the event goes.
            effects.may_change([node], node.span, scope)
            effects.emit(st.Evaluate(node.span, Opaque(VOID, node.span, UNREAD)), scope)
            results.append(None)
    return results


def _run(node: Node, scope: Scope) -> Entity | None:
    """Emits a statement, or gives the value of an expression."""
    kind = node.kind
    if node.broken and kind in ("ERROR", "declaration", "expression_statement"):
        scope.unit.host.unparsed.append(node)
    if kind == "declaration":
        declare(node, scope)
    elif kind in _TYPE_DECLARATIONS or kind.endswith("_specifier"):
        statements.lower(node, scope)
    elif kind == "return_statement":
        _return(node, scope)
    elif kind.endswith("_expression") or kind in ("identifier", "number_literal", "true", "false"):
        scope.unit.checkpoint()
        return expressions.evaluate(node, scope)
    elif kind in control.HANDLERS:
        control.HANDLERS[kind](node, scope.child())
    elif kind != "static_assert_declaration":
        evaluate(node.children, scope if kind in ("init_statement", "condition_clause") else scope.child())
    return None


def evaluate(nodes: Iterable[Node], scope: Scope) -> None:
    for node in nodes:
        if isinstance(result := run_all([node], scope)[0], Expression):
            effects.emit(st.Evaluate(node.span, result), scope)


def _return(node: Node, scope: Scope) -> None:
    own, value = scope.unit.frame, None
    if node.children:
        value = objects.initialised(
            expressions.evaluate(node.first, scope), own.result.type, node.span, scope
        )
        if isinstance(value, Expression) and own.result.reference:
            value = address_of(value if is_place(value) else effects.kept(value, scope), node.span)
        if own.returned not in (None, value) and not isinstance(value, Expression):
            effects.may_change([own.returned, value], node.span, scope)  # Only one of them can be the result.
        own.returned = value
    effects.emit(st.Return(node.span, value if isinstance(value, Expression) else None), scope)


def declare(node: Node, scope: Scope) -> None:
    unit = scope.unit
    for inner in node.every("declarator"):
        if (name := declarators.declared_name(inner)) is None:
            continue
        if name.kind == "structured_binding_declarator":
            _unpack(name, inner, node, scope)
            continue
        with unit.collecting() as problems:
            try:
                meaning = variables.declared(node, inner, declarators.specifiers(node, scope), scope)
            except Unreadable as error:
                meaning = Handle(LibraryName(error.problem.message), error.problem)
                unit.host.lost.append((node.span, error.problem))
        if isinstance(meaning, Handle) and meaning.problem:
            effects.may_change([inner], node.span, scope)
            effects.emit(st.Evaluate(node.span, Opaque(VOID, node.span, UNREAD)), scope)
        meaning = meaning or Handle(LibraryName(inner.text))
        if problems and "constexpr" in declarators.words_of(node):  # They are those of whatever uses it.
            meaning = Lazy(partial(Handle, LibraryName(name.text)), meaning, problems)
        scope.names[name.text] = meaning
        if isinstance(meaning, Closure) and may_launch(node, scope):
            unit.host.launchers.add(name.text)
        if "value" in inner.fields and may_launch(node, scope):
            _run_listed_lambdas(inner["value"], scope)


def _unpack(listed: Node, inner: Node, node: Node, scope: Scope) -> None:
    for name in listed.children:
        scope.names[name.text] = Handle(LibraryName(name.text), declared=(name.text, name.span))
    with scope.unit.collecting():
        try:
            found = declarators.declarator(declarators.specifiers(node, scope), inner, scope)
            variables.unpack(listed, found, node.span, scope)
        except Unreadable:
            effects.may_change([inner], node.span, scope)


def _run_listed_lambdas(node: Node, scope: Scope) -> None:
    """Those in a table of functions are taken to be called, with arguments that are not known."""
    node = node.part("pattern")
    for item, each in packs.expanded(node.children if node.kind == "initializer_list" else (), scope):
        if item.kind == "lambda_expression":
            unknown_call(LibraryName("function"), CallSite.of([item], item.span, each))
        else:
            _run_listed_lambdas(item, each)

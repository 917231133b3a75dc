"""Follows a SYCL program's host code just far enough to find its kernels and what it gives them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from loopsight.ir.expressions import Expression, Opaque
from loopsight.ir.types import Pointer, Scalar, Void
from loopsight.limits import MAX_CALL_DEPTH
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Closure,
    Entity,
    Handle,
    Lazy,
    LibraryName,
    Overloads,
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
from loopsight.syntax.tree import Node, Unparsed

_WORD = re.compile(r"[A-Za-z_]\w*")
_TYPE_DECLARATIONS = (
    "type_definition",
    "alias_declaration",
    "using_declaration",
    "namespace_alias_definition",
)


def frame(**fields: object) -> Frame:
    return Frame(on_host=True, evaluated=True, **fields)  # type: ignore[arg-type]


def may_launch(node: Node, scope: Scope) -> bool:
    return not scope.unit.host.launchers.isdisjoint(_WORD.findall(node.chunk.text, node.start, node.end))


def _launching_closure(argument: Entity) -> bool:
    return isinstance(argument, Closure) and may_launch(argument.routine.node, argument.routine.scope)


def call(choice: ResolvedOverload, receiver: Entity | None, site: CallSite) -> Entity | None:
    """None for a `constexpr` function, which is lowered and run like any other."""
    unit, routine, of = site.scope.unit, choice.routine, choice.result.type
    closures = [
        formal for formal in choice.formals if formal.argument and _launching_closure(formal.argument)
    ]
    launches = routine.body is not None and (bool(closures) or may_launch(routine.body, site.scope))
    if not launches and "constexpr" in declarators.words_of(routine.node):
        return None
    unknown = Opaque(of, site.span, choice.name) if isinstance(of, IR_TYPES) else None
    key = routine, templates.identities(templates.arguments_in(choice.scope))
    worthwhile = launches or (routine.body and not isinstance(of, Scalar | Void))
    if not worthwhile or key in unit.host.calls or len(unit.host.calls) >= MAX_CALL_DEPTH:
        return unknown or objects.by_default(of, site.span, site.scope) or Handle(LibraryName(choice.name))
    unit.count_instantiation()
    unit.host.launchers.update(formal.declarator.name.text for formal in closures if formal.declarator.name)
    unit.host.calls[key] = choice.name
    scope = choice.scope.child()
    if receiver is not None:
        scope.names["this"] = receiver
    try:
        with unit.inside(frame(result=choice.result)) as own:
            variables.bind_arguments(choice, site, scope := scope.child())
            run_body(routine, scope, whole=not isinstance(of, Scalar | Void))
    finally:
        del unit.host.calls[key]
    if isinstance(own.returned, Expression) and not isinstance(own.returned.type, Pointer):
        return Opaque(own.returned.type, site.span, choice.name)  # Another `return` may give another value.
    return own.returned or unknown or Handle(LibraryName(choice.name))


def unknown_call(callee: LibraryName, site: CallSite) -> Entity:
    """`submit` and `std::thread` run the function that they are given."""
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
            continue
        calls.invoke(argument, replace(site, arguments=given, spans=[site.span] * len(given)), site.span)
    return Handle(callee)


def run_body(routine: Routine, scope: Scope, *, whole: bool = False) -> None:
    """Without `whole`, the result is of no interest."""
    scope.unit.host.followed.add(routine.node)
    if routine.body:
        _run_all(routine.body.children, scope.child(), whole)


def _run_all(nodes: Iterable[Node], scope: Scope, whole: bool) -> None:
    for node in nodes:
        try:
            _run(node, scope, whole)
        except Unreadable as error:
            scope.unit.host.lost.append((node.span, error.problem))  # Reported only if it hides a launch.
        except Unparsed:
            continue


def _run(node: Node, scope: Scope, whole: bool) -> None:
    kind = node.kind
    if node.broken and kind in ("ERROR", "declaration", "expression_statement"):
        scope.unit.host.unparsed.append(node)
    if kind == "declaration":
        _declare(node, scope)
    elif kind in _TYPE_DECLARATIONS or kind.endswith("_specifier"):
        statements.lower(node, scope)
    elif kind == "return_statement" and node.children and (whole or may_launch(node, scope)):
        own = scope.unit.frame
        own.returned = objects.initialised(
            expressions.evaluate(node.first, scope), own.result.type, node.span, scope
        )
    elif not may_launch(node, scope) and not (whole and "return" in node.text):
        if kind in ("init_statement", "condition_clause"):
            _run_all(node.children, scope, whole)
    elif kind == "if_statement" and statements.is_constexpr_if(node):
        scope.unit.host.decided.append(node.span)
        arm = statements.chosen_arm(node, scope)
        _run_all([arm] if arm else [], scope.child(), whole)
    elif kind.endswith("_expression"):
        scope.unit.checkpoint()
        expressions.evaluate(node, scope)
    elif kind == "for_range_loop":
        inner = scope.child()
        _declare(node, inner)
        _run_all([node["body"]], inner, whole)
    else:
        _run_all(
            node.children, scope if kind in ("init_statement", "condition_clause") else scope.child(), whole
        )


def _declare(node: Node, scope: Scope) -> None:
    """Most host variables never matter, so each is read only if a launch needs it."""
    if "body" in node["type"].fields:
        declarators.specifiers(node, scope)
    for inner in node.every("declarator"):
        name = declarators.declared_name(inner)
        if name is None:
            continue
        earlier = scope.child()
        if (outer := scope.find(name.text)) is not None:
            earlier.names[name.text] = outer
        lazy = scope.names[name.text] = Lazy(partial(_variable, node, inner, earlier))
        if not may_launch(node, scope):
            continue
        meaning = scope.unit.force(lazy, name.text, name.span)
        if isinstance(meaning, Closure):
            scope.unit.host.launchers.add(name.text)
        elif isinstance(meaning, Handle) and meaning.problem:
            scope.unit.host.lost.append((node.span, meaning.problem))
        if "value" in inner.fields:
            _run_listed_lambdas(inner["value"], scope)


def _run_listed_lambdas(node: Node, scope: Scope) -> None:
    """Those in a table of functions are taken to be called, with arguments that are not known."""
    node = node.part("pattern")
    for item, each in packs.expanded(node.children if node.kind == "initializer_list" else (), scope):
        if item.kind == "lambda_expression":
            unknown_call(LibraryName("function"), CallSite.of([item], item.span, each))
        else:
            _run_listed_lambdas(item, each)


def _variable(node: Node, inner: Node, scope: Scope) -> Entity:
    with scope.unit.inside(frame()), scope.unit.collecting() as problems:
        try:
            meaning = variables.declared(node, inner, declarators.specifiers(node, scope), scope)
        except Unreadable as error:
            return Handle(LibraryName(error.problem.message), error.problem)
    if "constexpr" in declarators.words_of(node):
        scope.unit.problems += problems
    return meaning or Handle(LibraryName(inner.text))

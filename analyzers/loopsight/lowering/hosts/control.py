"""Branches, loops and jumps of a SYCL program's host code."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Launch
from loopsight.ir.expressions import Call, Constant, Expression, Opaque
from loopsight.ir.types import BOOL, INT, ULONG, VOID, Array, Container, Type
from loopsight.ir.walk import walk
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import Braces, Handle, Unreadable
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, expressions, objects, statements, variables
from loopsight.lowering.hosts import captures, effects, holders, host
from loopsight.lowering.libraries import value_methods
from loopsight.syntax.tree import Node, Unparsed


def _value(node: Node, of: Type, scope: Scope) -> Expression:
    *_, found = None, *host.run_all(node.children if node.kind == "condition_clause" else [node], scope)
    return found if isinstance(found, Expression) else Opaque(of, node.span, "input")


def _branch(node: Node, scope: Scope) -> None:
    arms = [node["consequence"], *(each.children[-1] for each in node.every("alternative"))]
    if statements.is_constexpr_if(node):
        scope.unit.host.decided.append(node.span)
        arm = statements.chosen_arm(node, scope)
        host.run_all([arm] if arm else [], scope)
        return
    test = _value(node["condition"], BOOL, scope)
    effects.emit(st.If(node.span, test, *(host.block([arm], arm.span, scope) for arm in arms)), scope)


def _switch(node: Node, scope: Scope) -> None:
    selector, cases = _value(node["condition"], INT, scope), []
    for case in node["body"].children:
        label, value = None, case.get("value") if case.kind == "case_statement" else None
        if value or case.kind != "case_statement":
            with suppress(Unreadable, Unparsed):
                label = expressions.integer(value, scope) if value else None
            selector = Opaque(INT, node.span, "input", (selector,)) if label is None else selector
        own = (
            [each for each in case.children if each is not value] if case.kind == "case_statement" else [case]
        )
        with effects.block(case.span, scope) as body:
            host.run_all(own, scope)
        cases.append((label, body))
    effects.emit(st.Switch(node.span, selector, tuple(cases)), scope)


def _repeated(node: Node | None, scope: Scope, launching: list[st.Statement]) -> Expression | None:
    """A loop's test or step, with the statements that it needs. Any that launch go to `launching`."""
    if node is None:
        return None
    with effects.block(node.span, scope) as before:
        value = _value(node, BOOL, scope)
    if any(isinstance(each, Launch) for each in walk(before, into_calls=True)):
        launching += [before, st.Evaluate(node.span, value)]
        return Opaque(BOOL, node.span, "input")
    body = st.Block(node.span, (*before.statements, st.Return(node.span, value)))
    inlined = Call(value.type, node.span, st.Function("", node.span, (), value.type, body), ())
    return inlined if before.statements else value


def _loop(node: Node, scope: Scope) -> None:
    host.run_all(node.every("initializer"), scope)
    extra: list[st.Statement] = []
    test, step = (_repeated(node.get(role), scope, extra) for role in ("condition", "update"))
    body = st.Block(node.span, (*extra, host.block([node["body"]], node.span, scope)))
    effects.emit(st.Loop(node.span, node.span, (), test, step, body, node.kind != "do_statement"), scope)


def _range_loop(node: Node, scope: Scope) -> None:
    span, given = node.span, host.run_all([node["right"]], scope)[0]
    if node["right"].kind == "initializer_list":
        with suppress(Unreadable, Unparsed):
            of = Array(expressions.value(node["right"].first, scope).type, None)
            given = effects.kept(objects.value_as(Braces(node["right"], scope), of, span, scope), scope)
    index = captures.named(counter := Variable("index", ULONG, span), span)
    test: Expression = Opaque(BOOL, span, "input")
    with effects.block(span, scope) as body:
        host.declare(node, scope)
        if isinstance(given, Expression) and isinstance(given.type, Array | Container):
            test = operators.binary("<", index, value_methods.length(given, span), span)
            with suppress(Unreadable, Unparsed):
                found = declarators.whole(node, scope)
                if found.name and not found.name.children:
                    what = variables.Declared(
                        found.name.text, found.name.span, found.qualified, span, is_passed=True
                    )
                    element = objects.initialised(
                        operators.subscript(given, index, span), found.qualified.type, span, scope
                    )
                    scope.names[what.name] = variables.define(what, element, scope)
        elif isinstance(given, Handle) and (found_name := declarators.declared_name(node.get("declarator"))):
            scope.names[found_name.text] = holders.element(given, span, scope) or scope.names.get(
                found_name.text, given
            )
        host.run_all([node["body"]], scope)
    start = (st.Declare(span, counter, Constant(ULONG, span, 0)),)
    step = operators.assign("+", index, Constant(ULONG, span, 1), span)
    effects.emit(st.Loop(span, span, start, test, step, body), scope)


def _throw(node: Node, scope: Scope) -> None:
    effects.emit(st.Evaluate(node.span, Opaque(VOID, node.span, "throw")), scope)


HANDLERS: dict[str, Callable[[Node, Scope], None]] = {
    "if_statement": _branch,
    "switch_statement": _switch,
    **dict.fromkeys(["for_statement", "while_statement", "do_statement"], _loop),
    "for_range_loop": _range_loop,
    "compound_statement": lambda node, scope: effects.emit(
        host.block(node.children, node.span, scope), scope
    ),
    "catch_clause": lambda node, scope: effects.perhaps(
        host.block(node.children, node.span, scope), scope, "no exception"
    ),
    "break_statement": lambda node, scope: effects.emit(st.Break(node.span), scope),
    "continue_statement": lambda node, scope: effects.emit(st.Continue(node.span), scope),
    "goto_statement": lambda node, scope: effects.emit(
        st.Evaluate(node.span, Opaque(VOID, node.span, "goto")), scope
    ),
    "throw_statement": _throw,
}

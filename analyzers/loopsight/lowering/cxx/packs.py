"""Lists of arguments, and the parameter packs that expand in them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce

from loopsight.ir.expressions import Comma, Constant, Expression
from loopsight.ir.types import BOOL, VOID
from loopsight.lowering.core import operators
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.entities import (
    Entity,
    LibraryName,
    Pack,
    Unreadable,
    excerpt,
    unsupported,
    unwrapped,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions, template_arithmetic
from loopsight.syntax.tree import Node, per_node


def is_expansion(node: Node) -> bool:
    return node.chunk.text.endswith("...", node.start, node.end)


@per_node
def bare_name(expansion: Node) -> str | None:
    """`Ts` for `Ts...`, whose items need not be looked at one by one."""
    name = expansion.text.removesuffix("...").rstrip()
    return name if name.isidentifier() else None


def expanded(nodes: Iterable[Node], scope: Scope) -> Iterator[tuple[Node, Scope]]:
    """Each item, with the scope in which to evaluate it."""
    for node in nodes:
        if node.kind == "ERROR" and node.text == "...":
            continue  # The grammar does not let a list in braces expand.
        if is_expansion(node) or (
            node.kind == "initializer_list" and node.chunk.text.startswith("...", node.end)
        ):
            yield from ((node, each) for each in _scopes(node, scope))
        else:
            yield node, scope


def _scopes(pattern: Node, scope: Scope) -> Iterator[Scope]:
    found = dict(_packs_in(pattern, pattern.end, scope))
    if not found:
        raise unsupported(pattern)
    for items in zip(*(pack.items for pack in found.values()), strict=False):
        each = scope.child()
        each.names.update(zip(found, items, strict=True))
        yield each


def _packs_in(node: Node, end: int, scope: Scope) -> Iterator[tuple[str, Pack]]:
    if (node.end < end and is_expansion(node)) or node.text.startswith("sizeof..."):
        return
    if not node.children and isinstance(pack := scope.find(node.text), Pack):
        yield node.text, pack
    for child in node.children:
        yield from _packs_in(child, end, scope)


def template_arguments(listed: Node, scope: Scope, *, tolerant: bool = False) -> tuple[Entity, ...]:
    """`tolerant` keeps the text of what cannot be read, as a library's many options seldom matter."""
    arguments: list[Entity] = []
    for item in listed.children:
        if is_expansion(item) and isinstance(pack := scope.find(bare_name(item) or ""), Pack):
            arguments += pack.items
            continue
        for node, each in expanded([item], scope):
            try:
                arguments.append(template_argument(node, each))
            except Unreadable as error:
                if not tolerant:
                    raise
                arguments.append(LibraryName(excerpt(node), spelt=excerpt(node), problem=error.problem))
    return tuple(arguments)


def template_argument(node: Node, scope: Scope) -> Entity:
    if simple := template_arithmetic.folded_once(node, scope):
        return simple
    known = len(scope.unit.problems)
    found = expressions.evaluate(node, scope)
    if node.kind != "type_descriptor":
        found = unwrapped(found)
    if not isinstance(found, Expression):
        return found
    constant = folded(found, scope.unit)
    if constant is None:
        raise expressions.not_constant(node, found, scope.unit.problems[known:], scope)
    constant.span = node.span
    return constant


def fold_expression(node: Node, scope: Scope) -> Entity:
    symbol, left, right = node["operator"].text, node["left"], node["right"]
    sides = [side for side in (left, right) if side.text != "..."]
    values = [
        expressions.value(side, each)
        for side in sides
        for each in (_scopes(side, scope) if any(_packs_in(side, side.end, scope)) else [scope])
    ]
    if not values:
        return Constant(VOID if symbol == "," else BOOL, node.span, int(symbol == "&&"))
    if symbol == ",":
        return Comma(values[-1].type, node.span, tuple(values))
    if right.text == "...":
        return reduce(lambda b, a: operators.binary(symbol, a, b, node.span), reversed(values))
    return reduce(lambda a, b: operators.binary(symbol, a, b, node.span), values)

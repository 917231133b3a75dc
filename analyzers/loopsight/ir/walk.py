"""Generic traversal of the IR."""

from collections.abc import Iterator
from functools import cache
from typing import get_args, get_type_hints

from loopsight.ir.expressions import Call, Expression
from loopsight.ir.statements import Function, Statement

Node = Expression | Statement


@cache
def _child_fields(node_type: type) -> tuple[str, ...]:
    hints = get_type_hints(node_type, localns={"Function": Function})
    return tuple(name for name, hint in hints.items() if _holds_nodes(hint))


def _holds_nodes(hint: object) -> bool:
    return (isinstance(hint, type) and issubclass(hint, Node)) or any(map(_holds_nodes, get_args(hint)))


def _nodes_in(value: object) -> Iterator[Node]:
    if isinstance(value, Expression | Statement):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _nodes_in(item)


def children(node: Node) -> Iterator[Node]:
    node_type: type = type(node)
    for name in _child_fields(node_type):
        yield from _nodes_in(getattr(node, name))


def walk(root: Node, *, into_calls: bool = False) -> Iterator[Node]:
    """Every node under `root`, parents first. Each called function is entered once."""
    entered: set[Function] = set()
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if into_calls and isinstance(node, Call) and node.function not in entered:
            entered.add(node.function)
            pending.append(node.function.body)
        pending.extend(reversed(list(children(node))))

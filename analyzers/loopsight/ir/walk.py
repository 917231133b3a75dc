"""Generic traversal and copying of the IR."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache
from operator import attrgetter, is_
from typing import Any, TypeVar, get_args, get_type_hints

from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Call, Constant, Expression, Name
from loopsight.ir.statements import Block, Function, Statement

Node = Expression | Statement
_NODES = Expression, Statement
_LEAVES = {Constant, Name}
_Kind = TypeVar("_Kind", bound=Node)


@cache
def _child_fields(node_type: type) -> tuple[str, ...]:
    hints = get_type_hints(node_type, localns={"Function": Function})
    return tuple(name for name, hint in hints.items() if _holds_nodes(hint))


def _holds_nodes(hint: object) -> bool:
    return (isinstance(hint, type) and issubclass(hint, Node)) or any(map(_holds_nodes, get_args(hint)))


def _nodes_in(values: tuple[object, ...], found: list[Node]) -> None:
    for value in values:
        if isinstance(value, _NODES):
            found.append(value)
        elif isinstance(value, tuple):
            _nodes_in(value, found)


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    node_type: type = type(node)
    for name in _child_fields(node_type):
        value = getattr(node, name)
        if type(value) is tuple:
            _nodes_in(value, found)
        elif value is not None:
            found.append(value)
    return found


@cache
def _reversed_children(node_type: type) -> Callable[[Any], Sequence[Node]]:
    """Most kinds have a fixed number, which `attrgetter` fetches several times as fast."""
    names = _child_fields(node_type)
    hints = get_type_hints(node_type, localns={"Function": Function})
    if not names or not all(isinstance(hints[name], type) for name in names):
        return lambda node: children(node)[::-1]
    get: Callable[[Any], Any] = attrgetter(*names[::-1])
    return get if len(names) > 1 else lambda node: (get(node),)


def walk(root: Node, *, into_calls: bool = False) -> Iterator[Node]:
    """Every node under `root`, parents first. Each called function is entered once."""
    entered: set[Function] = set()
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        kind: type = type(node)
        if kind in _LEAVES:
            continue
        if isinstance(node, Call):
            if into_calls and node.function not in entered:
                entered.add(node.function)
                pending.append(node.function.body)
            pending += node.arguments[::-1]
        elif isinstance(node, Block):
            pending += node.statements[::-1]
        else:
            pending += _reversed_children(kind)(node)


def with_parts(
    node: _Kind, change: Callable[[Any], Any], splice: Callable[[Any], Iterable[Any]] | None = None
) -> _Kind:
    """With `change` of all that its fields hold, be it a node or not. The same object if nothing changes.

    In a tuple, `splice` takes the place of `change`, and gives any number of items for each.
    """

    def changed(value: Any) -> Any:
        if type(value) is not tuple:
            return change(value)
        items = tuple(
            new
            for item in value
            for new in (splice(item) if splice and type(item) is not tuple else [changed(item)])
        )
        return value if len(items) == len(value) and all(map(is_, items, value)) else items

    old = [getattr(node, each.name) for each in fields(node)]
    parts = list(map(changed, old))
    return node if all(map(is_, parts, old)) else type(node)(*parts)


def substituted(root: Node, changes: Mapping[Any, Any]) -> Any:
    """With other nodes or variables. What holds none of them is shared, as are called functions."""

    def change(part: object) -> object:
        if isinstance(part, Node | Variable) and part in changes:
            return changes[part]
        return with_parts(part, change) if isinstance(part, Node) else part

    return change(root)

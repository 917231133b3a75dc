"""Questions about where a value comes from."""

from collections.abc import Callable, Iterable, Iterator

from loopsight.dataflow.graph import Effect, Exit, Node, Phi
from loopsight.ir.expressions import OWN_IDS


def origins(roots: Iterable[Node], stop: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """All that decides the roots' values, nearest first. A load's guard decides only whether it happens."""
    pending = list(roots)
    seen = set(pending)
    for node in pending:
        yield node
        for operand in () if stop(node) else _operands(node):
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)


def _operands(node: Node) -> Iterable[Node]:
    if isinstance(node, Phi) and node.next:
        return (*node.args, node.next)
    if isinstance(node, Exit):
        return (*node.args, node.loop.proceed)
    if isinstance(node, Effect):
        return (operand for operand in node.args if operand is not node.guard)
    return node.args


def first_origin(roots: Iterable[Node], wanted: Callable[[Node], bool]) -> Node | None:
    return next(filter(wanted, origins(roots)), None)


def is_work_item_id(node: Node) -> bool:
    return node.op in OWN_IDS

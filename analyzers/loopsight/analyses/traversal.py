"""Walks over operands without recursion, as chains through unrolled lanes run deep."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from loopsight.dataflow.graph import Exit, Node, Phi, Region

T = TypeVar("T")


def memoised(
    root: Node, known: dict[Node, T], operands: Callable[[Node], Iterable[Node]], compute: Callable[[Node], T]
) -> T:
    """`compute(root)`, which may look up each of its `operands` in `known`."""
    pending = [root]
    while pending:
        node = pending[-1]
        if node in known:
            pending.pop()
        elif missing := [operand for operand in operands(node) if operand not in known]:
            pending += missing
        else:
            known[node] = compute(node)
    return known[root]


def sources(roots: Iterable[Node], within: Region, *, earlier_iterations: bool = True) -> set[Node]:
    """The roots and all that they are computed from, as far as the first nodes outside `within`."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            if within.holds(node.region):
                pending += node.args
                if isinstance(node, Phi) and node.next and (earlier_iterations or node.region is not within):
                    pending.append(node.next)
    return found


def reached(starts: Iterable[Node], steps: Iterable[tuple[Node, Node]]) -> set[Node]:
    """The starts, and all that they lead to by steps from one node to another."""
    following: dict[Node, list[Node]] = {}
    for origin, end in steps:
        following.setdefault(origin, []).append(end)
    found = set(starts)
    pending = list(found)
    while pending:
        for node in following.pop(pending.pop(), ()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found


def dependents(root: Node, loop: Region) -> set[Node]:
    """`root`, and all that one iteration of `loop` computes from it."""
    nodes = [node for region in loop.regions() for node in region.nodes]
    steps = [(operand, node) for node in nodes for operand in node.args]
    inner = (node for node in nodes if isinstance(node, Phi) and node.region is not loop)
    return reached([root], steps + [(phi.next, phi) for phi in inner if phi.next])


def forwarded_phi(outer: Phi) -> Phi | None:
    """The inner loop's value that `outer` only passes from one run of that loop to the next."""
    result = outer.next
    if not isinstance(result, Exit) or result.region is not outer.region:
        return None
    starting = (inner for inner in result.loop.phis if inner.args[0] is outer)
    return next((inner for inner in starting if inner.next is result.args[0]), None)


def first_value(phi: Phi) -> Node:
    """What a carried value starts from, seen through outer loops that only hand it on."""
    while isinstance(outer := phi.args[0], Phi) and forwarded_phi(outer) is phi:
        phi = outer
    return phi.args[0]

"""Divergence analysis, as a compiler does it: the tests that are computed from a work-item's id."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from loopsight.analyses.flow import first_origin, is_work_item_id
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.ranges import comparisons
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Node, Region
from loopsight.dataflow.operations import conjuncts

IDS = ("global_id", "local_id", "group_id")
_SIZES = ("global_size", "local_size", "num_groups")


@dataclass(frozen=True, slots=True)
class Divergence:
    """A test that work-items may answer differently."""

    kind: Literal["branch", "entry", "trips"]
    """It guards code within `region`, lets that loop start, or ends it."""
    region: Region
    test: Node
    operands: tuple[Node, ...]
    """What decides it, once what its two sides share has cancelled out."""
    id: Node


@dataclass(frozen=True, slots=True)
class IdRange:
    """`test` can hold only for `count` values of an id, from `first` on. All work-items agree on both."""

    test: Node
    id: Node
    first: Polynomial
    count: Polynomial


def id_ranges(evolution: ScalarEvolution, guard: Node) -> Iterator[IdRange]:
    zero, one = Polynomial.of(0), Polynomial.of(1)
    for test in conjuncts(guard):
        for op, left, right in comparisons(test):
            if op not in ("eq", "lt", "le"):
                continue
            gap = evolution.of(left) - evolution.of(right)
            for id in _ordered({symbol for symbol in gap.symbols if symbol.op in IDS}):
                slope, rest = gap.split(id)
                if op == "eq" and _is_linear_id(gap):
                    yield IdRange(test, id, zero, one)
                elif slope == one and not first_origin(rest.symbols, may_differ_by_item):
                    bound = rest * -1
                    first, count = (bound, one) if op == "eq" else (zero, bound + (op == "le"))
                    yield IdRange(test, id, first, count)


def most_work_items(evolution: ScalarEvolution, region: Region) -> int | None:
    """That get into a loop, if its guards say so for every dimension in which the kernel has an id."""
    most: dict[tuple[str, object], float] = {}
    while region.parent:
        for each in id_ranges(evolution, region.guard):
            if count := max(0, each.count.constant or 0):
                key = each.id.op, each.id.value
                most[key] = min(count, most.get(key, count))
        region = region.parent
    items = 1.0
    for dimension in {node.value for node in region.nodes if node.op in IDS} or {0}:
        whole, members, groups = (most.get((op, dimension), math.inf) for op in IDS)
        items *= min(whole, members * groups)
    return int(items) if items < math.inf else None


def may_differ_by_item(node: Node) -> bool:
    """Whether it can give each work-item a value of its own, even from the same operands."""
    return node.op in (*IDS, "opaque", "undefined", "atomic", "read")


def _is_linear_id(value: Polynomial) -> bool:
    """A sum of ids times sizes, which is zero only if all the ids are."""
    return all(
        factor > 0 and [each.op in IDS for each in monomial if each.op not in _SIZES] == [True]
        for monomial, factor in value.terms.items()
    )


def divergent_loops(evolution: ScalarEvolution) -> Iterator[Divergence]:
    for loop in list(evolution.graph.top.regions())[1:]:
        yield from _of_loop(evolution, loop)


def _of_loop(evolution: ScalarEvolution, loop: Region) -> Iterator[Divergence]:
    trips = evolution.trips(loop)
    operands = _ordered(trips.distance.symbols) if trips and trips.exact else (loop.proceed,)
    if id := first_origin(operands, is_work_item_id):
        yield Divergence("trips", loop, loop.proceed, operands, id)
    yield from _of_guard(evolution, "entry", loop, loop.guard)


def divergence_above(evolution: ScalarEvolution, region: Region, guard: Node) -> Iterator[Divergence]:
    """All that decides whether, or how often, the code under `guard` runs; the nearest first."""
    yield from _of_guard(evolution, "branch", region, guard)
    while region.parent:
        yield from _of_loop(evolution, region)
        region = region.parent


def _of_guard(
    evolution: ScalarEvolution,
    kind: Literal["branch", "entry"],
    region: Region,
    guard: Node,
) -> Iterator[Divergence]:
    for test in conjuncts(guard):
        operands: tuple[Node, ...] = (test,)
        for _, left, right in comparisons(test)[:1]:
            operands = _ordered((evolution.of(left) - evolution.of(right)).symbols)
        if id := first_origin(operands, is_work_item_id):
            yield Divergence(kind, region, test, operands, id)


def _ordered(nodes: set[Node]) -> tuple[Node, ...]:
    return tuple(sorted(nodes, key=lambda node: node.id))

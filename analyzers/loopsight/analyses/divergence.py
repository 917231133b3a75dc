"""Divergence analysis, as a compiler does it: the tests that are computed from a work-item's id."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from loopsight.analyses.flow import first_origin, is_work_item_id
from loopsight.analyses.ranges import comparisons
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Node, Region
from loopsight.dataflow.operations import conjuncts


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


def loop_divergence(
    evolution: ScalarEvolution, loop: Region, is_id: Callable[[Node], bool] = is_work_item_id
) -> Iterator[Divergence]:
    trips = evolution.trips(loop)
    operands = _ordered(trips.distance.symbols) if trips and trips.exact else (loop.proceed,)
    if id := first_origin(operands, is_id):
        yield Divergence("trips", loop, loop.proceed, operands, id)
    yield from _of_guard(evolution, "entry", loop, loop.guard, is_id)


def divergence_above(
    evolution: ScalarEvolution, region: Region, guard: Node, is_id: Callable[[Node], bool] = is_work_item_id
) -> Iterator[Divergence]:
    """All that decides whether, or how often, the code under `guard` runs; the nearest first."""
    yield from _of_guard(evolution, "branch", region, guard, is_id)
    while region.parent:
        yield from loop_divergence(evolution, region, is_id)
        region = region.parent


def _of_guard(
    evolution: ScalarEvolution,
    kind: Literal["branch", "entry"],
    region: Region,
    guard: Node,
    is_id: Callable[[Node], bool],
) -> Iterator[Divergence]:
    for test in conjuncts(guard):
        operands: tuple[Node, ...] = (test,)
        for _, left, right in comparisons(test)[:1]:
            operands = _ordered((evolution.of(left) - evolution.of(right)).symbols)
        if id := first_origin(operands, is_id):
            yield Divergence(kind, region, test, operands, id)


def _ordered(nodes: set[Node]) -> tuple[Node, ...]:
    return tuple(sorted(nodes, key=lambda node: node.id))

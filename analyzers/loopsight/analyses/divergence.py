"""Divergence analysis, as a compiler does it: the tests that are computed from a work-item's id."""

from __future__ import annotations

from collections.abc import Iterator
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

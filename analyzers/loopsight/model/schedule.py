"""Gives each cell of a region its start time, and counts the registers that waiting takes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from loopsight.dataflow.graph import Effect, Node, Region
from loopsight.model.circuit import Cell


@dataclass(slots=True)
class Schedule:
    start: dict[Node, float]
    ready: dict[Node, float]
    earliest: dict[Node, float]
    """When each result could be ready, had nothing been postponed."""
    latency: int


def schedule(region: Region, cells: Mapping[Node, Cell]) -> Schedule:
    """As soon as possible. Logic shares a cycle until that is full; a pipelined cell starts a new one."""
    start: dict[Node, float] = {}
    ready: dict[Node, float] = {}
    for node in region.nodes:
        if (cell := cells.get(node)) is None:
            continue
        at: float = 0
        for source in cell.timed:
            if (arrival := ready.get(source, 0)) > at:
                at = arrival
        if node.op == "lanes" and isinstance(node.value, int):
            stretch = max(0, at - ready.get(node.args[1], at)) * node.value
            cell.delay = cell.feedback = cell.delay._replace(cycles=round(stretch))
        cycles, logic = cell.delay
        if cycles or at % 1 + logic > 1:
            at = math.ceil(at)
        start[node], ready[node] = at, at + cycles + logic + (node.op == "fpga_reg")
    earliest = dict(ready)
    _postpone(region, cells, start, ready)
    return Schedule(start, ready, earliest, math.ceil(max(ready.values(), default=0)) + 1)


def _postpone(
    region: Region, cells: Mapping[Node, Cell], start: dict[Node, float], ready: dict[Node, float]
) -> None:
    """Compute as late as possible whatever has one varying input, so that only this input waits."""
    needed: dict[Node, float] = {phi.next: 0 for phi in region.phis if phi.next}
    for node in reversed(start):
        inputs = cells[node].timed
        if len(inputs) <= 1 and node.args and not isinstance(node, Effect) and node.op not in ("phi", "part"):
            slack = max(0, math.floor(needed.get(node, 0) - ready[node]))
            start[node] += slack
            ready[node] += slack
        for source in inputs:
            if source not in needed or start[node] < needed[source]:
                needed[source] = start[node]


def waits(plan: Schedule, cells: Mapping[Node, Cell]) -> dict[Node, int]:
    """The cycles for which each value is held until its last use."""
    held: dict[Node, int] = {}
    for node, at in plan.start.items():
        for source in cells[node].timed:
            if (wait := math.floor(at) - math.floor(plan.ready.get(source, at))) > held.get(source, 0):
                held[source] = wait
    return held

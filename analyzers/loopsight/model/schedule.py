"""Gives each cell of a region its start time, and counts the registers that waiting takes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from loopsight.dataflow.graph import Effect, Exit, Node, Phi, Region
from loopsight.model.circuit import Cell


@dataclass(slots=True)
class Schedule:
    start: dict[Node, float]
    ready: dict[Node, float]
    earliest: dict[Node, float]
    """When each result could be ready, had nothing been postponed."""
    latency: int


def timed_inputs(cell: Cell) -> Iterator[Node]:
    """Inputs that arrive during an iteration. A phi's or an inner loop's result is there at its start."""
    if not isinstance(cell.node, Phi | Exit) and cell.node.op != "delay":
        yield from (source for source in cell.inputs if source.region is cell.node.region)


def schedule(region: Region, cells: Mapping[Node, Cell]) -> Schedule:
    """As soon as possible. Logic shares a cycle until that is full; a pipelined cell starts a new one."""
    start: dict[Node, float] = {}
    ready: dict[Node, float] = {}
    for node in region.nodes:
        if (cell := cells.get(node)) is None:
            continue
        at = max((ready.get(source, 0) for source in timed_inputs(cell)), default=0)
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
        inputs = list(timed_inputs(cells[node]))
        if len(inputs) <= 1 and node.args and not isinstance(node, Effect | Phi) and node.op != "part":
            slack = max(0, math.floor(needed.get(node, 0) - ready[node]))
            start[node] += slack
            ready[node] += slack
        for source in inputs:
            needed[source] = min(needed.get(source, math.inf), start[node])


def waits(plan: Schedule, cells: Mapping[Node, Cell]) -> dict[Node, int]:
    """The cycles for which each value is held until its last use."""
    held: dict[Node, int] = {}
    for node, at in plan.start.items():
        for source in timed_inputs(cells[node]):
            if (wait := math.floor(at) - math.floor(plan.ready.get(source, at))) > held.get(source, 0):
                held[source] = wait
    return held

"""Finds the chains that feed back into themselves, and the II that each allows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopsight.analyses.dependence import assumed_distance
from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import meetings
from loopsight.dataflow.graph import Access, ChannelCall, Node, Phi, Region
from loopsight.model.circuit import Cell, Circuit, Delay
from loopsight.model.coalescing import Placed
from loopsight.model.costs import Costs
from loopsight.model.cycle_ratio import Edge, slowest_cycles
from loopsight.model.estimates import MemoryEstimate, Recurrence, Step, Unit
from loopsight.model.schedule import timed_inputs

_NO_DELAY = Delay()
_MOST_REPORTED = 8


class _Link(NamedTuple):
    """`user` gives its result `delay` after `source` did, `distance` iterations earlier."""

    user: Node
    source: Node
    delay: Delay
    distance: int = 0
    dependence: Dependence | None = None


@dataclass(slots=True)
class Feedback:
    recurrences: list[Recurrence]
    logic: float
    """The longest stretch of logic that has to fit in one cycle of a loop at II 1."""


class RecurrenceFinder:
    def __init__(
        self, circuit: Circuit, placed: Sequence[Placed], memories: Sequence[MemoryEstimate], costs: Costs
    ) -> None:
        self._circuit, self._placed, self._costs = circuit, placed, costs
        self._units: Mapping[Node, Unit] = {a: place.unit for place in placed for a in place.unit.accesses}
        self._squeezable = {m.memory for m in memories if m.stall_free and not m.double_pumped}

    def of(self, loop: Region, dependences: Sequence[Dependence]) -> Feedback:
        back = [*self._register_links(loop), *self._memory_links(loop, dependences)]
        links = _on_cycles(
            back, self._forward_links(loop, through_memory=any(link.dependence for link in back))
        )
        if sum(max(0, sum(link.delay)) for link in links) <= 1:
            return Feedback([], 0)
        number = {
            node: at for at, node in enumerate(dict.fromkeys(n for k in links for n in (k.user, k.source)))
        }
        edges = [Edge(number[k.user], number[k.source], self._weight(k.delay), k.distance) for k in links]
        cycles = [[links[at] for at in cycle] for cycle in slowest_cycles(len(number), edges)]
        slow = [
            recurrence for cycle in cycles[:_MOST_REPORTED] if (recurrence := self._describe(cycle)).ii > 1
        ]
        logic = (sum(k.delay.logic for k in cycle) / sum(k.distance for k in cycle) for cycle in cycles)
        return Feedback(
            list({recurrence.name: recurrence for recurrence in reversed(slow)}.values())[::-1],
            max(logic, default=0),
        )

    def _weight(self, delay: Delay) -> float:
        return delay.cycles + delay.logic / self._costs.behaviour.logic_stretch

    def _leader(self, node: Node) -> Node:
        """Accesses that share a unit happen as one."""
        unit = self._units.get(node)
        return unit.accesses[0] if unit else node

    def _access_delay(self, node: Node) -> Delay:
        unit = self._units[node]
        squeezed = unit.op == "load" and unit.memory in self._squeezable
        return Delay(self._costs.latency["squeezed_local_load"] if squeezed else unit.latency)

    def _register_links(self, loop: Region) -> Iterator[_Link]:
        for node in loop.nodes:
            if isinstance(node, Phi) and node.next and node not in self._circuit.accumulators:
                yield _Link(node, self._leader(node.next), _NO_DELAY, 1)
            elif node.op == "delay" and isinstance(node.value, int):
                yield _Link(node, node.args[0], _NO_DELAY, node.value)

    def _memory_links(self, loop: Region, dependences: Sequence[Dependence]) -> Iterator[_Link]:
        for dependence in dependences:
            earlier, later, distance = dependence.earlier, dependence.later, assumed_distance(dependence)
            if distance and earlier.region is later.region is loop and earlier is not later:
                delay = self._order_delay(earlier, later)
                if later.memory.space != "local":
                    delay = Delay(delay.cycles + self._costs.behaviour.memory_order_cycles)
                yield _Link(later, earlier, delay, distance, dependence)

    def _order_delay(self, earlier: Node, later: Node) -> Delay:
        delay = self._access_delay(later)
        if earlier.op == "load" and self._units[later].memory.space == "local":
            # On chip, a write only must not start before the read does.
            return Delay(delay.cycles - self._access_delay(earlier).cycles)
        return delay

    def _forward_links(self, loop: Region, *, through_memory: bool) -> list[_Link]:
        links = []
        for node in loop.nodes:
            if cell := self._circuit.cells.get(node):
                user = self._leader(node)
                delay = self._access_delay(node) if node in self._units else None
                inputs = timed_inputs(cell)
                if isinstance(node, ChannelCall):
                    # Whether a call succeeds is known at once, and does not wait for the data.
                    inputs, delay = (n for n in (node.guard, *node.indices) if n.region is loop), _NO_DELAY
                for source in inputs:
                    through = delay or (cell.delay if source in cell.factors else cell.feedback)
                    links.append(_Link(user, self._leader(source), through))
        own = (
            [place.footprint for place in self._placed if place.unit.region is loop] if through_memory else []
        )
        links += [_Link(b.access, a.access, self._order_delay(a.access, b.access)) for a, b in meetings(own)]
        return [link for link in links if link.user is not link.source]

    def _describe(self, cycle: list[_Link]) -> Recurrence:
        carrier = next((link for link in cycle if link.dependence), None) or max(
            (link for link in cycle if link.distance), key=lambda link: isinstance(link.user, Phi)
        )
        at = cycle.index(carrier)
        cycle = cycle[at:] + cycle[:at]
        cells = self._circuit.cells
        cycles = math.floor(sum(self._weight(link.delay) for link in cycle) + 1e-6)
        distance = sum(link.distance for link in cycle)
        steps = share_cycles([(cells[link.user], link.delay) for link in cycle], cycles)
        ii = math.ceil(cycles / distance)
        if dependence := carrier.dependence:
            memory = (dependence.earlier if dependence.earlier.op != "load" else dependence.later).memory
            span = memory.variable.span if memory.variable else dependence.earlier.span
            return Recurrence("memory-dependency", memory.name, span, steps, cycles, distance, ii, dependence)
        return Recurrence(
            "data-dependency", carrier.user.name or "a value", carrier.user.span, steps, cycles, distance, ii
        )


def share_cycles(path: Sequence[tuple[Cell, Delay]], cycles: int) -> tuple[Step, ...]:
    """The steps of a path, adding up to `cycles`: its logic shares what the pipelined cells leave."""
    logic = sum(delay.logic for _, delay in path)
    share = max(0, cycles - sum(delay.cycles for _, delay in path)) / logic if logic else 0
    timed = [(cell, delay) for cell, delay in path if any(delay) or isinstance(cell.node, Access)]
    return tuple(Step(cell.name, cell.node.span, delay.cycles + delay.logic * share) for cell, delay in timed)


def _on_cycles(back: list[_Link], forward: list[_Link]) -> list[_Link]:
    """The links that lie both after a loop-carried value and before one: the rest close no cycle."""
    after = _reached({link.user for link in back}, [(link.source, link.user) for link in forward])
    before = _reached({link.source for link in back}, [(link.user, link.source) for link in forward])
    return [link for link in back + forward if link.source in after and link.user in before]


def _reached(starts: set[Node], steps: list[tuple[Node, Node]]) -> set[Node]:
    following: dict[Node, list[Node]] = {}
    for origin, end in steps:
        following.setdefault(origin, []).append(end)
    pending = list(starts)
    while pending:
        for node in following.pop(pending.pop(), ()):
            if node not in starts:
                starts.add(node)
                pending.append(node)
    return starts

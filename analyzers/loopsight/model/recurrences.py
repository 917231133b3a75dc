"""Finds the chains that feed back into themselves, and the II that each allows."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal, NamedTuple

from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import intra_iteration_conflicts
from loopsight.analyses.traversal import reached
from loopsight.dataflow.graph import Access, ChannelCall, Exit, Memory, Node, Phi, Region
from loopsight.ir.declarations import find_directive
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.circuit import Cell, Circuit, Delay
from loopsight.model.cycle_ratio import Edge, slowest_cycles
from loopsight.model.estimates import Lsu, MemoryEstimate, Recurrence, SerialRegion, Step
from loopsight.model.memory.coalescing import Placed
from loopsight.targets.target import Target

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
    """Those that hold II above 1."""
    longest_logic: Recurrence | None = None
    """The one with most logic for each iteration of distance, whatever its II."""


class RecurrenceFinder:
    def __init__(
        self, circuit: Circuit, placed: Sequence[Placed], memories: Sequence[MemoryEstimate], target: Target
    ) -> None:
        self._circuit, self._placed, self._target = circuit, placed, target
        self._units: Mapping[Node, Lsu] = {a: place.unit for place in placed for a in place.unit.accesses}
        self._positions: Mapping[Node, int] = {
            unit.accesses[0]: (min if unit.op == "load" else max)(access.id for access in unit.accesses)
            for unit in (place.unit for place in placed)
        }
        self._single_pumped = {estimate.memory for estimate in memories if not estimate.double_pumped}
        self._promoted = {unit for estimate in memories for unit in _in_registers(estimate)}

    def of(self, loop: Region, dependences: Sequence[Dependence]) -> Feedback:
        back = [*self._register_links(loop), *self._memory_links(loop, dependences)]
        through_memory = any(link.dependence for link in back) or self._reloads(loop)
        links = _on_cycles(back, self._forward_links(loop, back, through_memory=through_memory))
        if sum(max(0, sum(link.delay)) for link in links) <= 1:
            return Feedback([])
        number = {
            node: at for at, node in enumerate(dict.fromkeys(n for k in links for n in (k.user, k.source)))
        }
        stretch = self._stretch(links)
        edges = [
            Edge(number[k.user], number[k.source], k.delay.cycles + k.delay.logic / stretch, k.distance)
            for k in links
        ]
        cycles = slowest_cycles(len(number), edges)[:_MOST_REPORTED]
        found = [self._describe([links[at] for at in cycle]) for cycle in cycles]
        slow = {recurrence.name: recurrence for recurrence in reversed(found) if recurrence.ii > 1}
        longest = max(found, key=lambda recurrence: recurrence.logic / recurrence.distance, default=None)
        return Feedback(list(slow.values())[::-1], longest)

    def along(self, serial: SerialRegion, within: Region | None = None) -> Recurrence:
        """Its longest path, once through each inner loop; or only its cells `within` a loop."""
        longest: dict[Node, tuple[float, list[tuple[Cell, Delay]]]] = {}
        stored: dict[Memory, list[Node]] = {}
        for node in serial.chain:
            inputs = [*node.args, *([node.loop.proceed] if isinstance(node, Exit) else [])]
            if isinstance(node, Access):
                inputs += stored.get(node.memory, ()) if node.op != "store" else ()
                stored.setdefault(node.memory, []).extend([node] if node.op != "load" else [])
            length, path = max(
                (longest[n] for n in inputs if n in longest), key=itemgetter(0), default=(0, [])
            )
            cell = self._circuit.cells.get(node)
            if cell and within in (None, node.region) and any(delay := self._delay_on_chain(cell, longest)):
                length, path = length + sum(delay), [*path, (cell, delay)]
            longest[node] = length, path
        _, path = max(longest.values(), key=itemgetter(0), default=(0, []))
        stages, logic = (sum(delay[part] for _, delay in path) for part in (0, 1))
        cycles = max(
            1, math.floor(stages + logic / (1 if stages else self._target.compiler.logic_stretch) + 1e-6)
        )
        ii, least_ii = (max(1, math.ceil(length / serial.distance)) for length in (cycles, stages))
        steps = share_cycles(path, cycles)
        name, span, distance = serial.name, serial.span, serial.distance
        return Recurrence("data-dependency", name, span, steps, cycles, distance, ii, least_ii, logic, stages)

    def _delay_on_chain(self, cell: Cell, chain: Container[Node]) -> Delay:
        if cell.node in self._units:
            return self._access_delay(cell.node)
        return cell.delay if any(factor in chain for factor in cell.factors) else cell.feedback

    def _stretch(self, links: Sequence[_Link]) -> float:
        """The compiler minimises II times clock period, so it slows the clock only for short chains."""
        is_short = self._is_update(links) or not any(link.delay.cycles for link in links)
        return self._target.compiler.logic_stretch if is_short else 1

    def _is_update(self, links: Sequence[_Link]) -> bool:
        """Whether only logic lies between loads from RAM and stores to it, each of one cycle."""
        staged = [link for link in links if link.delay.cycles]
        return any(link.dependence for link in links) and all(
            link.user in self._units and link.delay.cycles == 1 for link in staged
        )

    def _reloads(self, loop: Region) -> bool:
        """Whether it loads from a memory that it stores to, so that a carried value may pass through that."""
        own = [place.unit for place in self._placed if place.unit.region is loop]
        return bool({u.memory for u in own if u.op == "load"} & {u.memory for u in own if u.op == "store"})

    def _leader(self, node: Node) -> Node:
        """Accesses that share a unit happen as one."""
        unit = self._units.get(node)
        return unit.accesses[0] if unit else node

    def _access_delay(self, node: Node) -> Delay:
        unit = self._units[node]
        if unit in self._promoted:
            return _NO_DELAY
        plain = unit.memory in self._single_pumped and "never-stall" in unit.modifiers
        squeezed = plain and unit.op == "load"
        return Delay(self._target.device.latency.squeezed_local_load if squeezed else unit.latency)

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
                    delay = Delay(delay.cycles + self._target.compiler.memory_order_cycles)
                yield _Link(later, earlier, delay, distance, dependence)

    def _order_delay(self, earlier: Node, later: Node) -> Delay:
        delay = self._access_delay(later)
        if earlier.op == "load" and _reads_old_data(self._units[later].memory):
            # The write only must not start before the read does.
            return Delay(delay.cycles - self._access_delay(earlier).cycles)
        return delay

    def _forward_links(self, loop: Region, back: Sequence[_Link], *, through_memory: bool) -> list[_Link]:
        units, cells, links = self._units, self._circuit.cells, []
        # What comes after the last value that is carried on cannot lead to one.
        last = max((self._position(link.source) for link in back), default=0)
        for node in loop.nodes:
            if (
                (cell := cells.get(node))
                and cell.timed
                and self._position(user := self._leader(node)) <= last
            ):
                delay, inputs = self._access_delay(node) if node in units else None, cell.timed
                if isinstance(node, ChannelCall):
                    # Whether a call succeeds is known at once, and does not wait for the data.
                    inputs, delay = [n for n in (node.guard, *node.indices) if n.region is loop], _NO_DELAY
                for source in inputs:
                    through = delay or (cell.delay if source in cell.factors else cell.feedback)
                    links.append(_Link(user, self._leader(source), through))
        own = (
            [place.footprint for place in self._placed if place.unit.region is loop] if through_memory else []
        )
        links += [
            _Link(b.access, a.access, self._order_delay(a.access, b.access))
            for a, b in intra_iteration_conflicts(own)
        ]
        return [link for link in links if self._position(link.source) < self._position(link.user)]

    def _position(self, node: Node) -> int:
        """In program order, where merged loads happen at the first and merged stores at the last."""
        return self._positions.get(node, node.id)

    def _describe(self, cycle: list[_Link]) -> Recurrence:
        carrier = next((link for link in cycle if link.dependence), None) or max(
            (link for link in cycle if link.distance), key=lambda link: isinstance(link.user, Phi)
        )
        at = cycle.index(carrier)
        cycle = cycle[at:] + cycle[:at]
        if carrier.dependence:
            cycle = _through_all_lanes(cycle)
        cells = self._circuit.cells
        stages, logic = (sum(parts) for parts in zip(*(link.delay for link in cycle), strict=True))
        # Less than a cycle of logic fits into the pipeline stages beside it.
        cycles = max(1, math.floor(stages + logic / self._stretch(cycle) + 1e-6))
        distance = sum(link.distance for link in cycle)
        steps = share_cycles([(cells[link.user], link.delay) for link in cycle], cycles)
        name, span = carrier.user.name or "a value", carrier.user.span
        if dependence := carrier.dependence:
            memory = (dependence.earlier if dependence.earlier.op != "load" else dependence.later).memory
            name, span = memory.name, memory.variable.span if memory.variable else dependence.earlier.span
        cause: Literal["memory-dependency", "data-dependency"]
        cause = "memory-dependency" if dependence else "data-dependency"
        # If it is told to, the compiler writes a word in the cycle after it read it, at a slower clock.
        fewest = stages - self._is_update(cycle)
        ii, least_ii = (max(1, math.ceil(length / distance)) for length in (cycles, fewest))
        return Recurrence(cause, name, span, steps, cycles, distance, ii, least_ii, logic, stages, dependence)


def _in_registers(estimate: MemoryEstimate) -> Iterator[Lsu]:
    """Scalar promotion: a loop that uses one element of an on-chip array keeps it in a register.

    See `sum[k]` at II 1 in the Best Practices Guide, 3.4.3 Nested Loops.
    """
    for loop in () if estimate.memory.volatile else dict.fromkeys(unit.region for unit in estimate.units):
        inside = [unit for unit in estimate.units if loop.holds(unit.region)]
        places = {(a.region, a.terms, a.offset, a.size, a.others) for unit in inside for a in unit.accesses}
        if len(places) == 1 and all(
            unit.pattern.kind == "invariant" and unit.op != "atomic" for unit in inside
        ):
            yield from inside


def _through_all_lanes(cycle: list[_Link]) -> list[_Link]:
    """A chain through the sampled lanes of a huge unroll also passes those that were not built."""
    sampled = Counter(link.user.span for link in cycle if link.user.weight > link.user.region.weight)
    if any(link.user.op == "lanes" for link in cycle) or max(sampled.values(), default=0) < 2:
        return cycle
    weights = (k.user.weight / k.user.region.weight if sampled[k.user.span] > 1 else 1 for k in cycle)
    return [
        link._replace(delay=Delay(round(link.delay.cycles * weight), link.delay.logic * weight))
        for link, weight in zip(cycle, weights, strict=True)
    ]


def _reads_old_data(memory: Memory) -> bool:
    """Block RAM can give a word's old value in the cycle that writes it. An MLAB cannot."""
    asked = find_directive(memory.variable.directives, "memory") if memory.variable else None
    return memory.space == "local" and not (asked and "MLAB" in asked.arguments)


def share_cycles(path: Sequence[tuple[Cell, Delay]], cycles: int) -> tuple[Step, ...]:
    """The steps of a path, adding up to `cycles`: its logic shares what the pipelined cells leave."""
    logic = sum(delay.logic for _, delay in path)
    share = max(0, cycles - sum(delay.cycles for _, delay in path)) / logic if logic else 0
    timed = [(cell, delay) for cell, delay in path if any(delay) or isinstance(cell.node, Access)]
    return tuple(Step(c.name, c.node.span, own.cycles + own.logic * share, c.node) for c, own in timed)


def _on_cycles(back: list[_Link], forward: list[_Link]) -> list[_Link]:
    """The links that lie both after a loop-carried value and before one: the rest close no cycle."""
    after = reached({link.user for link in back}, [(link.source, link.user) for link in forward])
    before = reached({link.source for link in back}, [(link.user, link.source) for link in forward])
    return [link for link in back + forward if link.source in after and link.user in before]

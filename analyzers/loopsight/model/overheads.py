"""How much control logic and pipeline state a region needs. `overheads.toml` has each one's area cost."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from loopsight.dataflow.graph import Access, ChannelCall, Effect, Graph, Node, Phi, Region
from loopsight.model.circuit import Cell
from loopsight.model.schedule import Schedule, waits
from loopsight.targets.target import Target

Quantities = defaultdict[str, float]
CONTROL = ("loop", "work-item loop", "memory wait")
"""The other quantities are state."""


@dataclass(slots=True)
class Overheads:
    graph: Graph
    cells: Mapping[Node, Cell]
    schedules: Mapping[Region, Schedule]
    bits: Callable[[Node], float]
    units: Collection[Node]
    """The first access of each load-store unit."""
    target: Target

    def of(self, region: Region) -> Quantities:
        amounts: Quantities = defaultdict(float)
        if region.source and region.proceed.op != "constant":
            amounts["work-item loop" if self.graph.kernel.kind == "ndrange" else "loop"] = region.weight
        for phi in region.phis:
            amounts["shifted bits" if _only_shifts(phi) else "carried bits"] += self.bits(phi)
        self._add_passing(amounts, region)
        self._add_waiting(amounts, region)
        self._add_stages(amounts, region)
        self._add_cluster_edges(amounts, region)
        return amounts

    def _add_passing(self, amounts: Quantities, loop: Region) -> None:
        bits = amounts["passing bits"] = sum(map(self.bits, self._passing(loop)))
        if self._is_long(sum(self.schedules[region].latency for region in loop.regions())):
            amounts["passing blocks"] = self._blocks(bits)

    def _add_waiting(self, amounts: Quantities, region: Region) -> None:
        """A short wait is a chain of registers. Values that wait long, and together, share a queue in RAM."""
        plan, longest_chain = self.schedules[region], self.target.compiler.longest_register_wait
        queues: defaultdict[tuple[int, int], float] = defaultdict(float)
        for node, wait in waits(plan, self.cells).items():
            if wait <= longest_chain:
                amounts["pipeline bits"] += self.bits(node) * wait
            elif self._is_long(wait):
                queues[math.floor(plan.ready[node]), wait] += self.bits(node)
        amounts["queued bits"] = sum(queues.values())
        amounts["queue blocks"] = sum(map(self._blocks, queues.values()))

    def _add_stages(self, amounts: Quantities, region: Region) -> None:
        for node in self.schedules[region].start:
            cell = self.cells[node]
            if node.op == "fpga_reg":
                amounts["requested register bits"] += self.bits(node)
            elif node.op == "select":
                amounts["selected bits"] += self.bits(node)
            elif isinstance(node, Effect):
                amounts["memory wait"] += node in self.units and self._is_long(cell.delay.cycles)
            elif cell.hardware in ("remainder", "signed_remainder"):
                amounts["divider bits"] += self.bits(node.args[0]) * cell.delay.cycles
            elif cell.delay.cycles:
                amounts["result bits"] += self.bits(node)

    def _add_cluster_edges(self, amounts: Quantities, region: Region) -> None:
        """Logic that never stalls is buffered where it meets what can. Data that only passes by is not."""
        received = {
            arg for node in region.nodes if not _can_stall(node) for arg in node.args if _is_received(arg)
        }
        sent = (arg for node in region.nodes if _can_stall(node) for arg in node.args)
        computed = (arg for arg in sent if arg.region is region and arg.args and not _is_received(arg))
        amounts["received bits"] = sum(map(self.bits, received))
        amounts["sent bits"] = sum(map(self.bits, computed))

    def _is_long(self, cycles: float) -> bool:
        """Too long for an MLAB to bridge."""
        return cycles > self.target.device.blocks.mlab[0]

    def _blocks(self, bits: float) -> int:
        return math.ceil(bits / self.target.device.blocks.ram_in_bytes[0][1])

    def _passing(self, loop: Region) -> set[Node]:
        """Values from outer iterations or work-items that have to travel along with the loop's own."""
        outer = loop.parent
        if outer is None or (outer.source is None and self.graph.kernel.kind == "single-task"):
            return set()
        varying = 0 if self.graph.kernel.kind == "ndrange" else 1
        first = loop.iteration.id
        last = max((node.id for region in loop.regions() for node in region.nodes[-1:]), default=first)
        users = [node for region in loop.regions() for node in region.nodes if node.op != "phi"]
        users += [node for node in outer.nodes if node.id > last]
        used = {arg for node in users for arg in node.args} | {phi.next for phi in outer.phis if phi.next}
        return {
            node
            for node in used
            if node.id < first
            and not (isinstance(node, Phi) and node.next and node.next.op == "exit")
            and node.region.depth >= varying
            and node.op not in ("constant", "argument", "undefined")
        }


def _only_shifts(phi: Phi) -> bool:
    """A value that only moves along a shift register, or through an inner loop, needs no feedback logic."""
    return phi.next is not None and phi.next.op in ("phi", "exit", "delay")


def _can_stall(node: Node) -> bool:
    return isinstance(node, ChannelCall) or (isinstance(node, Access) and node.memory.space != "local")


def _is_received(node: Node) -> bool:
    return node.op == "part" and _can_stall(node.args[0])

"""How much control logic and pipeline state a region needs. `overheads.toml` has each one's area cost."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from loopsight.dataflow.graph import Access, ChannelCall, Effect, Graph, Node, Phi, Region
from loopsight.model.circuit import Cell
from loopsight.model.memory.storage import ram_area
from loopsight.model.schedule import Schedule, waits
from loopsight.targets.target import Target

Quantities = defaultdict[str, float]
CONTROL = ("loops", "blocks", "clusters", "memory waits")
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
        amounts["loops"] = region.weight * bool(region.source and region.proceed.op != "constant")
        amounts["blocks"] = region.weight * (1 + len(region.loops))
        self._add_feedback(amounts, region)
        self._add_delay_lines(amounts, region)
        self._add_results(amounts, region)
        self._add_clusters(amounts, region)
        return amounts

    def _add_feedback(self, amounts: Quantities, loop: Region) -> None:
        for phi in loop.phis:
            after = phi.next.op if phi.next else None
            if after != "exit":  # What an inner loop hands back is that loop's to hold.
                amounts["shifted bits" if after in ("phi", "delay") else "carried bits"] += self.bits(phi)
        passing = "work-item bits" if self.graph.kernel.kind == "ndrange" else "passing bits"
        amounts[passing] = sum(map(self.bits, self._passing(loop)))

    def _add_delay_lines(self, amounts: Quantities, region: Region) -> None:
        """A short wait is a chain of registers, a longer one an MLAB. Long waits share RAM blocks."""
        plan, blocks = self.schedules[region], self.target.device.blocks
        queues: defaultdict[tuple[int, int], float] = defaultdict(float)
        for node, wait in waits(plan, self.cells).items():
            if wait <= self.target.compiler.longest_register_wait:
                amounts["register delay bits"] += self.bits(node) * wait
            elif not self._is_long(wait):
                amounts["MLAB delay bits"] += self.bits(node) * wait
            else:
                queues[math.floor(plan.ready[node]), wait] += self.bits(node)
        amounts["queued bits"] = sum(queues.values())
        amounts["queue blocks"] = sum(ram_area(wait, bits, blocks).ram for (_, wait), bits in queues.items())

    def _add_results(self, amounts: Quantities, region: Region) -> None:
        for node in self.schedules[region].start:
            delay = self.cells[node].delay
            if isinstance(node, Effect):
                amounts["memory waits"] += node.weight * (node in self.units and self._is_long(delay.cycles))
            elif node.op == "select":
                amounts["selected bits"] += self.bits(node)
            elif any(delay):
                amounts["operator bits" if delay.cycles else "logic bits"] += self.bits(node)

    def _add_clusters(self, amounts: Quantities, region: Region) -> None:
        """Logic that never stalls ends in a FIFO where it meets what can. Data that passes by has none."""
        starts = self.schedules[region].start
        stalling = [node for node in region.nodes if _can_stall(node)]
        amounts["clusters"] = region.weight * len({math.floor(starts[node]) for node in stalling})
        received = {
            arg for node in region.nodes if not _can_stall(node) for arg in node.args if _is_received(arg)
        }
        sent = (arg for node in stalling for arg in node.args)
        computed = (arg for arg in sent if arg.region is region and arg.args and not _is_received(arg))
        amounts["received bits"] = sum(map(self.bits, received))
        amounts["sent bits"] = sum(map(self.bits, computed))

    def _is_long(self, cycles: float) -> bool:
        """Too long for an MLAB to bridge."""
        return cycles > self.target.device.blocks.mlab[0]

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


def _can_stall(node: Node) -> bool:
    return isinstance(node, ChannelCall) or (isinstance(node, Access) and node.memory.space != "local")


def _is_received(node: Node) -> bool:
    return node.op == "part" and _can_stall(node.args[0])

"""A kernel's area, row by row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from loopsight.analyses.ranges import Ranges
from loopsight.dataflow.graph import ChannelCall, Effect, Graph, Node, Phi, Region
from loopsight.ir.declarations import find_directive
from loopsight.model.circuit import Circuit
from loopsight.model.costs import Costs
from loopsight.model.estimates import AreaItem, MemoryEstimate, Unit
from loopsight.model.resources import Area
from loopsight.model.schedule import Schedule, waits
from loopsight.model.storage import delay_line_area

_FREE = Area()
_LONGEST_REGISTER_WAIT = 4
_LONGEST_SHORT_WAIT = 32


def _role(phi: Phi) -> str:
    """A value that only moves along a shift register, or through an inner loop, needs no feedback logic."""
    moves = phi.next is not None and phi.next.op in ("phi", "exit", "delay")
    return "shifted bits" if moves else "carried bits"


def _only_moves(node: Node) -> bool:
    return isinstance(node, Phi) and node.next is not None and node.next.op == "exit"


@dataclass(slots=True)
class AreaModel:
    graph: Graph
    circuit: Circuit
    schedules: Mapping[Region, Schedule]
    ranges: Ranges
    costs: Costs
    simd: int
    per_lane: set[Node]
    """What each SIMD lane computes for itself."""

    def items(self, units: Sequence[Unit], memories: Sequence[MemoryEstimate]) -> list[AreaItem]:
        kernel = self.graph.kernel
        items = [AreaItem("unit", f"{u.style} {u.op}", u.span, u.area, u.accesses[0]) for u in units]
        for estimate in memories:
            span = estimate.memory.variable.span if estimate.memory.variable else kernel.name_span
            items.append(AreaItem("memory", estimate.memory.name, span, estimate.area))
        if not find_directive(kernel.directives, "autorun"):
            items.append(
                AreaItem("control", "kernel dispatch", kernel.name_span, Area(*self.costs.behaviour.dispatch))
            )
        for node, cell in self.circuit.cells.items():
            if cell.area:
                items.append(AreaItem("operator", cell.name, node.span, cell.area * self._copies(node), node))
        for region in self.graph.top.regions():
            items += self._delay_lines(region)
            items += self._overheads(region)
        return items

    def _copies(self, node: Node) -> float:
        return node.weight * (self.simd if node in self.per_lane else 1)

    def _bits(self, node: Node) -> float:
        return self.ranges.bits(node) * self._copies(node)

    def _delay_lines(self, region: Region) -> Iterator[AreaItem]:
        """Taps of one shift register that are equally far apart share their blocks."""
        lines: dict[tuple[str | None, object], list[Node]] = {}
        for node in region.nodes:
            if node.op == "delay":
                lines.setdefault((node.name, node.value), []).append(node)
        for (name, depth), nodes in lines.items():
            assert isinstance(depth, int)
            area = delay_line_area(depth, sum(map(self._bits, nodes)), self.costs)
            yield AreaItem("memory", f"shift register {name}", nodes[0].span, area, nodes[0])

    def _overheads(self, region: Region) -> Iterator[AreaItem]:
        span = region.source.header if region.source else self.graph.kernel.name_span
        for what, quantity in self._quantities(region).items():
            if quantity:
                kind: Literal["state", "control"] = "state" if "bits" in what else "control"
                area = self.costs.overheads.get(what, _FREE) * quantity
                yield AreaItem(kind, what, span, area, region.iteration if region.source else None, quantity)

    def _quantities(self, region: Region) -> dict[str, float]:
        """How much there is of each thing that `data/overheads.toml` prices."""
        plan, cells = self.schedules[region], self.circuit.cells
        amounts: dict[str, float] = defaultdict(float)
        if region.source:
            amounts["work-item loop" if self.graph.kernel.kind == "ndrange" else "loop"] = region.weight
        for phi in region.phis:
            amounts[_role(phi)] += self._bits(phi)
        amounts["passing bits"] = sum(map(self._bits, self._passing(region)))
        for node, wait in waits(plan, cells).items():
            if wait <= _LONGEST_REGISTER_WAIT:
                amounts["pipeline bits"] += self._bits(node) * wait
            else:
                amounts["queued bits" if wait <= _LONGEST_SHORT_WAIT else "long-queued bits"] += self._bits(
                    node
                )
        for node in plan.start:
            if node.op == "fpga_reg":
                amounts["requested register bits"] += self._bits(node)
            elif isinstance(node, Effect) and (
                isinstance(node, ChannelCall) or plan.ready[node] - plan.start[node] > 1
            ):
                amounts["stall point"] += node.weight if isinstance(node, ChannelCall) else 1
                amounts["stalling bits"] += sum(self._bits(arg) for arg in node.args if arg.op != "constant")
            elif cells[node].delay.cycles:
                amounts["result bits"] += self._bits(node)
        return amounts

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
            and not _only_moves(node)
            and node.region.depth >= varying
            and node.op not in ("constant", "argument", "undefined")
        }

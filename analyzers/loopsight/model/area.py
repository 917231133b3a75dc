"""A kernel's area, row by row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from loopsight.analyses.ranges import Ranges
from loopsight.dataflow.graph import Graph, Node, Region
from loopsight.ir.declarations import directive_number, find_directive
from loopsight.model.circuit import Circuit
from loopsight.model.estimates import AreaItem, Lsu, MemoryEstimate
from loopsight.model.memory.storage import delay_line_area
from loopsight.model.overheads import CONTROL, Overheads
from loopsight.model.schedule import Schedule
from loopsight.targets.overheads import price_groups, price_of
from loopsight.targets.target import Target


@dataclass(slots=True)
class AreaModel:
    graph: Graph
    circuit: Circuit
    schedules: Mapping[Region, Schedule]
    ranges: Ranges
    target: Target
    simd: int
    per_lane: set[Node]
    """What each SIMD lane computes for itself."""

    def items(self, units: Sequence[Lsu], memories: Sequence[MemoryEstimate]) -> list[AreaItem]:
        kernel = self.graph.kernel
        items = [AreaItem("unit", f"{u.style} {u.op}", u.span, u.area, u.accesses[0]) for u in units]
        for estimate in memories:
            span = estimate.memory.variable.span if estimate.memory.variable else kernel.name_span
            items.append(AreaItem("memory", estimate.memory.name, span, estimate.area))
        if self._is_dispatched():
            items.append(
                AreaItem("control", "kernel dispatch", kernel.name_span, self.target.device.control.dispatch)
            )
        for node, cell in self.circuit.cells.items():
            if cell.area:
                area = cell.area * self._copies(node)
                items.append(AreaItem("operator", cell.name, node.span, area, node, hardware=cell.hardware))
        leaders = {unit.accesses[0] for unit in units}
        overheads = Overheads(
            self.graph, self.circuit.cells, self.schedules, self._bits, leaders, self.target
        )
        for region in self.graph.top.regions():
            items += self._delay_lines(region)
            items += self._overheads(region, overheads.of(region))
        return items

    def _is_dispatched(self) -> bool:
        """A kernel that has no use for ids is built without their logic: Programming Guide, 11.3.1."""
        kernel = self.graph.kernel
        if self.target.dialect == "sycl" and kernel.kind == "single-task":
            return self.target.compiler.dispatches_sycl_tasks
        has_no_ids = directive_number(kernel.directives, "max_global_work_dim") == 0
        return not (has_no_ids or find_directive(kernel.directives, "autorun"))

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
            area = delay_line_area(depth, sum(map(self._bits, nodes)), self.target)
            yield AreaItem("memory", f"shift register {name}", nodes[0].span, area, nodes[0])

    def _overheads(self, region: Region, quantities: Mapping[str, float]) -> Iterator[AreaItem]:
        span = region.source.header if region.source else self.graph.kernel.name_span
        groups = price_groups(self.target.compiler, self.target.device)
        for what, quantity in quantities.items():
            if quantity:
                kind: Literal["state", "control"] = "control" if what in CONTROL else "state"
                area = price_of(what, groups) * quantity
                yield AreaItem(kind, what, span, area, region.iteration if region.source else None, quantity)

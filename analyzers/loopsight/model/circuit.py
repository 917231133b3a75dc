"""Maps the graph to hardware cells, fusing what a DSP block or an adder tree does in one."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopsight.analyses.describe import operation_name
from loopsight.analyses.ranges import Ranges
from loopsight.analyses.traversal import first_value
from loopsight.dataflow.graph import Graph, Node, Phi
from loopsight.dataflow.operations import number
from loopsight.ir.types import FLOAT
from loopsight.model.operators import hardware_for
from loopsight.targets.device import Hardware
from loopsight.targets.resources import Area, total
from loopsight.targets.target import Target

_FAMILIES = {"add": "add", "sub": "add", "and": "and", "or": "or", "xor": "xor", "mul": "mul"}
_CONTRACTED: dict[Hardware, Hardware] = {
    "double_add": "fused_double_add",
    "double_multiply": "fused_double_multiply",
}


class Delay(NamedTuple):
    cycles: float = 0
    logic: float = 0
    """The part that can share a cycle, or be stretched by a slower clock."""


@dataclass(slots=True)
class Cell:
    node: Node
    hardware: Hardware
    inputs: tuple[Node, ...]
    delay: Delay
    area: Area
    feedback: Delay
    """The delay for an input that the loop carries, which reordering lets in last."""
    factors: tuple[Node, ...] = ()
    """Inputs that are multiplied first, and so cannot come in last."""
    timed: Sequence[Node] = ()
    """Inputs that arrive during an iteration. A phi's or an inner loop's result is there at its start."""

    @property
    def name(self) -> str:
        fused = {"float_multiply_add": "float multiply-add", "float_dot_term": "float dot product"}
        return fused.get(self.hardware) or operation_name(self.node)


class Circuit:
    def __init__(self, graph: Graph, ranges: Ranges, target: Target) -> None:
        self.cells: dict[Node, Cell] = {}
        """Nodes that were fused into another have none."""
        self.accumulators: set[Phi] = set()
        self._ranges, self._device, self._target, self._directed = (
            ranges,
            target.device,
            target,
            graph.directed,
        )
        self._speed = target.target_mhz / target.device.clock.target_mhz
        self._known_costs: dict[tuple[Hardware, float], tuple[Delay, Area]] = {}
        self._uses: Counter[Node] = Counter()
        self._fused: set[Node] = set()
        self._quotients = {node.args for node in graph.nodes() if node.op == "div"}
        for region in graph.top.regions():
            self._uses.update([arg for node in region.nodes for arg in node.args])
            self._uses.update([region.guard, region.proceed, *(phi.next for phi in region.phis if phi.next)])
        for region in graph.top.regions():
            for node in reversed(region.nodes):
                if node not in self._fused:
                    cell = self.cells[node] = self._map(node)
                    if node.args and node.op not in ("phi", "exit", "delay"):
                        cell.timed = [source for source in cell.inputs if source.region is region]

    def _allows(self, freedom: Literal["fp_contract", "fp_reassociate"], node: Node) -> bool:
        """The innermost pragma decides, or else the flags."""
        for block in self._directed:
            if block.directive.name == freedom and node.id in block.ids:
                if "default" in block.directive.arguments:
                    break
                return "off" not in block.directive.arguments
        return self._target.contract if freedom == "fp_contract" else self._target.reassociate

    def _cost(self, hardware: Hardware, amount: float = 1) -> tuple[Delay, Area]:
        if (hardware, amount) not in self._known_costs:
            row, scaling, width = self._device.operators[hardware], self._device.scaling, 1.0
            area = Area(row.per_bit, row.ff_per_bit) * amount if row.per_bit else row.area * amount
            # Carry chains and dividers are as slow as they are wide; a faster clock cuts more stages.
            if hardware in scaling.by_width:
                carry = scaling.fixed_carry_share + (1 - scaling.fixed_carry_share) * amount / 32
                width = carry if row.per_bit else min(amount, amount**scaling.divider_exponent)
            cycles = math.ceil(row.cycles * width * max(1, self._speed**scaling.clock_exponent))
            self._known_costs[hardware, amount] = Delay(cycles, row.logic * width * self._speed), area
        return self._known_costs[hardware, amount]

    def _single(self, node: Node) -> Cell:
        hardware, amount = hardware_for(node, self._ranges, self._device)
        if node.op == "rem" and node.args in self._quotients and hardware not in ("wire", "add"):
            hardware, amount = "remainder_of_quotient", self._ranges.bits(node.args[0]) / 32
        if hardware in _CONTRACTED and self._allows("fp_contract", node):
            hardware = _CONTRACTED[hardware]
        delay, area = self._cost(hardware, amount)
        if node.op == "mux":
            delay = Delay(0, delay.logic * math.log2(len(node.args)))
        return Cell(node, hardware, node.args, delay, area, delay)

    def _map(self, node: Node) -> Cell:
        family = _FAMILIES.get(node.op)
        if family == "add" and node.type == FLOAT and self._device.features.hard_float:
            return self._float_sum(node)
        is_float = node.type.kind == "float"
        if family and (self._allows("fp_reassociate", node) if is_float else family != "mul"):
            return self._tree(node)
        return self._single(node)

    def _is_private(self, operand: Node, user: Node) -> bool:
        return self._uses[operand] == 1 and operand.region is user.region and operand.type == user.type

    def _flatten(self, root: Node) -> tuple[list[Node], list[Node]]:
        """The operands of a chain of one associative operation, and its links."""
        operands: list[Node] = []
        links, family = [root], _FAMILIES[root.op]
        for link in links:
            for operand in link.args[:1] if link.op == "lanes" else link.args:
                chained = _FAMILIES.get(operand.op) == family or operand.op == "lanes"
                private = self._is_private(operand, root) or (chained and self._only_sampled(operand, links))
                (links if chained and private else operands).append(operand)
        self._fused.update(links[1:])
        return operands, links

    def _only_sampled(self, operand: Node, links: list[Node]) -> bool:
        """Its second use is as the measuring point of a `lanes` node in the same chain."""
        return self._uses[operand] == 2 and any(
            link.op == "lanes" and link.args[1] is operand for link in links[-3:]
        )

    def _tree(self, root: Node) -> Cell:
        operands, links = self._flatten(root)
        cell = self._single(root)
        if len(links) > 1:
            parts = [self._single(link) for link in links]
            cell.area = total(part.area * (part.node.weight / root.weight) for part in parts)
            cell.feedback = max(part.delay for part in parts)
            levels = math.ceil(math.log2(1 + sum(link.weight for link in links) / root.weight))
            cell.delay = Delay(cell.feedback.cycles * levels, cell.feedback.logic * levels)
            cell.inputs = tuple(operands)
        return cell

    def _float_sum(self, root: Node) -> Cell:
        operands = self._flatten(root)[0] if self._allows("fp_reassociate", root) else list(root.args)
        products = [term for term in operands if term.op == "mul" and self._is_private(term, root)]
        self._fused.update(products)
        others = [term for term in operands if term not in self._fused]
        multiplies, addends = (
            sum(max(1, term.weight / root.weight) for term in terms) for terms in (products, others)
        )
        add, add_area = self._cost("float_add")
        carried = self._carried_sum(root, others)
        if carried and self._accumulates(root, carried, others):
            self.accumulators.add(carried)
        hardware: Hardware
        if not multiplies:
            hardware, first, area, apart = "float_add", 0.0, Area(), addends - 1
        elif multiplies == 1:
            hardware, apart = "float_multiply_add", addends - 1
            (first, _), area = self._cost(hardware)
        else:
            # A dot product takes one addend into its chain, unless the loop is waiting for that addend.
            hardware, apart = "float_dot_term", max(0, addends - (0 if carried else 1))
            (level, _), area = self._cost(hardware, multiplies)
            first = self._cost("float_multiply")[0].cycles + level * math.ceil(math.log2(multiplies))
        delay = Delay(first + add.cycles * math.ceil(math.log2(apart + 1)))
        factors = tuple(factor for product in products for factor in product.args)
        fused_addend = Delay(self._cost("float_multiply_add")[0].cycles)
        feedback = add if apart else fused_addend if multiplies == 1 else delay
        return Cell(root, hardware, (*others, *factors), delay, area + add_area * apart, feedback, factors)

    def _carried_sum(self, root: Node, addends: list[Node]) -> Phi | None:
        """The variable that `root` adds to and that takes its result, perhaps under a condition."""
        for addend in addends:
            for phi in _through_selects(addend):
                if isinstance(phi, Phi) and phi.next and root in _through_selects(phi.next):
                    return phi
        return None

    def _accumulates(self, root: Node, phi: Phi, addends: list[Node]) -> bool:
        """A DSP block's accumulator adds in every iteration, and starts or restarts from zero."""
        assert phi.next
        restarts_after = _other_arm(phi.next, root)
        restarts_before = [_other_arm(addend, phi) for addend in addends if phi in addend.args]
        restarts = [arm for arm in (restarts_after, *restarts_before) if arm]
        if not all(number(arm) == 0 or (arm in addends and arm is not phi) for arm in restarts):
            return False
        unconditional = (phi.next is root or restarts_after is not None) and (
            phi in addends or any(restarts_before)
        )
        start = first_value(phi)
        starts_at_zero = number(start) == 0 or start.op == "undefined"
        return unconditional and self._uses[phi] == 1 and (starts_at_zero or bool(restarts))


def _other_arm(select: Node, arm: Node) -> Node | None:
    if select.op != "select" or arm not in select.args[1:]:
        return None
    return select.args[2] if select.args[1] is arm else select.args[1]


def _through_selects(node: Node) -> list[Node]:
    found = [node]
    for reached in found:
        if reached.op == "select" and len(found) < 16:
            found += reached.args[1:]
    return found

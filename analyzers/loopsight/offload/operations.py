"""Counts a region's operations as a processor would issue them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, cast

from loopsight.dataflow.graph import Effect, Node, Region
from loopsight.offload.machines import Precision, SlowClass, constants


class Instruction(NamedTuple):
    precision: Precision
    slow: SlowClass | None = None


@dataclass(frozen=True, slots=True)
class OperationCounts:
    """Of one iteration, without its inner loops. Both arms of a branch count."""

    instructions: Counter[Instruction]
    """A multiply and the add that takes it are one."""
    counts: Counter[Precision]
    """As a roofline counts: two for a multiply-add, one for a library function."""


@cache
def _slow_classes() -> dict[str, SlowClass]:
    classes = constants("operations")["classes"]
    return {name: cast(SlowClass, kind) for kind, names in classes.items() for name in names}


def instruction_of(node: Node) -> Instruction | None:
    """None for what costs no arithmetic."""
    if isinstance(node, Effect) or node.op in constants("operations")["free"]:
        return None
    floats = [each.type.bits for each in (node, *node.args) if each.type.kind == "float"]
    if floats:
        name = node.op.removeprefix("native_").removeprefix("half_")
        return Instruction("double" if max(floats) > 32 else "single", _slow_classes().get(name))
    if node.op == "convert":
        return None
    divides = node.op in ("div", "rem") and node.args[1].op != "constant"
    return Instruction("integer", "integer_divide" if divides else None)


def fused_multiply(node: Node) -> Node | None:
    if node.op not in ("add", "sub") or node.type.kind != "float":
        return None
    return next((each for each in node.args if each.op == "mul" and each.region is node.region), None)


def count_operations(region: Region) -> OperationCounts:
    table = constants("operations")
    fused = {fused_multiply(node) for node in region.nodes}
    instructions: Counter[Instruction] = Counter()
    counts: Counter[Precision] = Counter()
    for node in region.nodes:
        if instruction := instruction_of(node):
            copies = round(node.weight / region.weight)
            instructions[instruction] += 0 if node in fused else copies
            if instruction.precision == "integer" or node.op not in table["no_flop"]:
                counts[instruction.precision] += copies * (2 if node.op in table["two_flop"] else 1)
    return OperationCounts(instructions, counts)

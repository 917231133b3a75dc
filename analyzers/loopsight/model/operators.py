"""Which piece of hardware each single operation needs."""

from __future__ import annotations

import math

from loopsight.analyses.ranges import Ranges
from loopsight.dataflow.graph import ChannelCall, Node
from loopsight.dataflow.operations import integer
from loopsight.ir.arithmetic import COMPARISONS
from loopsight.ir.types import next_power_of_two
from loopsight.targets.tables import table

_WIRES = {"constant", "argument", "undefined", "undefined-store", "iteration", "phi", "exit", "part", "bits"}
_WIRES |= {"delay", "lanes", "fence", "opaque", "probe", "not", "fabs", "copysign", "upsample"}
_FLOAT = {
    **dict.fromkeys(("add", "sub"), "add"),
    "mul": "multiply",
    "div": "divide",
    **dict.fromkeys((*COMPARISONS, "fmin", "fmax", "step", "sign", "isnan", "isinf", "isfinite"), "compare"),
    **dict.fromkeys(("sqrt", "rsqrt"), "sqrt"),
    **dict.fromkeys(("sin", "cos", "sinpi", "cospi"), "sine"),
    **dict.fromkeys(("exp", "exp2", "exp10", "expm1"), "exp"),
    **dict.fromkeys(("log", "log2", "log10", "log1p"), "log"),
    **dict.fromkeys(("pow", "powr", "pown", "rootn"), "power"),
    **dict.fromkeys(("floor", "ceil", "trunc", "round", "rint", "fract", "modf", "ldexp", "frexp"), "round"),
}
_DOUBLE = {"add", "multiply", "divide", "compare", "sqrt", "round"}
_MULTIPLIERS = (18, 27, 32)
_MOST_ADDED_SHIFTS = 2
"""A constant with this few signed binary digits is multiplied by adders."""


def hardware_for(node: Node, ranges: Ranges) -> tuple[str, float]:
    """A row of `operators.toml`, and how many times its area is needed (or bits, where priced by the bit)."""
    op = node.op
    if op in _WIRES or not node.args:
        return "wire", 0
    if op == "fpga_reg":
        return "register", 0
    if isinstance(node, ChannelCall):
        return "channel", 1
    if op in ("barrier", "print"):
        return op, 1
    if op == "select":
        constants = sum(arm.op == "constant" for arm in node.args[1:])
        return ("gate", 1) if constants == 2 else ("select", ranges.bits(node))
    if op == "mux" and all(choice.op == "constant" for choice in node.args[1:]):
        tables = math.ceil((len(node.args) - 1) / table("hardware")["blocks"]["lut_entries"])
        return "logic", ranges.bits(node) * tables
    if op == "mux":
        return "mux", ranges.bits(node) * (len(node.args) - 1)
    if op == "convert":
        return _conversion(node)
    if "float" in (node.type.kind, node.args[0].type.kind):
        return _float(node)
    return _integer(node, ranges)


def _conversion(node: Node) -> tuple[str, float]:
    source, result = node.args[0].type, node.type
    if source.kind == "bool" or "float" not in (source.kind, result.kind):
        return "wire", 0
    if source.kind == result.kind:
        return "resize_float", 1
    return "to_float" if result.kind == "float" else "from_float", max(source.bits, result.bits) / 32


def _float(node: Node) -> tuple[str, float]:
    if node.op == "neg":
        return "wire", 0
    kind = _FLOAT.get(node.op, "other")
    if node.args[0].type.bits <= 32:
        return f"float_{kind}", 2 if node.op == "round" else 1  # a floor and a ceiling
    return f"double_{kind if kind in _DOUBLE else 'other'}", 1


def _integer(node: Node, ranges: Ranges) -> tuple[str, float]:
    op, bits, constant = node.op, ranges.bits(node), integer(node.args[-1])
    widest = max(map(ranges.bits, node.args))
    if op in COMPARISONS:
        if _tests_one_bit(node.args[0], ranges) and constant is not None:
            return "wire", 0
        return "compare", widest if constant is None else widest / 3
    if op in ("and", "or", "xor"):
        return ("logic", bits) if constant is None else ("wire", 0)
    if op in ("shl", "shr", "rotate"):
        return ("shift", bits) if constant is None else ("wire", 0)
    if op in ("mul", "mul_hi", "mad_hi"):
        return _multiplier(node, ranges, constant)
    if op in ("div", "rem"):
        return _divider(node, ranges, constant)
    return "count_bits" if op in ("clz", "ctz", "popcount") else "add", max(bits, 1)


def _tests_one_bit(value: Node, ranges: Ranges) -> bool:
    mask = integer(value.args[1]) if value.op == "and" else None
    return ranges.bits(value) == 1 or (mask is not None and mask.bit_count() == 1)


def _multiplier(node: Node, ranges: Ranges, constant: int | None) -> tuple[str, float]:
    narrow, wide = sorted(min(ranges.bits(arg), node.type.bits) for arg in node.args[:2])
    digits = narrow if constant is None else (abs(constant) ^ 3 * abs(constant)).bit_count()
    if digits <= _MOST_ADDED_SHIFTS:
        return "add", ranges.bits(node) * (digits - 1)
    if narrow <= _MULTIPLIERS[0] and _MULTIPLIERS[1] < wide <= _MULTIPLIERS[2]:
        return "multiply_27", 1
    return f"multiply_{next((size for size in _MULTIPLIERS if wide <= size), 64)}", 1


def _divider(node: Node, ranges: Ranges, constant: int | None) -> tuple[str, float]:
    signed, bits = ranges.of(node.args[0])[0] < 0, ranges.bits(node.args[0])
    if constant is not None and abs(constant).bit_count() == 1:
        return ("add", bits) if signed else ("wire", 0)
    if constant is not None and (node.op == "div" or node.type.kind == "uint"):
        # A multiplication by the reciprocal, and for a remainder one more by the constant.
        return "constant_divide", bits / 32 * (1 if node.op == "div" else 2)
    name = ("signed_" if node.type.kind == "int" else "") + ("divide" if node.op == "div" else "remainder")
    return name, table("hardware")["divider_size"][str(min(64, max(8, next_power_of_two(bits))))]

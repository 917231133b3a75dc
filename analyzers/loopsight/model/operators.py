"""Which piece of hardware each single operation needs."""

from __future__ import annotations

import math
from bisect import bisect_left

from loopsight.analyses.ranges import Ranges
from loopsight.dataflow.graph import Access, ChannelCall, Node, Op
from loopsight.dataflow.operations import integer
from loopsight.ir.arithmetic import COMPARISONS
from loopsight.ir.types import next_power_of_two
from loopsight.targets.device import Device, Hardware

_WIRES: set[Op] = {"constant", "argument", "undefined", "undefined-store", "iteration", "phi", "exit", "part"}
_WIRES |= {"bits", "delay", "lanes", "fence", "opaque", "probe", "not", "fabs", "copysign", "upsample"}
_FLOAT: dict[tuple[Op, ...], tuple[Hardware, Hardware]] = {
    ("add", "sub"): ("float_add", "double_add"),
    ("mul",): ("float_multiply", "double_multiply"),
    ("div",): ("float_divide", "double_divide"),
    ("eq", "ne", "lt", "le", "gt", "ge", "fmin", "fmax"): ("float_compare", "double_compare"),
    ("step", "sign", "isnan", "isinf", "isfinite"): ("float_compare", "double_compare"),
    ("sqrt", "rsqrt"): ("float_sqrt", "double_sqrt"),
    ("sin", "cos", "sinpi", "cospi"): ("float_sine", "double_other"),
    ("exp", "exp2", "exp10", "expm1"): ("float_exp", "double_other"),
    ("log", "log2", "log10", "log1p"): ("float_log", "double_other"),
    ("pow", "powr", "pown", "rootn"): ("float_power", "double_other"),
    ("floor", "ceil", "trunc", "round", "rint"): ("float_round", "double_round"),
    ("fract", "modf", "ldexp", "frexp"): ("float_round", "double_round"),
}
_FLOAT_BY_OP = {op: row for ops, row in _FLOAT.items() for op in ops}
_MULTIPLIERS: tuple[Hardware, ...] = ("multiply_18", "multiply_27", "multiply_32", "multiply_64")


def hardware_for(node: Node, ranges: Ranges, device: Device) -> tuple[Hardware, float]:
    """A row of `operators.toml`, and how many times its area is needed (or its bits, for a `per_bit` row)."""
    op = node.op
    if op in _WIRES or not node.args or isinstance(node, Access):
        return "wire", 0
    if op == "fpga_reg":
        return "register", ranges.bits(node)
    if isinstance(node, ChannelCall):
        return "channel", 1
    if op == "barrier" or op == "print":
        return op, 1
    if op == "select":
        constants = sum(arm.op == "constant" for arm in node.args[1:])
        return ("gate", 1) if constants == 2 else ("select", ranges.bits(node))
    if op == "mux" and all(choice.op == "constant" for choice in node.args[1:]):
        tables = math.ceil((len(node.args) - 1) / device.blocks.lut_entries)
        return "logic", ranges.bits(node) * tables
    if op == "mux":
        return "mux", ranges.bits(node) * (len(node.args) - 1)
    if op == "convert":
        return _conversion(node)
    if "float" in (node.type.kind, node.args[0].type.kind):
        return _float(node)
    return _integer(node, ranges, device)


def _conversion(node: Node) -> tuple[Hardware, float]:
    source, result = node.args[0].type, node.type
    if source.kind == "bool" or "float" not in (source.kind, result.kind):
        return "wire", 0
    if source.kind == result.kind:
        return "resize_float", 1
    return "to_float" if result.kind == "float" else "from_float", max(source.bits, result.bits) / 32


def _float(node: Node) -> tuple[Hardware, float]:
    if node.op == "neg":
        return "wire", 0
    single, double = _FLOAT_BY_OP.get(node.op, ("float_other", "double_other"))
    if node.args[0].type.bits <= 32:
        return single, 2 if node.op == "round" else 1  # a floor and a ceiling
    return double, 1


def _integer(node: Node, ranges: Ranges, device: Device) -> tuple[Hardware, float]:
    op, bits, constant = node.op, ranges.bits(node), integer(node.args[-1])
    widest = max(map(ranges.bits, node.args))
    if op in COMPARISONS:
        if _tests_one_bit(node.args[0], ranges) and constant is not None:
            return "wire", 0
        return "compare", widest if constant is None else widest / device.scaling.constant_compare_bits
    if op in ("and", "or", "xor"):
        return ("logic", bits) if constant is None else ("wire", 0)
    if op in ("shl", "shr", "rotate"):
        return ("shift", bits) if constant is None else ("wire", 0)
    if op in ("mul", "mul_hi", "mad_hi"):
        return _multiplier(node, ranges, device, constant)
    if op in ("div", "rem"):
        return _divider(node, ranges, device, constant)
    return "count_bits" if op in ("clz", "ctz", "popcount") else "add", max(bits, 1)


def _tests_one_bit(value: Node, ranges: Ranges) -> bool:
    mask = integer(value.args[1]) if value.op == "and" else None
    return ranges.bits(value) == 1 or (mask is not None and mask.bit_count() == 1)


def _multiplier(node: Node, ranges: Ranges, device: Device, constant: int | None) -> tuple[Hardware, float]:
    narrow, wide = sorted(min(ranges.bits(arg), node.type.bits) for arg in node.args[:2])
    digits = narrow if constant is None else (abs(constant) ^ 3 * abs(constant)).bit_count()
    if digits <= device.scaling.most_added_shifts:
        return "add", ranges.bits(node) * (digits - 1)
    half, whole, _ = sizes = device.blocks.multiplier_bits
    if narrow <= half and whole < wide <= sizes[-1]:
        wide = whole
    return _MULTIPLIERS[bisect_left(sizes, wide)], 1


def _divider(node: Node, ranges: Ranges, device: Device, constant: int | None) -> tuple[Hardware, float]:
    signed, bits = ranges.of(node.args[0])[0] < 0, ranges.bits(node.args[0])
    if constant is not None and abs(constant).bit_count() == 1:
        return ("add", bits) if signed else ("wire", 0)
    if constant is not None and (node.op == "div" or node.type.kind == "uint"):
        # A multiplication by the reciprocal, and for a remainder one more by the constant.
        return "constant_divide", bits / 32 * (1 if node.op == "div" else 2)
    area = device.scaling.divider_area[min(64, max(8, next_power_of_two(bits)))]
    if node.op == "div":
        return "signed_divide" if node.type.kind == "int" else "divide", area
    return "signed_remainder" if node.type.kind == "int" else "remainder", area

"""The graph's pure operators on arrays. Integers and bools are int64, floats are float64."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from loopsight.dataflow.graph import LibraryFunction, Node, Op
from loopsight.ir.arithmetic import COMPARISONS
from loopsight.ir.builtins import ON_FLOATS
from loopsight.ir.types import Scalar

Values = NDArray[Any]
"""One value for each point, or a single one that holds for all."""

_ON_INTEGERS: dict[Op, Callable[..., Values]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: (a - np.fmod(a, _nonzero(b))) // _nonzero(b),
    "rem": lambda a, b: np.fmod(a, _nonzero(b)),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "neg": np.negative,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "abs": np.abs,
    "fpga_reg": np.positive,
}
_ON_FLOATS: dict[Op, Callable[..., Values]] = {
    **{name: _ON_INTEGERS[name] for name in ("add", "sub", "mul", "neg", "fpga_reg")},
    **{name: ON_FLOATS[name] for name in get_args(LibraryFunction) if name in ON_FLOATS},
    "div": np.divide,
}
_SIGN_MATTERS = {"div", "rem", "shr", *COMPARISONS}


def supported(node: Node) -> bool:
    if node.type.bits > 64:
        return False
    table = _ON_FLOATS if node.type.kind == "float" else _ON_INTEGERS
    return node.op in table or node.op in COMPARISONS or node.op in ("select", "mux", "convert")


def apply(node: Node, operands: Sequence[Values]) -> Values:
    op, type = node.op, node.type
    if op == "select":
        return np.where(operands[0], operands[1], operands[2])
    if op == "mux":
        index, *choices = np.broadcast_arrays(*operands)
        return np.asarray(np.stack(choices)[np.clip(index, 0, len(choices) - 1), np.arange(len(index))])
    if op in _SIGN_MATTERS and node.args[0].type == Scalar("uint", 64):
        operands = [operand.astype(np.uint64) for operand in operands]
    if op in COMPARISONS:
        compare: Callable[..., Any] = COMPARISONS[op]
        return np.asarray(compare(*operands), np.int64)
    if type.kind == "float" or node.args[0].type.kind == "float":
        with np.errstate(all="ignore"):
            result = operands[0] if op == "convert" else _ON_FLOATS[op](*operands)
            return result.astype(np.float64 if type.kind == "float" else np.int64)
    if op == "convert":
        return _wrap(operands[0], type)
    return in_range(_ON_INTEGERS[op](*operands).astype(np.int64, copy=False), type)


def in_range(values: Values, type: Scalar) -> Values:
    """An `int` cannot overflow in a valid program, but nominal sizes could make it: leave it wide."""
    return values if type.kind == "float" or (type.kind == "int" and type.bits >= 32) else _wrap(values, type)


def noise(keys: Values, seed: int) -> Values:
    """Repeatable pseudo-random numbers below 2**24, standing in for data."""
    mixed = (keys + seed * 7919 + 1) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ (mixed >> 29)) * 0x3C79AC492BA7B653
    return np.asarray((mixed >> 32) & 0xFFFFFF)


def _wrap(values: Values, type: Scalar) -> Values:
    if type.bits >= 64:
        return values
    spare = 64 - type.bits
    return np.asarray((values << spare) >> spare if type.kind == "int" else values & ((1 << type.bits) - 1))


def _nonzero(divisor: Values) -> Values:
    return np.where(divisor == 0, 1, divisor)

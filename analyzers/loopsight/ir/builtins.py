"""The values of pure built-in functions: one table for every evaluator."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from loopsight.ir.arithmetic import Number, convert
from loopsight.ir.types import Scalar

_SAME_IN_NUMPY = (
    "sqrt cbrt hypot exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh "
    "asinh acosh atanh floor ceil trunc rint fabs copysign fmin fmax fmod sign isnan isinf isfinite "
    "degrees radians"
)
ON_FLOATS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    "powr": np.pow,
    "pown": np.pow,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp10": lambda x: np.pow(10.0, x),
    "ldexp": lambda x, power: x * np.exp2(power),
    "round": lambda x: np.trunc(x) + np.trunc(2 * (x - np.trunc(x))),
    "step": lambda edge, x: 1.0 * (x >= edge),
    "fdim": lambda x, y: np.fmax(x - y, 0),
}
"""These take numbers or arrays."""


def limits(of: Scalar) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    least = -(1 << of.bits - 1) if of.kind == "int" else 0
    return least, least + (1 << of.bits) - 1


def _saturated(value: Number, of: Scalar) -> Number:
    least, most = limits(of)
    return 0 if math.isnan(value) else min(max(value, least), most)


def _digits(value: int, of: Scalar) -> str:
    return f"{value % (1 << of.bits):0{of.bits}b}"


def _rotated(value: int, by: int, of: Scalar) -> int:
    digits, by = _digits(value, of), by % of.bits
    return int(digits[by:] + digits[:by], 2)


_ON_NUMBERS: dict[str, Callable[..., Number]] = {
    "min": lambda _, x, y: min(x, y),
    "max": lambda _, x, y: max(x, y),
    "clamp": lambda _, x, low, high: min(max(x, low), high),
    "abs": lambda _, x: abs(x),
    "abs_diff": lambda _, x, y: abs(x - y),
    "fpga_reg": lambda _, x: x,
    "hadd": lambda _, x, y: (x + y) >> 1,
    "rhadd": lambda _, x, y: (x + y + 1) >> 1,
    "mul24": lambda _, x, y: x * y,
    **dict.fromkeys(("mad", "fma", "mad24"), lambda _, x, y, z: x * y + z),
    "mul_hi": lambda of, x, y: x * y >> of.bits,
    "mad_hi": lambda of, x, y, z: (x * y >> of.bits) + z,
    "add_sat": lambda of, x, y: _saturated(x + y, of),
    "sub_sat": lambda of, x, y: _saturated(x - y, of),
    "mad_sat": lambda of, x, y, z: _saturated(x * y + z, of),
    "bitselect": lambda _, x, y, mask: x & ~mask | y & mask,
    "upsample": lambda of, high, low: high << of.bits | low % (1 << of.bits),
    "rotate": lambda of, x, by: _rotated(x, by, of),
    "popcount": lambda of, x: _digits(x, of).count("1"),
    "clz": lambda of, x: of.bits - len(_digits(x, of).lstrip("0")),
    "ctz": lambda of, x: of.bits - len(_digits(x, of).rstrip("0")),
}
"""These first take the type of their first operand."""


def evaluate(name: str, values: Sequence[Number], operand: Scalar, result: Scalar) -> Number | None:
    """None where the function is not known here, or its value is undefined."""
    try:
        if name == "convert_sat":
            return convert(_saturated(values[0], result), result)
        if name in _ON_NUMBERS:
            return convert(_ON_NUMBERS[name](operand, *values), result)
        if name in ON_FLOATS:
            with np.errstate(all="ignore"):
                return convert(float(ON_FLOATS[name](*map(np.float64, values))), result)
    except (ValueError, OverflowError, TypeError):
        pass
    return None

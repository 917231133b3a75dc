"""C's arithmetic on constants. None stands for a result that is undefined."""

import math
import operator
from collections.abc import Callable

from loopsight.ir.types import Scalar

Number = int | float

COMPARISONS: dict[str, Callable[[Number, Number], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_RING: dict[str, Callable[[Number, Number], Number]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
}
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def wrap(value: int, to: Scalar) -> int:
    value &= (1 << to.bits) - 1
    return value - (1 << to.bits) if to.kind == "int" and value >> (to.bits - 1) else value


def convert(value: Number, to: Scalar) -> Number | None:
    if to.kind == "float":
        return float(value)
    if to.kind == "bool":
        return int(value != 0)
    return wrap(int(value), to) if isinstance(value, int) or math.isfinite(value) else None


def unary(name: str, value: Number, of: Scalar) -> Number | None:
    return convert(-value, of) if name == "neg" else wrap(~int(value), of)


def binary(name: str, left: Number, right: Number, of: Scalar) -> Number | None:
    """`of` is the type of the left operand."""
    if name in COMPARISONS:
        return int(COMPARISONS[name](left, right))
    if name in _RING:
        result = _RING[name](left, right)
        return result if of.kind == "float" else wrap(int(result), of)
    if of.kind == "float":
        return left / right if name == "div" and right else None
    a, b = int(left), int(right)
    if name in _BITWISE:
        return wrap(_BITWISE[name](a, b), of)
    if name in ("shl", "shr"):
        return wrap(a << b if name == "shl" else a >> b, of) if 0 <= b < max(of.bits, 32) else None
    if b == 0:
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return wrap(quotient if name == "div" else a - quotient * b, of)

"""Interval arithmetic on C's integers."""

from collections.abc import Sequence

from loopsight.ir.types import Scalar

Interval = tuple[int, int]


def whole_range(type: Scalar) -> Interval:
    if type.kind == "int":
        return -(1 << (type.bits - 1)), (1 << (type.bits - 1)) - 1
    return 0, (1 << type.bits) - 1


def fits(interval: Interval, type: Scalar) -> bool:
    least, most = whole_range(type)
    return least <= interval[0] <= interval[1] <= most


def hull(intervals: Sequence[Interval]) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def combine(op: str, operands: Sequence[Interval], type: Scalar) -> Interval | None:
    """The result before it wraps, if the operation is known."""
    match op, operands:
        case "add", [(a, b), (c, d)]:
            return a + c, b + d
        case "sub", [(a, b), (c, d)]:
            return a - d, b - c
        case "mul", [(a, b), (c, d)]:
            corners = (a * c, a * d, b * c, b * d)
            return min(corners), max(corners)
        case "min" | "max", [(a, b), (c, d)]:
            return (min(a, c), min(b, d)) if op == "min" else (max(a, c), max(b, d))
        case "clamp", [_, (least, _), (_, most)]:
            return least, most
        case "shl", [(a, b), (c, d)] if c >= 0 and d < type.bits:
            return min(a << c, a << d), max(b << c, b << d)
        case "shr", [(a, b), (c, d)]:
            shift = c if c >= 0 and d < type.bits else 0
            return min(a >> shift, 0), max(b >> shift, 0)
        case "div", [(a, b), (c, _)] if c >= 0:
            return min(0, -(-a // max(c, 1))), max(0, b // max(c, 1))
        case "rem", [(a, b), (c, d)]:
            most = max(abs(c), abs(d), 1) - 1
            return (max(a, -most) if a < 0 else 0), max(0, min(b, most))
        case "and", [(a, b), (c, d)] if a >= 0 or c >= 0:
            return 0, min(high for low, high in ((a, b), (c, d)) if low >= 0)
        case "or" | "xor", [(a, b), (c, d)] if a >= 0 and c >= 0:
            return 0, (1 << max(b, d).bit_length()) - 1
    return None

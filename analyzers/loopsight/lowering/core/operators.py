"""The built-in operators, on operands that are already lowered."""

import re
from functools import reduce
from typing import cast

from loopsight.ir.expressions import (
    Assign,
    Binary,
    BinaryOperator,
    Conditional,
    Constant,
    Convert,
    Current,
    Dereference,
    Expression,
    Index,
    Member,
    Offset,
    Opaque,
    Swizzle,
    Unary,
)
from loopsight.ir.types import BOOL, INT, LONG, Array, Pointer, Scalar, Struct, Vector, Void
from loopsight.lowering.core import bit_fields
from loopsight.lowering.core.conversions import (
    common_type,
    convert,
    decayed,
    is_place,
    mask_type,
    promoted,
    shaped_like,
)
from loopsight.lowering.core.entities import Complex, ExactInteger, FixedPoint, Unreadable
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.core.wide_arithmetic import complex_product, exact_types
from loopsight.source.positions import Span

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem", "&": "and", "|": "or", "^": "xor"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_SHIFTS = {"<<": "shl", ">>": "shr"}
_NAMES = cast(dict[str, BinaryOperator], _ARITHMETIC | _COMPARISONS | _SHIFTS)
ALTERNATIVE_TOKENS = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "xor": "^",
    "bitand": "&",
    "bitor": "|",
    "compl": "~",
    "not_eq": "!=",
}


def truth(value: Expression) -> Expression:
    if isinstance(value.type, Vector):
        return binary("!=", value, Constant(value.type.element, value.span, 0), value.span)
    return convert(value, BOOL)


def unary(symbol: str, operand: Expression, span: Span) -> Expression:
    if symbol == "!":
        operand = truth(operand)
        return Unary(operand.type, span, "not", operand)
    of = common_type(operand.type, operand.type, span)
    if symbol == "+":
        return convert(operand, of, span)
    return Unary(of, span, "neg" if symbol == "-" else "not", convert(operand, of))


def binary(symbol: str, left: Expression, right: Expression, span: Span) -> Expression:
    if symbol in ("&&", "||"):
        return _logical(symbol, truth(left), truth(right), span)
    if symbol not in _NAMES:
        raise Unreadable(span, f"the operator `{symbol}` is not understood")
    left, right = decayed(left), decayed(right)
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _on_pointers(symbol, left, right, span)
    of = common_type(left.type, right.type, span)
    if symbol in _SHIFTS and isinstance(of, Scalar):
        of = common_type(left.type, left.type, span)
    elif (
        isinstance(of, Complex)
        and isinstance(left.type, Complex)
        and left.type == right.type
        and symbol == "*"
    ):
        return complex_product(left, right, of, span)
    elif isinstance(of, Complex) and symbol in ("==", "!="):
        sides = convert(left, of), convert(right, of)
        parts = [[Swizzle(of.element, span, side, (lane,)) for side in sides] for lane in (0, 1)]
        real, imaginary = (binary(symbol, mine, theirs, span) for mine, theirs in parts)
        return _logical("&&" if symbol == "==" else "||", real, imaginary, span)
    elif isinstance(of, Complex) and symbol in "*/":
        of = Vector(of.element, of.lanes)  # A real factor scales both parts.
        left, right = (
            Convert(of, each.span, each, True) if isinstance(each.type, Complex) else each
            for each in (left, right)
        )
        return Binary(
            Complex(of.element, of.lanes), span, _NAMES[symbol], convert(left, of), convert(right, of)
        )
    elif (isinstance(left.type, ExactInteger) or isinstance(right.type, ExactInteger)) and (
        exact := exact_types(symbol, left.type, right.type)
    ):
        of = BOOL if symbol in _COMPARISONS else exact[2]
        return Binary(of, span, _NAMES[symbol], convert(left, exact[0]), convert(right, exact[1]))
    result = mask_type(of) if symbol in _COMPARISONS else of
    if symbol in _SHIFTS and isinstance(of, FixedPoint):
        return Binary(of, span, _NAMES[symbol], left, Convert(of, right.span, right, implicit=True))
    return Binary(result, span, _NAMES[symbol], convert(left, of), convert(right, of))


def reduced(symbol: str, operands: list[Expression], span: Span) -> Expression:
    return reduce(lambda left, right: binary(symbol, left, right, span), operands)


def _logical(symbol: str, left: Expression, right: Expression, span: Span) -> Expression:
    if isinstance(left.type, Vector) or isinstance(right.type, Vector):
        return binary(symbol[0], left, right, span)
    if symbol == "&&":
        return Conditional(BOOL, span, left, right, Constant(BOOL, span, 0))
    return Conditional(BOOL, span, left, Constant(BOOL, span, 1), right)


def _on_pointers(symbol: str, left: Expression, right: Expression, span: Span) -> Expression:
    pointer, other = (left, right) if isinstance(left.type, Pointer) else (right, left)
    of = cast(Pointer, pointer.type)
    if symbol in _COMPARISONS:
        return Binary(BOOL, span, _NAMES[symbol], convert(left, of), convert(right, of))
    if symbol == "-" and isinstance(other.type, Pointer):
        distance = Binary(LONG, span, "sub", left, right)
        return Binary(LONG, span, "div", distance, Constant(LONG, span, max(of.pointee.size, 1)))
    count = _integer(other)
    if symbol == "+":
        return Offset(of, span, pointer, count)
    if symbol == "-" and pointer is left:
        signed = count.type if promoted(count.type) == count.type == INT else LONG
        return Offset(of, span, pointer, Unary(signed, count.span, "neg", convert(count, signed)))
    raise Unreadable(span, f"`{symbol}` does not apply to a pointer")


def _integer(value: Expression) -> Expression:
    if not isinstance(value.type, Scalar) or value.type.kind == "float":
        raise Unreadable(value.span, f"an index cannot be a `{describe(value.type)}`")
    return value


def conditional(condition: Expression, then: Expression, otherwise: Expression, span: Span) -> Expression:
    then, otherwise = decayed(then), decayed(otherwise)
    of = then.type
    if isinstance(otherwise.type, Pointer) and not isinstance(of, Pointer):
        of = otherwise.type
    elif of != otherwise.type and not isinstance(of, Pointer | Void):
        of = common_type(of, otherwise.type, span)
    if isinstance(of, Scalar):
        of = shaped_like(condition.type, of)
    if not isinstance(condition.type, Vector):
        condition = truth(condition)
    return Conditional(of, span, condition, convert(then, of), convert(otherwise, of))


def assign(
    symbol: str, target: Expression, value: Expression, span: Span, *, old: bool = False
) -> Expression:
    """`symbol` is the operator without its `=`."""
    if isinstance(target, Opaque):
        return Opaque(target.type, span, target.what, (*target.operands, value))
    if unit := bit_fields.unit_of(target):
        current = bit_fields.read(Current(unit.type, unit.span), unit.field, unit.span)
        return bit_fields.store(
            unit, binary(symbol, current, value, span) if symbol else value, span, old=old
        )
    if not is_place(target):
        raise Unreadable(target.span, "this cannot be assigned to")
    if symbol:
        value = binary(symbol, Current(target.type, target.span), value, span)
    return Assign(target.type, span, target, convert(value, target.type), old)


def dereference(pointer: Expression, span: Span) -> Expression:
    pointer = decayed(pointer)
    if isinstance(pointer.type, Pointer):
        return Dereference(pointer.type.pointee, span, pointer)
    if isinstance(pointer, Opaque):
        return Opaque(INT, span, pointer.what, pointer.operands)
    raise Unreadable(span, f"a `{describe(pointer.type)}` is not a pointer")


def subscript(base: Expression, index: Expression, span: Span) -> Expression:
    match base.type:
        case Array(element=element) | Vector(element=element):
            return Index(element, span, base, _integer(index))
        case Pointer():
            return Dereference(base.type.pointee, span, Offset(base.type, span, base, _integer(index)))
    if isinstance(base, Opaque):
        return Opaque(INT, span, base.what, (*base.operands, index))
    if isinstance(index.type, Array | Pointer):
        return subscript(index, base, span)
    raise Unreadable(span, f"a `{describe(base.type)}` has no elements")


def element(whole: Expression, position: int, span: Span) -> Expression:
    """Of a struct or an array."""
    if isinstance(whole.type, Struct) and 0 <= position < len(whole.type.fields):
        field = whole.type.fields[position]
        return bit_fields.read(Member(field.type, span, whole, field), field, span)
    return subscript(whole, Constant(INT, span, position), span)


def swizzle(base: Expression, name: str, span: Span) -> Expression | None:
    of = cast(Vector, base.type)
    half = (of.lanes + 1) // 2
    halves = {"lo": range(half), "hi": range(half, 2 * half), "even": range(0, 2 * half, 2)}
    halves["odd"] = range(1, 2 * half, 2)
    if name in halves:
        lanes = tuple(min(lane, of.lanes - 1) for lane in halves[name])
    elif re.fullmatch(r"[sS][0-9a-fA-F]+", name):
        lanes = tuple(int(digit, 16) for digit in name[1:])
    elif re.fullmatch(r"[xyzw]+|[rgba]+", name):
        lanes = tuple("xyzwrgba".index(letter) % 4 for letter in name)
    else:
        return None
    return lanes_of(base, lanes, span)


def lanes_of(base: Expression, lanes: tuple[int, ...], span: Span) -> Expression | None:
    of = cast(Vector, base.type)
    if not lanes or not all(0 <= lane < of.lanes for lane in lanes):
        return None
    return Swizzle(of.element if len(lanes) == 1 else Vector(of.element, len(lanes)), span, base, lanes)

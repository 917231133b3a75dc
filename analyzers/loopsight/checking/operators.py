"""The operands that each operator takes, and the type and the constant that it gives."""

import re

from loopsight.checking import c_types as ct
from loopsight.checking import conversions
from loopsight.checking.c_types import BYTES, INT, UNKNOWN, CType
from loopsight.checking.conversions import described
from loopsight.checking.parser import Mistake, Parser, UndeclaredName, Value
from loopsight.ir import arithmetic
from loopsight.ir.types import Scalar

_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ON_INTEGERS = {"%": "rem", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "shr"}
_NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "div"} | _COMPARISONS | _ON_INTEGERS
_LOGICAL = ("&&", "||")


def _ir(of: CType) -> Scalar | None:
    if of.kind != "integer" or of.name not in BYTES:
        return None
    return Scalar("bool" if of.name == "bool" else "uint" if of.name[0] == "u" else "int", 8 * BYTES[of.name])


def converted(number: int | None, to: CType) -> int | None:
    of = _ir(to)
    return None if number is None or of is None else int(arithmetic.convert(number, of) or 0)


def binary(p: Parser, symbol: str, left: Value, right: Value) -> Value:
    first, second, number = ct.decayed(left.type), ct.decayed(right.type), None
    whole = Value(UNKNOWN, left.first, right.end)
    if "unknown" in (first.kind, second.kind):
        return whole
    of: CType | None = None
    if first.is_arithmetic and second.is_arithmetic:
        common = conversions.usual(first, first if symbol in ("<<", ">>") else second)
        if symbol not in _ON_INTEGERS or first.kind == second.kind == "integer":
            of = INT if symbol in _COMPARISONS or symbol in _LOGICAL else common
        if left.number is not None and right.number is not None and symbol in _NAMES and (ir := _ir(common)):
            a, b = arithmetic.wrap(left.number, ir), arithmetic.wrap(right.number, ir)
            number = arithmetic.binary(_NAMES[symbol], a, b, ir)
    elif "vector" in (first.kind, second.kind):
        of = _on_vectors(p, symbol, left, right)
    elif first.is_scalar and second.is_scalar:
        of = _on_pointers(p, symbol, left, right)
    if of is None:
        p.refuse(whole, f"`{symbol}` does not apply to {described(p, left)} and {described(p, right)}")
        return whole
    varies = left.varies or (right.varies and symbol not in _LOGICAL)
    return Value(of, left.first, right.end, False, number if isinstance(number, int) else None, varies)


def _on_vectors(p: Parser, symbol: str, left: Value, right: Value) -> CType | None:
    own, other = (left, right) if left.type.kind == "vector" else (right, left)
    of, second = own.type.plain, other.type
    if not (second.is_arithmetic or second.kind == "vector"):
        return None
    if symbol in _ON_INTEGERS and not (of.is_integral and second.is_integral):
        return None
    if symbol in ("<<", ">>"):
        return of if own is left and ct.lanes_of(second) in (1, of.length) else None
    if second.kind == "vector" and ct.differ(of, second):
        conversions.check_assignable(p, other, of)
    elif second.is_arithmetic and second.name in BYTES and symbol not in _LOGICAL:
        mine, theirs = ((each.kind == "float", BYTES[each.name]) for each in (of.target, second))
        if theirs > mine:
            message = f"{described(p, other)} is of a wider type than the elements of {described(p, own)}"
            p.refuse(other, message, f"cast it to `{of.name}`", recent=True)
    return ct.mask(of) if symbol in _COMPARISONS or symbol in _LOGICAL else of


def _on_pointers(p: Parser, symbol: str, left: Value, right: Value) -> CType | None:
    first, second = ct.decayed(left.type), ct.decayed(right.type)
    if symbol in _LOGICAL:
        return INT
    if first.kind == second.kind and (symbol == "-" or symbol in _COMPARISONS):
        if not conversions.may_be_null(left):
            conversions.check_spaces(p, right, first, either_way=True)
        if symbol == "-":
            return None if ct.differ(first, second) else ct.scalar("long")
        return INT
    if "integer" not in (first.kind, second.kind):
        return None
    if symbol == "+" or (symbol == "-" and first.kind == "pointer"):
        return (first if first.kind == "pointer" else second).plain
    return INT if symbol in _COMPARISONS else None


def unary(p: Parser, symbol: str, first: int, operand: Value) -> Value:
    of, number = ct.decayed(operand.type), operand.number
    whole = Value(UNKNOWN, first, operand.end, symbol == "*")
    if of.kind == "unknown":
        return whole
    match symbol:
        case "*" if of.kind == "pointer":
            return whole._replace(type=of.target, varies=operand.varies)
        case "&" if operand.is_place and not operand.lanes:
            return whole._replace(type=ct.pointer(operand.type))
        case "!" if of.is_scalar or of.kind == "vector":
            return whole._replace(type=ct.mask(of), varies=operand.varies)
        case "+" | "-" | "~" if of.is_integral or (symbol != "~" and of.kind in ("float", "vector")):
            of = conversions.promoted(of) if of.is_arithmetic else of.plain
            number = None if number is None else {"+": number, "-": -number, "~": ~number}[symbol]
            return whole._replace(type=of, number=converted(number, of), varies=operand.varies)
    p.refuse(whole, f"`{symbol}` does not apply to {described(p, operand)}")
    return whole


def stepped(p: Parser, symbol: str, target: Value, first: int) -> Value:
    if target.type.is_scalar or target.type.is_integral:
        conversions.check_writable(p, target)
    else:
        message = f"`{symbol}` does not apply to {described(p, target)}"
        p.refuse(target, message, recent=target.type.kind == "vector")
    return Value(target.type.plain, first, p.at, varies=True)


def assigned(p: Parser, symbol: str, target: Value, value: Value) -> Value:
    known = len(p.mistakes)
    conversions.check_writable(p, target)
    if len(p.mistakes) == known:
        result = value if symbol == "=" else binary(p, symbol[:-1], target, value)
        conversions.check_assignable(p, result, target.type)
    return Value(target.type.plain, target.first, value.end, varies=True)


def conditional(p: Parser, test: Value, then: Value, otherwise: Value) -> Value:
    first, second = ct.decayed(then.type), ct.decayed(otherwise.type)
    kinds, of = {first.kind, second.kind}, UNKNOWN
    whole = Value(UNKNOWN, test.first, otherwise.end)
    if test.type.kind == "float" or (test.type.kind == "vector" and not test.type.is_integral):
        p.refuse(
            test, f"{described(p, test)} cannot be the condition of `?:`", "compare it with 0", recent=True
        )
    elif test.type.kind != "vector":
        conversions.check_condition(p, test)
    if test.type.kind in ("vector", "unknown") or kinds & {"unknown", "void"}:
        return whole
    if first.is_arithmetic and second.is_arithmetic:
        of = conversions.usual(first, second)
    elif kinds == {"pointer"}:
        if not conversions.may_be_null(then):
            conversions.check_spaces(p, otherwise, first, either_way=True)
        of = first.plain if first.plain == second.plain else UNKNOWN
    elif kinds == {"pointer", "integer"}:
        of = (first if first.kind == "pointer" else second).plain
    elif not ct.differ(first, second) or (kinds <= {"vector", "integer", "float"} and len(kinds) > 1):
        of = (second if first.is_arithmetic else first).plain
    else:
        p.refuse(whole, f"the arms {described(p, then)} and {described(p, otherwise)} have no common type")
    chosen = None if test.number is None else then if test.number else otherwise
    number = converted(chosen.number, of) if chosen else None
    return whole._replace(type=of, number=number, varies=(chosen or test).varies)


def subscript(p: Parser, base: Value, index: Value) -> Value:
    whole = Value(UNKNOWN, base.first, p.at, True, varies=base.varies or index.varies)
    if base.type.kind == "integer" and index.type.kind in ("pointer", "array", "unknown"):
        base, index = index, base
    of = base.type
    if of.kind not in ("pointer", "array", "vector", "unknown"):
        p.refuse(base, f"{described(p, base)} has no elements to subscript")
        return whole
    conversions.check_integer(p, index, "a subscript")
    return whole._replace(type=of.target.qualified(of.const, of.space) if of.kind == "vector" else of.target)


def member(p: Parser, base: Value, symbol: str, name: str) -> Value:
    of, whole = base.type, Value(UNKNOWN, base.first, p.at, True)
    points = of.kind in ("pointer", "array")
    if of.kind == "unknown" or (points and of.target.kind == "unknown"):
        return whole
    if points:
        of = of.target
    if of.kind not in ("record", "vector"):
        p.refuse(whole, f"{described(p, base)} has no members")
    elif points != (symbol == "->"):
        what, other = ("a pointer", "->") if points else ("no pointer", ".")
        p.refuse(whole, f"{described(p, base)} is {what}", f"write `{other}{name}`")
    elif of.kind == "vector":
        if lanes := _components(name, ct.lanes_of(of)):
            picked = ct.vector(of.target, len(lanes)).qualified(of.const, of.space)
            return Value(picked, base.first, p.at, points or base.is_place, None, base.varies, lanes)
        p.refuse(whole, f"`{of}` has no component `{name}`")
    elif found := field_type(p, of, name, p.at - 1):
        found = found.qualified(of.const, of.space)
        return Value(
            found, base.first, p.at, points or base.is_place or found.kind == "array", None, base.varies
        )
    return whole


def field_type(p: Parser, record: CType, name: str, position: int) -> CType | None:
    pending = [record]
    for each in pending:
        for own, of in p.members(each) or ():
            if own == name or (not own and of.kind == "unknown"):
                return of
            if not own:
                pending.append(of)
    span = p.span(position, position)
    lack = "is not defined, so it has" if p.members(record) is None else "has"
    suspect = UndeclaredName(record.name.split()[-1] if p.members(record) is None else name, span, "member")
    p.mistakes.append(Mistake(span, f"`{record}` {lack} no member `{name}`", suspects=(suspect,)))
    return None


def _components(name: str, count: int) -> tuple[int, ...]:
    """Empty if there are no such."""
    if name in ("lo", "hi", "even", "odd"):
        return tuple(range((count + 1) // 2))
    if re.fullmatch(r"[sS][0-9a-fA-F]+", name):
        lanes = tuple(int(digit, 16) for digit in name[1:])
    elif re.fullmatch(r"[xyzw]+|[rgba]+", name):
        lanes = tuple("xyzwrgba".index(letter) % 4 for letter in name)
    else:
        return ()
    return lanes if max(lanes) < count and len(lanes) in (1, *ct.LANES) else ()

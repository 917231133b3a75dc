"""Initialisers, with designators and with inner braces left out."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.checking import c_types as ct
from loopsight.checking import conversions, expressions, operators
from loopsight.checking.c_types import UNKNOWN, CType
from loopsight.checking.parser import Parser, Value


@dataclass(slots=True)
class _Cursor:
    """The next part of an aggregate to be given a value."""

    of: CType
    at: int = 0


def initialiser(p: Parser, of: CType) -> Value:
    """Its type is `of`, but that an array's length is no longer left out."""
    if p.word == "{":
        value = _braced(p, of)
    else:
        value = expressions.assignment(p)
        if of.kind != "array":
            conversions.check_assignable(p, value, of)
        elif value.type.kind != "unknown" and not _is_string(p, value):
            p.refuse(value, "an array is initialised by a list in braces")
    return value._replace(type=of._replace(length=None) if of.length == -1 else of)


def check_lanes(p: Parser, whole: Value, items: list[Value]) -> None:
    of = whole.type
    if of.kind != "vector" or any(item.type.kind == "unknown" for item in items):
        return
    for item in items:
        conversions.check_assignable(p, item, ct.vector(of.target, ct.lanes_of(item.type)))
    if items and (given := sum(ct.lanes_of(item.type) for item in items)) != of.length:
        p.refuse(
            whole, f"`{of}` has {of.length} components, and is given {given}", recent=given < ct.lanes_of(of)
        )


def _is_string(p: Parser, value: Value) -> bool:
    return value.type.kind == "array" and any(word[-1] == '"' for word in p.words[value.first : value.end])


def _braced(p: Parser, of: CType) -> Value:
    first, path, items = p.at, [_Cursor(of)], []
    p.expect("{")
    while p.word != "}":
        if p.word in (".", "[") or (p.is_name() and p.peek() == ":"):
            path = _designated(p, of)
        if p.word == "{":
            items.append(_braced(p, _part(p, path[-1]) or UNKNOWN))
        else:
            items.append(expressions.assignment(p))
            _place(p, items[-1], path)
        path[-1].at += 1
        while len(path) > 1 and _part(p, path[-1]) is None:
            path.pop()
            path[-1].at += 1
        if not p.accept(","):
            break
    if not p.accept("}"):
        raise p.unexpected("`,` or `}`", after=True)
    number = items[0].number if items and of.kind == "integer" else None
    whole = Value(of, first, p.at, False, number, any(item.varies for item in items))
    check_lanes(p, whole, items)
    return whole


def _part(p: Parser, cursor: _Cursor) -> CType | None:
    """None past the end, where values are allowed and ignored."""
    of = cursor.of
    if of.kind == "array":
        return None if of.length is not None and 0 <= of.length <= cursor.at else of.target
    if of.kind == "record":
        members = (p.members(of) or ())[: 1 if of.is_union else None]
        return members[cursor.at][1] if cursor.at < len(members) else None
    return UNKNOWN if of.kind in ("vector", "unknown") else None if cursor.at else of


def _place(p: Parser, value: Value, path: list[_Cursor]) -> None:
    """Enters the aggregates whose braces are left out."""
    if _is_string(p, value) and path[-1].of.kind == "array" and path[-1].of.target.kind == "integer":
        return
    while (part := _part(p, path[-1])) and part.kind in ("array", "record", "vector", "unknown"):
        if part.kind != "unknown" and value.type.kind == part.kind and not ct.differ(value.type, part):
            return
        is_unclear = part.kind in ("vector", "unknown") or (part.kind == "array" and part.length is None)
        if is_unclear or value.type.kind == "unknown" or _is_string(p, value) or len(path) > 64:
            path[:] = [_Cursor(UNKNOWN)]
            return
        path.append(_Cursor(part))
    if value.type.kind == "unknown":
        path[:] = [_Cursor(UNKNOWN)]  # A macro may stand for several values.
    elif part:
        conversions.check_assignable(p, value, part)


def _designated(p: Parser, of: CType) -> list[_Cursor]:
    """What follows a designated value is not checked, unless it is designated too."""
    if p.is_name():  # GNU's `name: value`.
        p.go_to(p.at + 2)
        return [_Cursor(UNKNOWN)]
    while p.word in (".", "["):
        first = p.at
        if p.accept("."):
            name = p.name()
            of = (operators.field_type(p, of, name, first + 1) if of.kind == "record" else None) or UNKNOWN
            continue
        p.expect("[")
        index = expressions.constant(p, "a designator")
        if p.accept("..."):
            index = expressions.constant(p, "a designator")
        p.expect("]")
        if of.kind == "array" and index is not None and 0 < (of.length or 0) <= index:
            p.refuse(first + 1, f"`{of}` has no element {index}")
        of = of.target if of.kind == "array" else UNKNOWN
    p.accept("=")
    return [_Cursor(UNKNOWN), _Cursor(CType("array", inner=of, length=1))]

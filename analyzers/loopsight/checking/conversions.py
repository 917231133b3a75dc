"""Which values may be assigned, cast and tested."""

from loopsight.checking import c_types as ct
from loopsight.checking.c_types import BYTES, INT, SOME_INTEGER, CType
from loopsight.checking.parser import Parser, Value


def described(p: Parser, value: Value) -> str:
    return f"{p.quote(value)} (`{value.type}`)"


def promoted(of: CType) -> CType:
    if of.kind == "integer" and of.name not in BYTES:
        return SOME_INTEGER
    return INT if of.kind == "integer" and BYTES[of.name] < 4 else ct.scalar(of.name)


def usual(left: CType, right: CType) -> CType:
    """The usual arithmetic conversions."""
    return max(
        promoted(left),
        promoted(right),
        key=lambda of: (of.kind == "float", BYTES.get(of.name, 16), of.name[0] == "u"),
    )


def may_be_null(value: Value) -> bool:
    is_candidate = value.type.kind == "integer" or (value.type.target.kind == "void" and value.number == 0)
    return is_candidate and not value.varies and not value.number


def space_of(p: Parser, pointer: CType) -> str:
    return pointer.target.space or ("generic" if p.language.generic else "private")


def _reaches(p: Parser, source: CType, to: CType) -> bool:
    """Whether the one pointer's address space lies within the other's."""
    mine, theirs = space_of(p, source), space_of(p, to)
    unknown = "unknown" in (source.target.kind, to.target.kind)
    return unknown or mine == theirs or (theirs == "generic" and mine != "constant")


def check_spaces(p: Parser, value: Value, to: CType, *, either_way: bool = False) -> None:
    source = ct.decayed(value.type)
    if may_be_null(value) or _reaches(p, source, to) or (either_way and _reaches(p, to, source)):
        return
    mine, theirs = space_of(p, source), space_of(p, to)
    remedy = f"make that pointer `{mine}`, or copy the data"
    if not to.target.space and not p.language.generic and mine != "constant":
        remedy = f"a pointer that names no address space is `private` before `-cl-std=CL2.0`: add `{mine}`"
    p.refuse(value, f"{p.quote(value)} points to {mine} memory, and `{to}` to {theirs} memory", remedy)


def check_assignable(p: Parser, value: Value, to: CType) -> None:
    """As in an assignment, an initialiser, an argument or a `return`."""
    source, recent = ct.decayed(value.type), False
    match source.kind, to.kind:
        case ("unknown", _) | (_, "unknown") | ("integer" | "float", "integer" | "float" | "vector"):
            return
        case "pointer", "pointer":
            check_spaces(p, value, to)
            return
        case ("pointer", "integer") | ("integer", "pointer"):
            if to.name == "bool" or (to.kind == "pointer" and may_be_null(value)):
                return
            recent = True
        case "vector", "vector" if ct.differ(source, to):
            recent = source.size == to.size
        case ("vector", "vector") | ("record", "record") | ("channel", "channel") if not ct.differ(
            source, to
        ):
            return
    remedy = (
        f"use `convert_{to}`" if source.kind == to.kind == "vector" and source.length == to.length else ""
    )
    wanted = (
        f"a {to.kind}" if to.kind in ("pointer", "channel") and to.target.kind == "unknown" else f"`{to}`"
    )
    p.refuse(value, f"{described(p, value)} does not convert to {wanted}", remedy, recent=recent)


def check_cast(p: Parser, value: Value, to: CType) -> None:
    source = ct.decayed(value.type)
    match source.kind, to.kind:
        case "pointer", "pointer":
            check_spaces(p, value, to, either_way=True)
        case (_, "void") | ("pointer", "integer") | ("integer", "pointer"):
            pass
        case _, "record" if to.is_union:
            pass
        case "vector", "integer" if source.size == to.size or to.size is None:
            pass
        case _:
            check_assignable(p, value, to)


def check_condition(p: Parser, value: Value) -> None:
    if not ct.decayed(value.type).is_scalar:
        remedy = "use `any` or `all`" if value.type.kind == "vector" else ""
        p.refuse(value, f"{described(p, value)} cannot be a condition", remedy)


def check_integer(p: Parser, value: Value, what: str) -> bool:
    if sound := value.type.kind in ("integer", "unknown"):
        return sound
    p.refuse(value, f"{what} must be an integer, which {described(p, value)} is not")
    return False


def check_writable(p: Parser, target: Value) -> None:
    of = target.type
    if of.kind == "unknown" and not of.const:
        return
    if not target.is_place or of.kind in ("array", "channel", "void"):
        p.refuse(target, f"{described(p, target)} cannot be assigned to")
    elif of.const or of.space == "constant":
        word = "in `constant` memory" if of.space == "constant" else "`const`"
        p.refuse(target, f"{p.quote(target)} is {word}, and cannot be changed")
    elif len(set(target.lanes)) < len(target.lanes):
        p.refuse(target, f"{p.quote(target)} names a component twice, and cannot be assigned to")
    elif of.kind == "record" and any(member.const for _, member in p.members(of) or ()):
        p.refuse(target, f"{p.quote(target)} has a `const` member, and cannot be assigned to")

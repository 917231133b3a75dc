"""Types as OpenCL C has them, with their qualifiers and address spaces, which the IR's types leave out."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple

Kind = Literal[
    "unknown", "void", "integer", "float", "vector", "pointer", "array", "record", "function", "channel"
]
BYTES = {
    "bool": 1,
    "char": 1,
    "uchar": 1,
    "short": 2,
    "ushort": 2,
    "int": 4,
    "uint": 4,
    "long": 8,
    "ulong": 8,
}
BYTES |= {"half": 2, "float": 4, "double": 8}
LANES = (2, 3, 4, 8, 16)


class CType(NamedTuple):
    kind: Kind
    name: str = ""
    """Of a scalar, a vector's element, a record or a function. Not in `BYTES` if its width is not known."""
    inner: CType | None = None
    """What is pointed to, held, carried or returned."""
    length: int | None = None
    """Of a vector or an array. None if it is not known, and -1 if it is left out."""
    identity: Hashable = None
    parameters: tuple[CType, ...] | None = None
    """None for a function whose calls are not checked here."""
    is_union: bool = False
    const: bool = False
    space: str = ""

    @property
    def target(self) -> CType:
        return self.inner or UNKNOWN

    @property
    def plain(self) -> CType:
        return self._replace(const=False, space="") if self.const or self.space else self

    @property
    def is_arithmetic(self) -> bool:
        return self.kind in ("integer", "float")

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("integer", "float", "pointer", "unknown")

    @property
    def is_integral(self) -> bool:
        return self.kind == "integer" or (self.kind == "vector" and self.target.kind == "integer")

    @property
    def size(self) -> int | None:
        if self.kind in ("vector", "array"):
            count, each = 4 if self.kind == "vector" and self.length == 3 else self.length, self.target.size
            return count * each if count and count > 0 and each else None
        return BYTES.get(self.name) if self.is_arithmetic else None

    def qualified(self, const: bool = False, space: str = "") -> CType:
        """Those of an array are its elements'."""
        if not (const or space):
            return self
        inner = self.target.qualified(const, space) if self.kind == "array" else self.inner
        return self._replace(inner=inner, const=const or self.const, space=space or self.space)

    def __str__(self) -> str:
        match self.kind:
            case "pointer":
                to = self.target
                return f"{to.space and to.space + ' '}{'const ' * to.const}{to} *".replace("* *", "**")
            case "array":
                element, bracket, rows = str(self.target).partition("[")
                return f"{element}[{max(self.length or 0, 0) or ''}]{bracket}{rows}"
            case "vector":
                return f"{self.name}{self.length}"
            case "channel":
                return f"channel {self.target}"
        return self.name or ("?" if self.kind == "unknown" else self.kind)


def scalar(name: str) -> CType:
    return CType("float" if name in ("half", "float", "double") else "integer", name)


def vector(element: CType, lanes: int) -> CType:
    return CType("vector", element.name, element.plain, lanes) if lanes > 1 else element.plain


def pointer(to: CType) -> CType:
    return CType("pointer", inner=to)


def lanes_of(of: CType) -> int:
    return of.length or 1 if of.kind == "vector" else 1


def mask(of: CType) -> CType:
    """What comparing two of them gives."""
    if of.kind != "vector":
        return INT
    return vector(scalar({1: "char", 2: "short", 4: "int", 8: "long"}[BYTES[of.name]]), lanes_of(of))


def decayed(of: CType) -> CType:
    return pointer(of.target) if of.kind == "array" else of


def differ(first: CType, second: CType) -> bool:
    """Whether they surely do, their own qualifiers aside."""
    if "unknown" in (first.kind, second.kind):
        return False
    if first.kind != second.kind:
        return True
    if first.is_arithmetic:
        return first.name != second.name and first.name in BYTES and second.name in BYTES
    if first.kind == "record":
        return first.identity != second.identity
    if (first.length or 0) > 0 and (second.length or 0) > 0 and first.length != second.length:
        return True
    return differ(first.target, second.target)


UNKNOWN, VOID = CType("unknown"), CType("void")
INT, ULONG = scalar("int"), scalar("ulong")
SOME_INTEGER = CType("integer", "integer")

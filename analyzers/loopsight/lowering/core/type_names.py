"""The names of built-in types, in both directions."""

import re
from functools import cache

from loopsight.ir.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UINT,
    ULONG,
    VOID,
    Array,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
)
from loopsight.lowering.core.entities import ExactInteger, FixedPoint

_SCALARS = {
    "bool": BOOL,
    "char": Scalar("int", 8),
    "uchar": Scalar("uint", 8),
    "short": Scalar("int", 16),
    "ushort": Scalar("uint", 16),
    "int": INT,
    "uint": UINT,
    "long": LONG,
    "ulong": ULONG,
    "half": HALF,
    "float": FLOAT,
    "double": DOUBLE,
}
KEYWORD_TYPES: dict[str, Type] = {"int": INT, "float": FLOAT, "double": DOUBLE, "void": VOID}
"""No declaration can give these names another meaning."""
_ALIASES: dict[str, Type] = {
    "void": VOID,
    "_Bool": BOOL,
    **dict.fromkeys(["FPhalf", "bfloat16", "_Float16"], HALF),
    **dict.fromkeys(["FPsingle", "float_t"], FLOAT),
    **dict.fromkeys(["FPdouble", "double_t"], DOUBLE),
    "byte": _SCALARS["uchar"],
    "schar": _SCALARS["char"],
    "__int128": Scalar("int", 128),
    **dict.fromkeys(["size_t", "uintptr_t", "uintmax_t", "ulonglong"], ULONG),
    **dict.fromkeys(["ssize_t", "ptrdiff_t", "intptr_t", "intmax_t", "longlong", "off_t"], LONG),
    **dict.fromkeys(["signed", "event_t", "device_event", "wchar_t", "atomic_flag"], INT),
    **dict.fromkeys(["unsigned", "cl_mem_fence_flags"], UINT),
}
_VECTOR = re.compile(r"([a-z]+)(2|3|4|8|16)")
_SIZED = re.compile(r"(?:__)?(u?)_?int(?:_fast|_least)?([1-9]\d{0,3})_tt?")
_C_NAMES = {of: re.sub("^u", "unsigned ", name) for name, of in _SCALARS.items()}


@cache
def builtin_type(name: str) -> Type | None:
    if name in _ALIASES:
        return _ALIASES[name]
    if name.startswith("atomic_"):
        return builtin_type(name.removeprefix("atomic_"))
    name = name.removeprefix("cl_")
    if name in _SCALARS:
        return _SCALARS[name]
    if (match := _VECTOR.fullmatch(name)) and match[1] in _SCALARS:
        return Vector(_SCALARS[match[1]], int(match[2]))
    if match := _SIZED.fullmatch(name):
        bits = int(match[2])
        return (Scalar if bits in (8, 16, 32, 64) else ExactInteger)("uint" if match[1] else "int", bits)
    return None


def sized_type(words: list[str]) -> Scalar:
    """For such as `unsigned long int`."""
    if "double" in words:
        return DOUBLE
    bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    return Scalar("uint" if "unsigned" in words else "int", 128 if "__int128" in words else bits)


def describe(of: Type) -> str:
    match of:
        case FixedPoint():
            written = of.bits, of.bits - of.fraction, str(of.kind == "int").lower(), *of.modes
            return f"ac_fixed<{', '.join(map(str, written))}>"
        case Scalar():
            return _C_NAMES.get(of, f"{of.kind}{of.bits}_t")
        case Vector():
            return f"{describe(of.element).replace('unsigned ', 'u')}{of.lanes}"
        case Array():
            return f"{describe(of.element)}[{of.length or ''}]"
        case Pointer():
            return f"{describe(of.pointee)}*"
        case Struct():
            return of.name
    return "void"

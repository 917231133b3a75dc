"""The names that OpenCL C declares, and overload resolution among its built-in functions."""

import re
import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from loopsight.checking import c_types as ct
from loopsight.checking.c_types import BYTES, INT, SOME_INTEGER, ULONG, UNKNOWN, VOID, CType

_TABLE = tomllib.loads(files(__package__).joinpath("builtins.toml").read_text(encoding="utf-8"))
_ELEMENT = "(u?(?:char|short|int|long)|half|float|double)"
CONVERSION = re.compile(rf"(convert|as)_{_ELEMENT}(2|3|4|8|16)?((?:_sat)?(?:_rt[ezpn])?)")
_SIZED_INTEGER = re.compile(r"u?int\d+_tt?")
_INTEGERS = "char uchar short ushort int uint long ulong"
_SETS = {"floats": "float double", "integers": _INTEGERS, "numbers": f"{_INTEGERS} float double"}
_TYPES = {
    **{name: ct.scalar(name) for name in ("uchar", "ushort", "uint", "ulong")},
    **{
        f"{name}{lanes}": ct.vector(ct.scalar(name), lanes)
        for name in BYTES
        for lanes in ct.LANES
        if name != "bool"
    },
    **{name: ULONG._replace(identity=name) for name in ("size_t", "uintptr_t")},
    **{name: ct.scalar("long")._replace(identity=name) for name in ("ptrdiff_t", "intptr_t")},
    **dict.fromkeys(_TABLE["opaque"].split(), UNKNOWN),
    "cl_mem_fence_flags": ct.scalar("uint"),
}
_NOTATION = {"?": UNKNOWN, "*": ct.pointer(UNKNOWN), "void": VOID, "channel": CType("channel")}
_EXACT, _PROMOTION, _CONVERSION, _SPLAT = range(4)
PLAIN = {name: form.split() for form, names in _TABLE["plain"].items() for name in names.split()}
OVERLOADED: dict[str, list[tuple[list[str], list[str]]]] = defaultdict(list)
for _key, _names in _TABLE["overloaded"].items():
    _elements, _form = _key.split(": ")
    for _name in _names.split():
        OVERLOADED[_name].append((_SETS.get(_elements, _elements).split(), _form.split()))


def names() -> list[str]:
    """Those that are listed one by one."""
    return [*_TYPES, *PLAIN, *OVERLOADED, *_TABLE["fences"].split()]


@cache
def _pattern(key: str) -> re.Pattern[str]:
    return re.compile("|".join(_TABLE[key].split()))


@lru_cache(maxsize=4096)
def find(name: str) -> tuple[Literal["typedef", "function", "enumerator"], CType] | None:
    if name in _TYPES or _SIZED_INTEGER.fullmatch(name):
        return "typedef", _TYPES.get(name, SOME_INTEGER)
    if name in PLAIN or name in OVERLOADED or CONVERSION.fullmatch(name):
        return "function", CType("function", name, identity="built-in")
    if _pattern("fences").fullmatch(name):
        return "enumerator", SOME_INTEGER
    if _pattern("constants").fullmatch(name):
        return "enumerator", UNKNOWN
    return ("function", CType("function", name)) if _pattern("unchecked").fullmatch(name) else None


def noted(letters: str, generic: CType = UNKNOWN) -> CType:
    """The type that the table's notation means, where T is `generic`."""
    element, lanes = ct.scalar(generic.name), ct.lanes_of(generic)
    match letters:
        case "T" | "S":
            return generic if letters == "T" else element
        case "I" | "U":
            return ct.vector(
                INT if letters == "I" else ct.scalar(f"u{generic.name.removeprefix('u')}"), lanes
            )
        case "M":
            return ct.mask(generic)
    return _NOTATION.get(letters) or ct.scalar(letters)


@lru_cache(maxsize=4096)
def best_results(name: str, arguments: tuple[CType, ...]) -> list[CType]:
    """The results of the forms that no other fits better. There is just one if the call is sound."""
    lanes = max(map(ct.lanes_of, arguments))
    viable: dict[tuple[CType, ...], tuple[list[int], CType]] = {}
    for elements, form in OVERLOADED[name]:
        for element in elements:
            result, *parameters = (noted(each, ct.vector(ct.scalar(element), lanes)) for each in form)
            ranks = [rank for rank in map(_rank, arguments, parameters) if rank is not None]
            if len(ranks) == len(parameters):
                viable[tuple(parameters)] = ranks, result

    def is_beaten(mine: list[int]) -> bool:
        return any(theirs != mine and all(map(int.__le__, theirs, mine)) for theirs, _ in viable.values())

    return [result for ranks, result in viable.values() if not is_beaten(ranks)]


def _rank(given: CType, wanted: CType) -> int | None:
    if not ct.differ(given, wanted):
        return _EXACT
    if not given.is_arithmetic:
        return None
    if wanted.kind == "vector":
        return _SPLAT
    promotes = (wanted == INT and given.kind == "integer" and BYTES[given.name] < 4) or (
        (given.name, wanted.name) == ("float", "double")
    )
    return _PROMOTION if promotes else _CONVERSION

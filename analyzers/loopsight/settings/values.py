"""The kinds of value that settings take: how each is checked, and how it is described to editors."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from loopsight.settings.shell_words import split_words
from loopsight.source.files import normal_path

_LARGEST = 2**64


@dataclass(frozen=True)
class Kind:
    """`parse` takes a value from TOML, JSON or the command line, and the folder that paths start from.

    It raises `ValueError` with what was expected. A later `single` value replaces an earlier one,
    a `list` is extended, and a `table` is updated name by name.
    """

    parse: Callable[[object, Path], Any]
    schema: dict[str, Any]
    shape: Literal["single", "list", "table"] = "single"


def resolve_path(path: str, base: Path) -> str:
    """`${workspaceFolder}`, as editors write it, is the folder that relative paths start from."""
    return normal_path(base / re.sub(r"^\$\{workspace(Folder|Root)\}", ".", path).replace("\\", "/"))


def _text(value: object, _: Path = Path()) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("text in quotes")
    return value


def _switch(value: object, _: Path) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _path(value: object, base: Path) -> str:
    return resolve_path(_text(value), base)


def header_path(value: object, base: Path) -> str:
    """As `-include` finds it: in the folder, or else by its name among the include folders."""
    path = _path(value, base)
    return path if Path(path).exists() else _text(value).replace("\\", "/")


def _board(value: object, base: Path) -> str:
    name = _text(value)
    return resolve_path(name, base) if re.search(r"[/\\]|\.xml$", name) else name


def _release(value: object, _: Path) -> str:
    if not (match := re.fullmatch(r"(\d{2,4}\.\d)(\.\d+)*", str(value))):
        raise ValueError("a release such as 19.4 or 2023.1")
    return match[1]


def _number(value: object) -> float:
    try:
        number = float(value) if isinstance(value, str | int | float) and value is not True else math.nan
    except (ValueError, OverflowError):
        return math.nan
    return number if abs(number) <= _LARGEST else math.nan


def _integer(value: object, _: Path = Path()) -> int:
    if not _number(str(value)).is_integer() and not re.fullmatch(r"0[xX][\da-fA-F]{1,16}", str(value)):
        raise ValueError("a whole number")
    try:
        return int(str(value), 0)
    except ValueError:
        return int(_number(value))


def _at_least(least: int) -> Callable[[object, Path], int]:
    def parse(value: object, _: Path) -> int:
        if (number := _integer(value)) < least:
            raise ValueError(f"a whole number from {least} up")
        return number

    return parse


def _between(least: float, most: float) -> Kind:
    def parse(value: object, _: Path) -> float:
        if not least <= (number := _number(value)) <= most:
            raise ValueError(f"a number from {least} to {most}")
        return number

    return Kind(parse, {"type": "number", "minimum": least, "maximum": most})


def _sizes(value: object, base: Path) -> tuple[int, ...]:
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else [value]
    if not 1 <= len(parts) <= 3:
        raise ValueError("one to three sizes")
    return tuple(_at_least(1)(part, base) for part in parts)


def _flags(value: object, _: Path) -> tuple[str, ...]:
    parts = value if isinstance(value, list) else [value]
    return tuple(word for part in parts for word in split_words(_text(part)))


def _codes(value: object, _: Path) -> tuple[str, ...]:
    parts = value if isinstance(value, list) else [value]
    return tuple(code for part in parts for code in _text(part).replace(",", " ").split())


def _macro_body(value: object, _: Path) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError("a number or text for each macro")
    return str(int(value) if isinstance(value, bool) else value)


def _list_of(parse: Callable[[object, Path], str]) -> Kind:
    def parse_all(value: object, base: Path) -> tuple[str, ...]:
        return tuple(parse(item, base) for item in (value if isinstance(value, list) else [value]))

    return Kind(parse_all, {"type": ["array", "string"], "items": {"type": "string"}}, "list")


def _table_of(
    parse: Callable[[object, Path], object], schema: dict[str, Any], bare: str | None = None
) -> Kind:
    """A table, or a list of `NAME=VALUE`. `bare` is the value of a name that stands alone."""

    def pair(item: object) -> tuple[str, object]:
        name, equals, value = _text(item).partition("=")
        if not name or (not equals and bare is None):
            raise ValueError("NAME=VALUE")
        return name.strip(), value if equals else bare

    def parse_all(value: object, base: Path) -> tuple[tuple[str, object], ...]:
        if not isinstance(value, dict | list):
            raise ValueError("a table such as { N = 1024 }")
        pairs = value.items() if isinstance(value, dict) else map(pair, value)
        return tuple((name, parse(item, base)) for name, item in pairs)

    described = {"type": ["object", "array"], "additionalProperties": schema, "items": {"type": "string"}}
    return Kind(parse_all, described, "table")


_POSITIVE = {"type": "integer", "minimum": 1}

SWITCH = Kind(_switch, {"type": "boolean"})
NAMES = _list_of(_text)
PATH = Kind(_path, {"type": "string"})
PATHS = _list_of(_path)
HEADERS = _list_of(header_path)
BOARD = Kind(_board, {"type": "string"})
RELEASE = Kind(_release, {"type": ["string", "number"]})
FLAGS = Kind(_flags, PATHS.schema, "list")
CODES = Kind(_codes, PATHS.schema, "list")
MACROS = _table_of(_macro_body, {"type": ["string", "number", "boolean"]}, bare="1")
REASONS = _table_of(_text, {"type": "string"})
INTEGERS = _table_of(_integer, {"type": "integer"})
INDICES = _table_of(_at_least(0), {"type": "integer", "minimum": 0})
SIZES = Kind(_sizes, {"type": ["array", "integer"], "items": _POSITIVE, "maxItems": 3})
POSITIVE = Kind(_at_least(1), _POSITIVE)
MEGAHERTZ = _between(1, 2000)
PERCENTAGE = _between(1, 100)

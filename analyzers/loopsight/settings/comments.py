"""The sizes that `// loopsight:` comments state."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_COMMENT = re.compile(r"(?://|/\*)[ \t]*loopsight:(.*?)(?:\*/|//|$)")
_NUMBER = r"0[xX][\da-fA-F]{1,15}|\d{1,3}(?:[,'_]\d{3}(?!\d)){1,5}|\d{1,18}(?:\.\d{1,18})?(?:[eE][+-]?\d\d?)?"
# Atomic, so that a value which cannot be read whole binds nothing: `n=2^20` is not `n=2`.
_BINDING = re.compile(
    rf"(?<![\w.])([A-Za-z_][\w.]*+)\s*=\s*(-?)((?>(?:{_NUMBER})(?:\s*(?:\*|<<)\s*(?:{_NUMBER})){{0,5}}))"
    r"(?!\w|[.,]\d|\s*[+*/^<>%]|\s*-\s*[\d(]|-\w)"
)
_LARGEST = 1 << 62
GLOBAL_SIZE = "global_size"
LOCAL_SIZE = "local_size"
_EXTENT = r"(?:0[xX][\da-fA-F]{1,15}|[1-9]\d{0,17})(?:\s*(?:\*|<<)\s*\d{1,18}){0,5}"
_EXTENTS = re.compile(
    rf"(?<![\w.])({GLOBAL_SIZE}|{LOCAL_SIZE})\s*=\s*((?>{_EXTENT}(?:\s*,\s*{_EXTENT}){{1,2}}))"
    r"(?!\w|[.,]\s*\d|\s*[+*/^<>%])"
)


class Stated(NamedTuple):
    name: str
    value: float
    line: int
    alone: bool
    """Whether the comment has its line to itself."""
    extents: tuple[int, ...] = ()
    """The value read as a size in several dimensions. `value` is then 0, unless it has thousands commas."""


@lru_cache(maxsize=64)
def stated_in(text: str) -> tuple[Stated, ...]:
    if "loopsight:" not in text:
        return ()
    found = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if comment := _COMMENT.search(line):
            alone = not line[: comment.start()].strip()
            lists = {name: text.split(",") for name, text in _EXTENTS.findall(comment[1])}
            for name, minus, text in _BINDING.findall(comment[1]):
                if (value := _value(text)) < _LARGEST and name not in lists:
                    found.append(Stated(name, -value if minus else value, number, alone))
            for name, parts in lists.items():
                whole, extents = ",".join(parts), tuple(int(_value(part)) for part in parts)
                if 0 < math.prod(extents) < _LARGEST:
                    value = _number(whole) if re.fullmatch(_NUMBER, whole) else 0
                    found.append(Stated(name, value, number, alone, extents))
    return tuple(found)


def _value(text: str) -> float:
    """Of a product that may be shifted, such as `3 * 1024` or `1 << 20`."""
    value, *shifts = (math.prod(map(_number, part.split("*"))) for part in text.split("<<"))
    return value * (1 << min(int(sum(shifts)), 64))


def _number(text: str) -> float:
    digits = re.sub(r"[\s,'_]", "", text).lower()
    return int(digits, 16) if "x" in digits else int(digits) if digits.isdigit() else float(digits)


def stated_numbers(texts: Iterable[str]) -> dict[str, int]:
    """The names to which all comments give one and the same integer."""
    values: dict[str, set[float]] = {}
    for each in (each for text in texts for each in stated_in(text)):
        values.setdefault(each.name, set()).add(each.value)
    return {
        name: int(value) for name, (value, *others) in values.items() if not others and value == int(value)
    }

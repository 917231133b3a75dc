"""The run-time values that the user or the host code gives for one kernel."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from loopsight.dataflow.graph import Graph, Region
from loopsight.ir.declarations import directive_number
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap

_COMMENT = re.compile(r"(?://|/\*)[ \t]*loopsight:(.*?)(?:\*/|//|$)")
_NUMBER = r"0[xX][\da-fA-F]{1,15}|\d{1,3}(?:[,'_]\d{3}(?!\d)){1,5}|\d{1,18}(?:\.\d{1,18})?(?:[eE][+-]?\d\d?)?"
# Atomic, so that a value which cannot be read whole binds nothing: `n=2^20` is not `n=2`.
_BINDING = re.compile(
    rf"(?<![\w.])([A-Za-z_][\w.]*+)\s*=\s*(-?)((?>(?:{_NUMBER})(?:\s*(?:\*|<<)\s*(?:{_NUMBER})){{0,5}}))"
    r"(?!\w|[.,]\d|\s*[+*/^<>%]|\s*-\s*[\d(]|-\w)"
)
_LARGEST = 1 << 62
_TRIPS = "trips"
GLOBAL_SIZE = "global_size"


@dataclass(frozen=True, slots=True)
class Bindings:
    """Hashable, so that it can key a cache."""

    values: tuple[tuple[str, float], ...] = ()
    trips: tuple[tuple[Region, int], ...] = ()
    """Source iterations for each start, as stated for loops that the code does not bound."""
    global_size: tuple[int | None, ...] = ()
    banks: tuple[tuple[str, int], ...] = ()


class _Stated(NamedTuple):
    name: str
    value: float
    line: int
    alone: bool
    """Whether the comment has its line to itself."""


def bind(graph: Graph, settings: Settings, sources: SourceMap) -> Bindings:
    """Settings outrank comments, and comments the host code."""
    kernel = graph.kernel
    values = {p.variable.name: p.value for p in kernel.parameters if p.value is not None}
    stated = _stated_for(graph, sources)
    values |= {entry.name: entry.value for entry in stated} | dict(settings.params)
    names = {parameter.variable.name for parameter in kernel.parameters}
    banks = {
        parameter.variable.name: bank
        for parameter in kernel.parameters
        if (bank := directive_number(parameter.variable.directives, "mem_channel")) is not None
    }
    items = values.get(GLOBAL_SIZE, 0) if GLOBAL_SIZE not in names else 0
    return Bindings(
        values=tuple((name, value) for name, value in values.items() if name.split(".")[0] in names),
        trips=tuple(_stated_trips(graph, sources)),
        global_size=settings.global_size or ((int(items),) if items >= 1 else kernel.global_size),
        banks=tuple((banks | dict(settings.banks)).items()),
    )


def _stated_for(graph: Graph, sources: SourceMap) -> list[_Stated]:
    """All comments of the design, the strongest last: that is the last one before the kernel's end."""
    stated = {path: found for path, text in sources.texts.items() if (found := _comments(text))}
    if not stated:
        return []
    place = sources.locate(graph.kernel.span)
    own = stated.pop(place.path, ())
    elsewhere = [entry for entries in stated.values() for entry in entries]
    return elsewhere + sorted(own, key=lambda entry: entry.line <= place.end_line)


def _stated_trips(graph: Graph, sources: SourceMap) -> Iterator[tuple[Region, int]]:
    commented = any(map(_comments, sources.texts.values()))
    for region in graph.top.regions():
        if not (loop := region.source):
            continue
        trips = directive_number(loop.directives, "loop_count_avg")
        trips = trips or directive_number(loop.directives, "loop_count")
        if commented:
            place = sources.locate(loop.header)
            first = min([place.line, *(sources.locate(d.span).line for d in loop.directives)])
            for entry in _comments(sources.texts[place.path]):
                above = entry.alone and first - 1 <= entry.line < place.line
                if entry.name == _TRIPS and (above or entry.line == place.line):
                    trips = int(entry.value)
        if trips and trips > 0:
            yield region, trips


@lru_cache(maxsize=64)
def _comments(text: str) -> tuple[_Stated, ...]:
    if "loopsight:" not in text:
        return ()
    found = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if comment := _COMMENT.search(line):
            alone = not line[: comment.start()].strip()
            for name, minus, text in _BINDING.findall(comment[1]):
                if (value := _value(text)) < _LARGEST:
                    found.append(_Stated(name, -value if minus else value, number, alone))
    return tuple(found)


def _value(text: str) -> float:
    """Of a product that may be shifted, such as `3 * 1024` or `1 << 20`."""
    value, *shifts = (math.prod(map(_number, part.split("*"))) for part in text.split("<<"))
    return value * (1 << min(int(sum(shifts)), 64))


def _number(text: str) -> float:
    digits = re.sub(r"[\s,'_]", "", text).lower()
    return int(digits, 16) if "x" in digits else int(digits) if digits.isdigit() else float(digits)

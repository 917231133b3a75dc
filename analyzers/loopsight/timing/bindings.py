"""The run-time values that the user or the host code gives for one kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from loopsight.dataflow.graph import Graph, Region
from loopsight.ir.declarations import directive_number
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap

_COMMENT = re.compile(r"(?://|/\*)[ \t]*loopsight:([^\r\n]*)")
_BINDING = re.compile(r"([A-Za-z_][\w.]*)\s*=\s*(-?(?:0[xX][0-9a-fA-F]{1,15}|\d{1,18}))(?![\w.])")
_TRIPS = "trips"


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
    value: int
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
    return Bindings(
        values=tuple((name, value) for name, value in values.items() if name.split(".")[0] in names),
        trips=tuple(_stated_trips(graph, sources)),
        global_size=settings.global_size or kernel.global_size,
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
                    trips = entry.value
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
            for name, digits in _BINDING.findall(comment[1]):
                found.append(_Stated(name, int(digits, 16 if "x" in digits.lower() else 10), number, alone))
    return tuple(found)

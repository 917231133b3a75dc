"""The lines that a least-recently-used cache fetches and writes back for a nest.

A loop keeps as many past iterations as fit. From then on, each iteration misses on what it adds to the
footprint of those. Where not even one iteration fits, each starts cold.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from loopsight.offload.caches.footprint import Geometry, LineFootprint, footprints
from loopsight.offload.caches.references import Level, Reference


@dataclass(frozen=True, slots=True)
class Misses:
    """Bytes between a cache and the level behind it."""

    fetched: dict[str, float]
    """By array."""
    written_back: float

    @property
    def total(self) -> float:
        return sum(self.fetched.values()) + self.written_back


def misses(references: Sequence[Reference], capacity: float, geometry: Geometry) -> Misses:
    lines = _body(references, 0, capacity / geometry.line, geometry)
    writes = [reference for reference in references if reference.writes]
    dirty = footprints(writes, geometry)
    touched = footprints(references, geometry)
    written = sum(
        min(
            lines[array] * min(1, found.lines / touched[array].lines),
            sum(_lines_dirtied(each, geometry.line) for each in writes if each.array == array),
        )
        for array, found in dirty.items()
    )
    return Misses({array: count * geometry.line for array, count in lines.items()}, written * geometry.line)


def _lines_dirtied(write: Reference, line: int) -> float:
    """At most: stores that follow one another along a line dirty it once."""
    stride = next(
        (stride for level, stride in reversed(write.strides) if stride != 0 and level.trips > 1), None
    )
    step = line if stride is None else max(abs(stride), write.size)
    return write.executions * math.ceil(write.size / line) * min(1, step / line)


def _body(
    references: Sequence[Reference], depth: int, capacity: float, geometry: Geometry
) -> dict[str, float]:
    """Lines fetched by one pass over the statements and loops at `depth`, starting cold."""
    parts: dict[Level | None, list[Reference]] = defaultdict(list)
    for reference in references:
        parts[reference.strides[depth][0] if len(reference.strides) > depth else None].append(reference)
    total: dict[str, float] = defaultdict(float)
    for level, part in parts.items():
        if level is None:
            lines = {array: found.lines for array, found in footprints(part, geometry, depth).items()}
        else:
            lines = _loop(part, level.trips, depth, capacity, geometry)
        for array, count in lines.items():
            total[array] += count
    return total


def _loop(
    references: Sequence[Reference], trips: float, depth: int, capacity: float, geometry: Geometry
) -> dict[str, float]:
    @cache
    def touched(window: float | None) -> dict[str, LineFootprint]:
        return footprints(references, geometry, depth, window)

    @cache
    def one_iteration() -> dict[str, float]:
        return _body(references, depth + 1, capacity, geometry)

    def fetched(array: str) -> float:
        if _stays(array, touched(None), capacity):
            return touched(None)[array].lines
        windows = range(1, min(math.ceil(trips), 2**62))
        kept = bisect_left(windows, True, key=lambda window: not _stays(array, touched(window), capacity))
        if not kept:
            return trips * one_iteration()[array]
        held = touched(kept)[array].lines
        steady = held + (trips - kept) * (touched(kept + 1)[array].lines - held)
        return max(touched(None)[array].lines, steady)

    return {array: fetched(array) for array in touched(None)}


def _stays(array: str, touched: dict[str, LineFootprint], capacity: float) -> bool:
    """Whether an array's lines outlive all these touches. Each array crowds only the sets that it covers."""
    own = touched[array]
    others = sum(min(each.lines, capacity * each.coverage) for name, each in touched.items() if name != array)
    return own.lines / own.coverage + others <= capacity

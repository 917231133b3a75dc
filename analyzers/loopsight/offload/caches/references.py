"""All that the cache model knows of a nest: its memory references, each with the loops around it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(eq=False, frozen=True, slots=True)
class Level:
    """A loop, or a dimension of an NDRange. References in one loop share the object."""

    name: str
    trips: float
    """On average, where they vary."""


@dataclass(frozen=True, slots=True)
class Reference:
    array: str
    offset: float
    """Bytes from the array's start, in the first iteration of every level."""
    size: int
    writes: bool
    strides: tuple[tuple[Level, float | None], ...]
    """Bytes that each enclosing level moves it by, outermost first; None if it jumps with the data."""
    array_bytes: float = math.inf
    """What such jumps range over."""

    @property
    def executions(self) -> float:
        return math.prod(level.trips for level, _ in self.strides)

    def stride(self, level: Level) -> float | None:
        return dict(self.strides).get(level, 0)


def repeated(references: Iterable[Reference], times: float) -> list[Reference]:
    """A nest that runs again finds in the cache what fits there."""
    runs = Level("runs", times)
    return [replace(each, strides=((runs, 0), *each.strides)) for each in references]


def tiled(references: Iterable[Reference], tiles: Mapping[Level, float]) -> tuple[list[Reference], Tiling]:
    """Split each given level in place into a loop over tiles and a loop within one."""
    tiling = {}
    for level, size in tiles.items():
        within = min(size, level.trips)
        tiling[level] = (Level(level.name, level.trips / within), Level(level.name, within))

    def split(level: Level, stride: float | None) -> list[tuple[Level, float | None]]:
        if level not in tiling:
            return [(level, stride)]
        over, within = tiling[level]
        return [(over, None if stride is None else stride * within.trips), (within, stride)]

    return [
        replace(each, strides=tuple(part for entry in each.strides for part in split(*entry)))
        for each in references
    ], tiling


def moved_inside(references: Iterable[Reference], levels: Sequence[Level]) -> list[Reference]:
    """Make these levels the innermost ones, in this order."""

    def rank(entry: tuple[Level, float | None]) -> int:
        return levels.index(entry[0]) if entry[0] in levels else -1

    return [replace(each, strides=tuple(sorted(each.strides, key=rank))) for each in references]


Tiling = dict[Level, tuple[Level, Level]]

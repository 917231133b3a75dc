"""Cache blocking: the tile size, and the traffic that it would save."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from loopsight.offload.caches.footprint import footprint_bytes
from loopsight.offload.caches.references import Level, Reference, moved_inside, tiled
from loopsight.offload.machines import constants
from loopsight.offload.workload import Workload
from loopsight.source import figures


class TileStore(NamedTuple):
    name: str
    bytes: float
    widest_tile: int
    traffic: float
    """The bytes that now come from further away."""


class _Blocking(NamedTuple):
    levels: list[Level]
    tile: int
    arrays: list[str]
    tile_bytes: float
    traffic: float


def blocking_advice(work: Workload, store: TileStore, line: int) -> tuple[int, str] | None:
    """The side of a tile, and the words."""
    blocking = _best_blocking(work.references, store, line)
    after = blocking.traffic * work.executions if blocking else math.inf
    if blocking is None or store.traffic < constants("policy")["least_blocking_gain"] * after:
        return None
    names = figures.quoted(dict.fromkeys(level.name for level in blocking.levels))
    arrays = figures.quoted(blocking.arrays)
    # Only the innermost of the tiled loops is sure to keep the order of its dependences.
    is_safe = all(loop.order.is_parallel for loop in work.loops if loop.level in blocking.levels[:-1])
    caution = " That reorders iterations which may depend on one another: check that it is allowed."
    return blocking.tile, (
        f"Use cache blocking with a tile size of {blocking.tile} over {names}: keep the tiles of {arrays}"
        f" ({figures.size(blocking.tile_bytes)}) in {store.name}. Traffic outside it falls"
        f" about {figures.factor(store.traffic / after)}.{'' if is_safe else caution}"
    )


def _best_blocking(references: Sequence[Reference], store: TileStore, line: int) -> _Blocking | None:
    """The largest tile, a power of two along each loop around the hottest reference, that fits on chip."""
    hottest = max(references, key=lambda reference: reference.executions, default=None)
    if hottest is None:
        return None
    path = [level for level, _ in hottest.strides]
    inside = [
        each for each in references if [level for level, _ in each.strides] == path[: len(each.strides)]
    ]
    levels = [level for level in path if level.trips > 1 and any(each.stride(level) for each in inside)]
    if len(levels) < 2 or any(each.stride(level) is None for each in inside for level in levels):
        return None
    elsewhere = sum(each.executions * each.size for each in references if each not in inside)
    # The hoisted references take part too, as if they were in the innermost loop.
    inside = [replace(each, strides=tuple((level, each.stride(level)) for level in path)) for each in inside]
    tile = store.widest_tile
    while tile >= 4:
        blocked, tiling = tiled(inside, dict.fromkeys(levels, tile))
        blocked = moved_inside(blocked, [within for _, within in tiling.values()])
        held = footprint_bytes(blocked, line, depth=len(path))
        if held <= store.bytes and (split := [level for level in levels if level.trips > tile]):
            tiles = math.prod(level.trips for level, _ in blocked[0].strides[: len(path)])
            arrays = list(dict.fromkeys(each.array for each in inside))
            return _Blocking(split, tile, arrays, held, tiles * held + elsewhere)
        tile //= 2
    return None

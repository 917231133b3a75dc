"""Turns a graph's accesses into references, by how each address moves in the middle of its loops."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loopsight.analyses.describe import describe
from loopsight.dataflow.graph import Access, Node, Region
from loopsight.offload.caches.references import Level, Reference
from loopsight.source.positions import SourceMap
from loopsight.timing.counts import Counts
from loopsight.timing.evaluation.operators import Values
from loopsight.timing.evaluation.samples import IterationSample

# Iterations over which a stride is averaged, so that `i / 2` has one too.
_STRETCH = 8
# An access that so few iterations make, as at a boundary, is left out.
_RARE = 0.02


class _Axis(NamedTuple):
    level: Level
    dimension: int
    scale: int
    """Global ids for each step."""


class IterationSpace:
    """The levels of a kernel: the dimensions of its NDRange, slowest first, and its loops."""

    def __init__(self, counts: Counts, texts: SourceMap) -> None:
        self.counts = counts
        graph = counts.inputs.graph
        self.has_groups = any(node.op in ("local_id", "group_id") for node in graph.top.nodes)
        self._axes = self._range_axes(texts)
        self.range = [axis.level for axis in self._axes]
        self.levels = {
            region: Level(describe(region.iteration), max(1, count.mean_trips))
            for region, count in counts.of.items()
            if region.source
        }

    def _range_axes(self, texts: SourceMap) -> list[_Axis]:
        inputs = self.counts.inputs
        names = {
            node.value: node.name or _id_text(node, texts)
            for node in inputs.graph.top.nodes
            if node.op in ("global_id", "local_id", "group_id")
        }
        outer, inner = [], []
        for dimension in (2, 1, 0):
            name, size = names.get(dimension, f"dimension {dimension}"), inputs.global_size[dimension]
            local = inputs.local_size[dimension] if self.has_groups else 1
            outer.append(_Axis(Level(name, size // local), dimension, local))
            inner.append(_Axis(Level(name, local), dimension, 1))
        return [axis for axis in outer + inner if axis.level.trips > 1]

    def _accesses(self) -> list[Access]:
        return [
            access
            for access in self.counts.inputs.graph.top.effects()
            if isinstance(access, Access) and access.memory.space != "local"
            if self.counts.of[access.region].iterations
            and self.counts.chance(access.guard, access.region) > _RARE
        ]

    def references(self, array_bytes: Mapping[str, float]) -> list[Reference]:
        return [self.reference(access, array_bytes.get(access.memory.name)) for access in self._accesses()]

    def at_most_trips(self, references: Sequence[Reference]) -> list[Reference]:
        """With each loop as long as it ever is."""
        longest = {
            level: Level(level.name, float(self.counts.of[region].trips.values.max()))
            for region, level in self.levels.items()
        }
        return [
            replace(
                each, strides=tuple((longest.get(level, level), stride) for level, stride in each.strides)
            )
            for each in references
        ]

    def reach(self, array: str, *, writes: bool) -> float:
        """From the lowest to the highest address among the sampled iterations."""
        own = (each for each in self._accesses() if (each.memory.name, each.op != "load") == (array, writes))
        return float(
            np.ptp(
                np.concatenate(
                    [self.counts.of[each.region].points.addresses(each, each.size) for each in own]
                )
            )
        )

    def reference(self, access: Access, known_bytes: float | None) -> Reference:
        path = _path(access.region)
        levels = [*self.range, *(self.levels[region] for region in path)]
        middle = np.array([int(level.trips - 1) // 2 for level in levels], np.int64)
        steps = np.clip(middle, 1, _STRETCH)
        moves = np.diag(steps)
        at = self._points(path, np.vstack([middle, middle + moves, middle - moves])).addresses(
            access, access.size
        )
        ahead, behind = at[1 : len(levels) + 1] - at[0], at[0] - at[len(levels) + 1 :]
        origin = self.counts.inputs.origin_of_all(self.counts.inputs.evolution.address(access).symbols)
        strides = [
            None
            if origin.data and forth != back
            else float(min(forth, back, key=abs) if mid else forth) / step
            for forth, back, step, mid in zip(ahead, behind, steps.tolist(), middle, strict=True)
        ]
        offset = float(at[0]) - sum(
            (stride or 0) * mid for stride, mid in zip(strides, middle.tolist(), strict=True)
        )
        extent = known_bytes or math.inf
        if None in strides:
            count = self.counts.of[access.region]
            spread = float(np.ptp(count.points.addresses(access, access.size))) + access.size
            offset, extent = 0, min(spread, known_bytes or count.iterations * access.size)
        moving = tuple(zip(levels, strides, strict=True))
        return Reference(access.memory.name, offset, access.size, access.op != "load", moving, extent)

    def _points(self, path: Sequence[Region], coordinates: Values) -> IterationSample:
        inputs, each = self.counts.inputs, np.arange(len(coordinates))
        ids = np.zeros((3, len(coordinates)), np.int64)
        for column, axis in enumerate(self._axes):
            ids[axis.dimension] += np.maximum(0, coordinates[:, column]) * axis.scale
        item, group = np.zeros((2, len(coordinates)), np.int64)
        for dimension in (2, 1, 0):
            local = inputs.local_size[dimension]
            item = item * local + ids[dimension] % local
            group = group * (inputs.global_size[dimension] // local) + ids[dimension] // local
        points = IterationSample.of_kernel(inputs, group * math.prod(inputs.local_size) + item)
        for column, region in enumerate(path, len(self._axes)):
            points = points.enter(region, np.maximum(0, coordinates[:, column]), each)
        return points


def _id_text(id: Node, texts: SourceMap) -> str:
    """`get_global_id(0)`; or `item[1]`, where the node stands for the declaration of a SYCL id."""
    text = " ".join(texts.expanded(id.span).split())
    if declared := re.search(r"<\s*(\d)\s*>[\s&]*(\w+)$", text):
        rank, name = int(declared[1]), declared[2]
        return f"{name}[{rank - 1 - int(id.value or 0)}]" if rank > 1 else name
    return text


def _path(region: Region) -> list[Region]:
    return [*_path(region.parent), region] if region.parent else []

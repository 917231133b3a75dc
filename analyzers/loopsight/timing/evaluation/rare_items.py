"""Finds the work-items that pass tests on their ids, where they are too few for an even sample to count.

Each dimension is cut into strata, which narrow to single ids at its ends and where a comparison turns.
So the count is exact for borders and windows, and a finer sample for the rest, such as diagonals and periods.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from loopsight.analyses.divergence import IDS
from loopsight.analyses.ranges import comparisons
from loopsight.dataflow.graph import Node
from loopsight.timing.evaluation.inputs import Inputs, dimension_of
from loopsight.timing.evaluation.operators import Values, noise
from loopsight.timing.evaluation.samples import IterationSample

_EVEN_STRATA = {1: 1 << 14, 2: 128, 3: 24}
_SINGLE_IDS = {1: 1024, 2: 32, 3: 4}
"""At each end. Both are by the number of dimensions, and bound the effort."""
_MOST_POINTS = 1 << 18


class RareItems(NamedTuple):
    share: float
    """Of the launch."""
    global_ids: dict[int, Values]
    """Of an equally weighted sample of them, by dimension."""


def dimensions_in(inputs: Inputs, tests: Sequence[Node]) -> set[int]:
    return {dimension_of(node) for node in inputs.origin_of_all(tests).nodes if node.op in IDS}


def rare_items(inputs: Inputs, tests: Sequence[Node], wanted: int) -> RareItems | None:
    """`tests` are known, and outside all loops. None if the search finds none, or would be too large."""
    dimensions, turns = sorted(dimensions_in(inputs, tests)), list(_turning_points(inputs, tests))
    edges = [_edges(inputs, turns, each, len(dimensions)) for each in dimensions]
    if np.prod([len(each) for each in edges]) > _MOST_POINTS:
        return None
    cells = np.indices([len(each) - 1 for each in edges]).reshape(len(edges), -1)
    points = IterationSample.of_kernel(inputs, np.zeros(cells.shape[1], np.int64))
    shares, ids = np.ones(len(points)), {}
    for dimension, bounds, cell in zip(dimensions, edges, cells, strict=True):
        widths = np.diff(bounds)[cell]
        ids[dimension] = bounds[cell] + noise(np.arange(len(points)), dimension) % widths
        points, shares = points.with_id("global_id", dimension, ids[dimension]), shares * widths / bounds[-1]
    for test in tests:
        shares = shares * (points.of(test) != 0)
    ends = np.cumsum(shares)
    if not ends[-1]:
        return None
    picks = np.searchsorted(ends, (np.arange(wanted) + 0.5) / wanted * ends[-1])
    return RareItems(float(ends[-1]), {dimension: each[picks] for dimension, each in ids.items()})


def _edges(inputs: Inputs, turns: Sequence[tuple[int, int]], dimension: int, dimensions: int) -> Values:
    size, near = inputs.global_size[dimension], np.arange(_SINGLE_IDS[dimensions] + 1)
    even = np.linspace(0, size, _EVEN_STRATA[dimensions] + 1).astype(np.int64)
    marked = (np.array([at, at + 1]) for own, at in turns if own == dimension and 0 <= at < size)
    return np.unique(np.clip(np.concatenate([even, near, size - near, *marked]), 0, size))


def _turning_points(inputs: Inputs, tests: Sequence[Node]) -> Iterator[tuple[int, int]]:
    """Dimensions, each with the global id at which the two sides of a comparison meet, rounded down."""
    first = IterationSample.of_kernel(inputs, np.zeros(1, np.int64))
    for node in inputs.origin_of_all(tests).nodes:
        for _, left, right in comparisons(node, holds=False)[:1]:
            gap = inputs.evolution.of(left) - inputs.evolution.of(right)
            ids = (each for each in gap.symbols if each.op == "global_id")
            slopes = [(int(first.polynomial(gap.split(id)[0])[0]), dimension_of(id)) for id in ids]
            left_over = -int(first.polynomial(gap)[0])
            # As digits are taken from a number, for a linear id such as `y * width + x`.
            for slope, dimension in sorted(slopes, key=lambda each: (-abs(each[0]), each[1])):
                if slope:
                    at, left_over = divmod(left_over, slope)
                    yield dimension, at

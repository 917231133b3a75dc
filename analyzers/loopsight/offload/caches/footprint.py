"""How many distinct cache lines some references touch."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from loopsight.offload.caches.references import Reference


class LineFootprint(NamedTuple):
    lines: float
    coverage: float = 1
    """The share of a cache's sets that those lines can fall in."""


class Geometry(NamedTuple):
    line: int
    conflict_bytes: int = 0
    """Addresses a multiple of this apart compete for one set; 0 for a hashed cache."""


class _Sweep(NamedTuple):
    stride: float
    repeats: float


class _Shape(NamedTuple):
    """A contiguous run of bytes, repeated by each sweep, and then at `jumps` unrelated places."""

    run: float
    sweeps: tuple[_Sweep, ...]
    jumps: float | None
    alignment: int


def footprints(
    references: Iterable[Reference], geometry: Geometry, depth: int = 0, window: float | None = None
) -> dict[str, LineFootprint]:
    """By array, with the `depth` outer levels held still and the next one cut to `window` iterations."""
    regions: dict[tuple[str, tuple[float | None, ...]], list[Reference]] = defaultdict(list)
    for reference in references:
        regions[reference.array, tuple(stride for _, stride in reference.strides[:depth])].append(reference)
    parts = defaultdict(list)
    for (array, _), group in regions.items():
        parts[array].append(_region(group, geometry, depth, window))
    return {array: _sum(found) for array, found in parts.items()}


def footprint_bytes(references: Iterable[Reference], line: int, depth: int = 0) -> float:
    return line * sum(found.lines for found in footprints(references, Geometry(line), depth).values())


def _sum(parts: Sequence[LineFootprint]) -> LineFootprint:
    return LineFootprint(sum(part.lines for part in parts), max(parts).coverage)


def _region(
    references: list[Reference], geometry: Geometry, depth: int, window: float | None
) -> LineFootprint:
    """References to one array that the outer levels move together."""
    starts = defaultdict(set)
    for reference in references:
        start, shape = _shape(reference, geometry.line, depth, window)
        starts[shape].add(start)
    array_lines = max(1, references[0].array_bytes / geometry.line)
    parts = []
    for shape, offsets in starts.items():
        lines = _union(sorted(offsets), shape, len(shape.sweeps), geometry.line)
        if shape.jumps is None:
            parts.append(LineFootprint(lines, _coverage(shape, geometry)))
        else:
            parts.append(LineFootprint(_distinct(lines * shape.jumps, array_lines)))
    total = _sum(parts)
    # Different shapes, such as a[i][j] and a[j][i], overlap once they fill their range. So do skewed sweeps.
    if len(parts) > 1 or any(shape.sweeps[1:] for shape in starts):
        return total._replace(lines=min(total.lines, _range_lines(starts, geometry.line), array_lines))
    return total


def _shape(reference: Reference, line: int, depth: int, window: float | None) -> tuple[float, _Shape]:
    moving = [(stride, level.trips) for level, stride in reference.strides[depth:]]
    shifts = [stride for _, stride in reference.strides[:depth]]
    if moving and window is not None:
        moving[0] = (moving[0][0], window)
        shifts.append(moving[0][0])
    jumps = None
    if last_jump := max((at + 1 for at, (stride, _) in enumerate(moving) if stride is None), default=0):
        jumps = math.prod(trips for stride, trips in moving[:last_jump] if stride != 0)
        shifts.append(None)
    steady = [(stride, trips) for stride, trips in moving[last_jump:] if stride and trips > 1]
    start = reference.offset + sum(stride * (trips - 1) for stride, trips in steady if stride < 0)
    run, sweeps = _merged(reference.size, sorted(_Sweep(abs(s), trips) for s, trips in steady), line)
    steps = [reference.size if step is None else step for step in shifts] + [sweep.stride for sweep in sweeps]
    return start, _Shape(run, sweeps, jumps, math.gcd(line, *(math.ceil(abs(step)) for step in steps)))


def _merged(run: float, sweeps: list[_Sweep], line: int) -> tuple[float, tuple[_Sweep, ...]]:
    """Join the sweeps that leave no line out between them, or that go over the same places."""
    kept: list[_Sweep] = []
    for stride, count in sweeps:
        if not kept and stride - run < line:
            run += (count - 1) * stride
        elif kept and stride % kept[-1].stride == 0 and stride <= kept[-1].stride * kept[-1].repeats:
            kept[-1] = _Sweep(kept[-1].stride, kept[-1].repeats + (count - 1) * stride / kept[-1].stride)
        else:
            kept.append(_Sweep(stride, count))
    return run, tuple(kept)


def _union(starts: list[float], shape: _Shape, sweeps: int, line: int) -> float:
    """Lines in copies of a shape at sorted `starts`, by slicing along its widest sweep."""
    if not sweeps:
        return _run_lines(starts, shape, line)
    stride, count = shape.sweeps[sweeps - 1]
    rows = [(round((start - starts[0]) / stride), start) for start in starts]
    lines = 0.0
    for low, high in pairwise(sorted({edge for row, _ in rows for edge in (row, row + count)})):
        if present := {start - row * stride for row, start in rows if row <= low < row + count}:
            lines += (high - low) * _union(sorted(present), shape, sweeps - 1, line)
    return lines


def _run_lines(starts: list[float], shape: _Shape, line: int) -> float:
    """Averaged over the positions in a line that the alignment allows."""
    runs: list[list[float]] = []
    for start in starts:
        if runs and start - runs[-1][1] < line:
            runs[-1][1] = start + shape.run
        else:
            runs.append([start, start + shape.run])
    unit = shape.alignment
    return sum(
        (math.ceil(end / unit) - math.floor(start / unit) - 1) * unit / line + 1 for start, end in runs
    )


def _coverage(shape: _Shape, geometry: Geometry) -> float:
    if not shape.sweeps or not geometry.conflict_bytes:
        return 1
    period = math.gcd(geometry.conflict_bytes, *(round(sweep.stride) for sweep in shape.sweeps))
    return min(1, _run_lines([0], shape, geometry.line) * geometry.line / period)


def _distinct(draws: float, among: float) -> float:
    """How many different lines so many uniform draws are expected to hit."""
    return draws if math.isinf(among) else -among * math.expm1(-draws / among)


def _range_lines(starts: dict[_Shape, set[float]], line: int) -> float:
    if any(shape.jumps is not None for shape in starts):
        return math.inf
    low = min(min(offsets) for offsets in starts.values())
    high = max(
        max(offsets) + shape.run + sum(stride * (count - 1) for stride, count in shape.sweeps)
        for shape, offsets in starts.items()
    )
    return math.ceil((high - low) / line)

"""What to do about the roof that a kernel is nearest to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from loopsight.offload.caches.footprint import footprint_bytes
from loopsight.offload.caches.references import Level, Reference
from loopsight.offload.machines import constants
from loopsight.offload.results import Roofline, RooflinePoint
from loopsight.offload.roofline.blocking import TileStore, blocking_advice
from loopsight.offload.workload import Workload
from loopsight.source import figures


class Remedies(NamedTuple):
    """What the advice needs to know of a machine."""

    on_compute_roof: str
    under_no_roof: str
    tiles: TileStore
    line: int
    neighbours: Sequence[Level]
    """The levels along which accesses can share a line."""
    waits_for_memory: bool = False
    """Whether memory is the limit although its roof is not reached, as with scattered accesses."""


def advised(chart: Roofline, work: Workload, remedies: Remedies) -> Roofline:
    tile, blocking = blocking_advice(work, remedies.tiles, remedies.line) or (None, "")
    advice = _advice(chart, work, remedies, blocking)
    return replace(chart, advice=advice, tile=tile if any(blocking in each for each in advice) else None)


def _advice(chart: Roofline, work: Workload, remedies: Remedies, blocking: str) -> tuple[str, ...]:
    near = constants("policy")["near_roof"]
    top = max(chart.points, key=lambda point: point.share, default=None)
    if top is None or top.share < max(near, min(1, chart.compute_share)):
        first, lead = remedies.under_no_roof, "" if remedies.waits_for_memory else "Memory comes next. "
        if chart.compute_share >= near:
            roof = f"{figures.percent(min(1, chart.compute_share))} of the {chart.compute_roofs[0].name} roof"
            first = f"It reaches {roof}: {remedies.on_compute_roof}."
        return (first, f"{lead}{blocking}") if blocking and _is_memory_next(chart) else (first,)
    share = figures.percent(min(1, top.share))
    steps = [*([blocking] if blocking else []), *_scattered(work.references, remedies)]
    return (
        f"{top.level} is at {share} of its bandwidth, so faster arithmetic will not help.",
        *(steps or [_without_blocking(work, top, remedies.line)]),
        *_far_levels(chart.points, near),
    )


def _is_memory_next(chart: Roofline) -> bool:
    """Whether a memory roof lies below the machine's highest compute roof."""
    peak = max(roof.rate for roof in chart.compute_roofs)
    return any(point.share > chart.rate / peak for point in chart.points)


def _far_levels(points: Sequence[RooflinePoint], near: float) -> Iterator[str]:
    if far := [f"{point.level} ({figures.percent(point.share)})" for point in points if point.share < near]:
        yield f"{figures.listing(far)} {'are' if far[1:] else 'is'} far from the roof, and no concern."


def _without_blocking(work: Workload, top: RooflinePoint, line: int) -> str:
    if work.on_chip_bytes() > top.bytes / 2:
        return (
            "Most of that is on-chip data: compute several results from each value while it is in a register."
        )
    # Data that is written may be fetched first, and so move twice with no reuse at all.
    if top.bytes < 2.5 * work.executions * footprint_bytes(work.references, line):
        return "It has no reuse to gain from: fuse it with the loops around it, or use narrower types."
    return "Keep what it reads more than once in registers, or fuse its passes over the same data."


def _scattered(references: Sequence[Reference], remedies: Remedies) -> Iterator[str]:
    heaviest = max((reference.executions for reference in references), default=0)
    heavy = {each.array: each for each in references if each.executions > heaviest / 2}
    for array, reference in heavy.items():
        for level in remedies.neighbours:
            stride = reference.stride(level)
            if stride is None:
                yield f"`{array}` is indexed by data, at a whole line each time: sort or bin the indices."
            elif abs(stride) >= max(remedies.line, 4 * reference.size):
                yield (
                    f"`{array}` moves by {figures.size(abs(stride))} along `{level.name}`, so most of each"
                    f" {remedies.line}-byte line is wasted: interchange the loops, or change its layout."
                )

"""Places a workload under a machine's roofs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from loopsight.offload.results import Roof, Roofline, RooflinePoint
from loopsight.offload.workload import Workload


def place(
    work: Workload,
    machine: str,
    compute: Sequence[Roof],
    levels: Sequence[tuple[Roof, float]],
    seconds: float,
) -> Roofline | None:
    """`levels` has each memory roof with the bytes that pass it. None if nothing is computed."""
    operations = work.float_operations or work.integer_operations
    if not operations or not seconds:
        return None
    chart = Roofline(
        work.title,
        machine,
        "FLOP" if work.float_operations else "op",
        tuple(compute),
        tuple(roof for roof, _ in levels),
        0,
        0,
        (),
    )
    return _at(chart, operations, {roof.name: total for roof, total in levels}, seconds)


def merged(charts: Sequence[Roofline]) -> Roofline | None:
    """One kernel at several sizes. The advice is that for the first."""
    if len(charts) < 2:
        return next(iter(charts), None)
    traffic: dict[str, float] = defaultdict(float)
    for point in (point for chart in charts for point in chart.points):
        traffic[point.level] += point.bytes
    operations = sum(each.rate * each.seconds for each in charts)
    highest = max(charts, key=lambda each: each.compute_roofs[0].rate)
    return _at(
        replace(charts[0], compute_roofs=highest.compute_roofs),
        operations,
        traffic,
        sum(each.seconds for each in charts),
    )


def _at(chart: Roofline, operations: float, traffic: Mapping[str, float], seconds: float) -> Roofline:
    points = (
        RooflinePoint(roof.name, total, operations / total, operations / seconds, total / seconds / roof.rate)
        for roof in chart.memory_roofs
        if (total := traffic.get(roof.name))
    )
    rate, (own, *others) = operations / seconds, chart.compute_roofs
    # One that it passes is the roof of other work, as that of adds is for multiply-adds.
    roofs = (own, *(each for each in others if each.rate >= rate))
    return replace(chart, compute_roofs=roofs, rate=rate, seconds=seconds, points=tuple(points))

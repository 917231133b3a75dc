"""Places a workload under a machine's roofs."""

from __future__ import annotations

from collections.abc import Sequence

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
    points = tuple(
        RooflinePoint(roof.name, total, operations / total, operations / seconds, total / seconds / roof.rate)
        for roof, total in levels
        if total
    )
    return Roofline(
        title=work.title,
        machine=machine,
        unit="FLOP" if work.float_operations else "op",
        compute_roofs=tuple(compute),
        memory_roofs=tuple(roof for roof, _ in levels),
        rate=operations / seconds,
        points=points,
        advice=(),
    )

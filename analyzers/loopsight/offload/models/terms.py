"""Advisor's formula: the resources overlap, so the slowest counts; transfers and launches add to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loopsight.offload.results import Bound, MachineRun


class Term(NamedTuple):
    bound: Bound
    name: str
    seconds: float


def combine(
    overlapping: Sequence[Term], taxes: Sequence[Term], traffic: Iterable[tuple[str, float]]
) -> MachineRun:
    slowest = max(overlapping, key=lambda term: term.seconds)
    limiter = max((slowest, *taxes), key=lambda term: term.seconds)
    return MachineRun(
        seconds=slowest.seconds + sum(tax.seconds for tax in taxes),
        overhead_seconds=sum(tax.seconds for tax in taxes),
        bound=limiter.bound,
        limiter=limiter.name,
        terms=tuple((term.name, term.seconds) for term in (*overlapping, *taxes)),
        traffic=tuple(traffic),
    )

"""Advisor's formula: the resources overlap, so the slowest counts; transfers and launches add to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from loopsight.offload.results import Bound, Copies, MachineRun, Term
from loopsight.offload.roofline.chart import merged


class Link(NamedTuple):
    """What it costs to reach an accelerator."""

    setup_seconds: float
    launch_seconds: float
    bytes_per_second: float | None
    """None if it shares the host's memory."""
    copy_seconds: float = 0

    def taxes(self, launches: float, copies: Copies) -> list[Term]:
        found = [Term("launch", "launch overhead", self.setup_seconds + self.launch_seconds * launches)]
        if self.bytes_per_second:
            seconds = copies.bytes / self.bytes_per_second + copies.number * self.copy_seconds
            found.append(Term("transfer", "PCIe transfers", seconds))
        return found


def overlapped(terms: Sequence[Term], traffic: Iterable[tuple[str, float]]) -> MachineRun:
    slowest = _longest(terms)
    return MachineRun(slowest.seconds, 0, slowest.bound, slowest.name, (slowest,), tuple(traffic))


def in_turn(runs: Sequence[MachineRun], taxes: Sequence[Term] = ()) -> MachineRun:
    """One after another, and the taxes too. The roofline is that of runs which share their roofs."""
    limits: dict[tuple[Bound, str], float] = defaultdict(float)
    traffic: dict[str, float] = defaultdict(float)
    for run in runs:
        limits[run.bound, run.limiter] += run.seconds
        for level, total in run.traffic:
            traffic[level] += total
    running, overhead = sum(limits.values()), sum(tax.seconds for tax in taxes)
    own = _longest([Term(*key, seconds) for key, seconds in limits.items()])._replace(seconds=running)
    limiter = _longest([own, *taxes])
    run = MachineRun(
        running + overhead, overhead, limiter.bound, limiter.name, (own, *taxes), (*traffic.items(),)
    )
    return replace(run, roofline=merged([each.roofline for each in runs if each.roofline]))


def _longest(terms: Iterable[Term]) -> Term:
    return max(terms, key=lambda term: term.seconds)

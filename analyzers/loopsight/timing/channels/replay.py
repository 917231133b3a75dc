"""Runs traces against each other through their FIFOs, at chosen tokens only.

A read waits until the writer has come to that token; a write, until the reader has come to the token one
depth earlier. Leaving tokens out only drops such conditions, so every hang or stall that is found is real.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopsight.timing.channels.trace import FifoPort, Moments, Trace
from loopsight.timing.evaluation.operators import Values

_FEWEST_TOKENS = 16
_MOST_TOKENS = 2048
_EDGE_TOKENS = 40
_PERIODS = 8
_FEWEST_PERIODS = 3


class ReplayedFifo(NamedTuple):
    """One FIFO. `writer` and `reader` index the traces."""

    writer: int
    reader: int
    write: FifoPort
    read: FifoPort
    tokens: int
    latency: float = 0


class Wait(NamedTuple):
    """A call that can never complete, because the link's other end never gets to its `wanted` call."""

    link: int
    writing: bool
    token: int
    site: int
    cycle: float
    wanted_site: int
    wanted_cycle: float


class ReplayResult(NamedTuple):
    delays: list[float]
    """The cycles that each trace has waited."""
    finish: float
    hang: list[Wait]
    """A cycle of the wait-for graph: each call waits for the kernel that makes the next."""


class Window(NamedTuple):
    """The start of a run, long enough for its pattern to show."""

    tokens: list[Values]
    """Those chosen of each link."""
    fraction: float
    stride: int


def window(traces: Sequence[Trace], links: Sequence[ReplayedFifo]) -> Window:
    def fraction(periods: int) -> float:
        needed = []
        for link in links:
            ends = traces[link.writer].rhythm(link.write), traces[link.reader].rhythm(link.read)
            leads, lengths = zip(*ends, strict=True)
            common = min(math.lcm(*lengths), 8 * max(lengths))
            if link.tokens > _FEWEST_TOKENS:
                needed.append(max(_FEWEST_TOKENS, periods * (max(leads) + common)) / link.tokens)
        return min(1, max(needed, default=1))

    budget = max(_FEWEST_TOKENS, _MOST_TOKENS // len(links))
    most = max(link.tokens for link in links)
    share = max(fraction(_FEWEST_PERIODS), min(fraction(_PERIODS), budget / most))
    counts = [max(1, round(link.tokens * share)) for link in links]
    strides = [-(-count // budget) for count in counts]
    chosen = [np.arange(count - 1, -1, -stride) for count, stride in zip(counts, strides, strict=True)]
    return Window([np.union1d(tokens, [0]) for tokens in chosen], share, max(strides))


def whole_run(links: Sequence[ReplayedFifo], start: Window) -> list[Values]:
    """The window's tokens, every one of the very first and last, and some from in between."""
    edge = np.arange(_EDGE_TOKENS)
    chosen = []
    for link, tokens in zip(links, start.tokens, strict=True):
        spread = edge * (link.tokens // _EDGE_TOKENS)
        every = np.unique(np.concatenate([tokens, edge, spread, link.tokens - 1 - edge]))
        chosen.append(every[(every >= 0) & (every < link.tokens)])
    return chosen


class _Side(NamedTuple):
    link: int
    writing: bool
    moments: Moments


class Replay:
    """With `aligned`, each trace's first call is at cycle 0, which leaves one-off set-up work out."""

    def __init__(
        self,
        traces: Sequence[Trace],
        links: Sequence[ReplayedFifo],
        tokens: Sequence[Values],
        *,
        aligned: bool,
    ) -> None:
        self._traces, self._links, self._tokens = traces, links, tokens
        self._sides: list[list[_Side]] = [[] for _ in traces]
        for number, link in enumerate(links):
            self._sides[link.writer].append(
                _Side(number, True, traces[link.writer].at(link.write, tokens[number]))
            )
            self._sides[link.reader].append(
                _Side(number, False, traces[link.reader].at(link.read, tokens[number]))
            )
        orders = [_joined([side.moments.order for side in sides]) for sides in self._sides]
        self._sorting = [np.argsort(order, kind="stable") for order in orders]
        self._orders = [order[sorting] for order, sorting in zip(orders, self._sorting, strict=True)]
        cycles = [_joined([side.moments.cycles for side in sides]) for sides in self._sides]
        self._firsts = [float(own.min()) if aligned and len(own) else 0 for own in cycles]
        self._lasts = [
            float(own.max(initial=0)) - first for own, first in zip(cycles, self._firsts, strict=True)
        ]
        self._moments = {(side.link, side.writing): side.moments for sides in self._sides for side in sides}
        self._side_conditions: dict[tuple[int, bool, int | None], tuple[Values, ...]] = {}
        self._conditions: dict[tuple[int, tuple[int | None, ...]], list[tuple[int, int, float]]] = {}

    def run(self, depths: Sequence[int | None]) -> ReplayResult:
        """A depth of None has no limit."""
        conditions = [self._conditions_of(kernel, depths) for kernel in range(len(self._traces))]
        delays: list[list[float]] = [[0] for _ in conditions]
        waiting: list[list[int]] = [[] for _ in conditions]
        ready = list(range(len(conditions)))
        while ready:
            kernel = ready.pop()
            own, calls = delays[kernel], conditions[kernel]
            passed, delay = len(own) - 1, own[-1]
            for at in range(passed, len(calls)):
                other, needed, gap = calls[at]
                theirs = delays[other]
                if needed >= len(theirs):
                    waiting[other].append(kernel)
                    break
                if theirs[needed] + gap > delay:
                    delay = theirs[needed] + gap
                own.append(delay)
            if len(own) - 1 > passed:
                ready += waiting[kernel]
                waiting[kernel] = []
        stuck = {k: len(own) - 1 for k, own in enumerate(delays) if len(own) <= len(conditions[k])}
        finish = max(last + own[-1] for last, own in zip(self._lasts, delays, strict=True))
        return ReplayResult([own[-1] for own in delays], finish, self._wait_cycle(stuck, depths))

    def _conditions_of(self, kernel: int, depths: Sequence[int | None]) -> list[tuple[int, int, float]]:
        """For each call in order: whom it waits for, how many calls that one must pass, and the lag."""
        sides = self._sides[kernel]
        key = (kernel, tuple(depths[side.link] for side in sides if side.writing))
        if key not in self._conditions:
            own = (
                self._of_side(kernel, side.link, side.writing, depths[side.link] if side.writing else 0)
                for side in sides
            )
            columns = zip(*own, strict=True)
            ordered = (np.concatenate(column)[self._sorting[kernel]].tolist() for column in columns)
            self._conditions[key] = list(zip(*ordered, strict=True))
        return self._conditions[key]

    def _of_side(self, kernel: int, number: int, writing: bool, depth: int | None) -> tuple[Values, ...]:
        if (key := (number, writing, depth)) not in self._side_conditions:
            link, tokens = self._links[number], self._tokens[number]
            other = link.reader if writing else link.writer
            wanted = self._wanted(number, writing, depth)
            lag = (
                wanted.cycles
                - self._firsts[other]
                - self._moments[number, writing].cycles
                + self._firsts[kernel]
            )
            lag += -link.latency if writing else link.latency
            needed = self._orders[other].searchsorted(wanted.order)
            unhindered = len(tokens) if depth is None else tokens.searchsorted(depth)
            needed[:unhindered], lag[:unhindered] = 0, -np.inf
            self._side_conditions[key] = np.full(len(tokens), other), needed, lag
        return self._side_conditions[key]

    def _wanted(self, number: int, writing: bool, depth: int | None) -> Moments:
        """The calls of the other end that this end's calls wait for."""
        link = self._links[number]
        if writing and depth:
            return self._traces[link.reader].at(link.read, np.maximum(0, self._tokens[number] - depth))
        return self._moments[number, not writing]

    def _wait_cycle(self, stuck: dict[int, int], depths: Sequence[int | None]) -> list[Wait]:
        waits: dict[int, Wait] = {}
        kernel = next(iter(stuck), None)
        while kernel is not None and kernel not in waits:
            wait = waits[kernel] = self._wait(kernel, stuck[kernel], depths)
            link = self._links[wait.link]
            kernel = link.reader if wait.writing else link.writer
        return [] if kernel is None else list(waits.values())[list(waits).index(kernel) :]

    def _wait(self, kernel: int, call: int, depths: Sequence[int | None]) -> Wait:
        at = int(self._sorting[kernel][call])
        for side in self._sides[kernel]:
            if at < len(side.moments.order):
                break
            at -= len(side.moments.order)
        both = side.moments, self._wanted(side.link, side.writing, depths[side.link])
        own, wanted = ((moments.sites.item(at), moments.cycles.item(at)) for moments in both)
        return Wait(side.link, side.writing, self._tokens[side.link].item(at), *own, *wanted)


def _joined(arrays: list[Values]) -> Values:
    return np.concatenate(arrays) if arrays else np.zeros(0)

"""List scheduling of a run's commands on the host, the queues, the two directions of PCIe and the kernels.

Every time and every total is a clock. A long loop is run until it is steady, and all clocks then move on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from loopsight.host.run.commands import Barrier, Command, Copy, KernelLaunch, Loop, Repeat, Step, Wait

NOMINAL_TRIPS = 16
"""Stands for a count that is not known."""
_SETTLING = 3
_MOST_INTERVALS = 400
_HOST, _END, _COMPUTING, _ACTIVE = "host", "end", "computing", "active"


class Interval(NamedTuple):
    command: Command
    start: float
    end: float


class Gap(NamedTuple):
    """Repetitions that were skipped, with the time for which each lane is busy."""

    start: float
    end: float
    commands: int
    lanes: dict[Hashable, float]


def lane_of(command: Command) -> Hashable:
    """What it has to itself while it runs. A kernel's launches run one after another."""
    if isinstance(command, KernelLaunch):
        return "kernel", command.kernel
    return ("copy", command.direction) if isinstance(command, Copy) else None


@dataclass(eq=False)
class Schedule:
    seconds_of: Callable[[Command], float]
    intervals: list[Interval] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    _clocks: defaultdict[Hashable, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def seconds(self) -> float:
        return self._clocks[_END]

    @property
    def computing_seconds(self) -> float:
        """While any kernel runs."""
        return self._clocks["total", _COMPUTING]

    def unoverlapped_seconds(self, loop: Loop) -> float:
        """What the loop would save if its busiest lane never waited."""
        return self._clocks["unoverlapped", loop.span]

    def run(self, steps: Sequence[Step]) -> Schedule:
        for step in steps:
            if isinstance(step, Loop):
                self._loop(step)
            elif isinstance(step, Repeat):
                self._repeat(step)
            elif isinstance(step, Command):
                self._issue(step)
        return self

    def _issue(self, command: Command) -> None:
        clocks, queue, lane = self._clocks, command.queue, lane_of(command)
        ready = [_HOST, *command.after, ("barrier", queue), *([lane] if lane else [])]
        ready += [queue] * bool(queue and (queue.in_order or command.awaits_queue))
        ready += [_END] * command.awaits_unknown
        start = max(clocks[each] for each in ready)
        end = start + (self.seconds_of(command) if lane else 0)
        if isinstance(command, Wait):
            start, clocks[_HOST] = clocks[_HOST], end
            clocks["total", Wait] += end - start
        elif isinstance(command, Barrier):
            clocks["barrier", queue] = end
        clocks[command] = end
        for each in (_END, *filter(None, (queue, lane))):
            clocks[each] = max(clocks[each], end)
        if lane:
            for each in (lane, queue):
                clocks["total", each] += end - start
            clocks["total", "commands"] += 1
            for union in (_ACTIVE, _COMPUTING)[: 1 + isinstance(command, KernelLaunch)]:
                clocks["total", union] += max(0, end - max(start, clocks[union]))
                clocks[union] = max(clocks[union], end)
        if end > start and len(self.intervals) < _MOST_INTERVALS:
            self.intervals.append(Interval(command, start, end))
        elif end > start and lane:
            self._skipped(start, end, 1, dict.fromkeys([lane, queue], end - start))

    def _repeat(self, repeat: Repeat) -> None:
        count = NOMINAL_TRIPS if repeat.count is None else float(repeat.count)
        if not count:
            return
        clocks, runs = self._clocks, max(1, min(int(count), _SETTLING))
        for _ in range(runs):
            before = dict(clocks)
            self.run(repeat.steps)
            clocks.update({old: clocks[new] for old, new in repeat.carried.items()})
        moves = {key: (now - before.get(key, 0)) * (count - runs) for key, now in clocks.items()}
        if runs == 1:  # Only a part of it counts, and events that were not there before move with the end.
            moves |= {
                key: moves[_END]
                for key in clocks
                if before.get(key, 0) == 0 and not _is_total(key) and moves[key]
            }
        start = clocks[_END]
        for key, move in moves.items():
            clocks[key] += move
        if count > runs:
            busy = {
                key[1]: move
                for key, move in moves.items()
                if isinstance(key, tuple) and _is_total(key) and move
            }
            self._skipped(start, clocks[_END], round(busy.get("commands", 0)), busy)

    def _skipped(self, start: float, end: float, commands: int, busy: dict[Hashable, float]) -> None:
        if self.gaps and (not self.intervals or self.intervals[-1].end <= self.gaps[-1].end):
            last = self.gaps.pop()
            busy = {key: busy.get(key, 0) + last.lanes.get(key, 0) for key in busy | last.lanes}
            start, end, commands = min(start, last.start), max(end, last.end), commands + last.commands
        self.gaps.append(Gap(start, end, commands, busy))

    def _loop(self, loop: Loop) -> None:
        lanes = [("copy", "to-device"), ("copy", "to-host"), ("copy", "on-device"), _COMPUTING, _ACTIVE]
        before = [self._clocks["total", each] for each in lanes]
        self.run(loop.steps)
        *busy, active = (
            self._clocks["total", each] - earlier for each, earlier in zip(lanes, before, strict=True)
        )
        # The first copy in and the last copy out overlap nothing.
        least = max(busy) + (sum(busy) - max(busy)) / (loop.trips or NOMINAL_TRIPS)
        self._clocks["unoverlapped", loop.span] += max(0, active - least)


def _is_total(key: Hashable) -> bool:
    return isinstance(key, tuple) and key[0] in ("total", "unoverlapped")

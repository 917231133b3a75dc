"""Copies that change nothing or that nothing reads, found as available expressions and dead stores are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, NamedTuple

from loopsight.host.run.commands import Buffer, Copy, HostAccess, KernelLaunch, Repeat, Step, counted
from loopsight.host.run.memory import address
from loopsight.host.values import Root
from loopsight.timing.program.schedule import NOMINAL_TRIPS

Why = Literal["already there", "never read"]
Touched = Callable[[KernelLaunch], Iterable[Buffer | None]]
"""None among them stands for any."""


class Waste(NamedTuple):
    copy: Copy
    why: Why
    other: Copy
    """The copy that put the data there, or that overwrites it."""


class _Range(NamedTuple):
    buffer: Hashable
    offset: int
    host: Root
    host_offset: int
    bytes: int


def wasted_copies(steps: Sequence[Step], used: Touched, written: Touched) -> Counter[Waste]:
    """With how often each happens."""
    search = _Search(_successors(steps, used), written)
    search.walk(steps, 1)
    return search.found


def _successors(steps: Sequence[Step], used: Touched) -> dict[Buffer, Hashable]:
    """Buffers that one place makes anew, each after the last is done with, count as one."""
    lives: dict[Buffer, list[int]] = {}
    for at, (command, _) in enumerate(counted(steps)):
        for buffer in (
            used(command) if isinstance(command, KernelLaunch) else [getattr(command, "buffer", None)]
        ):
            if buffer:
                lives.setdefault(buffer, [at, at])[1] = at
    keys: dict[Buffer, Hashable] = {}
    last: dict[Hashable, Buffer] = {}
    for buffer, (first, _) in lives.items():
        earlier = last.get(place := (buffer.span, buffer.name, buffer.bytes))
        keys[buffer] = keys[earlier] if earlier and lives[earlier][1] < first else buffer
        last[place] = buffer
    return keys


class _Search:
    def __init__(self, keys: dict[Buffer, Hashable], written: Touched) -> None:
        self._keys, self._written = keys, written
        self.found: Counter[Waste] = Counter()
        self._alike: dict[_Range, Copy] = {}
        """Where both sides are sure to hold the same."""
        self._unread: dict[tuple[Root, int, int], Copy] = {}

    def walk(self, steps: Sequence[Step], times: float) -> None:
        """With `times` 0 the steps may not happen: they spoil facts, and add none."""
        for step in steps:
            if isinstance(step, Repeat):
                count = NOMINAL_TRIPS if step.count is None else step.count
                self.walk(step.steps, times * (count >= 1))
                if count > 1:
                    self.walk(step.steps, times * float(count - 1))
            elif isinstance(step, HostAccess):
                self._host_touches(step.root, step.writes)
            elif isinstance(step, KernelLaunch):
                for buffer in self._written(step):
                    self._device_changes(buffer)
            elif isinstance(step, Copy):
                self._copy(step, 0 if step.conditions else times)

    def _host_touches(self, root: Root | None, writes: bool) -> None:
        self._unread = {key: copy for key, copy in self._unread.items() if root not in (None, key[0])}
        if writes:
            self._alike = {key: copy for key, copy in self._alike.items() if root not in (None, key.host)}

    def _device_changes(self, buffer: Buffer | None) -> None:
        changed = buffer and self._keys.get(buffer, buffer)
        self._alike = {key: copy for key, copy in self._alike.items() if changed not in (None, key.buffer)}

    def _copy(self, copy: Copy, times: float) -> None:
        own = self._range(copy) if times else None
        if own and (earlier := self._alike.get(own)):
            self.found[Waste(copy, "already there", earlier)] += round(times)
            return
        place = own and (own.host, own.host_offset, own.bytes)
        if place and copy.direction == "to-host" and (overwritten := self._unread.get(place)):
            self.found[Waste(overwritten, "never read", copy)] += round(times)
        if copy.direction != "on-device":
            for root in copy.host.roots if copy.host else [None]:
                self._host_touches(root, writes=copy.direction != "to-device")
        if copy.direction != "to-host":
            self._device_changes(copy.buffer)
        if own and place:
            self._alike[own] = copy
            self._unread |= {place: copy} if copy.direction == "to-host" else {}

    def _range(self, copy: Copy) -> _Range | None:
        if not (copy.buffer and copy.device and copy.host and copy.bytes and copy.direction):
            return None
        offset, host_offset = address(copy.device), address(copy.host)
        if offset is None or host_offset is None:
            return None
        return _Range(self._keys[copy.buffer], offset, copy.host.root, host_offset, copy.bytes)

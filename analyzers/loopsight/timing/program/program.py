"""Times the whole program, from its first command to its last. What the host computes is left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from loopsight.host.run.arguments import Launches, LaunchValues, all_launches, argument, common
from loopsight.host.run.commands import (
    Buffer,
    Command,
    Copy,
    Count,
    Direction,
    HostRun,
    KernelLaunch,
    added,
    counted,
)
from loopsight.host.run.memory import exact, only
from loopsight.ir.types import Pointer
from loopsight.targets.board import Board
from loopsight.timing.bindings import Bindings
from loopsight.timing.program.redundancy import Waste, wasted_copies
from loopsight.timing.program.schedule import NOMINAL_TRIPS, Schedule
from loopsight.timing.results import KernelTiming

_MOST_VARIANTS = 8
"""Of one kernel's launches with different values, which are timed each by itself."""
Retime = Callable[[KernelTiming, Bindings], float | None]
"""A kernel's cycles on its own."""


@dataclass(eq=False, slots=True)
class Copies:
    """Those of one buffer with the same direction and size."""

    name: str
    direction: Direction | None
    bytes: int | None
    count: Count = 0
    commands: list[Copy] = field(default_factory=list)


@dataclass(eq=False)
class ProgramTiming:
    run: HostRun
    kernels: Sequence[KernelTiming]
    board: Board
    retime: Retime

    @cached_property
    def _by_name(self) -> dict[str | None, KernelTiming]:
        return {each.estimate.kernel.name: each for each in self.kernels}

    @cached_property
    def launches(self) -> list[Launches]:
        return all_launches(self.run, [each.estimate.kernel for each in self.kernels])

    @cached_property
    def copies(self) -> list[Copies]:
        found: dict[tuple[object, ...], Copies] = {}
        for copy, count in self.run.commands():
            if isinstance(copy, Copy):
                key = copy.buffer.name if copy.buffer else "", copy.direction, copy.bytes
                own = found.setdefault(key, Copies(*key))
                own.count = added(own.count, count)
                own.commands.append(copy)
        return list(found.values())

    def weight(self, kernel: str | None) -> float:
        """How many times its own figures count in the whole program; once if no launch of it is seen."""
        return self._weights.get(kernel) or 1

    @cached_property
    def _weights(self) -> dict[str | None, float]:
        found: defaultdict[str | None, float] = defaultdict(float)
        for launch, times in counted(self.run.steps, unknown=NOMINAL_TRIPS):
            if isinstance(launch, KernelLaunch) and (timing := self._by_name.get(launch.kernel)):
                seconds = self._seconds[launch]
                found[launch.kernel] += float(times or 1) * (
                    seconds / timing.seconds if seconds and timing.seconds else 1
                )
        return found

    def seconds_of(self, group: Launches | Copies) -> float | None:
        """Of each."""
        return self._seconds[group.commands[0]]

    @cached_property
    def _seconds(self) -> dict[Command, float | None]:
        found: dict[Command, float | None] = {}
        for copies in self.copies:
            found |= dict.fromkeys(copies.commands, self._copy_seconds(copies))
        for launches in self.launches:
            seconds = self._launch_seconds(launches)
            found |= {
                each: seconds if each.kernel or each not in found else None for each in launches.commands
            }
        return found

    def _copy_seconds(self, copies: Copies) -> float | None:
        host = self.board.host
        # A copy on the device reads and writes DDR.
        rate = (
            self.board.peak_bytes_per_second / 2
            if copies.direction == "on-device"
            else host.pcie_bytes_per_second
        )
        return None if copies.bytes is None else host.transfer_seconds + copies.bytes / rate

    def _launch_seconds(self, launches: Launches) -> float | None:
        timing = self._by_name.get(launches.kernel)
        rivals = [each for each in self.launches if each.kernel == launches.kernel]
        if not timing or not timing.seconds:
            return None
        bindings = self._bindings(timing, launches.values)
        if len(rivals) == 1 or bindings == timing.bindings:
            return timing.seconds
        if len(rivals) > _MOST_VARIANTS:  # Those with other sizes cannot all be timed.
            is_same = (
                self.retime(
                    timing, self._bindings(timing, common(launches.values, [each.values for each in rivals]))
                )
                is not None
            )
            return timing.seconds if is_same else None
        own, usual = self.retime(timing, bindings), self.retime(timing, timing.bindings)
        overhead = self.board.host.launch_seconds
        return overhead + (timing.seconds - overhead) * own / usual if own is not None and usual else None

    def _bindings(self, timing: KernelTiming, values: LaunchValues) -> Bindings:
        """With this launch's values in place of those that the kernel's own figures took from the host."""
        kernel, usual = timing.estimate.kernel, timing.bindings
        from_host = {(each.variable.name, each.value) for each in kernel.parameters}
        stated = {name: value for name, value in usual.values if (name, value) not in from_host}
        own = {name: value for name, value in values.arguments if value is not None} | stated
        is_ndrange = kernel.kind == "ndrange"
        return replace(
            usual,
            values=usual.values if own == dict(usual.values) else tuple(own.items()),
            global_size=values.global_size
            if is_ndrange and usual.global_size == kernel.global_size
            else usual.global_size,
            local_size=values.local_size
            if is_ndrange and usual.local_size == kernel.local_size
            else usual.local_size,
        )

    @property
    def has_times(self) -> bool:
        """Whether every command's time is known, though perhaps not how often it runs."""
        return bool(self._seconds) and None not in self._seconds.values()

    @cached_property
    def has_counts(self) -> bool:
        return None not in [each.count for each in self.launches] + [each.count for each in self.copies]

    @cached_property
    def schedule(self) -> Schedule:
        """Only with `has_times`. Where counts are not known it has nominal ones."""
        return self.without({})

    def shares_of(self, wastes: Mapping[Waste, int]) -> dict[Copy, float]:
        """Of each copy's executions."""
        counts, shares = dict(counted(self.run.steps, unknown=NOMINAL_TRIPS)), defaultdict[Copy, float](float)
        for waste, times in wastes.items():
            shares[waste.copy] = min(1, shares[waste.copy] + times / (counts[waste.copy] or 1))
        return shares

    def without(self, saved: dict[Copy, float]) -> Schedule:
        """If these shares of these copies were not made."""
        times = {command: seconds or 0 for command, seconds in self._seconds.items()}
        times |= {copy: times[copy] * (1 - share) for copy, share in saved.items()}
        return Schedule(lambda command: times.get(command, 0)).run(self.run.steps)

    @property
    def hangs(self) -> bool:
        return any(each.limiter.kind == "hang" for each in self.kernels)

    @property
    def seconds(self) -> float | None:
        return self.schedule.seconds if self.has_times and self.has_counts and not self.hangs else None

    @property
    def assumptions(self) -> list[str]:
        unknown = any(command.awaits_unknown for command, _ in self.run.commands())
        return [
            *self.run.assumptions,
            *["the host's threads run one after another"] * self.run.code.has_threads,
            *["a wait for events that could not be told is one for all earlier commands"] * unknown,
        ]

    @property
    def idle_share(self) -> float | None:
        """Of the time in which no kernel runs."""
        return max(0, 1 - self.schedule.computing_seconds / self.schedule.seconds) if self.has_times else None

    @cached_property
    def wasted(self) -> dict[Waste, int]:
        return +wasted_copies(
            self.run.steps, self._buffers, lambda launch: self._buffers(launch, written=True)
        )

    def _buffers(self, launch: KernelLaunch, *, written: bool = False) -> Iterator[Buffer | None]:
        yield from (each.buffer for each in launch.accessors if each.writes or not written)
        timing = self._by_name.get(launch.kernel)
        if not timing or not timing.estimate.kernel.complete:
            yield None
            return
        stores = {
            unit.memory.variable
            for unit in timing.estimate.units
            if unit.op != "load" and unit.memory.space == "global"
        }
        parameters = timing.estimate.kernel.parameters
        if written and not stores <= {each.variable for each in parameters}:
            yield None  # Through a pointer that is no argument of its own.
        for at, each in enumerate(parameters):
            is_buffer = (
                isinstance(of := each.variable.type, Pointer) and of.space != "local" and not each.is_accessor
            )
            value = argument(launch, at, each)
            is_used = is_buffer and (not written or each.variable in stores) and exact(value) != 0
            if is_used and isinstance(root := only(value), Buffer | None):
                yield root

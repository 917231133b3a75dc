"""What a host program asks of the runtime, in order. OpenCL and SYCL look alike here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from loopsight.host.values import Known, Place, Resource, Root, Value
from loopsight.ir.design import Design, HostCode, HostTrace
from loopsight.source.positions import SourceMap, Span

Direction = Literal["to-device", "to-host", "on-device"]
Count = int | Fraction | None
"""None is unknown. A fraction is a mean, of what only some iterations of a loop do."""


@dataclass(eq=False, slots=True)
class Buffer(Resource):
    """Device memory."""

    span: Span
    bytes: int | None
    bank: int | None = None
    name: str = ""


class Accessor(NamedTuple):
    span: Span
    buffer: Buffer
    writes: bool


@dataclass(eq=False, slots=True)
class Queue(Resource):
    span: Span
    in_order: bool | None
    name: str = ""


@dataclass(eq=False, slots=True, kw_only=True)
class Command(Resource):
    """Also its own event. As it is, a marker: it ends when all that it waits for has ended."""

    span: Span
    queue: Queue | None = None
    after: tuple[Command, ...] = ()
    awaits_queue: bool = False
    """Whether it waits for all that its queue was given before, even if that is out of order."""
    awaits_unknown: bool = False
    """Whether it also waits for events that could not be told."""
    conditions: tuple[Span, ...] = ()
    """The unknown ones on which it depends that it is issued at all."""


@dataclass(eq=False, slots=True, kw_only=True)
class Barrier(Command):
    """All that its queue is given later waits for it."""


@dataclass(eq=False, slots=True, kw_only=True)
class Wait(Command):
    """The host stops until it has ended."""


@dataclass(eq=False, slots=True, kw_only=True)
class KernelLaunch(Command):
    kernel: str | None
    """None if it may be any."""
    global_size: tuple[Known | None, ...] = (None,)
    local_size: tuple[Known | None, ...] = ()
    """Empty where the runtime chooses."""
    arguments: Mapping[int | str, Value] = field(default_factory=dict)
    """By name in SYCL. In OpenCL by position, each as its bytes: see `Memory.bytes_at`."""
    accessors: tuple[Accessor, ...] = ()


@dataclass(eq=False, slots=True, kw_only=True)
class Copy(Command):
    direction: Direction | None
    bytes: int | None = None
    device: Place | None = None
    host: Place | None = None
    is_implicit: bool = False
    """Whether the runtime makes it for a SYCL buffer."""

    @property
    def buffer(self) -> Buffer | None:
        root = self.device.root if self.device and not self.device.others else None
        return root if isinstance(root, Buffer) else None


@dataclass(frozen=True, slots=True)
class HostAccess:
    """Host code may touch memory that has been copied."""

    root: Root | None
    """None if it may be any."""
    writes: bool


@dataclass(eq=False, slots=True)
class Repeat:
    span: Span
    count: Count
    steps: Sequence[Step]
    carried: Mapping[Root, Root] = field(default_factory=dict)
    """What the steps name from before them, and what takes its place in the next repetition."""


@dataclass(eq=False, slots=True)
class Loop(Repeat):
    """All the iterations of a loop, once."""

    trips: int | None = None


Step = Command | HostAccess | Repeat


@dataclass(frozen=True, slots=True)
class HostRun(HostTrace):
    code: HostCode
    steps: Sequence[Step]
    assumptions: tuple[str, ...]
    defaults: tuple[str, ...]
    """Those of the assumptions that the command line may change."""
    unknowns: tuple[tuple[Span, str], ...]
    """Why a count is not known."""
    parameters: frozenset[str]
    """The names of `params` that it used."""

    @property
    def sources(self) -> SourceMap:
        return self.code.sources

    def place(self, span: Span) -> str:
        return self.code.place(span)

    def commands(self) -> Iterator[tuple[Command, Count]]:
        return counted(self.steps)


def run_of(design: Design) -> HostRun | None:
    return design.run if isinstance(design.run, HostRun) else None


def added(*counts: Count) -> Count:
    known = [each for each in counts if each is not None]
    return sum(known) if len(known) == len(counts) else None


def counted(
    steps: Sequence[Step], times: Count = 1, unknown: Count = None
) -> Iterator[tuple[Command, Count]]:
    """Each command, with how often it is issued. `unknown` stands in for a loop's count."""
    for step in steps:
        if isinstance(step, Repeat):
            count = unknown if step.count is None else step.count
            yield from counted(step.steps, None if times is None or count is None else times * count, unknown)
        elif isinstance(step, Command) and times != 0:
            yield step, None if step.conditions else times

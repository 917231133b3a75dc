"""What the time model concludes.

A count that nothing binds leaves cycles, seconds and bytes None. Shares and rates are always given:
they then come from a nominal value for each unbound count.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from loopsight.dataflow.graph import ChannelCall
from loopsight.ir.declarations import Channel
from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu
from loopsight.source.figures import count
from loopsight.source.positions import Span
from loopsight.targets.resources import Area
from loopsight.timing.bindings import Bindings

if TYPE_CHECKING:
    from loopsight.timing.program.program import ProgramTiming

LimiterKind = Literal[
    "pipeline",  # one iteration or work-item a cycle: only more parallelism helps
    "ii",
    "latency",  # a pipeline that drains: not pipelined, a serial region, a short inner loop
    "ddr",
    "local-memory",
    "channel",  # another kernel sets the pace
    "launch",
    "hang",  # at a channel: the times are those of the mended design
]
ChannelVerdict = Literal[
    "balanced", "too-shallow", "too-deep", "rate-mismatch", "deadlock", "call-sites", "external", "unknown"
]
Limit = Literal[
    "restart",  # speculated iterations and start-up
    "interleaving",  # `max_interleaving`
    "copies",  # of its arrays, or `max_concurrency`
    "items",  # too few work-items to fill a loop
    "tokens",  # one a cycle through each channel
]
FloorBound = Literal["ddr", "dsp", "logic", "dependency"]
Confidence = Literal["sure", "likely", "possible"]


@dataclass(frozen=True, slots=True)
class Clock:
    """The kernel clock in MHz. Only a full compile fixes it, so it has a range unless it was `given`."""

    mhz: float
    low: float
    high: float
    given: bool = False


@dataclass(frozen=True, slots=True)
class Limiter:
    kind: LimiterKind
    text: str
    """Completes "limited by ...", as in "DDR at 21 of 34 GB/s"."""
    span: Span
    advice: str = ""
    """What will or will not help, as a clause."""


@dataclass(frozen=True, slots=True)
class Change:
    """A supposed improvement, to be valued by `KernelTiming.saving`."""

    ii: Mapping[LoopEstimate, float] = field(default_factory=dict)
    """Loops that become pipelined at this II, with no serial region."""
    ideal_units: frozenset[Lsu] = frozenset()
    """Global units that become contiguous and aligned, and on-chip ones that no longer stall."""
    lifted: frozenset[tuple[Loop | None, Limit]] = frozenset()
    """Limits that no longer hold for a loop, or with none for the kernel's body."""
    mhz: float | None = None
    """A higher clock."""


@dataclass(eq=False, frozen=True, slots=True)
class LoopTiming:
    loop: LoopEstimate
    trips: float | None
    """Built iterations for each start, on average: after any partial unrolling."""
    mean_trips: float
    """The same, at nominal values where `trips` is None."""
    trips_text: str
    """Such as "1,024", "n/4" or "data-dependent"."""
    is_unknown: bool
    """Whether it ends, but only a `trips` comment can say when."""
    iterations: float | None
    """In one run of the kernel."""
    cycles_per_iteration: float
    """With inner loops, fill and drain, and memory stalls."""
    seconds: float | None
    share: float
    """Of its kernel's time, inner loops included; 0 to 1."""


@dataclass(eq=False, frozen=True, slots=True)
class UnitTiming:
    """A load-store unit of global or constant memory."""

    unit: Lsu
    bytes: float | None
    """That the kernel uses, in one run."""
    bytes_per_second: float
    """Of those that come from DDR, while its loop runs."""
    efficiency: float
    """Bytes used over bytes that DDR moves; 0 to 1."""
    bank: int | None
    """None where its buffer is interleaved over all banks."""
    note: str
    """Why it has that efficiency, as a clause."""


@dataclass(eq=False, frozen=True, slots=True)
class MemoryBound:
    """A loop, or with no `loop` the kernel's body, that asks for more than DDR delivers."""

    loop: LoopEstimate | None
    units: tuple[UnitTiming, ...]
    """Heaviest first."""
    wanted: float
    delivered: float
    """Used bytes a second."""
    share: float
    """Of the kernel's time, spent waiting here."""


@dataclass(frozen=True, slots=True)
class Transfer:
    """The part of a buffer that the kernel touches, copied over PCIe."""

    name: str
    direction: Literal["to-device", "from-device"]
    bytes: float | None
    seconds: float | None


@dataclass(frozen=True, slots=True)
class Reread:
    """The loads of one buffer, by their busiest unit."""

    unit: Lsu
    times: float
    bytes: float
    revisits: bool
    """Whether a loop or a dimension comes back to the same elements. Otherwise neighbours overlap."""
    is_nominal: bool
    """Whether `times` may be no more than a size that was assumed."""

    @property
    def text(self) -> str:
        times = "many times" if self.is_nominal else count(round(self.times), "time")
        return f"each element of `{self.unit.memory.name}` is read {times}"


@dataclass(frozen=True, slots=True)
class Floor:
    """The least time that a kernel's work can take on the board."""

    nominal_seconds: float
    bound: FloorBound
    reread: Reread | None
    """The buffer of which the most bytes are read again."""
    asked_seconds: float
    """What DDR needs at least for the loads and stores as they are written."""


@dataclass(eq=False, frozen=True, slots=True)
class KernelTiming:
    estimate: KernelEstimate
    bindings: Bindings
    clock: Clock
    cycles: float | None
    seconds: float | None
    """With launch, and with waiting for the kernels that it is connected to."""
    low: float | None
    high: float | None
    nominal_seconds: float
    """`seconds`, or its value at the nominal counts: for comparing variants of one kernel."""
    unbound_names: tuple[str, ...]
    """The sizes that `seconds` lacks, such as ("n", "global_size")."""
    unbound_trips: tuple[str, ...]
    """The trip counts that it lacks and no size would give, such as "trips(line 3)"."""
    formula: str
    """Cycles in the user's names, such as "12 * n * m"."""
    work_items: int | None
    cycles_per_iteration: float
    """Of the loop that takes most time, as it is written: unrolling shares a cycle among several."""
    iteration: Literal["iteration", "work-item"]
    """What that is the cost of."""
    limiter: Limiter
    clauses: tuple[str, ...]
    """In plain text: time, where it goes, the limiter, what helps."""
    loops: tuple[LoopTiming, ...]
    """For each loop that has a region."""
    units: tuple[UnitTiming, ...]
    memory_bounds: tuple[MemoryBound, ...]
    bytes_per_second: float
    """Used DDR bytes, over the whole run."""
    transfers: tuple[Transfer, ...]
    assumptions: tuple[str, ...]
    saving: Callable[[Change], float]
    """The share of this kernel's time, 0 to 1, that a change would save."""

    @property
    def summary(self) -> str:
        return "; ".join(self.clauses)

    floor: Callable[[], Floor]

    @property
    def floor_seconds(self) -> float | None:
        """None where sizes are unbound."""
        return self.seconds and min(self.seconds, self.floor().nominal_seconds)

    @property
    def unbound(self) -> tuple[str, ...]:
        return self.unbound_names + self.unbound_trips

    @property
    def lacks_sizes(self) -> bool:
        return bool(self.unbound_names) or (
            self.seconds is None and any(each.is_unknown for each in self.loops)
        )

    def of_loop(self, loop: LoopEstimate) -> LoopTiming | None:
        return next((timing for timing in self.loops if timing.loop is loop), None)

    def of_unit(self, unit: Lsu) -> UnitTiming | None:
        return next((timing for timing in self.units if timing.unit is unit), None)


@dataclass(eq=False, frozen=True, slots=True)
class ChannelEnd:
    """All that one kernel does at one side of a channel."""

    kernel: KernelEstimate
    calls: tuple[ChannelCall, ...]
    tokens: float | None = None
    """None if endless, unbound or dependent on data."""
    rate: float | None = None
    """Tokens a cycle if the other end never made it wait; None if that depends on data."""
    pattern: str = ""
    """Such as "128 in a row every 512 cycles"."""


@dataclass(frozen=True, slots=True)
class Involved:
    """A call that has a part in a verdict."""

    span: Span
    text: str


@dataclass(eq=False, frozen=True, slots=True)
class ChannelTiming:
    """A declared channel. The figures of an array are those of its worst element."""

    channel: Channel
    built_depth: int
    """`channel.depth` is the depth asked for."""
    needed_depth: int | None
    """The least without stalls; None if no depth helps, or unknown."""
    area: Area
    """Of all its elements."""
    writers: tuple[ChannelEnd, ...]
    readers: tuple[ChannelEnd, ...]
    verdict: ChannelVerdict
    summary: str
    """The verdict as one sentence of plain text."""
    remedy: str = ""
    confidence: Confidence = "sure"
    """Less than sure where the verdict rests on the model's timing, or on what the host does."""
    slowdown: float = 1
    """Time at the built depth over time at the needed one; for a mismatch, slower end over faster."""
    involved: tuple[Involved, ...] = ()
    """The call to look at comes first."""
    slower: KernelEstimate | None = None
    culprit: Limiter | None = None
    """For a mismatch: the slower end, and what holds it back."""

    @property
    def sure(self) -> bool:
        return self.confidence == "sure"


@dataclass(eq=False, frozen=True)
class DesignTiming:
    clock: Clock
    kernels: tuple[KernelTiming, ...]
    """In the order of `DesignEstimate.kernels`."""
    channels: tuple[ChannelTiming, ...]
    seconds: float | None
    """One run of each kernel: connected ones together, the others in turn. No transfers."""
    transfer_seconds: float | None
    peak_bytes_per_second: float
    """Of the board's DDR."""
    program: ProgramTiming | None = None
    """Where host code is known."""

    def of_kernel(self, estimate: KernelEstimate) -> KernelTiming:
        return self._by_estimate[estimate]

    @cached_property
    def _by_estimate(self) -> dict[KernelEstimate, KernelTiming]:
        return {timing.estimate: timing for timing in self.kernels}

"""What the model concludes. Positions are spans, so a kernel's estimate outlives edits elsewhere."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from loopsight.analyses.facts import Dependence, Pattern, Trips
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Access, AccessOp, Graph, Memory, Node, Region
from loopsight.ir.design import Kernel
from loopsight.ir.statements import Loop
from loopsight.source.positions import Span
from loopsight.targets.device import Hardware
from loopsight.targets.resources import Area
from loopsight.targets.target import Target

LoopStatus = Literal["pipelined", "not-pipelined", "unrolled", "coalesced", "fused", "ndrange"]
Cause = Literal[
    "data-dependency",
    "memory-dependency",
    "exit-condition",
    "requested",  # by an `ii` directive
    "divergent-inner-loops",
    "out-of-order-inner-loop",
    "pipelining-disabled",
]
Modifier = Literal["cached", "non-aligned", "write-ack", "never-stall"]
UnitStyle = Literal[
    "burst-coalesced",
    "prefetching",
    "pipelined",
    "constant",
    "atomic",
    "streaming",
    "semi-streaming",
    "simple",
]


@dataclass(frozen=True, slots=True)
class Step:
    """One operation on a critical path."""

    operation: str
    """For display, such as "double add" or "load from hist"."""
    span: Span
    cycles: float
    node: Node


@dataclass(frozen=True, slots=True)
class Recurrence:
    """A chain of operations that comes back to its start after `distance` iterations."""

    cause: Literal["data-dependency", "memory-dependency", "exit-condition"]
    name: str
    """The variable or memory that carries it."""
    span: Span
    """That variable's declaration."""
    steps: tuple[Step, ...]
    cycles: float
    distance: int
    ii: int
    least_ii: int
    """With a clock slow enough for all its logic."""
    logic: float = 0
    """The cycles at the target clock that go on logic, and not on pipeline stages."""
    stages: float = 0
    """The cycles that go on pipeline stages, whatever the clock."""
    dependence: Dependence | None = None


@dataclass(frozen=True, slots=True)
class SerialRegion:
    """Inner loops that take `distance` outer iterations at a time, because of the value or memory `name`."""

    name: str
    span: Span
    loops: tuple[Region, ...]
    dependence: Dependence | None = None
    distance: int = 1
    chain: tuple[Node, ...] = ()
    """What lies on the way from one outer iteration to the next, operands first."""
    cycles: float = 0
    """That the chain takes outside the inner loops."""


@dataclass(eq=False, slots=True)
class LoopEstimate:
    """One built copy of a source loop. All copies of a fully unrolled loop share one, with no `region`."""

    source: Loop
    status: LoopStatus
    region: Region | None = None
    ii: int | None = None
    """The fewest cycles from one iteration to the next."""
    reported_ii: int | None = None
    """As the vendor's report would print it, which differs only for some outer loops."""
    least_ii: int | None = None
    """What the recurrences allow at the lowest acceptable clock; an `ii` directive below it fails."""
    cause: Cause | None = None
    recurrences: tuple[Recurrence, ...] = ()
    """Those that alone would hold II above 1, worst first."""
    blockers: tuple[Span, ...] = ()
    """What keeps it from being pipelined: inner loops, or the reads that its exit waits for."""
    serial_regions: tuple[SerialRegion, ...] = ()
    dependences: tuple[Dependence, ...] = ()
    """Every memory dependence that it carries, waived ones too."""
    accumulators: tuple[str, ...] = ()
    """Float sums that a DSP block keeps at II 1."""
    trips: Trips | None = None
    unroll: int = 1
    automatic: bool = False
    """Unrolled without being asked."""
    latency: int = 0
    """Cycles from an iteration's start to its end, inner loops left out."""
    speculated: int = 0
    start_cycles: int = 0
    """What an inner loop waits each time that it starts."""
    interleaving: int = 1
    most_interleaving: int = 1
    """Were it not for `max_interleaving`."""
    clock_mhz: float | None = None
    clock_path: Recurrence | None = None
    """Both set where II was bought with a clock below the target."""
    full_clock_ii: int = 1
    """The least II that would keep the target clock."""
    area: Area = field(default_factory=Area)
    """With all that it holds, for one compute unit."""


@dataclass(eq=False, slots=True)
class Lsu:
    """A load-store unit: the accesses that were coalesced into it, in address order."""

    accesses: tuple[Access, ...]
    op: AccessOp
    memory: Memory
    region: Region
    used_bytes: int
    width_bits: int
    pattern: Pattern
    count: int = 1
    """Identical copies: SIMD lanes that do not coalesce, or lanes of a huge unroll."""
    lanes: tuple[Polynomial, ...] = ()
    """The address of each copy, where they are a constant apart."""
    style: UnitStyle = "pipelined"
    modifiers: tuple[Modifier, ...] = ()
    reason: str = ""
    """Why this style and these modifiers, as a clause for the user."""
    latency: int = 0
    area: Area = field(default_factory=Area)
    """For all copies."""
    shares: Lsu | None = None
    """The unit on another branch whose hardware it uses, as the two never run together."""

    @property
    def span(self) -> Span:
        return self.accesses[0].span


@dataclass(frozen=True, slots=True)
class PrintUnit:
    """The store unit that takes the output of one `printf` to a buffer in DDR."""

    span: Span
    width_bits: int
    modifiers: tuple[Modifier, ...]
    area: Area


@dataclass(eq=False, slots=True)
class MemoryEstimate:
    """An on-chip array in RAM: `banks` x `replicates` x `copies` blocks of `depth` words."""

    memory: Memory
    units: tuple[Lsu, ...]
    bytes: int
    banks: int = 1
    width_bits: int = 32
    depth: int = 1
    replicates: int = 1
    copies: int = 1
    double_pumped: bool = False
    stall_free: bool = True
    stalling: tuple[Lsu, ...] = ()
    """The units that share ports."""
    reads: int = 0
    writes: int = 0
    """Ports wanted of the busiest bank."""
    stall_cycles: float = 1
    """Cycles that the busiest loop needs for one iteration's accesses, if they collide."""
    area: Area = field(default_factory=Area)


@dataclass(frozen=True, slots=True)
class AreaItem:
    """One row of the area report, for one compute unit. Operators come with their `node`."""

    kind: Literal["operator", "unit", "memory", "state", "control"]
    what: str
    span: Span
    area: Area
    node: Node | None = None
    quantity: float = 0
    """For state and control: how much of `what` there is, which its fitted area cost multiplies."""
    hardware: Hardware | None = None


@dataclass(eq=False, slots=True, weakref_slot=True)
class KernelEstimate:
    kernel: Kernel
    facts: KernelFacts
    """Of compute unit (0,0,0)."""
    loops: tuple[LoopEstimate, ...]
    units: tuple[Lsu, ...]
    memories: tuple[MemoryEstimate, ...]
    items: tuple[AreaItem, ...]
    area: Area
    """All its compute units; no board, interconnect or channels."""
    latency: int
    """Of the code outside its loops."""
    simd: int = 1
    compute_units: int = 1
    assumptions: tuple[str, ...] = ()
    print_units: tuple[PrintUnit, ...] = ()

    @property
    def graph(self) -> Graph:
        return self.facts.graph

    @property
    def built_units(self) -> list[Lsu]:
        """The units that the vendor's report would list."""
        return [unit for unit in self.units if not unit.shares]


@dataclass(eq=False, slots=True)
class DesignEstimate:
    target: Target
    kernels: tuple[KernelEstimate, ...]
    board: Area
    interconnect: Area
    channels: Area
    total: Area
    low: Area
    high: Area
    """The range of `total`, from the model's measured error."""
    fits: bool
    """Whether `total` is within the device. It is sure not to fit only if `low` is over."""

    @property
    def fill(self) -> float:
        """The one figure for its size: its share of the device's scarcest resource, with the board's part."""
        return self.total.fill(self.target.capacity)

    @property
    def verdict_on_fit(self) -> bool | None:
        """What the user may be told: nothing, where the device only stands in for theirs."""
        return None if self.target.board.stands_in_for else self.fits

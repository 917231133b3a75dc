"""What the offload model concludes. Every figure is predicted, but for a host time marked as measured."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopsight.ir.design import Gap
from loopsight.source.positions import Location

Bound = Literal["compute", "l3", "llc", "dram", "transfer", "launch", "dependency"]
Independence = Literal["independent", "reduction", "conditional", "dependent", "unknown"]
"""Conditional: independent for the values that were tried, and not shown to be for others."""


class Term(NamedTuple):
    bound: Bound
    name: str
    seconds: float


class Copies(NamedTuple):
    """Between the host's memory and the device's."""

    number: float
    bytes: float


@dataclass(frozen=True, slots=True)
class Roof:
    name: str
    rate: float
    """Operations or bytes per second."""


@dataclass(frozen=True, slots=True)
class RooflinePoint:
    """The kernel as one memory level sees it."""

    level: str
    """The name of that level's memory roof."""
    bytes: float
    intensity: float
    """Operations per byte."""
    rate: float
    """Operations per second; the same for all points of a roofline."""
    share: float
    """How much of that level's bandwidth it uses: 1 on the roof."""


@dataclass(frozen=True, slots=True)
class Roofline:
    title: str
    machine: str
    unit: Literal["FLOP", "op"]
    """Integer operations count only where there is no floating point."""
    compute_roofs: tuple[Roof, ...]
    """The one that applies comes first."""
    memory_roofs: tuple[Roof, ...]
    rate: float
    seconds: float
    points: tuple[RooflinePoint, ...]
    advice: tuple[str, ...] = ()
    tile: int | None = None
    """The side of a tile, if the advice is to use cache blocking."""

    @property
    def compute_share(self) -> float:
        return self.rate / self.compute_roofs[0].rate


@dataclass(frozen=True, slots=True)
class MachineRun:
    """A nest on one machine, over all the times that the program runs it."""

    seconds: float
    overhead_seconds: float
    """The part of that for transfers and launches."""
    bound: Bound
    limiter: str
    """The bound in that machine's terms, such as "L3 bandwidth"."""
    terms: tuple[Term, ...]
    """The kernels' time, and then each overhead."""
    traffic: tuple[tuple[str, float], ...]
    """Bytes at each memory level, nearest first."""
    roofline: Roofline | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    target: str
    offload: bool
    reason: str
    run: MachineRun | None
    """None if the nest cannot run there."""
    speedup: float | None
    kernels: tuple[int, ...] = ()
    """Of a region: the lines of the nests that become its kernels."""
    moves_with: int | None = None
    """Of a kernel of a recommended region: that region's line."""
    resident: tuple[str, ...] = ()
    """The arrays that stay on the device between a region's kernels."""
    transfer_bytes: float = 0
    steps: tuple[str, ...] = ()
    """How the version that was judged differs from the plain port."""
    refusal: str | None = None
    """Why there is no port, and so no better version either."""
    blocked: MachineRun | str | None = None
    """Where the roofline advises cache blocking: its result, or why no rewrite is offered."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A loop nest, several in a row, or a kernel that is already written."""

    location: Location
    function: str
    kind: Literal["loop", "sequence", "kernel"]
    independence: Independence
    why: str
    """The evidence for `independence`, in the user's names."""
    executions: float
    float_operations: float
    integer_operations: float
    host: MachineRun
    host_seconds: float
    """`host.seconds`, unless `measured`."""
    measured: bool
    sized: bool
    """False if a trip count had to be assumed, so that times are only examples."""
    verdicts: tuple[Verdict, ...]
    """One for each target, the best first."""
    assumptions: tuple[str, ...]
    assumed_sizes: tuple[tuple[str, int], ...]

    @property
    def is_kernel(self) -> bool:
        return self.kind == "kernel"


@dataclass(frozen=True, slots=True)
class ProgramGain:
    """The whole program, with every nest that is recommended for `target` moved there."""

    target: str
    host_seconds: float
    seconds: float
    nests: int

    @property
    def speedup(self) -> float:
        return self.host_seconds / self.seconds if self.seconds else 1.0


@dataclass(frozen=True, slots=True)
class OffloadReport:
    path: str
    host: str
    candidates: tuple[Candidate, ...]
    """Those that save most come first."""
    programs: tuple[ProgramGain, ...]
    texts: dict[str, str]
    gaps: tuple[Gap, ...]

    @property
    def sized(self) -> bool:
        return all(candidate.sized for candidate in self.candidates)

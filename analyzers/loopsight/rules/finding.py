"""What a rule sees wrong (`Problem`), and what the user is then told (`Finding`)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from loopsight.dataflow.graph import Region
from loopsight.model.estimates import KernelEstimate
from loopsight.source.positions import Location, Span

Severity = Literal["error", "warning", "info", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info", "hint")


@dataclass(frozen=True, slots=True)
class Note:
    """A further line that is involved."""

    location: Location
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    severity: Severity
    location: Location
    message: str
    """The effect in numbers, and the cause in the user's names."""
    remedy: str = ""
    notes: tuple[Note, ...] = ()
    kernel: str | None = None
    seconds: float | None = None
    """The run time that it costs, where that is known."""
    subject: object = field(default=None, compare=False)
    """The estimate or IR node that it is about, for the fixes."""


@dataclass(frozen=True, slots=True)
class Slowdown:
    """`region`, with the loops in it, takes `factor` times as long as it would without the problem."""

    region: Region
    factor: float


@dataclass(eq=False, slots=True)
class Problem:
    """A finding as its rule yields it, before it is placed, merged with its copies and weighed."""

    severity: Severity
    where: Span | Location
    message: str
    remedy: str = ""
    notes: Sequence[tuple[Span | Location, str]] = ()
    subject: object = None
    kernel: KernelEstimate | None = None
    """Filled in for `check_kernel`."""
    slowdown: Slowdown | None = None
    """Ranks the finding, and turns a warning into an info where little of the run time is at stake."""
    seconds: float | None = None
    """The run time that it costs, for a rule that knows better than `slowdown` can tell."""
    cause: Hashable = None
    """Of a rule's problems with one cause, the gravest is shown. By default the cause is the place."""

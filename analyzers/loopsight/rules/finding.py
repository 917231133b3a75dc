"""What a rule sees wrong (`Problem`), and what the user is then told (`Finding`)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from loopsight.analyses.facts import Dependence
from loopsight.analyses.reductions import Reduction
from loopsight.model.estimates import KernelEstimate
from loopsight.source.positions import Location, Span
from loopsight.timing.results import Change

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
    share: float | None = None
    """Of its kernel's time, if what it reports is a loss of time."""
    subject: object = field(default=None, compare=False)
    """The estimate or IR node that it is about, for the fixes."""
    rests_on: Sequence[Reduction | Dependence] = field(default=(), compare=False)
    """The facts that its remedy follows from. Its fixes start from them."""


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
    what_if: Change | None = None
    """What mending it would change. That gives its cost, which ranks it and may make a warning an info."""
    share: float | None = None
    """Its cost as a share of the kernel's time, where `what_if` does not give that."""
    cause: Hashable = None
    """Of a rule's problems with one cause, the gravest is shown. By default the cause is the place."""
    needs_whole_kernel: bool = False
    """Whether code that could not be read may be all that causes it. It is then no more than an info."""
    is_certain: bool = False
    """Whether it is an error whatever the code that could not be read may hold."""
    topic: Hashable = None
    """Of the problems in one topic, whichever rules see them, only the gravest is more than an info."""
    is_echo: bool = False
    """Whether it leaves its topic to any other warning, even to one that costs less."""
    is_total: bool = False
    """Whether its cost holds those of the kernel's other problems. It gives way to one that is most of it."""
    once: bool = False
    """Whether one warning of its kind is enough for the design, as the others would teach nothing new."""
    rests_on: Sequence[Reduction | Dependence] = ()
    program_seconds: float | None = None
    """The cost of a problem of the host program."""

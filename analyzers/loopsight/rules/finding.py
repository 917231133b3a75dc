"""What a rule tells the user."""

from dataclasses import dataclass, field
from typing import Literal

from loopsight.source.positions import Location

Severity = Literal["error", "warning", "info", "hint"]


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

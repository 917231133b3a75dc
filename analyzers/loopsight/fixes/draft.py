"""What a rewrite proposes, before it is tried."""

from dataclasses import dataclass

from loopsight.fixes.fix import Edit
from loopsight.ir.statements import Loop
from loopsight.settings.schema import Settings

OTHER_ROUNDING = "other rounding is acceptable"


class Refuse(Exception):
    """The rewrite suits the place, but cannot be done there. The message is a clause for the user."""


@dataclass(frozen=True, slots=True)
class Draft:
    action: str
    edits: tuple[Edit, ...]
    assumption: str | None = None
    host: str | None = None
    mends: str | None = None
    """Its gain, if that is neither time nor area: "the compiler obeys it again". Empty if it needs none."""
    settings: Settings | None = None
    """For analysing the result, where new arguments or macros need values to describe the same problem."""
    work: float = 1
    """How much larger the problem becomes, as it may with another value of a macro."""
    then: str | None = None
    at: tuple[Loop, ...] = ()
    """The rewrite `then` becomes part of this one, at those of these loops that have a finding for it."""

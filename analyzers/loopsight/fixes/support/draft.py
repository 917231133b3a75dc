"""What a rewrite proposes, before it is tried."""

from dataclasses import dataclass

from loopsight.fixes.fix import Edit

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
    params: tuple[tuple[str, int], ...] = ()
    """Values of the arguments that it adds, so that the estimates before and after are of the same work."""
    defines: tuple[tuple[str, str], ...] = ()
    """Macros that the user is told to pass to the compiler."""
    then: str | None = None
    """A rewrite that becomes part of this one, if the loop has a finding for it afterwards."""

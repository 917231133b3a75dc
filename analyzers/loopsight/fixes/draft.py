"""What a rewrite proposes, before it is tried."""

from dataclasses import dataclass
from typing import Literal

from loopsight.fixes.fix import Edit
from loopsight.ir.statements import Loop
from loopsight.settings.schema import Settings
from loopsight.source.positions import Span

OTHER_ROUNDING = "other rounding is acceptable"

Basis = Literal["values", "structure", "text", "hardware"]
"""What a rewrite's checks read. Each asks less of the other builds than the one before.

values      anything
structure   no constant's value, and nothing that callers pass
text        only the words that are compiled
hardware    nothing, as it only directs how the same code is built
"""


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
    basis: Basis = "values"
    is_symbolic: bool = False
    """Whether it is proven with every named number unknown, whichever arm defines that."""
    relies_on: tuple[Span, ...] = ()
    """Text whose present value it needs, beyond what its basis covers."""
    choice: object = None
    """A figure that was chosen for speed alone. It comes back as `site.choice` in the other builds."""
    then: str | None = None
    at: tuple[Loop, ...] = ()
    """The rewrite `then` becomes part of this one, at those of these loops that have a finding for it."""

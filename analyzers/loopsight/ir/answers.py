"""Three-valued answers. A question is answered with the fact itself, or else with an `Unproven`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Unproven:
    """No, or unknown. It is false in a test, so only a yes lets a caller go on."""

    reason: str
    """A clause for the user."""
    refuted: bool = False
    """Whether the answer is known to be no."""

    def __bool__(self) -> Literal[False]:
        return False


Answer = Literal[True] | Unproven

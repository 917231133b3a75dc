"""What a transformation proposes."""

import re
from dataclasses import dataclass

from loopsight.fixes.fix import Edit


@dataclass(frozen=True, slots=True)
class Factor:
    """A constant that a step has named. The code is right for each of its values, so the search sets it."""

    name: str
    values: tuple[int, ...]
    """Rising."""
    start: int
    stated_trips: int | None = None
    """What a `trips` comment said of the loop that now advances by this factor."""

    def set_in(self, text: str, value: int) -> str:
        text = re.sub(rf"((?:#define|constexpr int) {self.name} (?:= )?)\d+", rf"\g<1>{value}", text)
        if self.stated_trips:
            trips = -(-self.stated_trips // value)
            text = re.sub(rf"(trips=)\d+(?=\s+for \(.*\+= {self.name}\))", rf"\g<1>{trips}", text)
        return text


@dataclass(frozen=True, slots=True)
class Step:
    action: str
    edits: tuple[Edit, ...]
    assumptions: tuple[str, ...] = ()
    """Clauses, such as "`a` and `b` never overlap"."""
    host: str | None = None
    factors: tuple[Factor, ...] = ()
    sizes: tuple[tuple[str, int], ...] = ()
    """Values for arguments that the step adds."""
    is_for_every_build: bool = False
    """Whether it has been proven for other values of the macros too."""

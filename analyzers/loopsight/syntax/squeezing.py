"""Drops the white space that comments leave, so that a declaration's text does not depend on them."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from loopsight.syntax.brackets import LITERAL

_BLANKS = re.compile(rf"(?P<blanks>\s\s+)|{LITERAL}")


class Squeezed(NamedTuple):
    text: str
    cuts: list[int]
    """The offsets in `text` before which something was dropped."""
    dropped: list[int]
    """How much is gone before the first cut, which is nothing, and after each."""

    def original(self, start: int, end: int) -> tuple[int, int]:
        last = end + self.dropped[bisect_left(self.cuts, end)]
        return min(start + self.dropped[bisect_right(self.cuts, start)], last), last


def squeeze(text: str) -> Squeezed:
    """Line ends and indentation stay, as they end pragmas and tell where half-typed code ends."""
    parts, cuts, dropped, done = [], [], [0], 0
    for match in _BLANKS.finditer(text):
        if (blanks := match["blanks"]) and (line_end := blanks.rfind("\n")):
            start, end = match.span()
            start, end = (start, start + line_end) if line_end > 0 else (start + 1, end)
            parts.append(text[done:start])
            cuts.append(start - dropped[-1])
            dropped.append(dropped[-1] + end - start)
            done = end
    return Squeezed("".join([*parts, text[done:]]), cuts, dropped)

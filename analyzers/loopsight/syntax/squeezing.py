"""Lays a declaration's text out anew, so that an edit moves the offsets of as little code as it can."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from loopsight.syntax.brackets import LITERAL

_BLANKS = re.compile(rf"(?P<blanks>\s\s+)|{LITERAL}")
LAUNCH = re.compile(r"\b(?:single_task|parallel_for)")
_AROUND_LAUNCH = re.compile(r"\n(?=.*\b(?:submit|single_task|parallel_for))|\}\s*\).*\n")
_PAGE = 256


class Squeezed(NamedTuple):
    text: str
    cuts: list[int]
    """The offsets in `text` before which something was dropped."""
    dropped: list[int]
    """How much is gone before the first cut, which is nothing, and after each. Padding counts against it."""
    source: Squeezed | None = None
    """What it was made from, if not the original."""

    def original(self, start: int, end: int) -> tuple[int, int]:
        _, cuts, dropped, source = self
        if cuts:
            end += dropped[bisect_left(cuts, end)]
            start = min(start + dropped[bisect_right(cuts, start)], end)
        return source.original(start, end) if source else (start, end)


def squeeze(text: str) -> Squeezed:
    """Drops the blanks that comments leave.

    Line ends and indentation stay, as they end pragmas and tell where half-typed code ends.
    """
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


def paged(source: Squeezed) -> Squeezed:
    """Starts each SYCL launch, and what follows it, on a round offset, which few edits before it change."""
    parts: list[str] = []
    cuts, dropped, done = [], [0], 0
    for match in _AROUND_LAUNCH.finditer(source.text):
        line_end = match.end() - 1
        if padding := (dropped[-1] - line_end) % _PAGE:
            parts += source.text[done:line_end], " " * padding
            cuts.append(line_end - dropped[-1] + 1)
            dropped.append(dropped[-1] - padding)
            done = line_end
    return Squeezed("".join([*parts, source.text[done:]]), cuts, dropped, source)

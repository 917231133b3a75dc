"""Cuts text into top-level declarations, so that an edit or a syntax error stays within one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter

from loopsight.syntax.annotations import lift_annotations
from loopsight.syntax.brackets import LITERAL, trimmed

_BOUNDARY = re.compile(rf"(?=[{{}};#\"'R])(?:[{{}};]|#[^\n]*|{LITERAL})")
_KERNEL = re.compile(r"kernel\b(?<!\wkernel)|__kernel\b")
_KERNEL_HEAD = re.compile(r"\s+(?:void|__attribute)")
_RECORD_HEAD = re.compile(r"\b(?:struct|union|enum|class)\b[^()]*$")
_CONTINUATION = re.compile(r"\s*(?:[-+*/%&|^<>=!?.;,(){\]]|:(?!:)|\[(?!\s*\[)|catch\b)")
_END = itemgetter(1)
Ranges = list[tuple[int, int]]


def split_chunks(text: str, *, opencl: bool, start: int = 0) -> Iterator[tuple[int, int]]:
    """The range of each. A range may hold several declarations, but never part of a sound one."""
    named = _KERNEL.finditer(text, start) if opencl else ()
    kernels = (match.start() for match in named if _KERNEL_HEAD.match(text, match.end()))
    kernel, depth, opening, previous = next(kernels, len(text)), 0, start, start
    for match in _BOUNDARY.finditer(text, start):
        token, end = match[0], match.end()
        if len(token) > 1:
            continue
        while kernel < end:
            # Kernels do not nest, so a brace is missing from what came before.
            if kernel >= previous and depth:
                yield trimmed(text, start, previous)
                start, depth = previous, 0
            kernel = next(kernels, len(text))
        previous = end
        if token == "{":
            opening = opening if depth else match.start()
            depth += 1
        elif token == "}" and depth:
            depth -= 1
            if not depth and _ends_declaration(text, start, opening, end):
                yield trimmed(text, start, end)
                start = end
        elif not depth:
            yield trimmed(text, start, end)
            start = end
    if text[start:].strip():
        yield trimmed(text, start, len(text))


def split_edited(text: str, earlier: str, ranges: Ranges, *, opencl: bool) -> Ranges:
    """As `split_chunks`, given the `ranges` of an `earlier` text. It reads only around the change."""
    shortest, shift = min(len(text), len(earlier)), len(text) - len(earlier)
    head = bisect_left(range(shortest), True, key=lambda at: not text.startswith(earlier[: at + 1]))
    tail = bisect_left(range(shortest - head), True, key=lambda at: not text.endswith(earlier[-at - 1 :]))
    # A quote reaches to the end of its line, and the end of a chunk depends on how the next one starts.
    untouched = bisect_right(ranges, text.rfind("\n", 0, head), key=_END)
    found = ranges[: max(untouched - 1, 0)]
    for start, end in split_chunks(text, opencl=opencl, start=found[-1][1] if found else 0):
        found.append((start, end))
        at = bisect_left(ranges, end - shift, key=_END)
        if end > len(text) - tail and at < len(ranges) and ranges[at][1] == end - shift:
            return found + [(first + shift, last + shift) for first, last in ranges[at + 1 :]]
    return found


def _ends_declaration(text: str, start: int, opening: int, end: int) -> bool:
    if _CONTINUATION.match(text, end):
        return False
    head = text[start:opening]
    return not _RECORD_HEAD.search(
        lift_annotations(head)[0] if "__attr" in head or "alignas" in head else head
    )

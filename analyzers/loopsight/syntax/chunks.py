"""Cuts text into top-level declarations, so that an edit or a syntax error stays within one."""

import re
from collections.abc import Iterator

from loopsight.syntax.annotations import lift_annotations
from loopsight.syntax.brackets import LITERAL, trimmed

_BOUNDARY = re.compile(rf"(?=[{{}};#\"'R])(?:[{{}};]|#[^\n]*|{LITERAL})")
_KERNEL = re.compile(r"kernel\b(?<!\wkernel)|__kernel\b")
_KERNEL_HEAD = re.compile(r"\s+(?:void|__attribute)")
_RECORD_HEAD = re.compile(r"\b(?:struct|union|enum|class)\b[^()]*$")
_CONTINUATION = re.compile(r"\s*(?:[-+*/%&|^<>=!?.;,(){\]]|:(?!:)|\[(?!\s*\[)|catch\b)")


def split_chunks(text: str, *, opencl: bool) -> Iterator[tuple[int, int]]:
    """The range of each. A range may hold several declarations, but never part of a sound one."""
    kernels = [m.start() for m in _KERNEL.finditer(text) if opencl and _KERNEL_HEAD.match(text, m.end())]
    kernels.reverse()
    start = depth = opening = previous = 0
    for match in _BOUNDARY.finditer(text):
        token, end = match[0], match.end()
        if len(token) > 1:
            continue
        while kernels and kernels[-1] < end:
            # Kernels do not nest, so a brace is missing from what came before.
            if kernels.pop() >= previous and depth:
                yield trimmed(text, start, previous)
                start, depth = previous, 0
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


def _ends_declaration(text: str, start: int, opening: int, end: int) -> bool:
    if _CONTINUATION.match(text, end):
        return False
    head = text[start:opening]
    return not _RECORD_HEAD.search(
        lift_annotations(head)[0] if "__attr" in head or "alignas" in head else head
    )

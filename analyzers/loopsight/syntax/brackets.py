"""Matching brackets in text that has not been parsed."""

import re

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_SYNTAX_DEPTH

LITERAL = r"""R"(?P<raw>\w*)\((?s:.*?)\)(?P=raw)"|"(?:[^"\\\n]|\\.)*"|(?<![0-9A-Fa-f])'(?:[^'\\\n]|\\.)+'"""
_PUNCTUATION = re.compile(rf"{LITERAL}|[()\[\]{{}},;]")


def closing(text: str, opening: int) -> int | None:
    """The offset after the bracket that closes the one at `opening`, within one statement."""
    depth = 0
    for match in _PUNCTUATION.finditer(text, opening):
        token = match[0]
        if token == ";":
            break
        depth += (token in "([{") - (token in ")]}")
        if depth == 0:
            return match.end()
        check_depth(depth)
    return None


def check_depth(depth: int) -> None:
    if depth > MAX_SYNTAX_DEPTH:
        raise RefusedInput(f"code is nested more than {MAX_SYNTAX_DEPTH} levels deep")


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())


def comma_separated(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The ranges between the outermost commas, without their white space."""
    parts, depth = [], 0
    for match in _PUNCTUATION.finditer(text, start, end):
        token = match[0]
        depth += (token in "([{") - (token in ")]}")
        if token == "," and depth == 0:
            parts.append(trimmed(text, start, match.start()))
            start = match.end()
    parts.append(trimmed(text, start, end))
    return [(first, last) for first, last in parts if first < last]

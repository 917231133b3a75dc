"""Guesses which line is being typed. Left to itself, the grammar may give up on the whole function."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"^([ \t]*)(\S(?:.*\S)?)", re.MULTILINE)
_STATEMENT_ENDS = (";", "{", "}", ")", ":", "else")


def unfinished_lines(code: str) -> Iterator[tuple[int, int]]:
    """Lines that start a statement, and neither end it nor are continued by the next."""
    lines = list(_LINE.finditer(code))
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        text = line[2]
        if not before[2].endswith(_STATEMENT_ENDS) or text.count("{") != text.count("}"):
            continue
        if text.endswith(";"):
            unfinished = text.count("(") + text.count("[") != text.count(")") + text.count("]")
        else:
            unfinished = text[-1] not in "}:" and len(after[1]) <= len(line[1]) and after[2][0] != "{"
        if unfinished:
            yield line.span(2)

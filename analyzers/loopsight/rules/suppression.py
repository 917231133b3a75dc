"""`// loopsight: ignore[code]` for a line, and `// loopsight: ignore-file[code]` for a whole file."""

import re
from collections.abc import Iterator, Mapping

from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location

_WHOLE_FILE = 0
_COMMENT = re.compile(r"loopsight:[^\S\r\n]*ignore(-file)?[^\S\r\n]*\[([^\]\r\n]*)\]")
_OPENS_COMMENT = re.compile(r"//|/\*|^\s*\*")
_LEADS_UP_TO_CODE = re.compile(
    r"\s*(?:$|//|/\*|\*(?:/|\s|$)|#\s*pragma\b|(?:\[\[.*\]\]|__attribute__.*\)\))\s*(?:$|//|/\*))"
)


class Suppressions:
    """A comment after code covers its line. On a line of its own, it covers down to the next code."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._by_path: dict[str, set[tuple[int, str]]] = {}

    def covers(self, code: str, location: Location) -> bool:
        if location.path not in self._by_path:
            self._by_path[location.path] = set(_ignored(self._texts.get(location.path, "")))
        ignored = self._by_path[location.path]
        return (location.line, code) in ignored or (_WHOLE_FILE, code) in ignored


def _ignored(text: str) -> Iterator[tuple[int, str]]:
    comments = list(_COMMENT.finditer(text))
    lines = LineIndex(text if comments else "")
    for comment in comments:
        line, column = lines.position(comment.start())
        if _OPENS_COMMENT.search(lines.line(line)[:column]):
            covered = [_WHOLE_FILE] if comment[1] else _down_to_code(lines, line)
            codes = comment[2].replace(",", " ").split()
            yield from ((number, code) for number in covered for code in codes)


def named_codes(path: str, text: str) -> Iterator[tuple[str, Location]]:
    """Every code that a comment silences, with the comment's place."""
    comments = list(_COMMENT.finditer(text))
    lines = LineIndex(text if comments else "")
    for comment in comments:
        where = lines.locate(path, *comment.span())
        yield from ((code, where) for code in comment[2].replace(",", " ").split())


def _down_to_code(lines: LineIndex, first: int) -> range:
    last = first
    while last < len(lines) and _LEADS_UP_TO_CODE.match(lines.line(last)):
        last += 1
    return range(first, last + 1)

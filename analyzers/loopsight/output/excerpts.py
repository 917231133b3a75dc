"""Lines of the user's files in a terminal, with ranges underlined and labelled."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from loopsight.output.assumptions import shown_path
from loopsight.output.terminal import Terminal, harmless
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location

_TAB = "    "
_LEAD_IN = 30  # characters kept before a mark, where a line is too long to show
_CUT = "..."


class Mark(NamedTuple):
    location: Location
    label: str
    stroke: str
    style: str


class _Marked(NamedTuple):
    """A line as it is shown, and the cells of it that a mark covers."""

    text: str
    start: int
    length: int


def place(location: Location) -> str:
    return f"{shown_path(location.path)}:{location.line}:{location.column}"


class Excerpts:
    def __init__(self, texts: Mapping[str, str], terminal: Terminal) -> None:
        self._texts = texts
        self._terminal = terminal
        self._indexes: dict[str, LineIndex] = {}

    def render(self, marks: Sequence[Mark], remark: str = "") -> Iterator[str]:
        """The first mark's file comes first, with `remark` after its name."""
        margin = len(str(max(mark.location.line for mark in marks)))
        for path in dict.fromkeys(mark.location.path for mark in marks):
            here = [mark for mark in marks if mark.location.path == path]
            arrow, said = ("-->", remark) if here[0] is marks[0] else (":::", "")
            yield self._terminal.paint(f"{'':{margin}}{arrow} ", "faint") + harmless(
                place(here[0].location) + said
            )
            yield self._gutter("", margin)
            yield from self._file(here, margin)
            yield self._gutter("", margin)

    def _file(self, marks: Sequence[Mark], margin: int) -> Iterator[str]:
        runs: list[list[Mark]] = []  # each on neighbouring lines
        for mark in sorted(_merged(marks), key=lambda mark: mark.location.line):
            if not runs or mark.location.line > runs[-1][-1].location.line + 1:
                runs.append([])
            runs[-1].append(mark)
        for run in runs:
            if run is not runs[0]:
                yield self._terminal.paint(_CUT, "faint")
            yield from self._run(run, margin)

    def _run(self, marks: Sequence[Mark], margin: int) -> Iterator[str]:
        """The indentation that the lines share is left out. A long line is shown anew for a distant mark."""
        lines = [_shown(self._line(mark.location)) for mark in marks]
        indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
        room = self._terminal.width - margin - len(" | ")
        last = None
        for mark in marks:
            marked = self._marked(mark.location, indent, room)
            line = f"{self._gutter(str(mark.location.line), margin)} {marked.text}".rstrip()
            if line != last:
                yield (last := line)
            yield from (f"{self._gutter('', margin)} {row}" for row in self._under(mark, marked, room))

    def _under(self, mark: Mark, marked: _Marked, room: int) -> list[str]:
        """The label stands beside the underline if it fits there, or else below it."""
        underline = " " * marked.start + self._terminal.paint(mark.stroke * marked.length, mark.style)
        if marked.start + marked.length + len(mark.label) < room:
            return [f"{underline} {harmless(mark.label)}".rstrip()]
        indent = max(min(marked.start, room - len(mark.label)), min(marked.start, _LEAD_IN))
        narrow = Terminal(width=room)
        return [underline, *narrow.paragraph(" " * indent, mark.label)] if mark.label else [underline]

    def _marked(self, location: Location, indent: int, room: int) -> _Marked:
        line = self._line(location).rstrip()
        end = location.end_column - 1 if location.end_line == location.line else len(line)
        first = location.column - 1
        before, inside, after = _shown(line[:first])[indent:], _shown(line[first:end]), _shown(line[end:])
        if len(before + inside) > room and len(before) > _LEAD_IN + len(_CUT):
            before = _CUT + before[-_LEAD_IN:].lstrip() if before.strip() else ""
        text = before + inside + after
        if len(text) > room:
            text = text[: room - len(_CUT)] + _CUT
        return _Marked(text, _cells(before), max(_cells(inside[: room - len(before)]), 1))

    def _line(self, location: Location) -> str:
        if location.path not in self._indexes:
            self._indexes[location.path] = LineIndex(self._texts.get(location.path, ""))
        return self._indexes[location.path].line(location.line)

    def _gutter(self, number: str, margin: int) -> str:
        return self._terminal.paint(f"{number:>{margin}} |", "faint")


def _merged(marks: Sequence[Mark]) -> Iterator[Mark]:
    """Marks on one range share an underline."""
    for location in dict.fromkeys(mark.location for mark in marks):
        same = [mark for mark in marks if mark.location == location]
        yield same[0]._replace(label="; ".join(dict.fromkeys(mark.label for mark in same if mark.label)))


def _shown(text: str) -> str:
    return harmless(text).replace("\t", _TAB).replace("\xa0", " ")


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)

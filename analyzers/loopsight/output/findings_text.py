"""Findings in a terminal: the effect, the line, the other lines involved, and the remedy."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from loopsight.output.assumptions import shown_path
from loopsight.output.terminal import Terminal, harmless
from loopsight.rules.finding import SEVERITIES, Finding
from loopsight.source import figures
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location

_TAB = "    "
_LEAD_IN = 30


def place(location: Location) -> str:
    return f"{shown_path(location.path)}:{location.line}:{location.column}"


def concise(finding: Finding, terminal: Terminal) -> str:
    label = terminal.paint(f"{finding.severity}[{finding.code}]", finding.severity)
    return f"{terminal.paint(place(finding.location), 'bold')}: {label} {harmless(finding.message)}"


def tally(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = [figures.count(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    return ", ".join(parts) or "no findings"


class FindingPrinter:
    def __init__(self, texts: Mapping[str, str], terminal: Terminal) -> None:
        self._texts = texts
        self._terminal = terminal
        self._indexes: dict[str, LineIndex] = {}

    def render(self, finding: Finding) -> str:
        terminal, location = self._terminal, finding.location
        margin = " " * len(str(location.line))
        source, underline = self._excerpt(location)
        kernel = f", in kernel {finding.kernel}" if finding.kernel else ""
        lines = [
            *terminal.paragraph(
                f"{finding.severity}[{finding.code}]: ", finding.message, finding.severity, 4
            ),
            terminal.paint(f"{margin}--> ", "faint") + harmless(place(location) + kernel),
            terminal.paint(f"{location.line} | ", "faint") + source,
            terminal.paint(f"{margin} | ", "faint") + terminal.paint(underline, finding.severity),
        ]
        for note in finding.notes:
            elsewhere = note.location.path != location.path
            where = f"{shown_path(note.location.path)}:" if elsewhere else "line "
            lines += terminal.paragraph(f"{margin} = ", f"{where}{note.location.line}: {note.text}", "faint")
        if finding.remedy:
            lines += terminal.paragraph(f"{margin} = help: ", finding.remedy)
        return "\n".join(lines)

    def _excerpt(self, location: Location) -> tuple[str, str]:
        """The location's first line, cut to the terminal's width, and the carets that go under it."""
        if location.path not in self._indexes:
            self._indexes[location.path] = LineIndex(self._texts.get(location.path, ""))
        line = self._indexes[location.path].line(location.line)
        end = location.end_column - 1 if location.end_line == location.line else len(line.rstrip())
        before, marked, after = (
            harmless(part).replace("\t", _TAB)
            for part in (line[: location.column - 1], line[location.column - 1 : end], line[end:].rstrip())
        )
        room = self._terminal.width - 8
        if len(before + marked) > room and len(before) > _LEAD_IN:
            before = "..." + before[-_LEAD_IN:]
        shown = before + marked + after
        carets = "^" * max(_cells(marked[: room - len(before)]), 1)
        return shown if len(shown) <= room else shown[:room] + "...", " " * _cells(before) + carets


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)

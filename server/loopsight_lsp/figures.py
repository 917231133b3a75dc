"""The figures to show for a document: its present ones, or while a long analysis runs the last, marked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from loopsight.analysis import Analysis
from loopsight.output.hover.evidence import kept_lines
from loopsight_lsp.server import Server
from loopsight_lsp.session import Document

OUTDATED = "(outdated) "


@dataclass(frozen=True)
class Figures:
    document: Document
    analysis: Analysis
    text: str
    """The document as it was analysed."""
    moved: Mapping[int, int] | None = None
    """For outdated figures, where each line that has not changed since is now."""

    def line_now(self, line: int) -> int | None:
        return line if self.moved is None else self.moved.get(line)

    def lines_then(self, lines: range) -> range:
        if self.moved is None:
            return lines
        earlier = [then for then, now in self.moved.items() if now in lines]
        return range(min(earlier, default=0), max(earlier, default=-1) + 1)

    def marked(self, label: str) -> str:
        return label if self.moved is None else OUTDATED + label


async def figures_for(server: Server, uri: str, *, refreshes: bool) -> Figures | None:
    """Only an editor that `refreshes` what it shows can be told when outdated figures are replaced."""
    document = server.document(uri)
    if document and refreshes and await server.session.is_overdue(document):
        last = document.outcome
        if last and last.analysis and (text := last.texts.get(document.path)) is not None:
            return Figures(document, last.analysis, text, kept_lines(text, document.text))
    if (found := await server.analysed(uri)) and found[1].analysis:
        return Figures(found[0], found[1].analysis, found[0].text)
    return None

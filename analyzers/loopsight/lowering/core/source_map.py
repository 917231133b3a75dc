"""Leads from spans, which are relative to their chunks, back to the user's files."""

from dataclasses import dataclass

from loopsight.ir.design import Design
from loopsight.preprocessor.expanded import Expanded
from loopsight.source.positions import Location, Span
from loopsight.syntax.tree import Node


@dataclass(frozen=True, slots=True)
class ChunkMap:
    preprocessed: Expanded
    offsets: dict[int, int]
    """Where each chunk starts in the preprocessed text."""
    trees: dict[int, Node]
    """Each chunk's syntax, for those who edit the text."""

    @property
    def texts(self) -> dict[str, str]:
        return self.preprocessed.texts

    def locate(self, span: Span) -> Location:
        return self.preprocessed.display(*self.absolute(span))

    def editable(self, span: Span) -> Location | None:
        return self.preprocessed.editable(*self.absolute(span)) if span.chunk in self.offsets else None

    def spelling(self, span: Span) -> Location:
        return self.preprocessed.spelling(*self.absolute(span))

    def expanded(self, span: Span) -> str:
        start, end = self.absolute(span)
        return self.preprocessed.text[start:end]

    def macro_for(self, span: Span) -> str | None:
        return self.preprocessed.macro_for(*self.absolute(span))

    def absolute(self, span: Span) -> tuple[int, int]:
        offset = self.offsets.get(span.chunk, 0)
        return offset + span.start, offset + span.end


def chunk_map(design: Design) -> ChunkMap:
    assert isinstance(design.sources, ChunkMap)
    return design.sources

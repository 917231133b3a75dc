"""Leads from spans, which are relative to their chunks, back to the user's files."""

from dataclasses import dataclass, field

from loopsight.ir.design import Design
from loopsight.preprocessor.expanded import Expanded
from loopsight.source.positions import Location, Span
from loopsight.syntax.squeezing import Squeezed, squeeze
from loopsight.syntax.tree import Node

Placement = tuple[int, Squeezed]
"""Where a chunk starts in the preprocessed text, and what was dropped from it."""
_NOWHERE = 0, squeeze("")


@dataclass(frozen=True, slots=True)
class ChunkMap:
    preprocessed: Expanded
    placements: dict[int, Placement]
    trees: dict[int, Node]
    """Each chunk's syntax, for those who edit the text."""
    _located: dict[Span, Location] = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str]:
        return self.preprocessed.texts

    def locate(self, span: Span) -> Location:
        found = self._located.get(span)
        if found is None:
            found = self._located[span] = self.preprocessed.display(*self.absolute(span))
        return found

    def editable(self, span: Span) -> Location | None:
        return self.preprocessed.editable(*self.absolute(span)) if span.chunk in self.placements else None

    def spelling(self, span: Span) -> Location:
        return self.preprocessed.spelling(*self.absolute(span))

    def expanded(self, span: Span) -> str:
        return self.placements.get(abs(span.chunk), _NOWHERE)[1].text[max(span.start, 0) : span.end]

    def macro_for(self, span: Span) -> str | None:
        return self.preprocessed.macro_for(*self.absolute(span))

    def absolute(self, span: Span) -> tuple[int, int]:
        offset, squeezed = self.placements.get(abs(span.chunk), _NOWHERE)
        start, end = squeezed.original(span.start, span.end)
        return offset + start, offset + end


def chunk_map(design: Design) -> ChunkMap:
    assert isinstance(design.sources, ChunkMap)
    return design.sources

"""Between the analysis's locations and the protocol's, whose columns count the editor's code units."""

from dataclasses import dataclass
from functools import lru_cache

from lsprotocol import types as lsp
from pygls import uris

from loopsight.source.files import normal_path
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location


def path_of(uri: str) -> str | None:
    """None for a document that is not a file."""
    path = uris.to_fs_path(uri)
    return normal_path(path) if path else None


@lru_cache(maxsize=256)
def file_uri(path: str) -> str:
    return uris.from_fs_path(path) or path


@lru_cache(maxsize=8)
def lines_of(text: str) -> LineIndex:
    """pygls has its own, which also ends lines at form feeds, as editors do not."""
    return LineIndex(text)


@dataclass(frozen=True, slots=True)
class Codec:
    encoding: str = lsp.PositionEncodingKind.Utf16

    def range(self, text: str, location: Location) -> lsp.Range:
        start, end = self.columns(text, location)
        return lsp.Range(lsp.Position(location.line - 1, start), lsp.Position(location.end_line - 1, end))

    def columns(self, text: str, at: Location) -> tuple[int, int]:
        if text.isascii():
            return at.column - 1, at.end_column - 1
        return self._column(text, at.start, at.column), self._column(text, at.end, at.end_column)

    def position(self, text: str, offset: int) -> lsp.Position:
        line, column = lines_of(text).position(offset)
        return lsp.Position(line - 1, self._column(text, offset, column))

    def offset(self, text: str, position: lsp.Position) -> int:
        lines = lines_of(text)
        if position.line >= len(lines):
            return len(text)
        line, units, column = lines.line(position.line + 1), 0, 0
        while column < len(line) and (units := units + self._width(line[column])) <= position.character:
            column += 1
        return lines.offset(position.line + 1, column + 1)

    def _column(self, text: str, offset: int, column: int) -> int:
        return self._width(text[offset - column + 1 : offset])

    def _width(self, text: str) -> int:
        if text.isascii() or self.encoding == lsp.PositionEncodingKind.Utf32:
            return len(text)
        if self.encoding == lsp.PositionEncodingKind.Utf8:
            return len(text.encode("utf-8", "replace"))
        return len(text.encode("utf-16-le", "replace")) // 2

"""From offsets to lines and columns, and back."""

import re
from bisect import bisect_right

from loopsight.source.positions import Location

BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n?|\n")
_LINE_FEED = re.compile(r"\n")


def plain_lines(text: str) -> str:
    """For files that are never written back: no byte-order mark, no-break space or CR."""
    return _LINE_END.sub("\n", text.removeprefix(BYTE_ORDER_MARK)).replace("\xa0", " ")


class LineIndex:
    """Lines end at LF, CRLF or CR, as in editors. A byte-order mark takes no column."""

    def __init__(self, text: str) -> None:
        self.text = text
        ends = (_LINE_END if "\r" in text else _LINE_FEED).finditer(text)
        self._starts = [int(text.startswith(BYTE_ORDER_MARK)), *map(re.Match.end, ends)]

    def __len__(self) -> int:
        return len(self._starts)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._starts, offset)
        return (line, offset - self._starts[line - 1] + 1) if line else (1, 1)

    def offset(self, line: int, column: int = 1) -> int:
        """The offset of a position; one past the end of its line or of the file is moved back."""
        if line > len(self._starts):
            return len(self.text)
        return self._starts[line - 1] + min(column - 1, len(self.line(line)))

    def line(self, number: int) -> str:
        """A line's text without its line end."""
        end = self._starts[number] if number < len(self._starts) else len(self.text)
        return self.text[self._starts[number - 1] : end].rstrip("\r\n")

    def locate(self, path: str, start: int, end: int) -> Location:
        if start > len(self.text) or end > len(self.text):
            start, end = min(start, len(self.text)), min(end, len(self.text))
        line, column = self.position(start)
        if column > 1 and line < len(self._starts) and start <= end < self._starts[line]:
            return Location(path, start, end, line, column, line, column + end - start)
        return Location(path, start, end, line, column, *self.position(end))

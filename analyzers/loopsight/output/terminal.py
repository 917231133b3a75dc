"""Colour, wrapping and tables for a terminal. Users' text never reaches it as control codes."""

import os
import re
import shutil
import textwrap
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {
    "bold": "1",
    "faint": "2",
    "error": "1;31",
    "warning": "1;33",
    "info": "1;36",
    "hint": "1;34",
    "good": "1;32",
}
_WIDEST = 110
_CODE = re.compile(r"`[^`]*`")
_LONGEST_UNBROKEN = 44
_KEPT_SPACE = "\0"


def harmless(text: str) -> str:
    return _CONTROL.sub("?", text)


def _unbreakable(code: re.Match[str]) -> str:
    """Code that the reader may copy stays on one line."""
    return code[0].replace(" ", _KEPT_SPACE) if len(code[0]) <= _LONGEST_UNBROKEN else code[0]


@dataclass(frozen=True)
class Terminal:
    colour: bool = False
    width: int = _WIDEST

    @staticmethod
    def of(stream: TextIO) -> "Terminal":
        colour = (stream.isatty() or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")
        width = shutil.get_terminal_size().columns if stream.isatty() else _WIDEST
        return Terminal(colour, min(max(width, 60), _WIDEST))

    def paint(self, text: str, style: str) -> str:
        text = harmless(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and text else text

    def paragraph(self, label: str, text: str, style: str = "bold", indent: int | None = None) -> list[str]:
        """`text` after a painted label. Further lines hang under its start, or at `indent`."""
        lines = textwrap.wrap(
            _CODE.sub(_unbreakable, harmless(text)),
            self.width,
            initial_indent=" " * len(label),
            subsequent_indent=" " * (len(label) if indent is None else indent),
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines = [line.replace(_KEPT_SPACE, " ") for line in lines] or [""]
        return [self.paint(label, style) + lines[0][len(label) :], *lines[1:]]

    def table(
        self, rows: Sequence[Sequence[str]], right: Container[int] = (), indent: str = "  "
    ) -> list[str]:
        """The first row is the heading. Columns with nothing below it are dropped."""
        kept = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
        widths = {column: max(len(row[column]) for row in rows) for column in kept}
        lines = [
            indent + "  ".join((str.rjust if at in right else str.ljust)(row[at], widths[at]) for at in kept)
            for row in rows
        ]
        return [self.paint(lines[0].rstrip(), "faint"), *(harmless(line.rstrip()) for line in lines[1:])]

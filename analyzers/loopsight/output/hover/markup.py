"""A small document model, written as Markdown or as plain text.

Strings are plain text in which `backticks` mark code, as in findings. Nothing else in them is markup,
so users' names and source stay text.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from loopsight.source.files import printable
from loopsight.source.positions import Location


@dataclass(frozen=True, slots=True)
class Strong:
    text: str


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    location: Location


Inline = str | Strong | Link
Line = tuple[Inline, ...]


@dataclass(frozen=True, slots=True)
class Paragraph:
    line: Line


@dataclass(frozen=True, slots=True)
class Items:
    lines: tuple[Line, ...]
    numbered: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """The first row is the heading."""

    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Divider:
    pass


Block = Paragraph | Items | Table | Divider

# Only what could start markup is escaped, because some editors show the backslashes.
_CODE_OR_MARKUP = re.compile(
    r"(`[^`]+`)|[\\`\[\]|~$]|<(?! )|&(?=#?\w+;)|:(?=//)|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])"
)
_BLOCK_START = re.compile(r"^(\d*)([#>]|[-+*.)](?= ))")


def paragraph(*parts: Inline) -> Paragraph:
    return Paragraph(parts)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def to_markdown(blocks: Iterable[Block]) -> str:
    return printable("\n\n".join(map(_markdown_block, blocks)))


def to_plain_text(blocks: Iterable[Block]) -> str:
    return printable("\n\n".join(map(_plain_block, blocks)))


def _markdown_block(block: Block) -> str:
    match block:
        case Paragraph(line):
            return _markdown_line(line)
        case Items(lines, numbered):
            return _list(map(_markdown_line, lines), numbered)
        case Table((heading, *rows)):
            cells = [[_escape(cell) for cell in row] for row in (heading, *rows)]
            cells.insert(1, [":--", *["--:"] * (len(heading) - 1)])
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    return "---"


def _markdown_line(line: Line) -> str:
    return _BLOCK_START.sub(r"\1\\\2", "".join(map(_markdown_inline, line)))


def _markdown_inline(part: Inline) -> str:
    match part:
        case Strong(text):
            return f"**{_escape(text)}**"
        case Link(text, location):
            return f"[{_escape(text)}]({Path(location.path).absolute().as_uri()}#L{location.line})"
    return _escape(part)


def _escape(text: str) -> str:
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", _one_line(text))


def _plain_block(block: Block) -> str:
    match block:
        case Paragraph(line):
            return _plain_line(line)
        case Items(lines, numbered):
            return _list(map(_plain_line, lines), numbered)
        case Table(rows):
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "-" * 20


def _plain_line(line: Line) -> str:
    return "".join(_one_line(part if isinstance(part, str) else part.text) for part in line)


def _list(lines: Iterable[str], numbered: bool) -> str:
    return "\n".join(f"{f'{n}.' if numbered else '-'} {line}" for n, line in enumerate(lines, 1))


def _one_line(text: str) -> str:
    return re.sub(r"\s+", " ", text)

"""Renders a document as Markdown, for hovers."""

import re
import sys
from collections.abc import Callable, Iterable

from loopsight.output.document import (
    Block,
    Divider,
    Inline,
    Items,
    Line,
    Link,
    Paragraph,
    Strong,
    Table,
    shown,
)
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.source.files import printable

# Only what could start markup is escaped, because some editors show the backslashes.
_CODE_OR_MARKUP = re.compile(
    r"(`[^`]+`)|[\\`\[\]|~$]|<(?! )|&(?=#?\w+;)|:(?=//)|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])"
)
_BLOCK_START = re.compile(r"^(\d*)([#>]|[-+*.)](?= ))")


def to_markdown(blocks: Iterable[Block], uri_of: Callable[[str], str]) -> str:
    return printable("\n\n".join(_block(block, uri_of) for block in shown(blocks)))


def _block(block: Block, uri_of: Callable[[str], str]) -> str:
    match block:
        case Paragraph(line, label):
            return _line((label and f"{label}: ", *line), uri_of)
        case Items(lines, numbered, label):
            items = (
                f"{f'{n}.' if numbered else '-'} {_line(line, uri_of)}" for n, line in enumerate(lines, 1)
            )
            return (label and f"{_line((label,), uri_of)}:\n\n") + "\n".join(items)
        case Table():
            # VS Code draws a table's cells with no space between them, and other editors not at all.
            text = to_text([block], Terminal(width=sys.maxsize))
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{text}\n{fence}"
        case Divider():
            return "---"
    raise TypeError(f"a hover cannot show {type(block).__name__}")


def _line(line: Line, uri_of: Callable[[str], str]) -> str:
    return _BLOCK_START.sub(r"\1\\\2", "".join(_inline(part, uri_of) for part in line))


def _inline(part: Inline, uri_of: Callable[[str], str]) -> str:
    match part:
        case Strong(text):
            return f"**{_escape(text)}**"
        case Link(text, path, line):
            return f"[{_escape(text)}]({uri_of(path)}#L{line})"
    return _escape(part)


def _escape(text: str) -> str:
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", re.sub(r"\s+", " ", text))

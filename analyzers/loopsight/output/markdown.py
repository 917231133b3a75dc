"""Renders a document as Markdown, for hovers."""

import re
from collections.abc import Iterable
from pathlib import Path

from loopsight.output.document import Block, Divider, Inline, Items, Link, Paragraph, Strong, Table, shown
from loopsight.source.files import printable

# Only what could start markup is escaped, because some editors show the backslashes.
_CODE_OR_MARKUP = re.compile(
    r"(`[^`]+`)|[\\`\[\]|~$]|<(?! )|&(?=#?\w+;)|:(?=//)|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])"
)
_BLOCK_START = re.compile(r"^(\d*)([#>]|[-+*.)](?= ))")


def to_markdown(blocks: Iterable[Block]) -> str:
    return printable("\n\n".join(map(_block, shown(blocks))))


def _block(block: Block) -> str:
    match block:
        case Paragraph(line, label):
            return _line(label and f"{label}: ", *line)
        case Items(lines, numbered, label):
            items = (f"{f'{n}.' if numbered else '-'} {_line(*line)}" for n, line in enumerate(lines, 1))
            return (label and f"{_line(label)}:\n\n") + "\n".join(items)
        case Table(columns, rows):
            cells = [
                [_escape(each.title) for each in columns],
                ["--:" if c.numeric else ":--" for c in columns],
            ]
            cells += (list(map(_inline, row.cells)) for row in rows)
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
        case Divider():
            return "---"
    raise TypeError(f"a hover cannot show {type(block).__name__}")


def _line(*parts: Inline) -> str:
    return _BLOCK_START.sub(r"\1\\\2", "".join(map(_inline, parts)))


def _inline(part: Inline) -> str:
    match part:
        case Strong(text):
            return f"**{_escape(text)}**"
        case Link(text, path, line):
            return f"[{_escape(text)}]({Path(path).absolute().as_uri()}#L{line})"
    return _escape(part)


def _escape(text: str) -> str:
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", re.sub(r"\s+", " ", text))

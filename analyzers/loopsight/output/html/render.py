"""Turns a `Page` into one file that needs no network."""

import base64
import hashlib
import re
from dataclasses import replace
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from loopsight.output.html.blocks import Block, Cards, Chart, Gallery, Listing, Page
from loopsight.output.tables import Table
from loopsight.source.files import printable
from loopsight.source.lines import LineIndex
from loopsight.vendor.names import SourceLine, base_name

# Highlighting takes about a second for this much.
_MOST_HIGHLIGHTED_CHARACTERS = 300_000
_OPENCL_WORDS = [
    f"{prefix}{word}" for word in ("kernel", "global", "local", "constant") for prefix in ("", "__")
]


def render(page: Page) -> str:
    sections = [replace(each, blocks=list(filter(_has_content, each.blocks))) for each in page.sections]
    sections = [section for section in sections if section.blocks]
    blocks = [block for section in sections for block in section.blocks]
    scripts = [_plotly()] if any(isinstance(block, Chart | Gallery) for block in blocks) else []
    scripts.append(_own_file("page.js"))
    listed = [base_name(block.path) for block in blocks if isinstance(block, Listing)]

    def anchor(place: SourceLine) -> str | None:
        return f"f{listed.index(place.file)}-{place.line}" if place.file in listed else None

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"prose": _prose, "lines": _lines, "anchor": anchor, "kind": _kind}
    html = environment.from_string(_own_file("page.html")).render(
        page=replace(page, sections=sections),
        listings=[block for block in blocks if isinstance(block, Listing)],
        style=Markup(_own_file("page.css")),
        scripts=[Markup(script) for script in scripts],
        script_hashes=[
            base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts
        ],
    )
    return printable(html)


def _has_content(block: Block) -> bool:
    match block:
        case Table(rows=items) | Cards(cards=items) | Gallery(charts=items):
            return bool(items)
    return True


def _kind(value: object) -> str:
    return type(value).__name__


def _own_file(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _plotly() -> str:
    from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

    return str(get_plotlyjs())


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _lines(text: str) -> list[Markup]:
    index = LineIndex(text.rstrip())
    lines = [index.line(number) for number in range(1, len(index) + 1)]
    if len(text) > _MOST_HIGHLIGHTED_CHARACTERS:
        return [escape(line) for line in lines]
    lexer = get_lexer_by_name("cpp", stripnl=False)
    lexer.add_filter("highlight", names=_OPENCL_WORDS, tokentype="Keyword")
    html = highlight("\n".join(lines), lexer, HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.split("\n")[: len(lines)]]

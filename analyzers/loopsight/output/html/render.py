"""Renders a document as one HTML file that needs no network."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from loopsight.output.assumptions import shown_path
from loopsight.output.document import (
    Chart,
    Diff,
    Inline,
    Link,
    Listing,
    Section,
    Strong,
    Timeline,
    Utilisation,
    shown,
)
from loopsight.output.html.charts.bars import draw_timeline, draw_utilisation
from loopsight.output.html.charts.channels import draw_channels
from loopsight.output.html.charts.roofline import draw_roofline
from loopsight.output.html.charts.svg import Drawing
from loopsight.output.wording import link
from loopsight.source.files import printable
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location
from loopsight.vendor.names import base_name

# Highlighting takes about a second for this much.
_MOST_HIGHLIGHTED_CHARACTERS = 300_000
_OPENCL_WORDS = [
    f"{prefix}{word}" for word in ("kernel", "global", "local", "constant") for prefix in ("", "__")
]


class Editor(NamedTuple):
    """For a page that an editor shows itself. Its script tells the editor what the reader clicks."""

    uri_of: Callable[[str], str]
    answers: Sequence[str] = ()
    """Each gets a button."""


class _DiffLine(NamedTuple):
    kind: Literal["kept", "removed", "added"]
    number: int
    code: Markup


def to_html(
    title: str, facts: Iterable[str], sections: Sequence[Section], editor: Editor | None = None
) -> str:
    listings = [block for section in sections for block in section.blocks if isinstance(block, Listing)]
    numbers = {name: at for at, each in enumerate(listings) for name in (base_name(each.path), each.path)}

    def source_of(path: str) -> Markup:
        return Markup(' data-uri="{}"').format(editor.uri_of(path)) if editor else Markup()

    def inline(part: Inline | Location | None) -> Markup:
        match link(part) if isinstance(part, Location) else part:
            case Link(text, path, line) if line and (
                path in numbers or (editor and Path(path).is_absolute())
            ):
                where = source_of(listings[numbers[path]].path if path in numbers else path)
                anchor = Markup('<a class="place" href="#f{}-{}" data-line="{}"{}>{}</a>')
                return anchor.format(numbers.get(path, ""), line, line, where, text)
            case Link(text):
                return Markup('<span class="place">{}</span>').format(text)
            case Strong(text):
                return Markup("<b>{}</b>").format(inline(text))
        return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(part or ""))))

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"inline": inline, "lines": _lines, "drawn": _drawn, "shown": shown}
    environment.filters |= {"kind": lambda block: type(block).__name__, "shown_path": shown_path}
    environment.filters |= {"source_of": source_of, "hunks": _hunks, "base_name": base_name}
    script = _own_file("page.js")
    html = environment.from_string(_own_file("page.html")).render(
        title=title,
        facts=list(filter(None, facts)),
        sections=shown(sections),
        listings=listings,
        answers=editor.answers if editor else (),
        style=Markup(_own_file("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(html)


def _drawn(chart: Chart) -> Drawing:
    match figure := chart.figure:
        case Timeline():
            return draw_timeline(figure)
        case Utilisation():
            return draw_utilisation(figure)
        case list():
            return draw_channels(figure)
    return draw_roofline(figure)


def _hunks(diff: Diff) -> Iterator[list[_DiffLine]]:
    before, after = _lines(diff.before), _lines(diff.after)
    for hunk in SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes():
        lines = []
        for change, low, high, new_low, new_high in hunk:
            kind: Literal["kept", "added"] = "kept" if change == "equal" else "added"
            lines += [_DiffLine("removed", at + 1, before[at]) for at in range(low, high) if kind == "added"]
            lines += [_DiffLine(kind, at + 1, after[at]) for at in range(new_low, new_high)]
        yield lines


def _own_file(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _lines(text: str) -> list[Markup]:
    index = LineIndex(text.rstrip())
    lines = [index.line(number) for number in range(1, len(index) + 1)]
    if len(text) > _MOST_HIGHLIGHTED_CHARACTERS:
        return [escape(line) for line in lines]
    lexer = get_lexer_by_name("cpp", stripnl=False)
    lexer.add_filter("highlight", names=_OPENCL_WORDS, tokentype="Keyword")
    html = highlight("\n".join(lines), lexer, HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.split("\n")[: len(lines)]]

"""The document model that `terminal`, `markdown` and `html` render.

Strings are plain text in which `backticks` mark code, as in findings. Nothing else in them is markup,
so users' names and source stay text. A list or table with nothing in it is not shown.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from loopsight.source.positions import Location

if TYPE_CHECKING:
    from loopsight.offload.results import Roofline

Basis = Literal["predicted", "measured"]
Tone = Literal["error", "warning", "info", "hint", "good", "bold", "faint"]


@dataclass(frozen=True, slots=True)
class Strong:
    text: str


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    path: str
    """Only a base name, where that is all that a vendor's tool gave."""
    line: int


Inline = str | Strong | Link
Line = tuple[Inline, ...]


@dataclass(frozen=True, slots=True)
class Paragraph:
    line: Line
    label: str = ""
    tone: Tone = "bold"


@dataclass(frozen=True, slots=True)
class Items:
    lines: tuple[Line, ...]
    numbered: bool = False
    label: str = ""


class Column(NamedTuple):
    title: str
    numeric: bool = False
    basis: Basis | None = None
    """Where it differs from the table's."""


class Row(NamedTuple):
    cells: Line
    basis: Basis | None = None
    """Where it differs from the table's."""
    is_problem: bool = False
    depth: int = 0


@dataclass(frozen=True, slots=True)
class Table:
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    title: str = ""
    basis: Basis = "predicted"


@dataclass(frozen=True, slots=True)
class Divider:
    pass


class Tile(NamedTuple):
    label: str
    value: str
    detail: str
    basis: Basis = "predicted"
    is_problem: bool = False


@dataclass(frozen=True, slots=True)
class Tiles:
    tiles: Sequence[Tile]


class Card(NamedTuple):
    """A finding or conclusion. A terminal quotes the source at each `Location`.

    With no message, it is a list of its notes.
    """

    label: str
    tone: Tone
    message: str
    remedy: str = ""
    place: Location | Link | None = None
    aside: str = ""
    notes: tuple[tuple[Location | None, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Cards:
    cards: Sequence[Card]
    title: str = "What to do first"
    basis: Basis | None = "predicted"


class Bar(NamedTuple):
    row: int
    series: str
    """Bars of one series share a colour and an entry of the legend."""
    detail: str
    start: float
    length: float
    basis: Basis = "predicted"


class Timeline(NamedTuple):
    """Bars in seconds."""

    rows: Sequence[str]
    bars: Sequence[Bar]
    waits: Sequence[str] = ()
    """The series, two at most, in which a row does no work. They are grey, and blank in text."""


class Utilisation(NamedTuple):
    """Bars in shares of the device, and for each row the least, likely and most of its total."""

    rows: Sequence[str]
    bars: Sequence[Bar]
    totals: Sequence[tuple[float, float, float]]


class Arrow(NamedTuple):
    writer: str
    reader: str
    name: str
    figures: str
    detail: str
    tone: Tone


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    figure: Timeline | Utilisation | Roofline | list[Arrow]
    captions: Sequence[str] = ()
    basis: Basis | None = "predicted"
    """None if it has both, told apart by its legend."""


@dataclass(frozen=True, slots=True)
class Gallery:
    charts: Sequence[Chart | Table]


class LineNote(NamedTuple):
    text: str
    kind: Basis | Tone
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Listing:
    path: str
    text: str
    annotations: Mapping[int, list[LineNote]]


@dataclass(frozen=True, slots=True)
class Diff:
    path: str
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    blocks: Sequence[Block]
    summary: str = ""
    """The main facts in a few words, beside the title."""


Block = Paragraph | Items | Table | Divider | Tiles | Cards | Chart | Gallery | Listing | Diff | Section


def paragraph(*parts: Inline, label: str = "", tone: Tone = "bold") -> Paragraph:
    return Paragraph(parts, label, tone)


def assumed(texts: Iterable[str]) -> Items:
    return Items(tuple((text,) for text in dict.fromkeys(texts)), label="assumed")


def table(
    heading: Sequence[str | Column], rows: Iterable[Row], title: str = "", basis: Basis = "predicted"
) -> Table:
    """A heading that starts with `>` is that of figures. Columns with nothing in them are dropped."""
    body = list(rows)
    columns = [
        Column(each.lstrip(">"), each[:1] == ">") if isinstance(each, str) else each for each in heading
    ]
    used = [at for at in range(len(columns)) if any(plain(row.cells[at]) for row in body)]
    kept = (row._replace(cells=tuple(row.cells[at] for at in used)) for row in body)
    return Table(tuple(columns[at] for at in used), tuple(kept), title, basis)


def plain(*parts: Inline) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def shown(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if _has_content(block)]


def _has_content(block: Block) -> bool:
    match block:
        case Table(rows=items) | Items(lines=items) | Cards(cards=items) | Gallery(charts=items):
            return bool(items)
        case Section():
            return bool(block.summary or shown(block.blocks))
    return True

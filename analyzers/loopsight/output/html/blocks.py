"""What a page is made of. Strings are plain text, with `code` in backticks; the template escapes them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from loopsight.output.tables import Basis, Table
from loopsight.vendor.names import NOWHERE, SourceLine

Figure = dict[str, Any]
"""A Plotly figure. Its colours are CSS variables, such as `--accent`, so that it follows the theme."""


class Tile(NamedTuple):
    label: str
    value: str
    detail: str
    basis: Basis
    is_problem: bool = False


@dataclass(frozen=True)
class Tiles:
    tiles: list[Tile]


@dataclass(frozen=True)
class Card:
    label: str
    tone: str
    """A severity, or `good`."""
    message: str
    remedy: str = ""
    place: SourceLine = NOWHERE
    aside: str = ""
    notes: tuple[tuple[SourceLine, str], ...] = ()


@dataclass(frozen=True)
class Cards:
    title: str
    basis: Basis
    cards: list[Card]
    """The first few are shown, and the others on request."""


@dataclass(frozen=True)
class Chart:
    title: str
    basis: Basis | None
    """None if it has both, told apart by its legend."""
    figure: Figure
    captions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gallery:
    charts: list[Chart]


@dataclass(frozen=True)
class Remark:
    text: str


class LineNote(NamedTuple):
    text: str
    kind: str
    """A basis, or a finding's severity."""
    detail: str = ""


@dataclass(frozen=True)
class Listing:
    path: str
    text: str
    annotations: dict[int, list[LineNote]] = field(default_factory=dict)


Block = Tiles | Cards | Table | Chart | Gallery | Remark | Listing


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: list[Section]

"""A table of plain text, for the outputs that show the same one in a terminal and on a page."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopsight.vendor.names import SourceLine

Basis = Literal["predicted", "measured"]


class Column(NamedTuple):
    title: str
    numeric: bool = False
    basis: Basis | None = None
    """Where it differs from the table's."""


class Row(NamedTuple):
    cells: tuple[str | SourceLine, ...]
    basis: Basis | None = None
    """Where it differs from the table's."""
    is_problem: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    basis: Basis
    columns: tuple[Column, ...]
    rows: list[Row]

    @property
    def used_columns(self) -> list[int]:
        return [at for at in range(len(self.columns)) if any(str(row.cells[at]) for row in self.rows)]


def columns(*titles: str) -> tuple[Column, ...]:
    """A title that starts with `>` is that of a column of figures."""
    return tuple(Column(title.removeprefix(">"), title.startswith(">")) for title in titles)

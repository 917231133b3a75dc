"""Positions in preprocessed text (`Span`), and in what the user typed (`Location`)."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol


class Span(NamedTuple):
    """A range of preprocessed text, relative to the top-level declaration that holds it.

    `chunk` names that declaration by its content, so an edit elsewhere leaves the span, and
    every cached result that holds it, valid. One that launches SYCL kernels is named by its head
    alone, so there a span can stay the same while its text changes.
    """

    chunk: int
    start: int
    end: int

    def holds(self, inner: "Span") -> bool:
        return (
            self.chunk in (inner.chunk, -inner.chunk) and self.start <= inner.start and inner.end <= self.end
        )

    @property
    def implied(self) -> "Span":
        """For what a library does when called here. It is shown at the call, and has no text to edit."""
        return self._replace(chunk=-abs(self.chunk))

    @property
    def is_implied(self) -> bool:
        return self.chunk < 0


NO_SPAN = Span(0, 0, 0)


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A range of a user's file. Offsets index its decoded text; lines and columns count characters from 1."""

    path: str
    start: int
    end: int
    line: int
    column: int
    end_line: int
    end_column: int


class SourceMap(Protocol):
    """Leads from spans back to the user's files."""

    @property
    def texts(self) -> dict[str, str]:
        """The text of every file that was read, by path."""

    def locate(self, span: Span) -> Location:
        """Where to show a span. Always succeeds, falling back to the macro call."""

    def editable(self, span: Span) -> Location | None:
        """The text that expands to exactly this span, whole macro calls included, or None."""

    def spelling(self, span: Span) -> Location:
        """Where the span's first token is spelt, which may be inside a `#define`."""

    def expanded(self, span: Span) -> str:
        """The span's text after preprocessing."""

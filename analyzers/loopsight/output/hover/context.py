"""What every page needs: the analysis, and ways to point at and quote the source."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from loopsight.analysis import Analysis, Cache
from loopsight.output.document import Block, Items, Line, Link, paragraph
from loopsight.output.wording import amount, link
from loopsight.rules.finding import Finding
from loopsight.source.figures import count, percent, resource_name
from loopsight.source.positions import Location, Span
from loopsight.targets.resources import RESOURCES, Area

_LONGEST_LIST = 8
_LONGEST_QUOTE = 60
_NOTABLE_SHARE = 0.001


@dataclass(frozen=True, slots=True)
class HoverContext:
    analysis: Analysis
    path: str
    """The file that the reader has open."""
    profiled_text: str | None
    """That file as it was when the profile was taken, if it has been edited since."""
    cache: Cache
    checkpoint: Callable[[], None]
    """With `cache`, for analysing variants of the design."""
    above: Sequence[Finding]
    """What the reader has just been told."""

    def locate(self, span: Span) -> Location:
        return self.analysis.design.sources.locate(span)

    def line(self, span: Span) -> Link:
        return link(self.locate(span), self.path)

    def quote(self, span: Span) -> str:
        location = self.locate(span)
        text = self.analysis.design.sources.texts[location.path][location.start : location.end]
        text = " ".join(text.replace("`", "'").split())
        return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"

    def area(self, area: Area) -> str:
        """Such as "4,210 ALUTs, 9,100 FFs, 16 RAMs (0.6% of the device's RAMs)"."""
        parts = [
            f"{amount(value)} {resource_name(name)}"
            for name in RESOURCES
            if (value := round(getattr(area, name)))
        ]
        if not parts:
            return "no area to speak of"
        name, share = area.scarcest(self.analysis.estimate.target.capacity)
        of_device = (
            f" ({percent(share)} of the device's {resource_name(name)})" if share >= _NOTABLE_SHARE else ""
        )
        return ", ".join(parts) + of_device


def listed(heading: str, lines: Iterable[Line], *, numbered: bool = False) -> list[Block]:
    """A heading and its list, cut short if long; nothing if the list is empty."""
    kept = list(lines if numbered else dict.fromkeys(lines))
    if len(kept) > _LONGEST_LIST + 1:
        kept[_LONGEST_LIST:] = [(f"and {count(len(kept) - _LONGEST_LIST)} more",)]
    return [paragraph(heading), Items(tuple(kept), numbered)] if kept else []

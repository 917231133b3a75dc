"""What all charts share. Across, lengths are percentages, so that a chart stretches and its text does not."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

CHARACTER = 7.3
"""The width of one, in pixels."""
_SERIES_COLOURS = 6
_LONGEST_LABEL = 44


class Drawing(NamedTuple):
    root: Element
    legend: Iterable[tuple[str, str]] = ()
    """Names and colours."""

    @property
    def markup(self) -> str:
        return tostring(self.root, encoding="unicode")


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 15]}…{text[-14:]}"


def series_colour(index: int) -> str:
    """The colours come round a second time in a deeper shade."""
    lap, at = divmod(index, _SERIES_COLOURS)
    return f"color-mix(in srgb, var(--series-{at}) 50%, var(--text))" if lap % 2 else f"var(--series-{at})"


def across(share: float) -> str:
    return f"{share * 100:.10g}%"


def add(parent: Element, what: str, text: str = "", tip: str = "", **attributes: object) -> Element:
    """`what` is a tag and its classes, such as `line.grid`."""
    tag, *classes = what.split(".")
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    child = SubElement(parent, tag, named | ({"class": " ".join(classes)} if classes else {}))
    child.text = text
    if tip:
        SubElement(child, "title").text = tip
    return child


def plot(height: float, left: float, title: str, ticks: Iterable[tuple[float, str]]) -> Element:
    """The area within the axes, `left` pixels in. Each tick has its share of the width, and a label."""
    root = Element("svg", {"class": "plot", "height": f"{height:g}", "style": f"--left: {left:.0f}px"})
    for share, label in ticks:
        add(root, "line.grid", x1=across(share), x2=across(share), y2=height)
        add(root, "text.axis.tick", label, x=across(share), y=height + 13)
    add(root, "text.axis.title", title, x="50%", y=height + 33)
    return root

"""Rows of bars: a timeline, and each resource against the device."""

import itertools
import math
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

from loopsight.output.document import Bar, Timeline, Utilisation
from loopsight.output.html.charts.svg import CHARACTER, Drawing, across, add, plot, series_colour, shortened
from loopsight.source.figures import duration, percent

_UNITS = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))
_RESOURCE_ROW = 46


def draw_timeline(timeline: Timeline) -> Drawing:
    """`page.js` lays the bars and the axis out again, for the window's width and for each zoom."""
    span = max((bar.start + bar.length for bar in timeline.bars), default=0) * 1.01 or 1
    unit, scale = next((pair for pair in _UNITS if span >= pair[1]), _UNITS[-1])
    row = 30 if len(timeline.rows) <= 12 else 16
    root = _rows(timeline.rows, row, f"time ({unit})", span / scale, "{:g}".format)
    for at in range(1, len(timeline.rows), 2):
        add(root, "rect.stripe", y=at * row, width="100%", height=row)
    root.set("data-span", str(span))
    bars = [
        bar._replace(detail=f"{bar.detail}\n{duration(bar.length)} from {duration(bar.start)}, {bar.basis}")
        for bar in timeline.bars
    ]
    return _filled(
        root, bars, span, row, dict(zip(timeline.waits, ("var(--neutral)", "var(--rule)"), strict=False))
    )


def draw_utilisation(chart: Utilisation) -> Drawing:
    span = max(1, *(high for _, _, high in chart.totals)) * 1.16
    root = _rows(chart.rows, _RESOURCE_ROW, "share of the device", span, percent)
    series = dict.fromkeys(bar.series for bar in chart.bars)
    greys = dict(zip(series, ("var(--neutral)", "var(--faint)"), strict=False))
    drawing = _filled(root, chart.bars, span, _RESOURCE_ROW, greys)
    add(root, "line.limit", x1=across(1 / span), x2=across(1 / span), y2="100%")
    for row, (low, likely, high) in enumerate(chart.totals):
        y, end = (row + 0.5) * _RESOURCE_ROW, across(high / span)
        add(root, "line.range", tip="the range of the total", x1=across(low / span), x2=end, y1=y, y2=y)
        upper = f" (up to {percent(high)})" * (percent(high) != percent(likely))
        add(root, "text.total", percent(likely) + upper, x=end, dx=8, y=y)
    return drawing


def _rows(names: Sequence[str], row: int, title: str, span: float, write: Callable[[float], str]) -> Element:
    power = 10 ** math.floor(math.log10(span / 8))
    step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= 8)
    ticks = [(at * step / span, write(at * step)) for at in range(int(span / step) + 1)]
    root = plot(row * len(names), 24 + CHARACTER * max(len(shortened(name)) for name in names), title, ticks)
    for at, name in enumerate(names):
        add(root, "text.axis.end", shortened(name), x=-8, y=(at + 0.5) * row)
    return root


def _filled(root: Element, bars: Sequence[Bar], span: float, row: int, greys: dict[str, str]) -> Drawing:
    """Predicted bars are hatched. A series that is not among the `greys` takes the next colour."""
    unused = map(series_colour, itertools.count())
    colours = {name: greys.get(name) or next(unused) for name in dict.fromkeys(bar.series for bar in bars)}
    area = add(root, "svg.bars")
    for bar in sorted(bars, key=lambda bar: bar.length < span / 1000):  # the thinnest lie on top
        box = {"x": across(bar.start / span), "width": across(max(bar.length / span, 1e-12))}
        box |= {"y": f"{(bar.row + 0.16) * row:g}", "height": f"{0.68 * row:g}"}
        kind = "rect.bar.grey" if bar.series in greys else "rect.bar"
        add(area, kind, "", bar.detail, color=colours[bar.series], **box)
        if bar.basis == "predicted":
            add(area, "rect.hatch", "", "", **box)
    return Drawing(root, [(shortened(name), colour) for name, colour in colours.items()])

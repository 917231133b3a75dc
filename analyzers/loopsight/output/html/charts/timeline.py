"""Bars on a time axis, a row for each track."""

from collections import defaultdict
from typing import NamedTuple

from loopsight.output.html.blocks import Figure
from loopsight.output.html.charts.style import axis, bar_marker, figure, hover, label, row_axis, series_colour
from loopsight.output.tables import Basis
from loopsight.source.figures import duration

_UNITS = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))


class Bar(NamedTuple):
    row: int
    series: str
    """Bars of one series share a colour and an entry of the legend."""
    name: str
    start: float
    seconds: float
    basis: Basis


def timeline_chart(rows: list[str], bars: list[Bar]) -> Figure:
    span = max(bar.start + bar.seconds for bar in bars)
    unit, scale = next((pair for pair in _UNITS if span >= pair[1]), _UNITS[-1])
    groups = defaultdict(list)
    for bar in bars:
        groups[bar.series, bar.basis].append(bar)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label(series),
            "y": [bar.row for bar in group],
            "base": [bar.start / scale for bar in group],
            "x": [bar.seconds / scale for bar in group],
            "width": 0.68,
            "hovertext": [hover(bar.name, f"{duration(bar.seconds)}, {basis}") for bar in group],
            "marker": bar_marker(series_colour(index), basis),
        }
        for index, ((series, basis), group) in enumerate(groups.items())
    ]
    row_height = 30 if len(rows) <= 12 else 16
    time = axis(f"time ({unit})", range=[0, (span or scale) / scale * 1.01])
    height = 110 + row_height * len(rows)
    return figure(traces, height, barmode="overlay", showlegend=True, xaxis=time, yaxis=row_axis(rows))

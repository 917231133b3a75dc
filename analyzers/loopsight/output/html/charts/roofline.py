"""A roofline: one slope and one point for each memory level, under the compute roofs."""

from math import log10
from typing import Any

from loopsight.offload.results import Roofline
from loopsight.output.html.blocks import Chart
from loopsight.output.html.charts.style import axis, figure, hover, label, series_colour
from loopsight.source.figures import bandwidth, listing, number, percent, rate

_GIGA = 1e9
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x")
_MARGIN = 6
"""The axes reach this many times beyond all that is drawn."""


def roofline_chart(roofline: Roofline) -> Chart:
    unit = roofline.unit
    top = max(roof.rate for roof in roofline.compute_roofs)
    points = {point.level: point for point in roofline.points if point.intensity > 0}
    across = [top / roof.rate for roof in roofline.memory_roofs] + [p.intensity for p in points.values()]
    left = min(across, default=1) / _MARGIN
    right = max(across, default=1) * _MARGIN * 3  # with room for the roofs' names
    bottom = min(roofline.rate or top, *(roof.rate for roof in roofline.compute_roofs)) / _MARGIN

    traces, captions = [], []
    for index, roof in enumerate(roofline.memory_roofs):
        colour, name = series_colour(index), f"{roof.name}, {bandwidth(roof.rate)}"
        slope = _line([left, top / roof.rate], [left * roof.rate, top], colour)
        traces.append(slope | {"name": label(name), "hovertext": hover(name)})
        if point := points.get(roof.name):
            reach = min(roofline.compute_roofs[0].rate, point.intensity * roof.rate)
            traces.append(
                _line([point.intensity] * 2, [point.rate, reach], colour, "dot") | {"showlegend": False}
            )
            about = f"{number(point.intensity)} {unit}/byte, {percent(point.share)} of its bandwidth"
            # Later points are smaller, so that equal ones all show.
            marker = {
                "color": colour,
                "size": max(16 - 3 * index, 7),
                "symbol": _SYMBOLS[index % len(_SYMBOLS)],
            }
            dot = {"mode": "markers", "x": [point.intensity], "y": [point.rate / _GIGA], "marker": marker}
            traces.append(dot | {"hovertext": hover(roof.name, about), "showlegend": False})
            captions.append(f"{percent(point.share)} of {roof.name}")
    if not points and roofline.rate:
        level = _line([left, right], [roofline.rate] * 2, series_colour(len(roofline.memory_roofs)), "dot")
        traces.append(level | {"name": "its rate, with no memory traffic", "hoverinfo": "skip"})
    names = []
    for index, roof in enumerate(roofline.compute_roofs):
        start = min((roof.rate / memory.rate for memory in roofline.memory_roofs), default=left)
        line = _line(
            [start, right], [roof.rate] * 2, "--faint" if index else "--text", "dash" if index else "solid"
        )
        traces.append(line | {"showlegend": False, "hoverinfo": "skip"})
        text = label(f"{roof.name}, {rate(roof.rate, f'{unit}/s')}")
        where = {"x": log10(right), "y": log10(roof.rate / _GIGA), "xanchor": "right"}
        names.append(
            where | {"text": text, "yanchor": "bottom" if roof.rate == top else "top", "showarrow": False}
        )

    def log_axis(title: str, low: float, high: float) -> dict[str, Any]:
        return axis(title, type="log", range=[log10(low), log10(high)], dtick=1)

    chart = figure(
        traces,
        380,
        showlegend=True,
        xaxis=log_axis(f"intensity ({unit}/byte)", left, right),
        yaxis=log_axis(f"G{unit}/s", bottom / _GIGA, top * (top / bottom) ** 0.12 / _GIGA),
        annotations=names,
    )
    shares = listing([f"{percent(roofline.compute_share)} of the compute roof", *captions])
    summary = f"At {rate(roofline.rate, f'{unit}/s')} it uses {shares}."
    summary += " A point is its traffic under the slope of the same colour." if points else ""
    return Chart(f"{roofline.title} on {roofline.machine}", "predicted", chart, (summary, *roofline.advice))


def _line(across: list[float], rates: list[float], colour: str, dash: str = "solid") -> dict[str, Any]:
    style = {"color": colour, "width": 2 if dash == "solid" else 1.2, "dash": dash}
    return {"mode": "lines", "x": across, "y": [value / _GIGA for value in rates], "line": style}

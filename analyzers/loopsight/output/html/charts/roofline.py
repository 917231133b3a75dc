"""A roofline: one slope and one point for each memory level, under the compute roofs."""

from math import ceil, floor, log10

from loopsight.offload.results import Roofline
from loopsight.output.html.charts.svg import Drawing, across, add, plot, series_colour
from loopsight.source.figures import bandwidth, number, percent, rate

_HEIGHT = 290
_SYMBOLS = "●◆■▲✚✖"
_MARGIN = 6
"""The axes reach this many times beyond all that is drawn."""


def draw_roofline(roofline: Roofline) -> Drawing:
    unit, peak = roofline.unit, max(roof.rate for roof in roofline.compute_roofs)
    points = {point.level: point for point in roofline.points if point.intensity > 0}
    drawn = [peak / roof.rate for roof in roofline.memory_roofs] + [p.intensity for p in points.values()]
    left, right = min(drawn, default=1) / _MARGIN, max(drawn, default=1) * _MARGIN * 3  # room for names
    bottom = min(roofline.rate or peak, *(roof.rate for roof in roofline.compute_roofs)) / _MARGIN
    top = peak * (peak / bottom) ** 0.12

    def x(intensity: float) -> float:
        return log10(intensity / left) / log10(right / left)

    def y(per_second: float) -> int:
        return round(_HEIGHT * log10(top / per_second) / log10(top / bottom))

    def line(
        kind: str, start: tuple[float, float], end: tuple[float, float], colour: str = "inherit"
    ) -> None:
        x1, x2 = across(x(start[0])), across(x(end[0]))
        add(root, f"line.{kind}", x1=x1, y1=y(start[1]), x2=x2, y2=y(end[1]), color=colour)

    root = plot(
        _HEIGHT, 100, f"intensity ({unit}/byte)", [(x(at), number(at)) for at in _decades(left, right)]
    )
    for level in _decades(bottom, top):
        line("grid", (left, level), (right, level))
        add(root, "text.axis.end", rate(level, f"{unit}/s"), x=-8, y=y(level))
    for index, roof in enumerate(roofline.compute_roofs):
        start = min((roof.rate / memory.rate for memory in roofline.memory_roofs), default=left)
        line("other-roof" if index else "roof", (max(start, left), roof.rate), (right, roof.rate))
        name = f"{roof.name}, {rate(roof.rate, f'{unit}/s')}"
        add(root, "text.end", name, x="100%", y=y(roof.rate) + (-9 if roof.rate == peak else 10))
    legend = []
    for index, roof in enumerate(roofline.memory_roofs):
        colour, start = series_colour(index), max(left, bottom / roof.rate)
        legend.append((f"{roof.name}, {bandwidth(roof.rate)}", colour))
        line("roof", (start, start * roof.rate), (peak / roof.rate, peak), colour)
        if (point := points.get(roof.name)) and point.rate:
            reach = min(roofline.compute_roofs[0].rate, point.intensity * roof.rate)
            line("dotted", (point.intensity, point.rate), (point.intensity, reach), colour)
            tip = (
                f"{roof.name}: {number(point.intensity)} {unit}/byte, {percent(point.share)} of its bandwidth"
            )
            # Later points are smaller, so that equal ones all show.
            look = {"color": colour, "font_size": max(22 - 4 * index, 10)}
            at = {"x": across(x(point.intensity)), "y": y(point.rate)}
            add(root, "text.point", _SYMBOLS[index % len(_SYMBOLS)], tip, **look, **at)
    if not points and roofline.rate:
        legend.append(("its rate, with no memory traffic", series_colour(len(legend))))
        line("dotted", (left, roofline.rate), (right, roofline.rate), legend[-1][1])
    return Drawing(root, legend)


def _decades(low: float, high: float) -> list[float]:
    return [10.0**power for power in range(ceil(log10(low)), floor(log10(high)) + 1)]

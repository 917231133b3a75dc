"""The kernels as boxes from left to right, and the channels as arrows between them."""

from collections import defaultdict
from typing import Any, NamedTuple

from loopsight.output.html.blocks import Figure
from loopsight.output.html.charts.style import figure, hover, label

_TONES = ("error", "warning", "good", "neutral")
_ROW_PIXELS = 84
_CROWDED_ROW_PIXELS = 30
_HALF_BOX = 0.13
"""In columns; arrows stop this far from a box's centre."""

Position = tuple[float, float]


class Edge(NamedTuple):
    writer: str
    reader: str
    name: str
    figures: str
    detail: str
    tone: str


def channel_chart(edges: list[Edge]) -> Figure:
    bundles = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: _TONES.index(edge.tone)):
        bundles[edge.writer, edge.reader].append(edge)
    columns = _columns([(edge.writer, edge.reader) for edge in edges])
    rows = max(map(len, columns))
    positions = {
        kernel: (float(x), y + (rows - len(column)) / 2)
        for x, column in enumerate(columns)
        for y, kernel in enumerate(column)
    }
    crowded = rows > 6
    traces, notes = [], []
    for (writer, reader), bundle in bundles.items():
        path = _path(positions[writer], positions[reader])
        traces.append(_arrow(path, f"--{bundle[0].tone}"))
        notes.append(_caption(path[len(path) * (3 if crowded else 2) // 4], bundle, one_line=crowded))
    box = {
        "bgcolor": "--page",
        "bordercolor": "--faint",
        "borderpad": 2 if crowded else 7,
        "showarrow": False,
    }
    notes += [box | {"x": x, "y": y, "text": f"<b>{label(name)}</b>"} for name, (x, y) in positions.items()]
    heights = [y for trace in traces for y in trace["y"]]
    top, bottom = min(heights) - 0.5, max(heights) + 0.5
    hidden = {"visible": False, "fixedrange": True}
    return figure(
        traces,
        round(50 + (bottom - top) * (_CROWDED_ROW_PIXELS if crowded else _ROW_PIXELS)),
        showlegend=False,
        annotations=notes,
        xaxis=hidden | {"range": [-0.4, len(columns) - 0.6]},
        yaxis=hidden | {"range": [bottom, top]},
    )


def _columns(links: list[tuple[str, str]]) -> list[list[str]]:
    """Each kernel stands right of all that feed it, but for the links that close a cycle."""
    writers = defaultdict(set)
    for writer, reader in links:
        writers[reader].add(writer)
    left = list(dict.fromkeys(kernel for link in links for kernel in link))
    columns = []
    while left:
        waiting = set(left)
        ready = [kernel for kernel in left if not (writers[kernel] - {kernel}) & waiting] or left[:1]
        columns.append(ready)
        left = [kernel for kernel in left if kernel not in ready]
    return columns


def _path(start: Position, end: Position) -> list[Position]:
    """Straight to the next column. Further ones are reached in an arc above, and earlier ones below."""
    (x0, y0), (x1, y1) = start, end
    bow = 0 if x1 - x0 == 1 else (-1 if x1 > x0 else 1) * min(0.55 + 0.12 * abs(x1 - x0), 1.2)
    if x1 == x0:
        x0, x1 = x0 + _HALF_BOX, x1 - _HALF_BOX
    steps = [step / 40 for step in range(41)]
    return [(x0 + (x1 - x0) * t, y0 + (y1 - y0) * t + 4 * bow * t * (1 - t)) for t in steps]


def _arrow(path: list[Position], colour: str) -> dict[str, Any]:
    """Heads lie along the line, where no box of any width can hide them all."""
    sizes = [11 if index in (11, 31) else 0 for index in range(len(path))]
    return {
        "mode": "lines+markers",
        "x": [x for x, _ in path],
        "y": [y for _, y in path],
        "line": {"color": colour, "width": 2},
        "marker": {"symbol": "arrow", "angleref": "previous", "size": sizes, "color": colour, "opacity": 1},
        "hoverinfo": "skip",
    }


def _caption(at: Position, bundle: list[Edge], *, one_line: bool) -> dict[str, Any]:
    worst = bundle[0]
    name = label(worst.name) + (f" +{len(bundle) - 1}" if len(bundle) > 1 else "")
    return {
        "x": at[0],
        "y": at[1],
        "text": label(worst.figures) if one_line else f"{name}<br>{label(worst.figures)}",
        "hovertext": hover(*(f"{edge.name}: {edge.detail}" for edge in bundle[:8])),
        "font": {"size": 11, "color": "--faint" if worst.tone == "neutral" else f"--{worst.tone}"},
        "bgcolor": "--panel",
        "showarrow": False,
    }

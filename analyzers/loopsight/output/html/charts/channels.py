"""The kernels as boxes from left to right, and the channels as arrows between them. Lengths are pixels."""

from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element

from loopsight.output.document import Arrow
from loopsight.output.html.charts.svg import CHARACTER, Drawing, add, shortened

_TONES = ("error", "warning", "good", "faint")
_BOX_HEIGHT = 28
_ROW = 44
_BEND = 56
"""The room in which an arrow changes rows."""
_MARGIN = 40

Point = tuple[float, float]


class _Box(NamedTuple):
    column: int
    left: float
    right: float
    y: float


def draw_channels(edges: list[Arrow]) -> Drawing:
    bundles = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: _TONES.index(edge.tone)):
        bundles[edge.writer, edge.reader].append(edge)
    columns = _columns([(edge.writer, edge.reader) for edge in edges])
    gap = _BEND + 24 + CHARACTER * max(len(line) for bundle in bundles.values() for line in _caption(bundle))
    boxes = _boxes(columns, gap)
    detours = {-1: -_ROW * 0.1, 1: max(box.y for box in boxes.values()) + _ROW * 0.1}
    root = Element("svg", {"class": "graph"})
    for (writer, reader), bundle in bundles.items():
        start, end = boxes[writer], boxes[reader]
        if end.column == start.column + 1:
            path, at = _step(start, end, bend_first=len(columns[end.column]) >= len(columns[start.column]))
        else:
            side = -1 if end.column > start.column else 1
            detours[side] += side * _ROW
            path, at = _detour(start, end, detours[side])
        _arrow(root, path, at, bundle)
    for name, box in boxes.items():
        add(
            root,
            "rect",
            x=box.left,
            y=box.y - _BOX_HEIGHT / 2,
            width=box.right - box.left,
            height=_BOX_HEIGHT,
        )
        add(root, "text", shortened(name), x=(box.left + box.right) / 2, y=box.y)
    width = round(max(box.right for box in boxes.values()) + 2 * _MARGIN)
    height = round(detours[1] - detours[-1] + 2 * _MARGIN)
    root.set("viewBox", f"{-_MARGIN} {detours[-1] - _MARGIN} {width} {height}")
    root.set("width", str(width))
    return Drawing(root)


def _columns(links: list[tuple[str, str]]) -> list[list[str]]:
    """Each kernel stands right of all that feed it; in a cycle, right of one of them."""
    writers = defaultdict(set)
    for writer, reader in links:
        writers[reader].add(writer)
    left = list(dict.fromkeys(kernel for link in links for kernel in link))
    columns = []
    while left:
        waiting = set(left)
        ready = [kernel for kernel in left if not (writers[kernel] - {kernel}) & waiting]
        ready = ready or [kernel for kernel in left if writers[kernel] - waiting] or left[:1]
        columns.append(ready)
        left = [kernel for kernel in left if kernel not in ready]
    return columns


def _boxes(columns: list[list[str]], gap: float) -> dict[str, _Box]:
    rows, left, boxes = max(map(len, columns)), 0.0, {}
    for index, column in enumerate(columns):
        right = left + 20 + CHARACTER * max(len(shortened(kernel)) for kernel in column)
        for row, kernel in enumerate(column):
            boxes[kernel] = _Box(index, left, right, (row + (rows - len(column)) / 2) * _ROW)
        left = right + gap
    return boxes


def _step(start: _Box, end: _Box, *, bend_first: bool) -> tuple[list[Point], Point]:
    """Bends on the side with fewer kernels, so that each caption has a row to itself."""
    bend = start.right + 6 if bend_first else end.left - _BEND - 12
    shares = [step / 12 for step in range(13)]
    curve = [(bend + _BEND * t, start.y + (end.y - start.y) * t * t * (3 - 2 * t)) for t in shares]
    shift = (_BEND if bend_first else -_BEND) / 2 * (start.y != end.y)
    at = ((start.right + end.left) / 2 + shift, end.y if bend_first else start.y)
    return [(start.right, start.y), *curve, (end.left, end.y)], at


def _detour(start: _Box, end: _Box, y: float) -> tuple[list[Point], Point]:
    """Over the boxes to a later column, and under them to an earlier one."""
    # Boxes further from the lane swing wider, so that the lines of one column stay apart.
    out = start.right + 4 + min(abs(y - start.y) / _ROW * 2, 16)
    back = end.left - 12 - min(abs(y - end.y) / _ROW * 2, 16)
    offset = 8 if y > start.y else -8
    first, last = start.y + offset, end.y + offset
    path = [(start.right, first), (out, first), (out, y), (back, y), (back, last), (end.left, last)]
    return path, ((out + back) / 2, y)


def _arrow(root: Element, path: list[Point], at: Point, bundle: list[Arrow]) -> None:
    details = "\n".join(f"{edge.name}: {edge.detail}" for edge in bundle[:8])
    group = add(root, "g", tip=details, color=f"var(--{bundle[0].tone})")
    add(group, "polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in path))
    add(group, "path", d=f"M{path[-1][0]:.1f} {path[-1][1]:.1f}l-10-5v10z")
    for text, rise in zip(_caption(bundle), (11, -9), strict=True):
        add(group, "text", text, x=at[0], y=at[1] - rise)


def _caption(bundle: list[Arrow]) -> tuple[str, str]:
    """Of channels with the same ends, the one in most trouble."""
    return shortened(bundle[0].name) + (f" +{len(bundle) - 1}" if len(bundle) > 1 else ""), bundle[0].figures

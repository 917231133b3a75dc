"""The kernels as boxes from the top down, and the channels as arrows between them. Lengths are pixels.

It is a layered drawing. Each caption is a box in a layer of its own, and an arrow has a place in every layer
that it passes. Arrows bend only between layers, so none runs through a caption or a kernel.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean
from xml.etree.ElementTree import Element

from loopsight.output.document import Arrow
from loopsight.output.html.charts.svg import CHARACTER, Drawing, add, shortened

_TONES = ("error", "warning", "good", "faint")
_HEIGHT, _LAYER, _GAP, _MARGIN = 36, 68, 14, 16
_SWEEPS = 4


@dataclass(eq=False)
class _Slot:
    """A kernel, a caption, or with no `lines` the place where an arrow passes a layer."""

    layer: int
    lines: tuple[str, ...] = ()
    x: float = 0
    neighbours: list["_Slot"] = field(default_factory=list)

    @property
    def width(self) -> float:
        return 16 + CHARACTER * max(map(len, self.lines)) if self.lines else 0

    @property
    def top(self) -> float:
        return self.layer * _LAYER

    @property
    def bottom(self) -> float:
        return self.top + _HEIGHT


def draw_channels(edges: list[Arrow]) -> Drawing:
    bundles = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: _TONES.index(edge.tone)):
        bundles[edge.writer, edge.reader].append(edge)
    ranks = _ranks([(edge.writer, edge.reader) for edge in edges])
    kernels = {name: _Slot(2 * rank, (shortened(name),)) for name, rank in ranks.items()}
    routes = [
        _route(kernels[writer], kernels[reader], _caption(each)) for (writer, reader), each in bundles.items()
    ]
    slots = list(dict.fromkeys([*kernels.values(), *(slot for route in routes for slot in route)]))
    _arrange(slots)
    root = Element("svg", {"class": "graph"})
    ports = _ports(routes)
    for route, bundle in zip(routes, bundles.values(), strict=True):
        details = "\n".join(f"{edge.name}: {edge.detail}" for edge in bundle[:8])
        group = add(root, "g", tip=details, color=f"var(--{bundle[0].tone})")
        _arrow(group, route, ports)
        _box(group, next(slot for slot in route[1:] if slot.lines), "rect.caption-box")
    for kernel in kernels.values():
        _box(root, kernel, "rect.kernel")
    left = min(slot.x - slot.width / 2 for slot in slots) - _MARGIN
    width = round(max(slot.x + slot.width / 2 for slot in slots) + _MARGIN - left)
    height = max(slot.bottom for slot in slots) + 2 * _MARGIN
    root.set("viewBox", f"{left:.0f} {-_MARGIN} {width} {height}")
    root.set("style", f"--width: {width}px")
    return Drawing(root)


def _ranks(links: list[tuple[str, str]]) -> dict[str, int]:
    """Each kernel stands below all that feed it; in a cycle, below one of them."""
    writers = defaultdict(set)
    for writer, reader in links:
        writers[reader].add(writer)
    left = list(dict.fromkeys(kernel for link in links for kernel in link))
    ranks: dict[str, int] = {}
    while left:
        waiting = set(left)
        ready = [kernel for kernel in left if not (writers[kernel] - {kernel}) & waiting]
        ready = ready or [kernel for kernel in left if writers[kernel] - waiting][:1] or left[:1]
        ranks |= dict.fromkeys(ready, max(ranks.values(), default=-1) + 1)
        left = [kernel for kernel in left if kernel not in ready]
    return ranks


def _route(writer: _Slot, reader: _Slot, caption: tuple[str, str]) -> list[_Slot]:
    """One slot in each layer from the writer to the reader. The caption is next to the writer."""
    step = -1 if reader.layer < writer.layer else 1
    passed = range(writer.layer + 2 * step, reader.layer, step)
    route = [writer, _Slot(writer.layer + step, caption), *map(_Slot, passed), reader]
    for one, other in pairwise(route):
        one.neighbours.append(other)
        other.neighbours.append(one)
    return route


def _arrange(slots: list[_Slot]) -> None:
    """Sweeps up and down, and puts each slot as near as it can to its neighbours in the layer just passed."""
    layers = [
        [each for each in slots if each.layer == at] for at in range(max(each.layer for each in slots) + 1)
    ]
    for step in (-1, 1) * _SWEEPS:
        for layer in layers[::step]:
            for slot in layer:
                passed = [each.x for each in slot.neighbours if each.layer == slot.layer - step]
                slot.x = fmean(passed or [slot.x])
            layer.sort(key=lambda slot: slot.x)
            _separate(layer)


def _separate(layer: list[_Slot]) -> None:
    """Slots that would overlap move apart as one block, about the mean of where they wanted to be."""
    offsets = [0.0, *accumulate((a.width + b.width) / 2 + _GAP for a, b in pairwise(layer))]
    blocks: list[list[float]] = []
    for slot, offset in zip(layer, offsets, strict=False):
        blocks.append([slot.x - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    origins = (origin for block in blocks for origin in [fmean(block)] * len(block))
    for slot, origin, offset in zip(layer, origins, offsets, strict=False):
        slot.x = origin + offset


_Ports = dict[tuple[_Slot, _Slot, bool], float]
"""Where a line meets a slot: by that slot, the one at the other end, and whether the line leaves."""


def _ports(routes: list[list[_Slot]]) -> _Ports:
    """The lines at one side of a box are spread over it, in the order of their other ends."""
    sides = defaultdict(list)
    for start, end in (pair for route in routes for pair in pairwise(route)):
        order = end.layer > start.layer
        sides[start, end.layer].append((end.x, order, end, True))
        sides[end, start.layer].append((start.x, order, start, False))
    return {
        (slot, other, leaves): slot.x + slot.width * (at / (len(lines) + 1) - 0.5)
        for (slot, _), lines in sides.items()
        for at, (_, _, other, leaves) in enumerate(sorted(lines, key=lambda line: line[:2]), 1)
    }


def _arrow(group: Element, route: list[_Slot], ports: _Ports) -> None:
    path = []
    for start, end in pairwise(route):
        down = 1 if end.layer > start.layer else -1
        x, y = ports[start, end, True], start.bottom if down > 0 else start.top
        to_x, to_y = ports[end, start, False], end.top if down > 0 else end.bottom
        stop = to_y - 8 * down * (end is route[-1])
        middle = (y + stop) / 2
        path.append(
            f"{'M' if start.lines else 'L'}{x:.1f} {y}C{x:.1f} {middle} {to_x:.1f} {middle} {to_x:.1f} {stop}"
        )
    add(group, "path.channel", d="".join(path))
    add(group, "path.head", d=f"M{to_x:.1f} {to_y}l-4.5 {-9 * down}h9z")


def _box(parent: Element, slot: _Slot, what: str) -> None:
    add(
        parent,
        what,
        x=f"{slot.x - slot.width / 2:.1f}",
        y=slot.top,
        width=f"{slot.width:.1f}",
        height=_HEIGHT,
    )
    for at, text in enumerate(slot.lines):
        y = slot.top + _HEIGHT / 2 + 14 * (at - (len(slot.lines) - 1) / 2)
        add(parent, "text", text, x=f"{slot.x:.1f}", y=y)


def _caption(bundle: list[Arrow]) -> tuple[str, str]:
    """Of channels with the same ends, the one in most trouble."""
    return shortened(bundle[0].name) + (f" +{len(bundle) - 1}" if len(bundle) > 1 else ""), bundle[0].figures

"""The tables and charts of an analysis.

A table that is given one `kernel` stands under that kernel's heading, so it needs no title or names.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from loopsight.analysis import Analysis
from loopsight.model.estimates import LoopEstimate
from loopsight.offload.results import Roofline
from loopsight.output import wording
from loopsight.output.document import (
    Arrow,
    Bar,
    Block,
    Chart,
    Gallery,
    Line,
    Row,
    Table,
    Timeline,
    Tone,
    Utilisation,
    paragraph,
    table,
)
from loopsight.output.wording import RESOURCE_HEADINGS, amounts, link, optional
from loopsight.source.figures import (
    bandwidth,
    count,
    duration,
    number,
    percent,
    rate,
    resource_name,
    size,
)
from loopsight.source.positions import Location, Span
from loopsight.targets.resources import RESOURCES, Area, total
from loopsight.timing.results import ChannelTiming, KernelTiming

_MOST_ROOFLINES = 8
_MOST_LINES = 6
_MOST_KERNELS = 5
_OVERHEADS = {"state": "pipeline registers"}
_TONES: dict[str, Tone] = {
    "balanced": "good",
    "external": "faint",
    "unknown": "faint",
    "deadlock": "error",
    "call-sites": "error",
}
_OUTSIDE = "(outside)"


class KernelTables:
    def __init__(self, analysis: Analysis, kernel: KernelTiming | None = None) -> None:
        self._locate = analysis.design.sources.locate
        self._kernels = [kernel] if kernel else analysis.timing.kernels
        self._home = self._locate(kernel.estimate.kernel.name_span).path if kernel else None

    def loops(self) -> Table:
        rows = dict.fromkeys(row for kernel in self._kernels for row in self._nest(kernel))
        heading = ("status", ">II", ">unroll", ">trips", ">latency", ">time", "held back by")
        return self._table(
            "Initiation interval (II) and share of the kernel's time", "loop at", heading, list(rows)
        )

    def accesses(self) -> Table:
        """Equal rows, which come from inlined or unrolled copies, are counted."""
        units: Counter[Line] = Counter()
        for kernel in self._kernels:
            for unit in (each for each in kernel.estimate.units if each.memory.space != "local"):
                timing = kernel.of_unit(unit)
                what = f"{unit.op} `{unit.memory.name}`", wording.lsu_style(unit), str(unit.width_bits)
                use = (bandwidth(timing.bytes_per_second), percent(timing.efficiency)) if timing else ("", "")
                units[*self._where(kernel, unit.span), *what, unit.pattern.kind, *use] += unit.count
        rows = [Row((*cells, count(copies) if copies > 1 else "")) for cells, copies in units.items()]
        heading = ("what", "LSU", ">bits", "pattern", ">bandwidth", ">efficiency", ">copies")
        return self._table("Load-store units (LSUs)", "access at", heading, rows)

    def memories(self) -> Table:
        rows = []
        for kernel in self._kernels:
            for each in kernel.estimate.memories:
                where = self._where(kernel, (each.memory.variable or kernel.estimate.kernel).span)
                layout = map(count, (each.banks, each.replicates, each.copies, each.area.ram))
                ports = wording.arbitration(each) + ", double-pumped" * each.double_pumped
                cells = (*where, f"`{each.memory.name}`", size(each.bytes), *layout, ports)
                rows.append(Row(cells, is_problem=not each.stall_free))
        heading = ("on chip", ">size", ">banks", ">replicates", ">copies", ">RAMs", "ports")
        return self._table("On-chip memories", "array at", heading, list(dict.fromkeys(rows)))

    def _table(self, title: str, first: str, heading: Sequence[str], rows: Sequence[Row]) -> Table:
        return table((first, "kernel", *heading), rows, "" if self._home else title)

    def _where(self, kernel: KernelTiming, span: Span) -> Line:
        return link(self._locate(span), self._home), "" if self._home else kernel.estimate.kernel.name

    def _nest(self, kernel: KernelTiming) -> Iterator[Row]:
        """In the order of the source, each as deep as it is written."""
        placed = [(self._locate(loop.source.span), loop) for loop in kernel.estimate.loops]
        around: list[Location] = []
        for place, loop in sorted(placed, key=lambda pair: (pair[0].path != self._home, pair[0])):
            around = [
                o for o in around if o.path == place.path and o.start < place.start and place.end <= o.end
            ]
            causes = wording.loop_causes(loop)
            cells = (*self._where(kernel, loop.source.header), *_loop_figures(loop, kernel), causes)
            yield Row(cells, is_problem=bool(causes), depth=len(around))
            around.append(place)


def _loop_figures(loop: LoopEstimate, kernel: KernelTiming) -> Line:
    timing = kernel.of_loop(loop)
    return (
        wording.loop_status(loop),
        str(loop.ii or ""),
        count(loop.unroll) if loop.unroll > 1 else "",
        timing.trips_text if timing else "",
        count(loop.latency) if loop.region else "",
        percent(timing.share) if timing else "",
    )


def channel_table(analysis: Analysis, *, in_full: bool = False) -> Table:
    def row(each: ChannelTiming) -> Row:
        name = link(analysis.design.sources.locate(each.channel.span)) if in_full else ""
        depths = (optional(count, d) for d in (each.channel.depth, each.built_depth, each.needed_depth))
        verdict = each.summary if in_full else each.verdict.replace("-", " ")
        cells = (name, f"`{each.channel.name}`", *map(", ".join, _ends(each)), *depths, verdict)
        return Row(cells, is_problem=_TONES.get(each.verdict, "error") == "error")

    heading = ("declared at", "channel", "from", "to", ">depth", ">built", ">needed", "verdict")
    return table(heading, dict.fromkeys(map(row, analysis.timing.channels)), "Depths" * in_full)


def channel_graph(analysis: Analysis) -> list[Block]:
    arrows = [arrow for channel in analysis.timing.channels for arrow in _arrows(channel)]
    return [Chart("Graph", arrows), channel_table(analysis, in_full=True)] if arrows else []


def _ends(channel: ChannelTiming) -> list[list[str]]:
    return [[end.kernel.kernel.name for end in ends] for ends in (channel.writers, channel.readers)]


def _arrows(channel: ChannelTiming) -> Iterator[Arrow]:
    writers, readers = _ends(channel)
    figures, tone = f"depth {channel.channel.depth}", _TONES.get(channel.verdict, "warning")
    if channel.verdict in ("too-shallow", "too-deep"):
        figures += f", needs {channel.needed_depth}"
    elif tone in ("warning", "error"):
        figures = channel.verdict.replace("-", " ")
    for writer in writers or [_OUTSIDE] * bool(readers):
        for reader in readers or [_OUTSIDE]:
            yield Arrow(writer, reader, channel.channel.name, figures, channel.summary, tone)


def part_table(analysis: Analysis, title: str = "") -> Table:
    estimate = analysis.estimate
    rows = [
        Row(
            (f"`{each.estimate.kernel.name}`", *amounts(each.estimate.area), optional(duration, each.seconds))
        )
        for each in analysis.timing.kernels
    ]
    parts = [("interconnect", estimate.interconnect), ("channels", estimate.channels)]
    total = "total" if analysis.complete else "total, at least"
    parts += [(f"board {estimate.target.board.name}", estimate.board), (total, estimate.total)]
    rows += [Row((name, *amounts(area), "")) for name, area in parts if area]
    rows.append(Row(("of the device", *wording.design_shares(analysis).values(), "")))
    rows.append(
        Row(("the device has", *(count(getattr(estimate.target.capacity, r)) for r in RESOURCES), ""))
    )
    return table(("part", *RESOURCE_HEADINGS, ">time"), rows, title)


def largest_lines(analysis: Analysis, kernels: Sequence[KernelTiming]) -> list[tuple[Location, str, Area]]:
    """Each line, the largest first, with what takes most of its area."""

    def weight(area: Area) -> float:
        return area.scarcest(analysis.estimate.target.capacity)[1]

    lines = defaultdict(list)
    for kernel in (each.estimate for each in kernels):
        for item in (each for each in kernel.items if each.kind != "control"):
            at = analysis.design.sources.locate(item.span)
            lines[at.path, at.line].append(
                (at, _OVERHEADS.get(item.kind, item.what), item.area * kernel.compute_units)
            )
    found = [
        (*max(items, key=lambda item: weight(item[2]))[:2], total(item[2] for item in items))
        for items in lines.values()
    ]
    return sorted(found, key=lambda line: -weight(line[2]))


def area(analysis: Analysis) -> list[Block]:
    lines = largest_lines(analysis, analysis.timing.kernels)[:_MOST_LINES]
    rows = [Row((link(place), what, *amounts(area))) for place, what, area in lines]
    return [
        Chart(f"Against the {analysis.estimate.target.device.name}", _utilisation(analysis)),
        part_table(analysis, "By part"),
        table(("line", "mostly", *RESOURCE_HEADINGS), rows, "The largest lines"),
    ]


def _utilisation(analysis: Analysis) -> Utilisation:
    estimate, capacity = analysis.estimate, analysis.estimate.target.capacity
    kernels = sorted(estimate.kernels, key=lambda kernel: -kernel.area.scarcest(capacity)[1])
    others = kernels[_MOST_KERNELS:]
    parts = [
        ("board", estimate.board),
        ("interconnect and channels", estimate.interconnect + estimate.channels),
    ]
    parts += [(kernel.kernel.name, kernel.area) for kernel in kernels[:_MOST_KERNELS]]
    parts.append((count(len(others), "other kernel"), total(kernel.area for kernel in others)))
    bars, before = [], Area()
    for name, area in parts:
        for row, (resource, share) in enumerate(area.shares(capacity).items()):
            detail = f"{name}: {count(getattr(area, resource))} {resource_name(resource)}, {percent(share)}"
            bars += [Bar(row, name, detail, before.shares(capacity)[resource], share)] * (share > 0)
        before += area
    low, likely, high = (each.shares(capacity) for each in (estimate.low, estimate.total, estimate.high))
    return Utilisation(list(map(resource_name, low)), bars, [(low[r], likely[r], high[r]) for r in low])


def roofline_position(roofline: Roofline) -> str:
    unit = roofline.unit
    compute = [f"{roof.name} {percent(roofline.rate / roof.rate)}" for roof in roofline.compute_roofs]
    memory = [
        f"{each.level} {percent(each.share)} (at {number(each.intensity)} {unit}/B)"
        for each in roofline.points
    ]
    used = (
        f"Of the peak {what} it uses: {', '.join(shares)}."
        for what, shares in (("arithmetic", compute), ("bandwidth", memory))
        if shares
    )
    return " ".join((f"It does {rate(roofline.rate, f'{unit}/s')}.", *used))


def floors(kernels: Sequence[KernelTiming]) -> list[Block]:
    said = ((each, "; ".join(wording.floor_clauses(each))) for each in kernels)
    return [
        paragraph(f"`{each.estimate.kernel.name}`: {wording.kernel_time(each)}; {text}")
        for each, text in said
        if text
    ]


def rooflines(found: Sequence[Roofline]) -> list[Block]:
    """The most important first."""
    charts = [
        Chart(f"{each.title} on {each.machine}", each, (roofline_position(each), *each.advice))
        for each in found[:_MOST_ROOFLINES]
    ]
    said = ["A point is the traffic under the slope of the same colour."] if charts else []
    said += [f"These are the first {len(charts)} of {len(found)}."] * (len(found) > len(charts))
    return [Gallery(charts), *map(paragraph, said)]


def timeline(analysis: Analysis) -> Block:
    if analysis.timing.seconds is None:
        return paragraph("A predicted timeline needs the sizes: state them as in `// loopsight: n=4096`.")
    rows, bars, now = ["PCIe"], [], 0.0

    def copy(group: list[KernelTiming], direction: str) -> None:
        nonlocal now
        for transfer in (
            each for timing in group for each in timing.transfers if each.direction == direction
        ):
            what = f"{transfer.name}, {size(transfer.bytes or 0)}"
            bars.append(Bar(0, direction.replace("-", " "), what, now, transfer.seconds or 0))
            now += transfer.seconds or 0

    for group in _connected(analysis):
        copy(group, "to-device")
        longest = max(timing.seconds or 0 for timing in group)
        for timing in group:
            name = timing.estimate.kernel.name
            bars.append(Bar(len(rows), "kernel", name, now, timing.seconds or longest))
            rows.append(name)
        now += longest
        copy(group, "from-device")
    caption = "One run of each kernel. Those joined by channels run together; no transfer overlaps a kernel."
    return Chart("One run", Timeline(rows, bars), [caption])


def _connected(analysis: Analysis) -> list[list[KernelTiming]]:
    groups = {timing.estimate: [timing] for timing in analysis.timing.kernels}
    for channel in analysis.timing.channels:
        ends = (*channel.writers, *channel.readers)
        joined = list(dict.fromkeys(timing for end in ends for timing in groups[end.kernel]))
        groups |= {timing.estimate: joined for timing in joined}
    return list({id(group): group for group in groups.values()}.values())

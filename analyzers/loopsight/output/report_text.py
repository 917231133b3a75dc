"""The whole estimate in a terminal: each kernel, the channels, the findings, and last the totals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from loopsight.analysis import Analysis
from loopsight.model.estimates import LoopEstimate, Lsu, MemoryEstimate
from loopsight.output.assumptions import Assumption, shown_path
from loopsight.output.findings_text import FindingPrinter, tally
from loopsight.output.terminal import Terminal
from loopsight.source import figures
from loopsight.source.positions import Location, Span
from loopsight.targets.resources import RESOURCES, Area
from loopsight.timing.results import ChannelTiming, KernelTiming

Row = tuple[str, ...]
_AREA_HEADINGS = tuple(name.upper() for name in RESOURCES)
_WIDEST_TRIPS = 24


def report_text(analysis: Analysis, assumed: Sequence[Assumption], terminal: Terminal) -> str:
    report = _Report(analysis, terminal)
    printer = FindingPrinter(analysis.design.sources.texts, terminal)
    blocks = [block for kernel in analysis.timing.kernels for block in report.kernel(kernel)]
    blocks.append(report.channels())
    blocks += [[printer.render(finding)] for finding in analysis.findings if finding.severity != "hint"]
    blocks.append([printer.render_briefly(each) for each in analysis.findings if each.severity == "hint"])
    blocks.append(report.totals() if analysis.timing.kernels else [])
    blocks.append([*report.assumed([*map(str, assumed), *report.shared_assumptions]), *report.conclusion()])
    return "\n\n".join("\n".join(block) for block in blocks if block)


class _Report:
    def __init__(self, analysis: Analysis, terminal: Terminal) -> None:
        self._analysis = analysis
        self._terminal = terminal
        self._locate = analysis.design.sources.locate
        own = [_assumptions_of(kernel) for kernel in analysis.timing.kernels]
        self.shared_assumptions = (
            [text for text in own[0] if all(text in each for each in own)] if own else []
        )

    def kernel(self, timing: KernelTiming) -> Iterator[list[str]]:
        estimate, terminal = timing.estimate, self._terminal
        home = self._locate(estimate.kernel.name_span)
        traits = [f"{shown_path(home.path)}:{home.line}", estimate.kernel.kind]
        traits += [f"SIMD {estimate.simd}"] * (estimate.simd > 1)
        traits += [f"{estimate.compute_units} compute units"] * (estimate.compute_units > 1)
        traits += ["read only in part"] * (not estimate.kernel.complete)
        heading = terminal.paragraph(f"kernel {estimate.kernel.name} ", f"({', '.join(traits)})", indent=2)
        for clause in timing.summary.split("; "):
            heading += terminal.paragraph("  ", clause, indent=4)
        own = [text for text in _assumptions_of(timing) if text not in self.shared_assumptions]
        yield heading + self.assumed(own, indent="  ")
        yield self._loops(timing, home.path)
        units: Counter[Row] = Counter()
        for unit in estimate.units:
            if unit.memory.space != "local":
                units[self._access(unit, timing, home.path)] += unit.count
        yield self._table(
            ("access at", "what", "unit", "bits", "pattern", "bandwidth", "efficiency", "copies"),
            ((*row, str(count) if count > 1 else "") for row, count in units.items()),
            right={3, 5, 6, 7},
        )
        yield self._table(
            ("on chip", "size", "banks", "replicates", "copies", "RAM", "ports"),
            map(_memory, estimate.memories),
            right={1, 2, 3, 4, 5},
        )

    def channels(self) -> list[str]:
        heading = ("channel", "from", "to", "depth", "built", "needed", "verdict")
        return self._table(heading, map(_channel, self._analysis.timing.channels), right={3, 4, 5}, indent="")

    def assumed(self, texts: Sequence[str], indent: str = "") -> list[str]:
        """One to a line, as many hold a semicolon of their own."""
        label = f"{indent}assumed: "
        return [
            line
            for at, text in enumerate(texts)
            for line in self._terminal.paragraph(
                " " * len(label) if at else label, text, "faint", len(label) + 2
            )
        ]

    def totals(self) -> list[str]:
        estimate, timing = self._analysis.estimate, self._analysis.timing
        capacity = estimate.target.capacity
        parts = [("interconnect", estimate.interconnect), ("channels", estimate.channels)]
        parts += [(f"board {estimate.target.board.name}", estimate.board), ("total", estimate.total)]
        ranges = zip(
            estimate.low.shares(capacity).values(), estimate.high.shares(capacity).values(), strict=True
        )
        rows = [
            (
                kernel.estimate.kernel.name,
                *_amounts(kernel.estimate.area),
                "" if kernel.seconds is None else figures.duration(kernel.seconds),
            )
            for kernel in timing.kernels
        ]
        rows += [(name, *_amounts(area), "") for name, area in parts if area]
        rows.append(("of the device", *(_range(low, high) for low, high in ranges), ""))
        return self._table(("part", *_AREA_HEADINGS, "time"), rows, right={1, 2, 3, 4, 5}, indent="")

    def conclusion(self) -> list[str]:
        estimate, timing = self._analysis.estimate, self._analysis.timing
        said = [
            f"{self._verdict()} the {estimate.target.device}." if timing.kernels else "No kernels were found."
        ]
        if timing.seconds and len(timing.kernels) > 1:
            said.append(f"One run of every kernel takes about {figures.duration(timing.seconds)}.")
        if timing.transfer_seconds:
            said.append(
                f"Copying the buffers over PCIe takes about {figures.duration(timing.transfer_seconds)}."
            )
        said.append(f"{tally(self._analysis.findings).capitalize()}.")
        return [self._terminal.paint(line, "bold") for line in self._terminal.paragraph("", " ".join(said))]

    def _verdict(self) -> str:
        estimate = self._analysis.estimate
        low, high = (area.scarcest(estimate.target.capacity)[1] for area in (estimate.low, estimate.high))
        if not estimate.fits:
            return "It does not fit" if low > 1 else "It probably does not fit"
        if not all(kernel.kernel.complete for kernel in estimate.kernels):
            return "The part that was read fits"
        return "It probably fits" if high > 1 else "It fits"

    def _table(self, heading: Row, rows: Iterable[Row], right: set[int], indent: str = "  ") -> list[str]:
        """Equal rows, which come from inlined or unrolled copies, are shown once."""
        body = list(dict.fromkeys(rows))
        return self._terminal.table([heading, *body], right, indent) if body else []

    def _where(self, span: Span, home: str) -> str:
        location = self._locate(span)
        return (
            f"line {location.line}"
            if location.path == home
            else f"{shown_path(location.path)}:{location.line}"
        )

    def _loops(self, kernel: KernelTiming, home: str) -> list[str]:
        """In the order of the source, inner ones indented. A long trip count becomes a footnote."""
        placed = [(self._locate(loop.source.span), loop) for loop in kernel.estimate.loops]
        placed.sort(key=lambda pair: (pair[0].path != home, pair[0]))
        around: list[Location] = []
        footnotes: dict[str, str] = {}
        rows = []
        for place, loop in placed:
            around = [outer for outer in around if _holds(outer, place)]
            where, *facts, trips, share, cause = self._loop(loop, kernel, home)
            if len(trips) > _WIDEST_TRIPS:
                trips = footnotes.setdefault(trips, f"[{len(footnotes) + 1}]")
            rows.append(("  " * len(around) + where, *facts, trips, share, cause))
            around.append(place)
        heading = ("loop at", "status", "II", "unroll", "trips", "time", "held back by")
        lines = self._table(heading, rows, right={2, 3, 4, 5})
        for trips, sign in footnotes.items():
            lines += self._terminal.paragraph(f"  {sign} ", trips, "faint")
        return lines

    def _loop(self, loop: LoopEstimate, kernel: KernelTiming, home: str) -> Row:
        timing = kernel.of_loop(loop)
        cause = (loop.cause or "").replace("-", " ")
        if loop.recurrences and loop.cause == loop.recurrences[0].cause and loop.recurrences[0].name:
            cause += f" on {loop.recurrences[0].name}"
        if loop.serial_regions:
            cause = "; ".join(filter(None, [cause, f"serial region for {loop.serial_regions[0].name}"]))
        return (
            self._where(loop.source.header, home),
            loop.status.replace("-", " "),
            str(loop.ii or ""),
            figures.count(loop.unroll) if loop.unroll > 1 else "",
            timing.trips_text if timing else "",
            figures.percent(timing.share) if timing else "",
            cause,
        )

    def _access(self, unit: Lsu, kernel: KernelTiming, home: str) -> Row:
        timing = kernel.of_unit(unit)
        return (
            self._where(unit.span, home),
            f"{unit.op} {unit.memory.name}",
            ", ".join((unit.style, *unit.modifiers)),
            str(unit.width_bits),
            unit.pattern.kind,
            figures.bandwidth(timing.bytes_per_second) if timing else "",
            figures.percent(timing.efficiency) if timing else "",
        )


def _assumptions_of(kernel: KernelTiming) -> list[str]:
    return list(dict.fromkeys((*kernel.estimate.assumptions, *kernel.assumptions)))


def _holds(outer: Location, inner: Location) -> bool:
    return outer.path == inner.path and outer.start < inner.start and inner.end <= outer.end


def _memory(memory: MemoryEstimate) -> Row:
    traits = ["stall-free" if memory.stall_free else "stalls", *["double-pumped"] * memory.double_pumped]
    counts = (memory.banks, memory.replicates, memory.copies, memory.area.ram)
    return (memory.memory.name, figures.size(memory.bytes), *map(figures.count, counts), ", ".join(traits))


def _channel(timing: ChannelTiming) -> Row:
    ends = (", ".join(end.kernel.kernel.name for end in side) for side in (timing.writers, timing.readers))
    depths = (timing.channel.depth, timing.built_depth, timing.needed_depth)
    shown = ("" if depth is None else figures.count(depth) for depth in depths)
    return (timing.channel.name, *ends, *shown, timing.verdict.replace("-", " "))


def _amounts(area: Area) -> Iterator[str]:
    return (figures.number(round(getattr(area, name), 1 if name == "dsp" else 0)) for name in RESOURCES)


def _range(low: float, high: float) -> str:
    first, last = figures.percent(low), figures.percent(high)
    return first if first == last else f"{first.removesuffix('%')}-{last}"

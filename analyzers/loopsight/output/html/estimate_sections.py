"""The sections that show an analysis."""

from collections import defaultdict
from collections.abc import Iterator

from loopsight.analysis import Analysis
from loopsight.model.estimates import LoopEstimate
from loopsight.offload.fpga_roofline import kernel_rooflines
from loopsight.output.html.blocks import Block, Card, Cards, Chart, Gallery, Remark, Section, Tile, Tiles
from loopsight.output.html.charts.channels import Arrow, channel_chart
from loopsight.output.html.charts.roofline import roofline_chart
from loopsight.output.html.charts.timeline import Bar, timeline_chart
from loopsight.output.tables import Row, Table, columns
from loopsight.rules.finding import Finding
from loopsight.source.figures import bandwidth, count, duration, listing, number, percent, size
from loopsight.source.positions import Location
from loopsight.timing.results import ChannelTiming, KernelTiming
from loopsight.vendor import restated
from loopsight.vendor.names import SourceLine, base_name
from loopsight.vendor.wording import RESOURCE_NAMES, describe_access

MOST_ROOFLINES = 8
_TONES = {
    "balanced": "good",
    "external": "neutral",
    "unknown": "neutral",
    "deadlock": "error",
    "call-sites": "error",
}
_OUTSIDE = "(outside)"


def place_of(location: Location) -> SourceLine:
    return SourceLine(base_name(location.path), location.line)


def summary(analysis: Analysis) -> list[Block]:
    if not analysis.timing.kernels:
        return [Remark("No kernels were found."), findings(analysis, "What to do first")]
    rows = [
        Row(
            (
                estimate.kernel.name,
                restated.place(analysis.design.sources, estimate.kernel.name_span),
                timing.summary,
            )
        )
        for timing in analysis.timing.kernels
        for estimate in [timing.estimate]
    ]
    return [
        Tiles([_time_tile(analysis), _limit_tile(analysis), _area_tile(analysis)]),
        findings(analysis, "What to do first") if analysis.findings else Remark("There are no findings."),
        Table("Kernels", "predicted", columns("kernel", "where", "estimate"), rows),
    ]


def _slowest(analysis: Analysis) -> KernelTiming:
    """Of kernels that wait for one another, the one that sets the pace."""
    return max(
        analysis.timing.kernels, key=lambda each: (each.limiter.kind != "channel", each.nominal_seconds)
    )


def _time_tile(analysis: Analysis) -> Tile:
    timing = analysis.timing
    if any(kernel.limiter.kind == "hang" for kernel in timing.kernels):
        return Tile("Run time", "Hangs", "the other times are for the design once it is mended", "predicted")
    if timing.seconds is None:
        unbound = dict.fromkeys(f"`{name}`" for kernel in timing.kernels for name in kernel.unbound)
        slowest = _slowest(analysis)
        each = "work-item" if slowest.estimate.kernel.kind == "ndrange" else "iteration"
        detail = f"for each {each} of `{slowest.estimate.kernel.name}`; a time needs {listing(list(unbound))}"
        return Tile("Run time", f"{number(slowest.cycles_per_iteration)} cycles", detail, "predicted")
    transfers = f", and {duration(timing.transfer_seconds)} for PCIe" if timing.transfer_seconds else ""
    return Tile(
        "Run time", duration(timing.seconds), f"at {timing.clock.mhz:.0f} MHz{transfers}", "predicted"
    )


def _limit_tile(analysis: Analysis) -> Tile:
    slowest = _slowest(analysis)
    limiter = slowest.limiter
    where = f"in `{slowest.estimate.kernel.name}`: " if len(analysis.timing.kernels) > 1 else ""
    names = {"ii": "Loop II", "ddr": "DDR", "local-memory": "On-chip memory"}
    return Tile(
        "Limited by", names.get(limiter.kind, limiter.kind.capitalize()), where + limiter.text, "predicted"
    )


def _area_tile(analysis: Analysis) -> Tile:
    estimate = analysis.estimate
    capacity = estimate.target.capacity
    resource, share = estimate.total.scarcest(capacity)
    low, high = (area.shares(capacity)[resource] for area in (estimate.low, estimate.high))
    verdict = (
        "Does not fit"
        if low > 1
        else "Probably too large"
        if share > 1
        else "Probably fits"
        if high > 1
        else "Fits"
    )
    if share <= 1 and not all(kernel.kernel.complete for kernel in estimate.kernels):
        verdict = "Fits so far as read"
    detail = f"{percent(share)} of the {RESOURCE_NAMES[resource]} ({percent(low)} to {percent(high)})"
    return Tile("Area", verdict, detail, "predicted", is_problem=not estimate.fits)


def findings(analysis: Analysis, title: str) -> Cards:
    def card(finding: Finding) -> Card:
        return Card(
            label=f"{finding.severity}: {finding.code}",
            tone=finding.severity,
            message=finding.message,
            remedy=finding.remedy,
            place=place_of(finding.location),
            aside=f"in {finding.kernel}" if finding.kernel else "",
            notes=tuple((place_of(note.location), note.text) for note in finding.notes),
        )

    return Cards(title, "predicted", [card(finding) for finding in analysis.findings])


def loops(analysis: Analysis) -> Section:
    def row(kernel: KernelTiming, loop: LoopEstimate) -> Row:
        timing = kernel.of_loop(loop)
        carriers = listing([f"`{recurrence.name}`" for recurrence in loop.recurrences[:2] if recurrence.name])
        causes = (
            [loop.cause.replace("-", " ") + (f" on {carriers}" if carriers else "")] if loop.cause else []
        )
        causes += [f"serial region for `{region.name}`" for region in loop.serial_regions[:1]]
        cells = (
            restated.place(analysis.design.sources, loop.source.header),
            kernel.estimate.kernel.name,
            loop.status.replace("-", " "),
            str(loop.ii or ""),
            count(loop.unroll) if loop.unroll > 1 else "",
            timing.trips_text if timing else "",
            count(loop.latency) if loop.region else "",
            percent(timing.share) if timing else "",
            "; ".join(causes),
        )
        return Row(cells, is_problem=bool(causes))

    rows = dict.fromkeys(
        row(kernel, loop) for kernel in analysis.timing.kernels for loop in kernel.estimate.loops
    )
    heading = columns(
        "loop", "kernel", "status", ">II", ">unroll", ">trips", ">latency", ">time", "held back by"
    )
    return Section(
        "Loops", [Table("Status, II and share of the kernel's time", "predicted", heading, list(rows))]
    )


def memory(analysis: Analysis) -> Section:
    sources = analysis.design.sources
    units: defaultdict[tuple[str | SourceLine, ...], int] = defaultdict(int)
    arrays = []
    for kernel in analysis.timing.kernels:
        name = kernel.estimate.kernel.name
        for traffic in kernel.units:
            unit, access = traffic.unit, restated.access(sources, traffic.unit)
            what = (access.place, name, f"`{unit.memory.name}`", describe_access(access), unit.pattern.kind)
            units[*what, bandwidth(traffic.bytes_per_second), percent(traffic.efficiency)] += unit.count
        for each in kernel.estimate.memories:
            array = (restated.memory(sources, each).place, name, f"`{each.memory.name}`", size(each.bytes))
            layout = map(count, (each.banks, each.replicates, each.copies, each.area.ram))
            access_kind = "stall-free" if each.stall_free else "stalls"
            arrays.append(Row((*array, *layout, access_kind), is_problem=not each.stall_free))
    ports = columns("access", "kernel", "buffer", "unit", "pattern", ">bandwidth", ">efficiency", ">copies")
    rams = columns(
        "declared", "kernel", "array", ">size", ">banks", ">replicates", ">copies", ">RAMs", "access"
    )
    rows = [Row((*cells, count(copies) if copies > 1 else "")) for cells, copies in units.items()]
    return Section(
        "Memory", [Table("DDR", "predicted", ports, rows), Table("On chip", "predicted", rams, arrays)]
    )


def channels(analysis: Analysis) -> list[Block]:
    found = analysis.timing.channels
    if not (edges := [edge for channel in found for edge in _edges(channel)]):
        return []
    rows = [
        Row(
            (
                restated.place(analysis.design.sources, each.channel.span),
                f"`{each.channel.name}`",
                *(
                    "" if d is None else count(d)
                    for d in (each.channel.depth, each.built_depth, each.needed_depth)
                ),
                each.summary,
            ),
            is_problem=_TONES.get(each.verdict, "error") == "error",
        )
        for each in found
    ]
    heading = columns("declared", "channel", ">depth", ">built", ">needed", "verdict")
    return [Chart("Graph", "predicted", channel_chart(edges)), Table("Depths", "predicted", heading, rows)]


def _edges(channel: ChannelTiming) -> Iterator[Arrow]:
    writers, readers = (
        [end.kernel.kernel.name for end in ends] for ends in (channel.writers, channel.readers)
    )
    figures = f"depth {channel.channel.depth}"
    if channel.verdict in ("too-shallow", "too-deep"):
        figures += f", needs {channel.needed_depth}"
    elif channel.verdict not in ("balanced", "unknown", "external"):
        figures = channel.verdict.replace("-", " ")
    for writer in writers or [_OUTSIDE] * bool(readers):
        for reader in readers or [_OUTSIDE]:
            tone = _TONES.get(channel.verdict, "warning")
            yield Arrow(writer, reader, channel.channel.name, figures, channel.summary, tone)


def rooflines(analysis: Analysis) -> Section:
    found = kernel_rooflines(analysis)
    by_time = sorted(analysis.timing.kernels, key=lambda timing: -timing.nominal_seconds)
    names = [name for timing in by_time if (name := timing.estimate.kernel.name) in found]
    blocks: list[Block] = [Gallery([roofline_chart(found[name]) for name in names[:MOST_ROOFLINES]])]
    if len(names) > MOST_ROOFLINES:
        blocks.append(Remark(f"These are the {MOST_ROOFLINES} longest-running of {len(names)} kernels."))
    return Section("Roofline", blocks)


def timeline(analysis: Analysis) -> list[Block]:
    if not analysis.timing.kernels:
        return []
    if analysis.timing.seconds is None:
        return [Remark("A predicted timeline needs every trip count: give `--param` or `--global-size`.")]
    rows, bars, now = ["PCIe"], [], 0.0

    def copy(group: list[KernelTiming], direction: str) -> None:
        nonlocal now
        for transfer in (
            each for timing in group for each in timing.transfers if each.direction == direction
        ):
            what = f"{transfer.name}, {size(transfer.bytes or 0)}"
            bars.append(Bar(0, direction.replace("-", " "), what, now, transfer.seconds or 0, "predicted"))
            now += transfer.seconds or 0

    for group in _connected(analysis):
        copy(group, "to-device")
        longest = max(timing.seconds or 0 for timing in group)
        for timing in group:
            name = timing.estimate.kernel.name
            bars.append(Bar(len(rows), "kernel", name, now, timing.seconds or longest, "predicted"))
            rows.append(name)
        now += longest
        copy(group, "from-device")
    caption = "One run of each kernel. Those joined by channels run together; no transfer overlaps a kernel."
    return [Chart("One run", "predicted", timeline_chart(rows, bars), (caption,))]


def _connected(analysis: Analysis) -> list[list[KernelTiming]]:
    groups = {timing.estimate: [timing] for timing in analysis.timing.kernels}
    for channel in analysis.timing.channels:
        ends = (*channel.writers, *channel.readers)
        joined = list(dict.fromkeys(timing for end in ends for timing in groups[end.kernel]))
        groups |= {timing.estimate: joined for timing in joined}
    return list({id(group): group for group in groups.values()}.values())

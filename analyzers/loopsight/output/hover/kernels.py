"""The page on a kernel: its time and what limits it, its area, and what both rest on."""

from collections.abc import Iterator

from loopsight.output.hover.context import HoverContext, Section, amount, listed
from loopsight.output.hover.labels import SEPARATOR, kernel_time, loop_label
from loopsight.output.hover.markup import Block, Line, Link, Table, paragraph, sentence
from loopsight.source.figures import bandwidth, count, duration, number, percent
from loopsight.targets.resources import RESOURCES, Area, total
from loopsight.timing.results import KernelTiming

_COSTLIEST_LINES = 3


def describe_kernel(context: HoverContext, kernel: KernelTiming) -> Section:
    estimate = kernel.estimate
    verdict = ["single task" if estimate.kernel.kind == "single-task" else "NDRange"]
    if estimate.simd > 1:
        verdict.append(f"SIMD {estimate.simd}")
    if estimate.compute_units > 1:
        verdict.append(count(estimate.compute_units, "compute unit"))
    loops = sorted(kernel.loops, key=lambda timing: -timing.share)
    blocks = [
        paragraph(sentence(kernel.summary)),
        *_time(context, kernel),
        *listed(
            "Loops:", ((context.line(t.loop.source.header), f": {loop_label(t.loop, kernel)}") for t in loops)
        ),
        *_area(context, kernel),
        *listed(
            "Assumed for this kernel:", ((text,) for text in (*estimate.assumptions, *kernel.assumptions))
        ),
    ]
    if not estimate.kernel.complete:
        blocks.insert(0, paragraph("Part of this kernel could not be read, so its figures are lower bounds."))
    return Section(
        f"kernel `{estimate.kernel.name}`", SEPARATOR.join([*verdict, kernel_time(kernel)]), tuple(blocks)
    )


def _time(context: HoverContext, kernel: KernelTiming) -> Iterator[Block]:
    clock = kernel.clock
    if kernel.cycles is not None:
        running = kernel.cycles / clock.mhz / 1e6
        rest = (kernel.seconds or 0) - running
        more = f", plus {duration(rest)} for launch and waiting" if rest > running / 100 else ""
        said = [
            f"Time: {number(kernel.cycles)} cycles / {number(clock.mhz)} MHz = {duration(running)}{more}."
        ]
    else:
        said = []  # the summary has the formula
    if not clock.given and kernel.low is not None and kernel.high is not None:
        clocks = f"{number(clock.low)} to {number(clock.high)} MHz"
        said.append(f"A fitted clock of {clocks} gives {duration(kernel.low)} to {duration(kernel.high)}.")
    if kernel.bytes_per_second:
        peak = bandwidth(context.analysis.timing.peak_bytes_per_second)
        said.append(f"DDR: {bandwidth(kernel.bytes_per_second)} of {peak}.")
    if transfers := sum(transfer.seconds or 0 for transfer in kernel.transfers):
        said.append(f"Copying its buffers over PCIe takes another {duration(transfers)}.")
    if said:
        yield paragraph(" ".join(said))


def _area(context: HoverContext, kernel: KernelTiming) -> Iterator[Block]:
    design = context.analysis.estimate
    capacity = design.target.capacity
    low, high = design.low.shares(capacity), design.high.shares(capacity)
    yield Table(
        (
            ("Area", *map(str.upper, RESOURCES)),
            ("this kernel", *(amount(getattr(kernel.estimate.area, name)) for name in RESOURCES)),
            ("of the device", *map(percent, kernel.estimate.area.shares(capacity).values())),
            ("whole design, with board", *(_range(low[name], high[name]) for name in RESOURCES)),
        )
    )
    yield from listed("Largest lines:", _costliest_lines(context, kernel))


def _range(low: float, high: float) -> str:
    least, most = percent(low), percent(high)
    return least if least == most else f"{least.removesuffix('%')}-{most}"


def _costliest_lines(context: HoverContext, kernel: KernelTiming) -> Iterator[Line]:
    lines: dict[str, tuple[Link, list[Area]]] = {}
    for item in kernel.estimate.items:
        if item.kind != "control":
            link = context.line(item.span)
            lines.setdefault(link.text, (link, []))[1].append(item.area)
    capacity = context.analysis.estimate.target.capacity
    areas = [(link, total(parts)) for link, parts in lines.values()]
    for link, area in sorted(areas, key=lambda line: -line[1].scarcest(capacity)[1])[:_COSTLIEST_LINES]:
        yield (link, f": {context.area(area)}")

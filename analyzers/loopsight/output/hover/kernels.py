"""The page on a kernel: its time and what limits it, its area, and what both rest on."""

from collections.abc import Iterator

from loopsight.output import wording
from loopsight.output.document import Block, Row, Section, paragraph, table
from loopsight.output.hover.context import HoverContext, listed
from loopsight.output.hover.labels import SEPARATOR, loop_label
from loopsight.output.pages.estimate import largest_lines
from loopsight.source.figures import bandwidth, cycles, duration, number, percent
from loopsight.timing.results import KernelTiming

_COSTLIEST_LINES = 3


def describe_kernel(context: HoverContext, kernel: KernelTiming) -> Section:
    estimate = kernel.estimate
    loops = sorted(kernel.loops, key=lambda timing: -timing.share)
    limit = "; ".join(filter(None, [f"limited by {kernel.limiter.text}", kernel.limiter.advice]))
    blocks = [
        *(
            paragraph(wording.sentence(each))
            for each in [limit, "; ".join(wording.floor_clauses(kernel))]
            if each
        ),
        *_time(context, kernel),
        *listed(
            "Loops:", ((context.line(t.loop.source.header), f": {loop_label(t.loop, kernel)}") for t in loops)
        ),
        *_area(context, kernel),
        *listed("Assumed for this kernel:", ((text,) for text in wording.kernel_assumptions(kernel))),
    ]
    if not estimate.kernel.complete:
        blocks.insert(0, paragraph("Part of this kernel could not be read, so its figures are lower bounds."))
    verdict = [
        *wording.kernel_traits(estimate),
        wording.kernel_time(kernel),
        wording.device_share(context.analysis),
    ]
    return Section(f"kernel `{estimate.kernel.name}`", tuple(blocks), SEPARATOR.join(verdict))


def _time(context: HoverContext, kernel: KernelTiming) -> Iterator[Block]:
    clock = kernel.clock
    if kernel.cycles is not None:
        running = kernel.cycles / clock.mhz / 1e6
        rest = (kernel.seconds or 0) - running
        more = f", plus {duration(rest)} for launch and waiting" if rest > running / 100 else ""
        said = [f"Time: {cycles(kernel.cycles)} / {number(clock.mhz)} MHz = {duration(running)}{more}."]
    else:
        said = [f"Time: {kernel.clauses[0]}."]
    if not clock.given and kernel.low is not None and kernel.high is not None:
        clocks = f"{number(clock.low)} to {number(clock.high)} MHz"
        times = " to ".join(dict.fromkeys(map(duration, (kernel.low, kernel.high))))
        said.append(f"An fMAX of {clocks} gives {times}.")
    if kernel.bytes_per_second:
        peak = bandwidth(context.analysis.timing.peak_bytes_per_second)
        said.append(f"DDR: {bandwidth(kernel.bytes_per_second)} of {peak}.")
    if transfers := sum(transfer.seconds or 0 for transfer in kernel.transfers):
        said.append(f"Copying its buffers over PCIe takes another {duration(transfers)}.")
    if said:
        yield paragraph(" ".join(said))


def _area(context: HoverContext, kernel: KernelTiming) -> Iterator[Block]:
    analysis, area, total = context.analysis, kernel.estimate.area, context.analysis.estimate.total
    rows = (
        ("this kernel", *wording.amounts(area)),
        ("design and board", *wording.amounts(total)),
        ("of the device", *map(percent, total.shares(analysis.estimate.target.capacity).values())),
    )
    yield table(("Area", *wording.RESOURCE_HEADINGS), map(Row, rows))
    lines = largest_lines(analysis, [kernel])[:_COSTLIEST_LINES]
    yield from listed(
        "Largest lines:",
        ((wording.link(at, context.path), f": {context.area(area)}") for at, _, area in lines),
    )

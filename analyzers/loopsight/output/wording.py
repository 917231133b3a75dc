"""The names and phrases that the terminal, hovers and pages share."""

from collections.abc import Callable, Iterator
from pathlib import Path

from loopsight.analysis import Analysis
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu, MemoryEstimate
from loopsight.output.document import Link
from loopsight.rules.thresholds import MUCH_REREAD, NEAR_FLOOR
from loopsight.source.figures import count, cycles, duration, factor, listing, number, percent, resource_name
from loopsight.source.positions import Location
from loopsight.targets.resources import RESOURCES, Area
from loopsight.timing.results import KernelTiming

RESOURCE_HEADINGS = tuple(f">{resource_name(resource)}" for resource in RESOURCES)


def link(location: Location, home: str | None = None) -> Link:
    """Without the file's name, if that is `home`."""
    prefix = "line " if location.path == home else f"{Path(location.path).name}:"
    return Link(f"{prefix}{location.line}", location.path, location.line)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def optional(write: Callable[[float], str], value: float | None) -> str:
    return "" if value is None else write(value)


def amount(value: float) -> str:
    return number(value) if value >= 1000 else count(value)


def amounts(area: Area) -> Iterator[str]:
    return (amount(getattr(area, resource)) for resource in RESOURCES)


def design_shares(analysis: Analysis) -> dict[str, str]:
    """The range of the device's resources that the whole design may take, such as `10-12%`."""
    estimate = analysis.estimate
    low, high = (area.shares(estimate.target.capacity) for area in (estimate.low, estimate.high))
    ends = {resource: (percent(low[resource]), percent(high[resource])) for resource in low}
    return {name: a if a == b else f"{a.removesuffix('%')}-{b}" for name, (a, b) in ends.items()}


def device_share(analysis: Analysis) -> str:
    return f"{'' if analysis.complete else 'at least '}{percent(analysis.estimate.fill)} of the device"


def fit_verdict(analysis: Analysis) -> str:
    estimate = analysis.estimate
    low, high = (area.fill(estimate.target.capacity) for area in (estimate.low, estimate.high))
    if estimate.verdict_on_fit is None:
        return "Its target is not modelled, so these figures are for"
    if not estimate.fits:
        return "It does not fit" if low > 1 else "It probably does not fit"
    if not analysis.complete:
        return "The analysis is incomplete, so it may not fit"
    return "It probably fits" if high > 1 else "It fits"


def kernel_traits(estimate: KernelEstimate) -> list[str]:
    traits = ["single task" if estimate.kernel.kind == "single-task" else "NDRange"]
    traits += [f"SIMD {estimate.simd}"] * (estimate.simd > 1)
    return traits + [count(estimate.compute_units, "compute unit")] * (estimate.compute_units > 1)


_FLOOR_BOUNDS = {
    "ddr": "with DDR moving each byte only once",
    "dsp": "with every DSP busy",
    "logic": "with all the device's logic busy",
    "dependency": "as each iteration of a loop needs the one before",
}


def floor_clauses(kernel: KernelTiming) -> list[str]:
    """How fast the board could be, why no faster, and what is read again."""
    floor = kernel.floor()
    if not (floor.nominal_seconds and kernel.estimate.kernel.complete) or kernel.limiter.kind in (
        "launch",
        "hang",
        "channel",
    ):
        return []
    ratio = kernel.nominal_seconds / floor.nominal_seconds
    if kernel.floor_seconds:
        least = f"this board could do it in {duration(kernel.floor_seconds)}"
    else:
        least = (
            f"this board could be {factor(ratio)} as fast"
            if ratio >= NEAR_FLOOR
            else "it is near the least time that this board allows"
        )
    rereads = floor.reread and floor.reread.times >= MUCH_REREAD and ratio >= NEAR_FLOOR
    return [
        f"{least}, {_FLOOR_BOUNDS[floor.bound]}",
        *([floor.reread.text] if floor.reread and rereads else []),
    ]


def floor_label(kernel: KernelTiming) -> list[str]:
    floor = kernel.floor()
    if not floor_clauses(kernel) or kernel.nominal_seconds < NEAR_FLOOR * floor.nominal_seconds:
        return []
    least, ratio = kernel.floor_seconds, kernel.nominal_seconds / floor.nominal_seconds
    return [f"could be {duration(least)}" if least else f"could be {factor(ratio)} faster"]


def kernel_time(kernel: KernelTiming) -> str:
    complete = kernel.estimate.kernel.complete
    if kernel.limiter.kind == "hang":
        return "never ends"
    if kernel.seconds is not None:
        return f"{'about' if complete else 'at least'} {duration(kernel.seconds)}"
    return f"{'' if complete else 'at least '}{cycles(kernel.cycles_per_iteration)} per {kernel.iteration}"


def kernel_assumptions(kernel: KernelTiming) -> list[str]:
    return list(dict.fromkeys((*kernel.estimate.assumptions, *kernel.assumptions)))


def loop_status(loop: LoopEstimate) -> str:
    return "shared by work-items" if loop.status == "ndrange" else loop.status.replace("-", " ")


def loop_causes(loop: LoopEstimate) -> str:
    """What holds the loop back, if anything."""
    carriers = [f"`{each.name}`" for each in loop.recurrences[:2] if each.name and each.cause == loop.cause]
    on = f" on {listing(list(dict.fromkeys(carriers)))}" if carriers else ""
    causes = [loop.cause.replace("-", " ") + on] if loop.cause else []
    return "; ".join([*causes, *(f"serial region for `{each.name}`" for each in loop.serial_regions[:1])])


def lsu_style(unit: Lsu) -> str:
    return " ".join((unit.style, *unit.modifiers))


def is_one_off(unit: Lsu, kernel: KernelTiming) -> bool:
    """Outside any loop of a single task, where neither efficiency nor bandwidth means anything."""
    return kernel.estimate.kernel.kind == "single-task" and unit.region.parent is None


def arbitration(memory: MemoryEstimate) -> str:
    return "stall-free" if memory.stall_free else "can stall"

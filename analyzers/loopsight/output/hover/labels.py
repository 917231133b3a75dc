"""The few words that stand beside a loop or an access, or above a kernel."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopsight.analysis import Analysis
from loopsight.model.estimates import LoopEstimate, Lsu
from loopsight.output.hover.places import HoverTarget
from loopsight.output.wording import floor_label, is_one_off, kernel_time, loop_status
from loopsight.source.figures import count, percent, resource_name
from loopsight.source.positions import Location, Span
from loopsight.timing.results import KernelTiming, UnitTiming

SEPARATOR = " · "
_MOST_VARIANTS = 3
_LONGEST_COUNT = 24


class Label(NamedTuple):
    location: Location
    text: str


def loop_labels(places: Iterable[HoverTarget]) -> list[Label]:
    return _merged(
        Label(location, loop_label(loop, kernel))
        for location, loop, kernel in places
        if kernel and isinstance(loop, LoopEstimate)
    )


def access_labels(places: Iterable[HoverTarget]) -> list[Label]:
    return _merged(
        Label(location, f"{unit.memory.name}: {unit_kind(unit)} {_use(timing, kernel)}")
        for location, unit, kernel in places
        if kernel and isinstance(unit, Lsu) and (timing := kernel.of_unit(unit))
    )


def kernel_labels(analysis: Analysis, path: str) -> Iterator[Label]:
    """One for each instantiation, named where a template has several."""
    spans: list[Span] = [kernel.estimate.kernel.name_span for kernel in analysis.timing.kernels]
    times = Counter(spans)
    for span, kernel in zip(spans, analysis.timing.kernels, strict=True):
        if (where := analysis.design.sources.locate(span)).path == path:
            name = f"{kernel.estimate.kernel.name}: " if times[span] > 1 else ""
            yield Label(where, name + kernel_label(kernel, analysis))


def kernel_label(kernel: KernelTiming, analysis: Analysis) -> str:
    resource, share = kernel.estimate.area.scarcest(analysis.estimate.target.capacity)
    at_least = "" if kernel.estimate.kernel.complete else "at least "
    size = f"{at_least}{percent(share)} of the device's {resource_name(resource)}"
    return SEPARATOR.join(
        [kernel_time(kernel), *floor_label(kernel), f"limited by {kernel.limiter.text}", size]
    ).replace("`", "")


def loop_label(loop: LoopEstimate, kernel: KernelTiming) -> str:
    """What matters most comes first, as VS Code cuts a line's hints at 43 characters by default."""
    parts = [loop_headline(loop)]
    if timing := kernel.of_loop(loop):
        trips = timing.trips_text.replace("`", "")
        if timing.trips is not None and timing.trips == round(timing.trips):
            parts.append(f"{trips} {'trip' if timing.trips == 1 else 'trips'}")
        elif len(trips) <= _LONGEST_COUNT:
            parts.append(f"trips: {trips}")
        parts.append(f"{percent(timing.share)} of time")
    if loop.unroll > 1 and loop.status != "unrolled":
        parts.append(f"unrolled {count(loop.unroll)}x")
    return SEPARATOR.join(parts)


def loop_headline(loop: LoopEstimate) -> str:
    match loop.status:
        case "pipelined":
            return f"II {count(loop.ii or 1)}{', serial' if loop.serial_regions else ''}"
        case "unrolled":
            return f"unrolled {count(loop.unroll)}x" if loop.unroll > 1 else "unrolled"
    return loop_status(loop)


def unit_kind(unit: Lsu) -> str:
    """The style in one word, or the modifiers that say more than the usual style does."""
    if unit.style != "burst-coalesced":
        return unit.style
    return " ".join((*unit.modifiers, "burst"))


def _use(timing: UnitTiming, kernel: KernelTiming) -> str:
    return "once" if is_one_off(timing.unit, kernel) else percent(timing.efficiency)


def _merged(labels: Iterable[Label]) -> list[Label]:
    """One label for each place, though instantiations and inlined calls build it several times."""
    variants: dict[Location, dict[str, None]] = {}
    for location, text in labels:
        variants.setdefault(location, {})[text] = None
    return [Label(location, _first_few(list(texts))) for location, texts in sorted(variants.items())]


def _first_few(texts: list[str]) -> str:
    if len(texts) > _MOST_VARIANTS:
        texts[_MOST_VARIANTS - 1 :] = [f"{len(texts) - _MOST_VARIANTS + 1} more"]
    return " | ".join(texts)

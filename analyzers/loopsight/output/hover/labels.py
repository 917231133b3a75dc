"""The few words that stand beside a loop or an access, or above a kernel. What matters most comes first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from loopsight.analysis import Analysis
from loopsight.model.estimates import LoopEstimate, Lsu
from loopsight.output.hover.places import HoverTarget
from loopsight.output.wording import device_share, floor_label, is_one_off, kernel_time, loop_status
from loopsight.source.figures import count, percent
from loopsight.source.positions import Location
from loopsight.timing.results import KernelTiming, LimiterKind

SEPARATOR = " · "
CUT = "…"
STATE_SIZES_LABEL = "set sizes"
_LONGEST_COUNT = 24
_LONGEST_LENS = 75
"""In characters: what an editor shows beside an open report."""
_LIMITERS: dict[LimiterKind, str] = {
    "pipeline": "pipeline",
    "ii": "II",
    "latency": "latency",
    "ddr": "DDR",
    "local-memory": "on-chip memory",
    "channel": "a channel",
    "launch": "its launch",
    "hang": "a deadlock",
}


class KernelLabel(NamedTuple):
    location: Location
    text: str
    lacks_sizes: bool
    """If so, `STATE_SIZES_LABEL` follows it."""


def loop_hint(places: Iterable[HoverTarget], room: int) -> str:
    """For the loops of one line, in `room` characters. Of several, the slowest speaks for all."""
    built = [(loop, kernel) for _, loop, kernel in places if kernel and isinstance(loop, LoopEstimate)]
    built.sort(key=lambda pair: slowness(*pair), reverse=True)
    variants = list(dict.fromkeys(tuple(_loop_parts(*pair)) for pair in built))
    if not variants:
        return ""
    headline, *rest = variants[0]
    if len(variants) > 1:
        headline += f" (slowest of {len(variants)})"
    # The trip count is the first to go, as the code shows it too.
    return _cut(_fitted([headline, *rest], room, sorted(rest, key=lambda part: "trip" not in part)), room)


def access_hint(places: Iterable[HoverTarget], room: int) -> str:
    """For the global accesses of one line, in `room` characters. The most wasteful come first."""
    waste = {}
    for _, unit, kernel in sorted(places, key=lambda place: place.location):
        if kernel and isinstance(unit, Lsu) and (timing := kernel.of_unit(unit)):
            once = is_one_off(unit, kernel)
            text = f"{unit.memory.name}: {unit_kind(unit)} {'once' if once else percent(timing.efficiency)}"
            waste[text] = 0 if once else round(1 - timing.efficiency, 2)
    texts = sorted(waste, key=lambda text: -waste[text])
    for shown in range(len(texts), 0, -1):
        hint = ", ".join(texts[:shown] + [f"{len(texts) - shown} more"] * (shown < len(texts)))
        if len(hint) <= room:
            return hint
    return _cut(texts[0], room) if texts else ""


def slowness(loop: LoopEstimate, kernel: KernelTiming) -> tuple[bool, float, float]:
    timing = kernel.of_loop(loop)
    return (
        loop.status == "not-pipelined",
        loop.ii or 0,
        timing.share * kernel.nominal_seconds if timing else 0,
    )


def kernel_labels(analysis: Analysis, path: str) -> Iterator[KernelLabel]:
    """One for each kernel as it is written. Of a template's instantiations, the slowest speaks for all."""
    built: defaultdict[Location, list[KernelTiming]] = defaultdict(list)
    for kernel in analysis.timing.kernels:
        if (where := analysis.design.sources.locate(kernel.estimate.kernel.name_span)).path == path:
            built[where].append(kernel)
    share = device_share(analysis)
    for where, kernels in built.items():
        slowest = max(kernels, key=lambda each: each.nominal_seconds)
        lacks_sizes = any(each.lacks_sizes for each in kernels)
        room = _LONGEST_LENS - len(SEPARATOR + STATE_SIZES_LABEL) * lacks_sizes
        time, name = kernel_time(slowest), slowest.estimate.kernel.name
        if len(kernels) > 1:
            named = f"{name} (slowest of {len(kernels)}): {time}"
            time = named if len(named + SEPARATOR + share) <= room else f"slowest of {len(kernels)}: {time}"
        floor, limiter = floor_label(slowest), f"limited by {_limiter(slowest)}"
        yield KernelLabel(
            where, _fitted([time, *floor, limiter, share], room, [limiter, *floor]), lacks_sizes
        )


def _limiter(kernel: KernelTiming) -> str:
    loops = (each for each in kernel.estimate.loops if each.source.header == kernel.limiter.span)
    ii = max((each.ii or 0 for each in loops), default=0) if kernel.limiter.kind == "ii" else 0
    return f"II {count(ii)}" if ii else _LIMITERS[kernel.limiter.kind]


def loop_label(loop: LoopEstimate, kernel: KernelTiming) -> str:
    return SEPARATOR.join(_loop_parts(loop, kernel))


def _loop_parts(loop: LoopEstimate, kernel: KernelTiming) -> Iterator[str]:
    yield loop_headline(loop)
    if timing := kernel.of_loop(loop):
        trips = timing.trips_text.replace("`", "")
        if timing.trips is not None and timing.trips == round(timing.trips):
            yield f"{trips} {'trip' if timing.trips == 1 else 'trips'}"
        elif len(trips) <= _LONGEST_COUNT:
            yield f"trips: {trips}"
    if loop.unroll > 1 and loop.status != "unrolled":
        yield f"unrolled {count(loop.unroll)}x"
    if timing:
        yield f"{percent(timing.share)} of time"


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


def _fitted(parts: list[str], room: int, spare: Sequence[str]) -> str:
    """Leaves out as few of the `spare` parts as it can, the first ones first."""
    for dropped in (each for many in range(len(spare) + 1) for each in combinations(spare, many)):
        text = SEPARATOR.join(part for part in parts if part not in dropped)
        if len(text) <= room:
            break
    return text


def _cut(text: str, room: int) -> str:
    """In the middle, as a name stands at the start and a figure at the end."""
    end = room // 2
    return text if len(text) <= room else f"{text[: room - end - 1]}{CUT}{text[-end:]}"

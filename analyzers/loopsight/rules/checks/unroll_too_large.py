"""A loop is unrolled further than the device can hold, or than DDR can feed.

Unrolling copies the loop's body. Once the copies want more bytes in a cycle than the board's
memory ports carry (64 for each bank), a higher factor adds area and compile time but no speed;
very wide units can also stop the compile. `#pragma unroll` without a factor unrolls fully.

The finding names the largest factor that divides the trip count and stays within the limit.

Unrolling an outer loop copies the loops in it whole, with their memory units and their stalls. That
is reported where one of those loops is slow, with the price of each of the kernel's `unroll`s.

See "Unrolling a Loop" in Intel's Programming Guide.

## Example

```opencl
kernel void invert(global const int *restrict in, global int *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int k = 0; k < 256; k++)
            out[256 * i + k] = ~in[256 * i + k];
    }
}
```

## Instead

```opencl
kernel void invert(global const int *restrict in, global int *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        #pragma unroll 16
        for (int k = 0; k < 256; k++)
            out[256 * i + k] = ~in[256 * i + k];
    }
}
```
"""

from collections import Counter
from collections.abc import Iterator

from loopsight.dataflow.graph import Memory, Unrolled
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu
from loopsight.rules.area import crowds_device, device_share
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import repeats
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import amount, area_text
from loopsight.rules.thresholds import SCARCE_SHARE, TIME_SHARE
from loopsight.rules.unrolling import UnrollAdvice, Unrolling, culprit, even_factor, unrollings
from loopsight.source.figures import count, percent
from loopsight.source.positions import Span

# Up to this many times the ports' width, a wider unit can still gain from longer bursts.
_USEFUL_EXCESS = 2
_MOST_NOTES = 6


def check_design(context: Context) -> Iterator[Problem]:
    if context.estimate.verdict_on_fit is not False or not (found := culprit(context)):
        return
    unrolling = found.unrolling
    capacity = context.target.capacity
    resource, _ = context.estimate.total.scarcest(capacity)
    yield Problem(
        "warning",
        unrolling.directive.span,
        f"unrolled {count(unrolling.factor, 'time')}, this loop takes {amount(unrolling.area, resource)}, "
        f"{percent(unrolling.area.shares(capacity)[resource])} of the device",
        found.remedy,
        subject=UnrollAdvice(unrolling.loop, found.factor),
        kernel=found.kernel,
        needs_whole_kernel=True,
        topic="fit",
    )


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    yield from _wider_than_ddr(context, kernel)
    yield from _copied_nests(context, kernel)


def _copied_nests(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    """The costliest unrolling around loops that stay rolled, if they are held up in any case."""
    nests = [each for each in unrollings(kernel) if _stalled_loop(context, kernel, each)]
    worst = max(nests, key=lambda each: device_share(context, each.added), default=None)
    if not worst or device_share(context, worst.added) < SCARCE_SHARE:
        return
    others = sorted((each for each in unrollings(kernel) if each is not worst), key=lambda u: -u.added.alut)
    stalled = _stalled_loop(context, kernel, worst)
    assert stalled
    yield Problem(
        "warning" if crowds_device(context, worst.added) else "info",
        worst.directive.span,
        f"unrolling this outer loop builds {worst.factor} copies of the loops in it, stalls included, "
        f"which adds {area_text(context, worst.added)}",
        f"remove it, mend the loop at line {context.line(stalled.source.header)} first, "
        "and then unroll innermost loops, whose copies share their memory units",
        [
            (each.directive.span, f"this one adds {area_text(context, each.added)}")
            for each in others[:_MOST_NOTES]
        ],
        UnrollAdvice(worst.loop, 1),
        needs_whole_kernel=True,
        topic="fit",
        is_echo=True,
    )


def _stalled_loop(context: Context, kernel: KernelEstimate, unrolling: Unrolling) -> LoopEstimate | None:
    """A slow loop among those that the unrolling copies, in which much of the kernel's time goes."""
    copy = unrolling.copies[0]
    for timing in context.timing_of(kernel).loops:
        loop, region = timing.loop, timing.loop.region
        is_copied = region is not None and region is not copy.region and region.iteration.id in copy.ids
        if is_copied and (loop.ii or 1) > 1 and loop.recurrences and timing.share >= TIME_SHARE:
            return loop
    return None


def _wider_than_ddr(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    board = context.target.board
    carried = board.banks * board.port_bits // 8
    blamed: set[Memory] = set()
    for unrolling, copy, memory, wanted in _widest_traffic(kernel):
        lane = wanted / unrolling.factor
        if wanted <= _USEFUL_EXCESS * carried or lane > _USEFUL_EXCESS * carried or memory in blamed:
            continue
        blamed.add(memory)
        region = copy.region or copy.within
        factor = even_factor(int(carried // lane), unrolling.trips)
        is_costly = repeats(kernel, region) or crowds_device(context, unrolling.area)
        yield Problem(
            "warning" if is_costly else "info",
            unrolling.directive.span,
            f"unrolled {count(unrolling.factor, 'time')}, this loop moves {count(wanted, 'byte')} of "
            f"`{memory.name}` at once, but DDR carries {carried} a cycle; "
            f"it takes {area_text(context, unrolling.area)}",
            f"write `#pragma unroll {factor}`: more than that waits for memory",
            subject=UnrollAdvice(unrolling.loop, factor),
            topic=("ddr", region),
            once=True,
        )


def _is_reused(unit: Lsu) -> bool:
    return "cached" in unit.modifiers and unit.pattern.repeats


@per_kernel
def _widest_traffic(kernel: KernelEstimate) -> list[tuple[Unrolling, Unrolled, Memory, int]]:
    """For each unrolling, the buffer that it moves most of at once, and the bytes; the least first."""
    units = [unit for unit in kernel.units if unit.memory.space == "global" and not _is_reused(unit)]
    found = []
    for unrolling in unrollings(kernel) if units else ():
        copy = unrolling.copies[0]
        traffic: Counter[tuple[Memory, Span]] = Counter()
        for unit in units:
            if unit.region is (copy.region or copy.within):
                inside = sum(access.id in copy.ids for access in unit.accesses) / len(unit.accesses)
                traffic[unit.memory, unit.span] += round(unit.used_bytes * unit.count * inside)
        found += [(unrolling, copy, memory, wanted) for (memory, _), wanted in traffic.most_common(1)]
    return sorted(found, key=lambda entry: entry[3])

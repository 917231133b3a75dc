"""A loop is unrolled further than the device can hold, or than DDR can feed.

Unrolling copies the loop's body. Once the copies want more bytes in a cycle than the board's
memory ports carry (64 for each bank), a higher factor adds area and compile time but no speed;
very wide units can also stop the compile. `#pragma unroll` without a factor unrolls fully.

The finding names the largest factor that divides the trip count and stays within the limit.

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
from loopsight.model.estimates import KernelEstimate, Unit
from loopsight.rules.finding import Problem
from loopsight.rules.support.area import crowds_device
from loopsight.rules.support.context import Context
from loopsight.rules.support.loops import repeats
from loopsight.rules.support.memo import per_kernel
from loopsight.rules.support.unrolling import UnrollAdvice, Unrolling, culprit, even_factor, unrollings
from loopsight.rules.support.wording import amount, area_text
from loopsight.source.figures import count, percent
from loopsight.source.positions import Span

# Up to this many times the ports' width, a wider unit can still gain from longer bursts.
_USEFUL_EXCESS = 2


def check_design(context: Context) -> Iterator[Problem]:
    if context.estimate.fits or not (found := culprit(context)):
        return
    kernel, unrolling, factor = found
    capacity = context.target.capacity
    resource, _ = context.estimate.total.scarcest(capacity)
    yield Problem(
        "warning",
        unrolling.directive.span,
        f"unrolled {count(unrolling.factor, 'time')}, this loop takes {amount(unrolling.area, resource)}, "
        f"{percent(unrolling.area.shares(capacity)[resource])} of the device",
        f"the largest factor that fits is about {factor}: write `#pragma unroll {factor}`",
        subject=UnrollAdvice(unrolling.loop, factor),
        kernel=kernel,
        needs_whole_kernel=True,
        topic="fit",
    )


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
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
        )


def _is_reused(unit: Unit) -> bool:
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

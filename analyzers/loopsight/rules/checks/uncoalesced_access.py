"""Neighbouring lanes each get a load-store unit of their own, so DDR moves the same words many times.

SIMD lanes and unrolled iterations share one wide unit only if the compiler sees that their addresses follow
each other. It does not where the index is clamped, wrapped or runs backwards, nor, for SIMD lanes, under a
condition that differs from one work-item to the next. Each narrow unit then fetches a whole word of DDR for
its one element, and the kernel can be slower than with a single lane.

Give the lanes plain consecutive addresses. Pad the buffers and the launch so that no bounds check is
needed, or let each work-item move one vector.

See "Static Memory Coalescing" in Intel's Best Practices Guide.

## Example

```opencl
__attribute__((reqd_work_group_size(256, 1, 1), num_simd_work_items(16)))
kernel void twice(global const float *restrict in, global float *restrict out, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = 2.0f * in[i];
}
```

## Instead

```opencl
__attribute__((reqd_work_group_size(256, 1, 1), num_simd_work_items(16)))
kernel void twice(global const float *restrict in, global float *restrict out) {
    int i = get_global_id(0);
    out[i] = 2.0f * in[i];
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.lsus import along_items, busy_units, efficiency_text, leaves_gaps
from loopsight.rules.messages import access_text
from loopsight.rules.thresholds import WASTEFUL
from loopsight.source.positions import Span
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    timing = context.timing_of(kernel)
    wasteful = {own.unit for own in timing.units if own.efficiency < WASTEFUL}
    by_place: dict[tuple[Span, str], list[Lsu]] = {}
    for pattern in ("contiguous", "strided", "irregular"):
        for group in busy_units(kernel, pattern):
            for unit in group:
                if unit in wasteful and not (pattern == "strided" and leaves_gaps(unit, group)):
                    by_place.setdefault((unit.span, unit.op), []).append(unit)
    split = [units for units in by_place.values() if sum(unit.count for unit in units) > 1]
    for units in split:
        first = units[0]
        why, remedy = _diagnose(kernel, first)
        alike = [unit for others in split for unit in others if unit.region is first.region]
        yield Problem(
            "warning",
            first.span,
            f"the lanes of {access_text(context, first.accesses[0])} get {sum(unit.count for unit in units)} "
            f"LSUs of {first.width_bits} bits, as {why}{efficiency_text(context, kernel, first)}",
            remedy,
            [(unit.span, "not coalesced either") for unit in alike if unit.span != first.span],
            first,
            what_if=Change(ideal_units=frozenset(alike)),
            cause=first.region,
            topic=("ddr", first.region),
        )


def _diagnose(kernel: KernelEstimate, unit: Lsu) -> tuple[str, str]:
    if unit.pattern.kind == "contiguous" and unit.accesses[0].guard in along_items(kernel):
        return (
            "its condition differs between work-items",
            "pad the buffers and the launch so that it needs no condition; or drop SIMD, and let each "
            "work-item move a vector",
        )
    if unit.pattern.kind == "strided":
        return (
            "neighbouring lanes do not take neighbouring elements, in rising order",
            "move a whole vector of consecutive elements, and rearrange them in registers",
        )
    return (
        "the compiler cannot see that their addresses follow each other",
        "give the lanes the addresses `start + lane`, and clamp or wrap only `start`, or pad the buffer",
    )

"""A loop asks for more data than DDR delivers, so part of its hardware stands idle.

Unrolling, SIMD lanes and compute units multiply the bytes that a kernel asks for in each cycle. Past what
the board's memory delivers they only add area: in Intel's loop_unroll tutorial, factors of 4, 8 and 16
take 63, 46 and 44 ms. Streams that share a bank also get less than its peak, most of all when equal buffers
are interleaved over the banks. Placing each buffer in a bank of its own (`-no-interleaving=default`; tell
loopsight with `--bank`) avoids that.

It is a warning where half the width would be about as fast, and an info otherwise. Accesses that waste
bandwidth are reported as `strided-access` or `random-access`.

## Example

```opencl
kernel void blend(global const float *restrict a, global const float *restrict b, global float *restrict c) {
    #pragma unroll 32
    for (int i = 0; i < 1 << 24; i++)
        c[i] = 0.5f * (a[i] + b[i]);
}
```

## Instead

```opencl
kernel void blend(global const float *restrict a, global const float *restrict b, global float *restrict c) {
    #pragma unroll 4
    for (int i = 0; i < 1 << 24; i++)
        c[i] = 0.5f * (a[i] + b[i]);
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.source.figures import bandwidth, listing, percent
from loopsight.timing.results import MemoryBound

_EFFICIENT = 0.7
_NOTABLE_SHARE = 0.15
_OVERBUILT = 2
_HEAVIEST = 4


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    timing = context.timing_of(kernel)
    # Where another kernel sets the pace, this one's memory has time to spare.
    for bound in timing.memory_bounds if timing.limiter.kind == "ddr" else ():
        if bound.share < _NOTABLE_SHARE or bound.units[0].efficiency < _EFFICIENT:
            continue
        is_overbuilt = bound.wanted >= _OVERBUILT * bound.delivered and _width(kernel, bound) > 1
        peak = bandwidth(context.target.board.peak_bytes_per_second)
        yield Problem(
            "warning" if is_overbuilt else "info",
            bound.loop.source.header if bound.loop else kernel.kernel.name_span,
            f"{'this loop' if bound.loop else 'this kernel'} asks for {bandwidth(bound.wanted)}, but DDR "
            f"delivers {bandwidth(bound.delivered)} of its peak of {peak}, so it waits "
            f"{percent(1 - bound.delivered / bound.wanted)} of the time",
            _remedy(context, kernel, bound),
            notes=[
                (
                    own.unit.span,
                    f"{own.unit.op} of `{own.unit.memory.name}`: {bandwidth(own.bytes_per_second)}",
                )
                for own in bound.units[:_HEAVIEST]
            ],
            subject=bound,
            topic=("ddr", bound.loop.region if bound.loop else kernel.graph.top),
            share=bound.share,
            once=True,
        )


def _width(kernel: KernelEstimate, bound: MemoryBound) -> int:
    unroll = bound.loop.unroll if bound.loop else 1
    return unroll if unroll > 1 else kernel.simd * kernel.compute_units


def _remedy(context: Context, kernel: KernelEstimate, bound: MemoryBound) -> str:
    ways = ["use narrower types", "reuse data on chip"]
    buffers = {own.unit.memory for own in bound.units}
    if context.target.board.banks > 1 and len(buffers) > 1 and bound.units[0].bank is None:
        ways.append("put the buffers in separate banks")
    advice = f"to go faster, {listing(ways, 'or')}"
    width = enough = _width(kernel, bound)
    while enough > 1 and bound.wanted * (enough // 2) / width >= bound.delivered:
        enough //= 2
    if enough == width:
        return f"more unrolling will not help; {advice}"
    knob = (
        "an unroll factor" if bound.loop and bound.loop.unroll > 1 else "a width (SIMD times compute units)"
    )
    return f"{knob} of {enough} in place of {width} is about as fast, and smaller; {advice}"

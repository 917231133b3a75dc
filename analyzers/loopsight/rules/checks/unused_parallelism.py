"""The kernel is far above its floor, and doing more in each cycle would close much of the gap.

The floor is the least time that the kernel's work can take on this board. A loop at II 1 that handles one
`float` uses a sixteenth of a DDR word, and a handful of the device's DSP blocks. Unroll it, or give an
NDRange kernel SIMD lanes, until memory or the device is the limit. Other warnings about the kernel may have
to be mended first.

It is reported where the kernel takes at least four times its floor, runs for a millisecond or more, and the
device has room. To keep a kernel small on purpose, put `// loopsight: ignore[unused-parallelism]` above it.

## Example

```opencl
kernel void scale(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = 2.0f * in[i];
}
```

## Instead

```opencl
kernel void scale(global const float *restrict in, global float *restrict out, int n) {
    #pragma unroll 8
    for (int i = 0; i < n; i++)
        out[i] = 2.0f * in[i];
}
```
"""

from collections.abc import Iterator

from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.headroom import headroom
from loopsight.rules.messages import single_task_text
from loopsight.rules.thresholds import NEGLIGIBLE_SHARE
from loopsight.source.figures import bandwidth, count, number, percent
from loopsight.timing.results import Change, KernelTiming, Limit


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if (found := headroom(context, kernel, "unused-parallelism")) is None:
        return
    timing, capacity = found.timing, context.target.capacity
    if found.floor.bound == "dsp":
        why = f"it uses {number(round(kernel.area.dsp))} of {count(capacity.dsp, 'DSP')}"
    elif found.floor.bound == "ddr":
        peak = bandwidth(context.target.board.peak_bytes_per_second)
        why = f"it moves {bandwidth(timing.bytes_per_second)} of DDR's {peak}"
    else:
        why = f"it uses {percent(kernel.area.shares(capacity)['alut'])} of the device's ALUTs"
    innermost = (each for each in timing.loops if each.loop.region and not each.loop.region.loops)
    busiest = max(innermost, key=lambda each: each.share, default=None)
    if busiest is None or (kernel.kernel.kind == "ndrange" and busiest.share < NEGLIGIBLE_SHARE):
        yield found.problem(why, "let it work on several work-items a cycle, with SIMD lanes", [])
    else:
        notes = [(busiest.loop.source.header, f"{percent(busiest.share)} of the time goes here")]
        remedy = "do several iterations a cycle, by unrolling that loop or one around it"
        if kernel.kernel.kind == "ndrange" and _lacks_work_items(timing):
            remedy = f"first let more work-items into that loop, or write it as a {single_task_text(context)}"
        elif (busiest.loop.ii or 1) > 1:
            remedy = f"lower that loop's II first; then {remedy}"
        yield found.problem(why, remedy, notes)


def _lacks_work_items(timing: KernelTiming) -> bool:
    """Its loops then stand empty most of the time, and wider ones would too."""
    lifted: list[tuple[Loop, Limit]] = [(each.loop.source, "items") for each in timing.loops]
    return timing.saving(Change(lifted=frozenset(lifted))) >= 1 / 2

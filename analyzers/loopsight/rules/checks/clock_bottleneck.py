"""The feedback of one loop is so long that it lowers the clock of the whole design.

A value that a loop carries must come round within II cycles. Where that path is plain logic, the
compiler keeps the II low and lets the clock fall. All kernels share one clock, so a loop that
hardly runs can slow down the one that does the work.

If the loop takes little of the time, ask for a higher II, which gives its logic more cycles.
Otherwise shorten the path: compute what does not need the carried value before it arrives, such as
both outcomes of a test, and use narrower types.

The clock is an estimate from the depth of the logic; only a full compile gives the real fMAX. A path
that is mostly a row of selects gets only an info, as synthesis may make one multiplexer of them. With
`--clock` there is no finding. See Intel's tutorials "loop_initiation_interval" and "shannonization".

## Example

```opencl
kernel void noise(global uint *restrict out, uint seed, int n) {
    for (int s = 0; s < 100; s++)
        seed = ((((((((seed + 7) ^ 3) + 11) ^ 5) + 13) ^ 9) + 17) ^ 3) + 19;
    for (int i = 0; i < n; i++)
        out[i] = seed + i;
}
```

## Instead

```opencl
kernel void noise(global uint *restrict out, uint seed, int n) {
    #pragma ii 3
    for (int s = 0; s < 100; s++)
        seed = ((((((((seed + 7) ^ 3) + 11) ^ 5) + 13) ^ 9) + 17) ^ 3) + 19;
    for (int i = 0; i < n; i++)
        out[i] = seed + i;
}
```
"""

from collections.abc import Iterator

from loopsight.dataflow.graph import ChannelCall
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Recurrence
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import is_row_of_selects
from loopsight.rules.messages import directive_text
from loopsight.rules.thresholds import LOWERED_CLOCK, SLOW_CLOCK, TIME_SHARE
from loopsight.source.figures import count, factor, number, percent
from loopsight.timing.clock import aimed_clock
from loopsight.timing.results import Change, Clock, LoopTiming

_MOST_NOTES = 4


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if not any(loop.clock_mhz for loop in kernel.loops):
        return
    clock, aim = context.ask(_clocks)
    for loop in () if clock.given else kernel.loops:
        mhz, path = loop.clock_mhz, loop.clock_path
        if mhz and path and mhz < aim and (mhz <= clock.mhz or mhz < LOWERED_CLOCK * aim):
            yield _problem(context, kernel, loop, path, mhz, aim)


def _clocks(context: Context) -> tuple[Clock, float]:
    return context.timing.clock, aimed_clock(context.estimate.kernels, context.target)


def _problem(
    context: Context, kernel: KernelEstimate, loop: LoopEstimate, path: Recurrence, mhz: float, aim: float
) -> Problem:
    timings, own = context.timing.kernels, context.timing_of(kernel)
    seconds = sum(each.nominal_seconds for each in timings)
    lost = sum(each.nominal_seconds * each.saving(Change(mhz=aim)) for each in timings) / seconds
    lost = min(lost, 1 - mhz / aim)
    timing, ii = own.of_loop(loop), loop.ii or 1
    share = timing.share if timing else 0
    if own.seconds and all(each.seconds for each in timings):
        share *= own.seconds / max(each.nominal_seconds for each in timings)
    gain = lost - share * (loop.full_clock_ii / ii - 1) * mhz / aim
    higher = directive_text(context, "ii", loop.full_clock_ii)
    remedy = f"shorten the path: compute what does not need `{path.name}` an iteration early, or narrow it"
    if not (timing and _has_known_share(timing)):
        gain, remedy = 0, f"{remedy}; or, if this loop seldom runs, give it more cycles with {higher}"
    elif gain <= lost / 2:
        remedy += "; a higher II would cost more than it gains"
    else:
        remedy = (
            f"give it more cycles with {higher}: it takes only "
            f"{percent(share)} of the time{'' if own.seconds else ' at the assumed sizes'}, "
            f"so the design would run about {factor(1 / (1 - gain))} faster"
        )
    is_grave = mhz < SLOW_CLOCK * aim or (mhz < LOWERED_CLOCK * aim and gain >= TIME_SHARE)
    doubt = ""
    if is_row_of_selects(path):
        is_grave, doubt = False, ", unless synthesis merges its selects"
    slowest = sorted(path.steps, key=lambda step: -step.cycles)[:_MOST_NOTES]
    return Problem(
        "warning" if is_grave else "info",
        loop.source.header,
        f"to reach II {ii}, this loop lowers the fMAX of all kernels from {number(aim)} to about "
        f"{mhz:.0f} MHz: `{path.name}` comes round through {count(len(path.steps), 'operation')}{doubt}",
        remedy,
        [(step.span, step.operation) for step in path.steps if step in slowest],
        loop,
        share=lost,
        needs_whole_kernel=True,
        topic=("ii", loop),
        is_echo=gain <= lost / 2,
        once=gain <= lost / 2,
    )


def _has_known_share(timing: LoopTiming) -> bool:
    """Not if data ends it, or if other kernels wait for its tokens."""
    loop = timing.loop
    if loop.region and any(isinstance(effect, ChannelCall) for effect in loop.region.effects()):
        return False
    return timing.trips is not None or bool(loop.trips and loop.trips.exact)

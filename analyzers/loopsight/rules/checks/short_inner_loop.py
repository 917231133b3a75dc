"""An inner loop runs so few iterations that starting it takes much of its time.

Each time that an inner loop ends, it has already started a few iterations on speculation, and
throws them away. If no constant limits its trips, it also waits a cycle before it starts again. The
report still shows II 1. With one real iteration, the loop takes three times as long as it should.

Unroll it fully if its count is a small constant. Otherwise turn speculation off and add a constant
upper bound to its test, or merge the nest into one loop with `loop_coalesce`.

Where data decides the count, state the average with `// loopsight: trips=N`. See Intel's tutorial
"optimize_inner_loop".

## Example

```opencl
kernel void expand(global const uchar *restrict times, global int *restrict out, int n) {
    int at = 0;
    for (int i = 0; i < n; i++) {
        int count = times[i] & 3;
        for (int j = 0; j < count; j++)
            out[at++] = i;
    }
}
```

## Instead

```opencl
kernel void expand(global const uchar *restrict times, global int *restrict out, int n) {
    int at = 0;
    for (int i = 0; i < n; i++) {
        int count = times[i] & 3;
        #pragma speculated_iterations 0
        for (int j = 0; j < count && j < 3; j++)
            out[at++] = i;
    }
}
```
"""

from collections.abc import Iterator

from loopsight.dataflow.graph import ChannelCall
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import source_trips
from loopsight.rules.messages import directive_text
from loopsight.rules.thresholds import SHORT_LOOP, TIME_SHARE
from loopsight.source.figures import count, number
from loopsight.timing.results import Change

# Cycles lost for each one of work: from the first it is an info, from the second a warning.
_NOTABLE = 0.25
_GRAVE = 0.5


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for timing in context.timing_of(kernel).loops:
        loop, ii = timing.loop, timing.loop.ii or 1
        if loop.status != "pipelined" or not loop.region or loop.region.depth == 1:
            continue
        lost = loop.speculated * ii + loop.start_cycles
        if lost < _NOTABLE * timing.mean_trips * ii:
            continue
        what_if = Change(lifted=frozenset([(loop.source, "restart")]))
        is_grave = lost >= _GRAVE * timing.mean_trips * ii
        if not is_grave and context.timing_of(kernel).saving(what_if) < TIME_SHARE:
            continue
        parts = [count(loop.speculated, "speculated iteration")] * bool(loop.speculated)
        parts += ["a bound that is not constant"] * bool(loop.start_cycles)
        yield Problem(
            "warning" if is_grave else "info",
            loop.source.header,
            f"this loop runs {'' if source_trips(loop) else 'about '}{number(timing.mean_trips)} "
            f"iteration{'s' * (timing.mean_trips != 1)} each time, and loses {count(lost, 'cycle')} "
            f"to {' and '.join(parts)}",
            _remedy(context, loop),
            subject=loop,
            what_if=what_if,
            needs_whole_kernel=True,
            topic=("ii", loop),
            is_echo=True,
        )


def _remedy(context: Context, loop: LoopEstimate) -> str:
    assert loop.region
    trips, ways = source_trips(loop), []
    # Unrolled calls would only queue for the channel.
    calls = any(isinstance(effect, ChannelCall) for effect in loop.region.effects())
    if trips and trips <= SHORT_LOOP * loop.unroll and not calls and not loop.region.loops:
        ways.append(f"unroll all {count(trips, 'iteration')}")
    steps = ["add a constant upper bound to its test"] * bool(loop.start_cycles)
    asked = find_directive(loop.source.directives, "speculated_iterations")
    if loop.speculated and (asked or loop.speculated == 1):
        steps.append(f"put {directive_text(context, 'speculated_iterations', 0)} on it")
    elif loop.speculated:
        steps.append("work out its count before it starts")
    if context.target.compiler.sets_speculation or not loop.speculated:
        ways.append(" and ".join(steps))
    ways.append(f"merge the nest with {directive_text(context, 'loop_coalesce')} on the loop around it")
    return "; or ".join(ways)

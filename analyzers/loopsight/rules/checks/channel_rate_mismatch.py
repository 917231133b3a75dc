"""One end of a channel or pipe is slower than the other, and no depth helps.

A FIFO evens out bursts. It cannot make up for a kernel that always moves fewer tokens a cycle than its
peer: the FIFO fills or empties once, and then the faster kernel waits. In a profile, the faster end shows
the stalls, though the cause lies in the slower one (Best Practices Guide, 5.7 Interpreting the Profiling
Information).

The finding names the kernel that sets the pace of the whole network, and the loop or memory access that
limits it. It is a warning where that kernel stalls and the counts are known, and otherwise an info.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel double terms __attribute__((depth(16)));

kernel void feed(global const double *restrict in) {
    for (int i = 0; i < 1000000; i++)
        write_channel_intel(terms, in[i]);
}

kernel void add_up(global double *restrict out) {
    double sum = 0;
    for (int i = 0; i < 1000000; i++)
        sum += read_channel_intel(terms);
    *out = sum;
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel long terms __attribute__((depth(16)));

kernel void feed(global const long *restrict in) {
    for (int i = 0; i < 1000000; i++)
        write_channel_intel(terms, in[i]);
}

kernel void add_up(global long *restrict out) {
    long sum = 0;
    for (int i = 0; i < 1000000; i++)
        sum += read_channel_intel(terms);
    *out = sum;
}
```
"""

from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem

_NOTABLE_RATIO = 2


def check_design(context: Context) -> Iterator[Problem]:
    for timing in context.timing.channels:
        if not (timing.slower and (culprit := timing.culprit)):
            continue
        name, line = timing.slower.kernel.name, context.line(culprit.span)
        if culprit.kind == "ddr":
            cause = f"`{name}` waits for memory at line {line}, limited by {culprit.text}"
        else:
            cause = f"`{name}` spends its time at line {line}, limited by {culprit.text}"
        stalls = culprit.kind in ("ii", "latency", "local-memory") and timing.slowdown >= _NOTABLE_RATIO
        is_bound = context.timing_of(timing.slower).seconds is not None
        yield Problem(
            "warning" if stalls and is_bound and timing.sure else "info",
            timing.involved[0].span,
            f"{timing.summary}; {cause}",
            f"only a faster `{name}` helps; there, {culprit.advice}",
            notes=[(timing.involved[1].span, timing.involved[1].text), (culprit.span, "this sets the pace")],
            subject=timing,
            kernel=timing.slower,
            cause=timing.slower,
            needs_whole_kernel=True,
            once=True,
        )

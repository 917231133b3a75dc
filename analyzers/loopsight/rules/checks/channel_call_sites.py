"""A channel or pipe is used from places that the compiler refuses.

A channel is a wire with one writing and one reading kernel (Programming Guide, 5.4.4 Restrictions). A call
in a helper function belongs to each kernel that calls the helper, and every compute unit counts as a kernel
of its own.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int events;

kernel void left(int n) { for (int i = 0; i < n; i++) write_channel_intel(events, i); }
kernel void right(int n) { for (int i = 0; i < n; i++) write_channel_intel(events, -i); }

kernel void keep(global int *restrict out, int n) {
    for (int i = 0; i < 2 * n; i++)
        out[i] = read_channel_intel(events);
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int events[2];

kernel void left(int n) { for (int i = 0; i < n; i++) write_channel_intel(events[0], i); }
kernel void right(int n) { for (int i = 0; i < n; i++) write_channel_intel(events[1], -i); }

kernel void keep(global int2 *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = (int2)(read_channel_intel(events[0]), read_channel_intel(events[1]));
}
```
"""

from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem


def check_design(context: Context) -> Iterator[Problem]:
    for timing in context.timing.channels:
        if timing.verdict == "call-sites":
            first, *others = timing.involved
            sides = (timing.writers, timing.readers)
            shared = next(ends for ends in sides if any(c.span == first.span for e in ends for c in e.calls))
            named = [(end.kernel.kernel.name_span, f"`{end.kernel.kernel.name}` uses it") for end in shared]
            elsewhere = [(call.span, call.text) for call in others if call.span != first.span]
            yield Problem(
                "error",
                first.span,
                timing.summary,
                timing.remedy,
                notes=elsewhere or named,
                subject=timing,
                cause=timing.channel.name,
            )

"""Kernels wait for each other at their channels or pipes, for ever.

The emulator gives every channel as much room as it wants (Programming Guide, 8.2.2 Emulating Channel
Depth), so some of these hangs show only on a board:

- **Order.** The kernels form a cycle, and each waits for a value that the next one writes later.
- **Capacity.** The reader wants one channel first, while the writer is stuck at another that is full.
- **Counts.** One end makes more calls than the other, and the difference does not fit in the FIFO.
- **The host.** It lets one end start only when the other has ended: by a wait, an in-order queue, an event,
  or a SYCL buffer that both use.

It is an error only if it happens at the depth that the compiler builds, with counts that are known, and
with calls whose order is fixed by a fence, a loop or their data. Counts are those of all the launches in
the host code. Without that code, counts that a second launch of one kernel would make equal give a warning.
Where traffic depends on data, or a call does not block, nothing is claimed.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float values __attribute__((depth(16)));
channel float peak;

kernel void scan(global const float *restrict in) {
    float most = 0;
    for (int i = 0; i < 400; i++) {
        most = fmax(most, in[i]);
        write_channel_intel(values, in[i]);
    }
    write_channel_intel(peak, most);
}

kernel void normalise(global float *restrict out) {
    float most = read_channel_intel(peak);
    for (int i = 0; i < 400; i++)
        out[i] = read_channel_intel(values) / most;
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float values __attribute__((depth(400)));
channel float peak;

kernel void scan(global const float *restrict in) {
    float most = 0;
    for (int i = 0; i < 400; i++) {
        most = fmax(most, in[i]);
        write_channel_intel(values, in[i]);
    }
    write_channel_intel(peak, most);
}

kernel void normalise(global float *restrict out) {
    float most = read_channel_intel(peak);
    for (int i = 0; i < 400; i++)
        out[i] = read_channel_intel(values) / most;
}
```
"""

from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.timing.results import Confidence

_SEVERITIES: dict[Confidence, Severity] = {"sure": "error", "likely": "warning", "possible": "info"}


def check_design(context: Context) -> Iterator[Problem]:
    # Code that could not be read may hold the very calls that seem to be missing.
    for timing in context.timing.channels if context.is_complete else ():
        if timing.verdict == "deadlock":
            first, *others = timing.involved
            yield Problem(
                _SEVERITIES[timing.confidence],
                first.span,
                timing.summary,
                timing.remedy,
                notes=[(call.span, call.text) for call in others],
                subject=timing,
                cause=timing.channel.name,
            )

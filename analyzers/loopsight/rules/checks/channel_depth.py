"""A channel or pipe is too shallow for its bursts, or far deeper than it needs to be.

Depth helps only when the two ends move the same number of tokens over time, but at different moments. A
FIFO that cannot hold a burst stalls the writer, and later starves the reader. loopsight replays the calls
of all connected kernels, and gives the least depth at which nothing is lost. Ends that run at the same
steady rate need next to no depth, and thousands of places there only take RAM.

The compiler rounds a depth above 4 up to about 32, 512 or a multiple of 1,024 (Best Practices Guide,
5.7.3 Channel Depths), and the stalls are judged at that built depth. Where the traffic depends on data,
nothing is claimed.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int rows __attribute__((depth(8)));

kernel void crop(global const int *restrict in) {
    for (int i = 0; i < 1024 * 1024; i++)
        if (i % 1024 < 512)
            write_channel_intel(rows, in[i]);
}

kernel void widen(global int *restrict out) {
    int pixel = 0;
    for (int i = 0; i < 1024 * 1024; i++) {
        if (i % 2 == 0)
            pixel = read_channel_intel(rows);
        out[i] = pixel;
    }
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int rows __attribute__((depth(256)));

kernel void crop(global const int *restrict in) {
    for (int i = 0; i < 1024 * 1024; i++)
        if (i % 1024 < 512)
            write_channel_intel(rows, in[i]);
}

kernel void widen(global int *restrict out) {
    int pixel = 0;
    for (int i = 0; i < 1024 * 1024; i++) {
        if (i % 2 == 0)
            pixel = read_channel_intel(rows);
        out[i] = pixel;
    }
}
```
"""

from collections.abc import Iterator

from loopsight.model.channels import channel_area
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem

_NOTABLE_SLOWDOWN = 1.15
_NOTABLE_SHARE_OF_RAM = 0.02


def check_design(context: Context) -> Iterator[Problem]:
    for timing in context.timing.channels:
        if timing.verdict not in ("too-shallow", "too-deep"):
            continue
        saved = timing.area.ram - channel_area(timing.channel, context.target.device, timing.needed_depth).ram
        fits = -saved <= context.target.capacity.ram - context.estimate.total.ram
        matters = (
            timing.slowdown > _NOTABLE_SLOWDOWN or saved > _NOTABLE_SHARE_OF_RAM * context.target.capacity.ram
        )
        too_large = "a FIFO that deep would not fit: change the kernels so that their bursts match"
        yield Problem(
            "warning" if matters and (fits or saved > 0) else "info",
            timing.channel.depth_span or timing.channel.span,
            timing.summary,
            timing.remedy if fits or saved >= 0 else too_large,
            notes=[(call.span, call.text) for call in timing.involved],
            subject=timing,
            kernel=timing.writers[0].kernel,
            share=1 - 1 / timing.slowdown if timing.verdict == "too-shallow" else None,
            cause=timing.channel.name,
        )

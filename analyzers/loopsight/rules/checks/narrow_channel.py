"""An iteration passes several tokens through one channel, which takes one in a cycle.

The report shows II 1, but the calls queue for the channel, and the loop stalls. Unrolling such a
loop only adds area.

Send the values together, as one vector or struct, or give each call a channel of its own. This is
a warning where unrolling made the calls.

See "Restrictions in the Implementation of Channels" in Intel's Programming Guide.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float samples __attribute__((io("link")));

kernel void send(global const float *restrict in, int n) {
    #pragma unroll 4
    for (int i = 0; i < 4 * n; i++)
        write_channel_intel(samples, in[i]);
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float4 samples __attribute__((io("link")));

kernel void send(global const float4 *restrict in, int n) {
    for (int i = 0; i < n; i++)
        write_channel_intel(samples, in[i]);
}
```
"""

from collections.abc import Hashable, Iterator

from loopsight.dataflow.graph import ChannelCall
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of, repeats
from loopsight.rules.thresholds import TIME_SHARE
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for region in kernel.graph.top.regions():
        ports: dict[Hashable, list[ChannelCall]] = {}
        for call in region.body if repeats(kernel, region) else ():
            if isinstance(call, ChannelCall):
                ports.setdefault((call.channel.name, call.op, call.indices), []).append(call)
        calls = max(ports.values(), key=len, default=[])
        if len(calls) < 2:
            continue
        first, loop = calls[0], loop_of(kernel, region)
        what_if = Change(lifted=frozenset([(region.source, "tokens")]))
        # An II as high as the number of calls hides the queue, until it is cured.
        is_hidden = loop and 1 < len(calls) <= (loop.ii or 1) and all(c.guard is first.guard for c in calls)
        if not is_hidden and context.timing_of(kernel).saving(what_if) < TIME_SHARE:
            continue
        sites = dict.fromkeys(call.span for call in calls)
        yield Problem(
            "warning" if len(sites) < len(calls) else "info",
            first.span,
            f"each {'iteration' if loop else 'work-item'} makes {count(len(calls), first.op)} "
            f"of `{first.channel.name}`, which passes one token in a cycle",
            f"pass them as one vector or struct, or through {len(calls)} channels",
            [(span, "this queues too") for span in list(sites)[1:]],
            loop,
            what_if=what_if,
        )

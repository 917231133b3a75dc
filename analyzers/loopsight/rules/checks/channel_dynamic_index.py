"""An array of channels is indexed at run time.

Each channel is a FIFO of its own, so there is no address to compute. Up to release 18.1 the
compiler refuses the code. Later ones warn, and build the call once for every channel of the array,
each under a test of the index. Only one of them works in a cycle.

If the index is a loop's counter, unroll that loop, and all channels work at once. Otherwise write
the unrolled loop and its test yourself, which every release accepts. `get_compute_id` is a constant
in each compute unit, and may be used freely.

See "Restrictions in the Implementation of Channels" in Intel's Programming Guide.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int lane[4];

kernel void deal(global const int *restrict in, int n) {
    for (int i = 0; i < n; i++)
        write_channel_intel(lane[in[i] & 3], in[i]);
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int lane[4];

kernel void deal(global const int *restrict in, int n) {
    for (int i = 0; i < n; i++) {
        int value = in[i];
        #pragma unroll
        for (int k = 0; k < 4; k++)
            if (k == (value & 3))
                write_channel_intel(lane[k], value);
    }
}
```
"""

import math
from collections.abc import Iterator

from loopsight.analyses.flow import first_origin, origins
from loopsight.dataflow.graph import ChannelCall, Node, Phi
from loopsight.ir.expressions import ChannelRead, ChannelWrite
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.loops import loop_of, source_trips
from loopsight.source.figures import count


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    is_refused = not context.target.compiler.indexes_channels
    for call in kernel.graph.top.effects():
        if not isinstance(call, ChannelCall) or all(index.op == "constant" for index in call.indices):
            continue
        if first_origin(call.indices, lambda node: node.op in ("opaque", "undefined")):
            continue
        pairs = zip(call.indices, call.channel.dimensions, strict=False)
        channels = math.prod(length for index, length in pairs if index.op != "constant")
        loop = _counting_loop(kernel, call.indices, channels)
        severity: Severity
        if is_refused:
            # The compiler may unroll a short loop of its own accord.
            severity, effect = "warning" if loop else "error", f"which aoc {context.target.compiler} refuses"
        else:
            severity = "warning" if loop else "info"
            effect = f"so the compiler builds {count(channels, call.op)}, of which only one works in a cycle"
        yield Problem(
            severity,
            call.span,
            f"`{call.channel.name}` is indexed at run time, {effect}",
            "unroll the loop over the index, so that all channels work at once"
            if loop
            else "make the call in an unrolled loop over all channels, under a test of the index",
            [(loop.source.header, "this loop is not unrolled")] if loop else [],
            loop or _as_written(kernel, call),
            needs_whole_kernel=True,
        )


def _counting_loop(kernel: KernelEstimate, indices: tuple[Node, ...], channels: int) -> LoopEstimate | None:
    """The innermost of the loops that pick the channel, if nothing else does and they visit each once."""
    sources = list(origins(indices))
    loops = {loop for node in sources if isinstance(node, Phi) and (loop := loop_of(kernel, node.region))}
    leaves = (node for node in sources if not node.args or node.op in ("load", "read"))
    if any(node.op != "constant" for node in leaves):
        return None
    if not 0 < math.prod(source_trips(loop) or 0 for loop in loops) <= channels:
        return None
    return max(loops, key=lambda loop: loop.region.depth if loop.region else 0, default=None)


def _as_written(kernel: KernelEstimate, call: ChannelCall) -> ChannelRead | ChannelWrite:
    calls = (node for node in kernel.facts.code.nodes if isinstance(node, ChannelRead | ChannelWrite))
    return next(each for each in calls if each.span == call.span)

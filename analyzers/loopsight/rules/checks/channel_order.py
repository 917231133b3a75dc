"""Which work-items reach a channel call depends on their ids, so the order of the tokens is not defined.

The compiler lets the work-items of an NDRange kernel use a channel in the order of their ids, but
only if all of them take the same way to the call. Otherwise it warns that the order may change
from run to run. In a loop that only some work-items enter, their tokens can be mixed. The emulator
runs one work-item after another, and never shows this.

Write the kernel as a single task that loops over the ids. Or let every work-item make the call, and
send a flag that says whether the token counts. If the other end takes tokens in any order, silence
the finding.

A test outside any loop that only trims the range, or that picks one work-item, is an info.

See "Multiple Work-Item Ordering for Channels" in Intel's Programming Guide.

## Example

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int c;

kernel void send(global const int *restrict length, global const int *restrict in) {
    int row = get_global_id(0);
    for (int i = 0; i < length[row]; i++)
        write_channel_intel(c, in[row * 64 + i]);
}

kernel void keep(global int *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = read_channel_intel(c);
}
```

## Instead

```opencl
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int c;

kernel void send(global const int *restrict length, global const int *restrict in, int rows) {
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < length[row]; i++)
            write_channel_intel(c, in[row * 64 + i]);
}

kernel void keep(global int *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = read_channel_intel(c);
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.divergence import Divergence, divergence_above
from loopsight.analyses.flow import is_work_item_id
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import ChannelCall
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import single_task_text


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for call, cause, is_mild in _unordered_calls(kernel) if kernel.kernel.kind == "ndrange" else ():
        loop = cause.region.source if cause.kind == "trips" else None
        yield Problem(
            "info" if is_mild else "warning",
            call.span,
            f"{'how often' if loop else 'whether'} a work-item {call.op}s `{call.channel.name}` depends on "
            "its id, so the compiler does not promise the order of the tokens",
            f"make it a {single_task_text(context)} that loops over the ids; "
            "or let every work-item make the call, and mark the tokens that count",
            [(loop.header if loop else cause.test.span, "this depends on the id")],
            kernel,
            cause=(kernel, cause.test.span),
        )


@per_kernel
def _unordered_calls(kernel: KernelEstimate) -> list[tuple[ChannelCall, Divergence, bool]]:
    evolution, found = kernel.facts.evolution, []
    for call in kernel.graph.top.effects():
        if isinstance(call, ChannelCall):
            causes = list(divergence_above(evolution, call.region, call.guard))
            if grave := [cause for cause in causes if not _is_mild(evolution, cause)] or causes:
                found.append((call, grave[0], _is_mild(evolution, grave[0])))
    return found


def _is_mild(evolution: ScalarEvolution, cause: Divergence) -> bool:
    """A branch alone becomes a predicate, and work-items keep their order through it."""
    test = cause.test.args[0] if cause.test.op == "not" else cause.test
    if test.op not in ("lt", "le", "gt", "ge", "eq", "ne"):
        return False
    symbols = (evolution.of(test.args[0]) - evolution.of(test.args[1])).symbols
    is_plain = all(is_work_item_id(node) or not node.args for node in symbols)
    picks_one = test.op in ("eq", "ne") and (test.op == "eq") == (test is cause.test)
    return is_plain and (picks_one or cause.kind == "branch")

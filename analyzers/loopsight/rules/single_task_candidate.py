"""An NDRange kernel has too few work-items to fill its pipeline.

An NDRange kernel overlaps work-items, never the iterations of one work-item's loop. With two
work-items and a loop body of 150 cycles, 148 stages of the pipeline stand empty. A single task
overlaps the iterations instead, and can start one every cycle.

This needs the number of work-items: from the host code, from `--global-size`, or from a test
that lets one work-item do all the work. Kernels with barriers are not reported.

See "Single Work-Item Kernel versus NDRange Kernel" in Intel's Best Practices Guide.

## Example

```opencl
kernel void total(global const int *restrict in, global int *restrict out, int n) {
    if (get_global_id(0) == 0) {
        int sum = 0;
        for (int i = 0; i < n; i++)
            sum += in[i];
        *out = sum;
    }
}
```

## Instead

```opencl
kernel void total(global const int *restrict in, global int *restrict out, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += in[i];
    *out = sum;
}
```
"""

import math
from collections.abc import Iterator

from loopsight.analyses.ranges import unconverted
from loopsight.dataflow.graph import Node, Region
from loopsight.dataflow.operations import conjuncts
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.finding import Problem
from loopsight.rules.support.context import Context
from loopsight.source.figures import count, number

# How many times as fast the loop must be able to become; a single task may have an II of its own.
_LEAST_GAIN = 2


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if kernel.kernel.kind != "ndrange" or any(
        effect.op == "barrier" for effect in kernel.graph.top.effects()
    ):
        return
    innermost = [each for each in context.timing.of_kernel(kernel).loops if _is_innermost(each.loop.region)]
    if not innermost:
        return
    busiest = max(innermost, key=lambda each: each.share)
    loop = busiest.loop
    items = 1 if _for_one_work_item(loop.region) else _work_items(context, kernel)
    if not items or loop.latency < _LEAST_GAIN * items or (busiest.trips or math.inf) <= items:
        return
    yield Problem(
        "warning",
        kernel.kernel.name_span,
        f"only {count(items, 'work-item')} can be in a loop that is {count(loop.latency, 'cycle')} deep, "
        f"so it starts an iteration about every {number(loop.latency / items)} cycles",
        f"make it a {'`single_task`' if context.is_sycl else 'single task'} that loops over the work-items, "
        "so that iterations overlap; SIMD and more compute units will not help",
        [(loop.source.header, "an NDRange kernel does not pipeline this loop's iterations")],
        kernel,
        share=busiest.share * (1 - items / loop.latency),
        topic=("ddr", loop.region),
    )


def _is_innermost(region: Region | None) -> bool:
    return region is not None and not region.loops


def _work_items(context: Context, kernel: KernelEstimate) -> int | None:
    sizes = context.settings.global_size or kernel.kernel.global_size
    return math.prod(size or 0 for size in sizes) if sizes else None


def _for_one_work_item(region: Region | None) -> bool:
    while region and region.source:
        if _picks_one(region.guard):
            return True
        region = region.parent
    return False


def _picks_one(guard: Node) -> bool:
    tests = [test for test in conjuncts(guard) if test.op == "eq"]
    return any({unconverted(side).op for side in test.args} == {"global_id", "constant"} for test in tests)

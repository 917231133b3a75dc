"""An NDRange kernel has too few work-items to fill its pipeline.

An NDRange kernel overlaps work-items, never the iterations of one work-item's loop. With two
work-items and a loop body of 150 cycles, 148 stages of the pipeline stand empty. A single task
overlaps the iterations instead, and can start one every cycle.

This needs the number of work-items: from the host code, from `--global-size`, or from a test
that lets only a few work-items do the work. Without it, a kernel that looks written for one work-item
gets an info; so does one whose work-items read each other's results. Kernels with barriers are
not reported.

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

import itertools
import math
from collections.abc import Iterator

from loopsight.analyses.divergence import may_differ_by_item, most_work_items
from loopsight.analyses.flow import first_origin
from loopsight.dataflow.graph import Access, Region
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import access_text, single_task_text
from loopsight.source.figures import count, cycles

# How many times as fast the loop must be able to become; a single task may have an II of its own.
_LEAST_GAIN = 2
_NEARBY_ITEMS = 8


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if kernel.kernel.kind == "ndrange" and all(e.op != "barrier" for e in kernel.graph.top.effects()):
        yield from _too_few_work_items(context, kernel)
        yield from _passing_results_on(context, kernel)


def _passing_results_on(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if pair := _neighbours(kernel):
        store, load = pair
        yield Problem(
            "info",
            load.span,
            f"{access_text(context, load)} reads what another work-item stores, and nothing orders the two",
            f"make it a {single_task_text(context)} with a loop, in which a register can pass the values on",
            [(store.span, "stored here")],
            kernel,
        )


@per_kernel
def _neighbours(kernel: KernelEstimate) -> tuple[Access, Access] | None:
    """A store and a load that run along one buffer with the id, a few work-items apart."""
    along = [
        unit
        for unit in kernel.units
        if unit.region is kernel.graph.top
        and unit.memory.space == "global"
        and unit.pattern.kind == "contiguous"
    ]
    for store, load in itertools.product((unit for unit in along if unit.op == "store"), along):
        if (
            load.op == "load"
            and load.memory is store.memory
            and store.accesses[0].guard is load.accesses[0].guard
        ):
            gap = (store.pattern.address - load.pattern.address).constant
            if gap and abs(gap) <= _NEARBY_ITEMS * store.memory.type.size:
                return store.accesses[0], load.accesses[0]
    return None


def _too_few_work_items(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    innermost = [each for each in context.timing_of(kernel).loops if _is_innermost(each.loop.region)]
    if not innermost:
        return
    busiest = max(innermost, key=lambda each: each.share)
    loop = busiest.loop
    admitted = most_work_items(kernel.facts.evolution, loop.region) if loop.region else None
    known = min(filter(None, (admitted, _work_items(context, kernel))), default=0)
    items = known or int(_looks_written_for_one(kernel))
    if not items or (busiest.trips or math.inf) <= items:
        return
    # The schedule allows for DDR's worst latency, and the time for its usual one.
    interval = min(loop.latency / items, busiest.cycles_per_iteration if known else math.inf)
    if interval < _LEAST_GAIN:
        return
    pace = f"starts an iteration about every {cycles(interval)}" if known else "overlaps no iterations"
    shape = ", without the test of the id" if admitted == 1 else " that loops over the work-items"
    yield Problem(
        "warning" if known else "info",
        kernel.kernel.name_span,
        f"{'with' if known else 'if it is launched with'} only {count(items, 'work-item')}, its loop {pace}",
        f"make it a {single_task_text(context)}{shape}, "
        "so that iterations overlap; SIMD and more compute units will not help",
        [(loop.source.header, "an NDRange kernel does not pipeline this loop's iterations")],
        kernel,
        share=busiest.share * (1 - 1 / interval),
        topic=("ddr", loop.region),
    )


def _is_innermost(region: Region | None) -> bool:
    return region is not None and not region.loops


def _work_items(context: Context, kernel: KernelEstimate) -> int | None:
    sizes = context.bindings(kernel).global_size
    return math.prod(size or 0 for size in sizes) if sizes else None


def _looks_written_for_one(kernel: KernelEstimate) -> bool:
    """Its groups hold one work-item, or all its work-items would write the same elements."""
    required = find_directive(kernel.kernel.directives, "reqd_work_group_size")
    stores = [unit for unit in kernel.units if unit.op == "store" and unit.memory.space == "global"]
    symbols = (symbol for unit in stores for symbol in unit.pattern.address.symbols)
    by_id = first_origin(symbols, may_differ_by_item)
    return bool(required and set(required.arguments) == {1}) or (bool(stores) and not by_id)

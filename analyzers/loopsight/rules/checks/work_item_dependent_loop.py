"""The number of iterations of a loop in an NDRange kernel differs between work-items.

Work-items then leave the loop out of order. The compiler must add logic to reorder them, and
cannot vectorise the kernel: `num_simd_work_items` loses its effect. That makes this a warning
in a kernel that asks for SIMD.

Give the loop a bound that all work-items share, and guard its body with the condition.

See "Avoiding Work-Item ID-Dependent Backward Branching" in Intel's Best Practices Guide.

## Example

```opencl
kernel void prefix(global const int *restrict in, global int *restrict out, int n) {
    int id = get_global_id(0), sum = 0;
    for (int i = 0; i < id; i++)
        sum += in[i];
    out[id] = sum;
}
```

## Instead

```opencl
kernel void prefix(global const int *restrict in, global int *restrict out, int n) {
    int id = get_global_id(0), sum = 0;
    for (int i = 0; i < n; i++)
        if (i < id)
            sum += in[i];
    out[id] = sum;
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.flow import first_origin, is_work_item_id
from loopsight.dataflow.graph import Node
from loopsight.ir.declarations import directive_number
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.memo import per_kernel


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if kernel.kernel.kind != "ndrange" or not (divergent := _divergent_loops(kernel)):
        return
    (loop, work_item), *rest = divergent
    simd = directive_number(kernel.kernel.directives, "num_simd_work_items") or 1
    effect = f"the kernel cannot run {simd} work-items at once" if simd > 1 else "SIMD is ruled out"
    others = [other.source.header for other, _ in rest if other.source is not loop.source]
    yield Problem(
        "warning" if simd > 1 else "info",
        loop.source.header,
        f"this loop's trip count depends on the id, so work-items must be reordered and {effect}",
        "loop to a bound that all work-items share, and guard the body with this condition",
        [
            (work_item.span, "the id comes from here"),
            *((header, "this loop depends on the id too") for header in others),
        ],
        loop,
    )


@per_kernel
def _divergent_loops(kernel: KernelEstimate) -> list[tuple[LoopEstimate, Node]]:
    found = []
    for loop in kernel.loops:
        if loop.region is None:
            continue
        counted = loop.trips and loop.trips.exact
        roots = loop.trips.distance.symbols if loop.trips and counted else {loop.region.proceed}
        if work_item := first_origin(sorted(roots, key=lambda node: node.id), is_work_item_id):
            found.append((loop, work_item))
    return found

"""A loop asks to be unrolled fully, but its trip count is not a constant.

The compiler cannot make an unknown number of copies. It prints a warning and leaves the loop as
it is, so the parallel hardware that you meant is not built.

Give the pragma a factor. If the count has a small limit, loop to that limit and guard the body.

See "Unrolling a Loop" in Intel's Programming Guide.

## Example

```opencl
kernel void twice(global int *restrict x, int n) {
    #pragma unroll
    for (int i = 0; i < n; i++)
        x[i] *= 2;
}
```

## Instead

```opencl
kernel void twice(global int *restrict x, int n) {
    #pragma unroll 8
    for (int i = 0; i < n; i++)
        x[i] *= 2;
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.describe import describe
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.unrolling import even_factor

_USUAL_FACTOR = 4


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    # A bound that could not be read may well be a constant.
    for source in kernel.graph.not_unrolled if kernel.kernel.complete else ():
        directive = find_directive(source.directives, "unroll")
        loop = next((loop for loop in kernel.loops if loop.source is source and loop.region), None)
        if not directive or not loop:
            continue
        bound = (
            f"depends on `{describe(loop.trips.distance)}`" if loop.trips else "is not known at compile time"
        )
        yield Problem(
            "warning",
            directive.span,
            f"this loop is not unrolled at all, because its trip count {bound}",
            f"give a factor, as in `#pragma unroll {_factor(context, kernel, loop)}`, "
            "or loop to a constant limit and guard the body",
            [(source.header, "the loop stays as it is")],
            source,
        )


def _factor(context: Context, kernel: KernelEstimate, loop: LoopEstimate) -> int:
    """As many lanes as one DDR port can feed."""
    moved = sum(u.used_bytes for u in kernel.units if u.region is loop.region and u.memory.space == "global")
    return even_factor(max(context.target.board.port_bits // 8 // moved, 2), None) if moved else _USUAL_FACTOR

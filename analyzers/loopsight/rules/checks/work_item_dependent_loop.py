"""The work-items of an NDRange kernel run a loop a different number of times, or some skip it.

Work-items then leave the loop out of order. The compiler must add logic to reorder them, and
cannot vectorise the kernel: `num_simd_work_items` loses its effect. That makes this a warning
in a kernel that asks for SIMD.
A test of the id around a loop, such as `if (id < n)`, does the same, and is reported only there.

Let all work-items run the loop to the same bound, and guard its body with the condition.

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

from loopsight.analyses.divergence import Divergence, divergent_loops
from loopsight.ir.declarations import directive_number
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of
from loopsight.rules.memo import per_kernel

# By kind: what depends on the id, and the remedy.
_WORDS = {
    "trips": (
        "this loop's trip count depends on the id, so work-items must be reordered and",
        "loop to a bound that all work-items share, and guard the body with this condition",
    ),
    "entry": (
        "whether this loop runs depends on the id, so",
        "let every work-item run the loop, and move the condition into its body",
    ),
}


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if kernel.kernel.kind != "ndrange":
        return
    simd = directive_number(kernel.kernel.directives, "num_simd_work_items") or 1
    # Nearly every kernel tests its id before its loops, which costs nothing until it asks for SIMD.
    causes = [cause for cause in _causes(kernel) if simd > 1 or cause.kind == "trips"]
    loops = [loop for cause in causes if (loop := loop_of(kernel, cause.region))]
    if not loops:
        return
    (first, *_), (loop, *rest) = causes, loops
    why, remedy = _WORDS[first.kind]
    effect = f"the kernel cannot run {simd} work-items at once" if simd > 1 else "SIMD is ruled out"
    others = [other.source.header for other in rest if other.source is not loop.source]
    yield Problem(
        "warning" if simd > 1 else "info",
        loop.source.header,
        f"{why} {effect}",
        remedy,
        [
            (first.id.span, "the id comes from here")
            if first.kind == "trips"
            else (first.test.span, "the test"),
            *((header, "this loop depends on the id too") for header in others),
        ],
        loop,
    )


@per_kernel
def _causes(kernel: KernelEstimate) -> list[Divergence]:
    return list(divergent_loops(kernel.facts.evolution))

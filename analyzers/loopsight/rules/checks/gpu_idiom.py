"""An NDRange kernel is far above its floor, and uses a barrier tree or atomics where a loop would do.

A GPU needs these to bring thousands of threads to one result. An FPGA runs work-items through one pipeline,
so a tree makes every work-item pass each round, though most have nothing to do, and each atomic waits for
DDR. A single task keeps the sum or the bins on chip, and takes a whole DDR word a cycle.

See "Single Work-Item Kernel versus NDRange Kernel" in Intel's Best Practices Guide.

## Example

```opencl
kernel void count_large(global const int *restrict in, global int *restrict total, int n) {
    const int i = get_global_id(0);
    if (i < n && in[i] > 100)
        atomic_inc(total);
}
```

## Instead

```opencl
kernel void count_large(global const int *restrict in, global int *restrict total, int n) {
    int found = 0;
    #pragma unroll 16
    for (int i = 0; i < n; i++)
        found += in[i] > 100;
    *total += found;
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.headroom import headroom
from loopsight.rules.messages import single_task_text


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if (found := headroom(context, kernel, "gpu-idiom")) and (idiom := found.idiom):
        is_tree = idiom.op == "barrier"
        yield found.problem(
            "every work-item passes each round of a loop of barriers"
            if is_tree
            else "its work-items take turns at an atomic",
            f"make it a {single_task_text(context)} whose loop keeps the result on chip",
            [(idiom.span, "the barrier" if is_tree else "the atomic")],
        )

"""A kernel is launched with work-groups that it was not built for, so the launch fails.

The hardware has room for a fixed number of work-items in a group:

- with `reqd_work_group_size`, exactly that size;
- with `max_work_group_size`, no more than that;
- with neither, any size, unless the kernel has a barrier. Then the limit is 128 in SYCL and 256 in
  OpenCL. (From release 21.3 on, Intel's OpenCL guides give both 128 and 256.)

The emulator accepts larger groups. The size comes from the host code, from `--local-size`, or from
a comment above the kernel, such as `// loopsight: local_size=16,16`.

See "Specify a Work-Group Size" in Intel's guides.

## Example

```opencl
// loopsight: local_size=512
kernel void mirror(global const int *restrict in, global int *restrict out) {
    local int line[512];
    line[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = line[511 - get_local_id(0)];
}
```

## Instead

```opencl
// loopsight: local_size=512
__attribute__((reqd_work_group_size(512, 1, 1)))
kernel void mirror(global const int *restrict in, global int *restrict out) {
    local int line[512];
    line[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = line[511 - get_local_id(0)];
}
```
"""

import math
from collections.abc import Iterator, Sequence

from loopsight.ir.declarations import Directive, find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.source.positions import Span


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    stated = context.bindings(kernel).local_size
    sizes = [size for size in stated if size]
    if kernel.kernel.kind != "ndrange" or not sizes or len(sizes) < len(stated):
        return
    directives = kernel.kernel.directives
    bound = find_directive(directives, "reqd_work_group_size") or find_directive(
        directives, "max_work_group_size"
    )
    severity: Severity = "warning"
    notes: list[tuple[Span, str]]
    if bound:
        if not (limit := _broken_limit(context, bound, sizes)):
            return
        notes, remedy = [(bound.span, "the limit")], "make the attribute and the launch agree"
    else:
        barrier = next((each for each in kernel.graph.top.effects() if each.op == "barrier"), None)
        least, most = context.target.compiler.barrier_group_items
        if barrier is None or math.prod(sizes) <= least:
            return
        if math.prod(sizes) <= most and not context.is_sycl:
            severity, limit = "info", f"with a barrier it may be built for no more than {least}"
        else:
            limit = f"with a barrier it is built for no more than {least if context.is_sycl else most}"
        notes = [(barrier.span, "this must hold a whole group")]
        remedy = f"state the size with {_attribute(context, sizes)}, or launch smaller groups"
    yield Problem(
        severity,
        kernel.kernel.name_span,
        f"`{kernel.kernel.name}` is launched with groups of {_shape(context, sizes)} work-items, but {limit}",
        remedy,
        notes,
        kernel,
    )


def _broken_limit(context: Context, bound: Directive, sizes: Sequence[int]) -> str | None:
    limits = [limit for limit in bound.arguments if isinstance(limit, int)]
    if not limits or len(limits) < len(bound.arguments):
        return None
    pairs = list(zip([*sizes, 1, 1][:3], [*limits, 1, 1][:3], strict=True))
    if bound.name == "reqd_work_group_size":
        # The setting holds for all kernels, so a host may well give this one the size that it requires.
        differs = any(size > limit if context.settings.local_size else size != limit for size, limit in pairs)
        return f"it requires {_shape(context, limits)}" if differs else None
    exceeds = math.prod(sizes) > math.prod(limits) or (len(limits) > 1 and any(a > b for a, b in pairs))
    return f"it is built for no more than {_shape(context, limits)}" if exceeds else None


def _shape(context: Context, sizes: Sequence[int]) -> str:
    """In the dialect's own order."""
    while len(sizes) > 1 and sizes[-1] == 1:
        sizes = sizes[:-1]
    return " x ".join(map(str, reversed(sizes) if context.is_sycl else sizes))


def _attribute(context: Context, sizes: Sequence[int]) -> str:
    written = reversed(sizes) if context.is_sycl else [*sizes, 1, 1][:3]
    return f"`reqd_work_group_size({', '.join(map(str, written))})`"

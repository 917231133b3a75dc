"""A loop is slow only because the compiler must assume that two pointer arguments overlap.

Without `restrict`, a store through one pointer may change what the next iteration loads through
another, so each iteration waits for a round trip to DDR: about 200 cycles instead of one.

In OpenCL, mark the pointers `restrict`. In SYCL, put `[[intel::kernel_args_restrict]]` on the
kernel. This is a promise: if the host then passes overlapping buffers, the results are wrong.

See "Avoiding Pointer Aliasing" in Intel's Best Practices Guide.

## Example

```opencl
kernel void twice(global const int *in, global int *out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = 2 * in[i];
}
```

## Instead

```opencl
kernel void twice(global const int *restrict in, global int *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = 2 * in[i];
}
```
"""

from collections.abc import Iterable, Iterator

from loopsight.analyses.facts import Dependence
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.messages import names
from loopsight.rules.recurrences import kind_of, slow_loop_problem, slow_loops
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    problems = dict(_affected_loops(context, kernel))
    if not problems:
        return
    limited = [loop for loop, problem in problems.items() if problem.what_if]
    timing = context.timing_of(kernel)
    worst = max(limited or problems, key=lambda loop: timing.saving(Change(ii={loop: 1})))
    problem = problems[worst]
    others = [loop.source.header for loop in problems if loop.source is not worst.source]
    problem.notes = [*problem.notes, *((header, "this loop waits for the same reason") for header in others)]
    problem.what_if = Change(ii=dict.fromkeys(limited, 1)) if limited else None
    problem.remedy = _remedy(context, problems)
    problem.cause = kernel.kernel.span
    yield problem


def _affected_loops(context: Context, kernel: KernelEstimate) -> Iterator[tuple[LoopEstimate, Problem]]:
    for loop in kernel.loops:
        for serial in loop.serial_regions:
            if serial.dependence and kind_of(serial.dependence) == "alias":
                message = f"iterations of this loop cannot overlap: {_why(serial.dependence)}"
                what_if = Change(ii={loop: 1})
                yield loop, Problem("warning", loop.source.header, message, subject=loop, what_if=what_if)
    for loop, (worst, *_) in slow_loops(kernel, "alias"):
        if worst.dependence:
            yield loop, slow_loop_problem(context, kernel, loop, worst, _why(worst.dependence))


def _why(dependence: Dependence) -> str:
    pointers = names([dependence.later.memory.name, dependence.earlier.memory.name])
    return f"the compiler must assume that {pointers} overlap"


def _remedy(context: Context, loops: Iterable[LoopEstimate]) -> str:
    aliased = [d for loop in loops for d in loop.dependences if kind_of(d) == "alias"]
    pointers = names(sorted(access.memory.name for d in aliased for access in (d.earlier, d.later)))
    if context.is_sycl:
        return f"if {pointers} never overlap, put `[[intel::kernel_args_restrict]]` on the kernel"
    return f"if {pointers} never overlap, declare them `restrict`"

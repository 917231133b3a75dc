"""A loop's II or the design's area is over a budget that you set.

Budgets let a project's CI fail when an edit makes the design slower or larger. Set `max-ii` or
`max-device-percent` in `loopsight.toml` or on the command line; without them this rule is
silent. A loop that asks for a higher II itself is within budget.

## Example

```opencl max_ii=1
kernel void product(global const float *restrict x, global float *restrict out, int n) {
    float p = 1;
    for (int i = 0; i < n; i++)
        p *= x[i];
    *out = p;
}
```

## Instead

```opencl max_ii=1
kernel void product(global const float *restrict x, global float *restrict out, int n) {
    float p = 1;
    #pragma ii 8
    for (int i = 0; i < n; i++)
        p *= x[i];
    *out = p;
}
```
"""

from collections.abc import Iterator

from loopsight.ir.declarations import directive_number
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.source.figures import percent, resource_name


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    budget = context.settings.max_ii
    for loop in kernel.loops if budget else ():
        if (loop.ii or 0) > max(budget or 0, directive_number(loop.source.directives, "ii") or 0):
            message = f"this loop has II {loop.ii}, over the budget of {budget}"
            yield Problem(
                "error", loop.source.header, message, "lower its II, or raise `max-ii`", subject=loop
            )


def check_design(context: Context) -> Iterator[Problem]:
    budget, estimate = context.settings.max_device_percent, context.estimate
    resource, share = estimate.total.scarcest(context.target.capacity)
    if budget and estimate.kernels and estimate.verdict_on_fit is not None and share * 100 > budget:
        largest = max(estimate.kernels, key=lambda kernel: getattr(kernel.area, resource))
        yield Problem(
            "error",
            largest.kernel.name_span,
            f"the design takes {percent(share)} of the device's {resource_name(resource)}, "
            f"over the budget of {budget:g}%",
            f"shrink `{largest.kernel.name}`, which takes most, or raise `max-device-percent`",
            subject=estimate,
            kernel=largest,
        )

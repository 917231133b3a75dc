"""An array in registers is indexed at run time, which takes a multiplexer over all its elements.

Each such read selects among all elements, and each write compares the index with every one. The
logic grows with the array, and lowers the clock. The compiler keeps an array in registers if it
is small or marked `register`; a RAM block does the same job with almost no logic.

Put the array in RAM, or make every index a constant by unrolling the loop that supplies it.

See "Inferring a Register" in Intel's Programming Guide.

## Example

```opencl
kernel void swap_in(global const int *restrict slot, global int *restrict out, int n) {
    int __attribute__((register)) held[128] = {0};
    for (int i = 0; i < n; i++) {
        out[i] = held[slot[i]];
        held[i & 127] = i;
    }
}
```

## Instead

```opencl
kernel void swap_in(global const int *restrict slot, global int *restrict out, int n) {
    int __attribute__((memory)) held[128];
    for (int i = 0; i < n; i++) {
        out[i] = held[slot[i]];
        held[i & 127] = i;
    }
}
```
"""

from collections.abc import Iterator

from loopsight.dataflow.graph import DynamicRegister
from loopsight.ir.declarations import Variable, find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.model.resources import Area, total
from loopsight.rules.finding import Problem
from loopsight.rules.support.area import matters
from loopsight.rules.support.context import Context
from loopsight.rules.support.memo import per_kernel
from loopsight.rules.support.wording import area_text

_FEWEST_ELEMENTS = 9
"""Up to 8 choices take two levels of logic: no more than RAM's own ports would."""


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for variable, uses, area in _indexed_arrays(kernel):
        first = uses[0]
        forced = find_directive(variable.directives, "register")
        memory = "`[[intel::fpga_memory]]`" if context.is_sycl else "`__attribute__((memory))`"
        yield Problem(
            "warning" if matters(context, kernel, area) else "info",
            first.node.span,
            f"`{variable.name}` is in registers but indexed at run time: choosing among its {first.elements} "
            f"elements takes {area_text(context, area)}, and may lower the clock",
            f"put it in RAM {'by removing the register attribute' if forced else f'with {memory}'}, "
            "or make the index a constant by unrolling",
            [
                (variable.span, f"`{variable.name}` is declared here"),
                *((use.node.span, "indexed here too") for use in uses if use.node.span != first.node.span),
            ],
            first,
            cause=variable.span,
        )


@per_kernel
def _indexed_arrays(kernel: KernelEstimate) -> list[tuple[Variable, list[DynamicRegister], Area]]:
    by_variable: dict[Variable, list[DynamicRegister]] = {}
    for use in kernel.graph.dynamic_registers:
        if use.elements >= _FEWEST_ELEMENTS:
            by_variable.setdefault(use.variable, []).append(use)
    arrays = []
    for variable, uses in by_variable.items():
        spans = {use.node.span for use in uses}
        area = total(item.area for item in kernel.items if item.kind == "operator" and item.span in spans)
        if area:
            arrays.append((variable, uses, area * kernel.compute_units))
    return arrays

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

from loopsight.dataflow.graph import DynamicRegister, Region
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.model.resources import Area, total
from loopsight.rules.finding import Problem
from loopsight.rules.support.area import matters
from loopsight.rules.support.context import Context
from loopsight.rules.support.loops import loop_of, lowers_clock
from loopsight.rules.support.memo import per_kernel
from loopsight.rules.support.wording import area_text, names
from loopsight.source.figures import number

# Up to 8 choices, or this much logic, cost no more than the ports of a RAM would.
_FEWEST_ELEMENTS = 9
_FEWEST_ALUTS = 100


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for uses, area in _indexed_arrays(kernel):
        first = uses[0]
        variables = list(dict.fromkeys(use.variable for use in uses))
        forced = find_directive(first.variable.directives, "register")
        memory = "`[[intel::fpga_memory]]`" if context.is_sycl else "`__attribute__((memory))`"
        loop = loop_of(kernel, first.node.region)
        clock = loop.clock_mhz if loop and lowers_clock(context, loop) else None
        verb, pronoun = ("is", "it") if len(variables) == 1 else ("are", "them")
        yield Problem(
            "warning" if clock or matters(context, kernel, area) else "info",
            first.node.span,
            f"{names(variable.name for variable in variables)} {verb} in registers but indexed at run time: "
            f"choosing among {first.elements} elements takes {area_text(context, area)}"
            + (f", and holds the clock of all kernels to about {number(clock)} MHz" if clock else ""),
            f"put {pronoun} in RAM {'by removing the register attribute' if forced else f'with {memory}'}, "
            "or make the index a constant by unrolling",
            [(variable.span, f"`{variable.name}` is declared here") for variable in variables],
            first,
            cause=first.variable.span,
        )


@per_kernel
def _indexed_arrays(kernel: KernelEstimate) -> list[tuple[list[DynamicRegister], Area]]:
    """For each loop: its run-time indices, the widest first, and their logic."""
    by_loop: dict[Region, list[DynamicRegister]] = {}
    for use in sorted(kernel.graph.dynamic_registers, key=lambda use: -use.elements):
        if use.elements >= _FEWEST_ELEMENTS:
            by_loop.setdefault(use.node.region, []).append(use)
    found = []
    for uses in by_loop.values():
        spans = {use.node.span for use in uses}
        area = total(item.area for item in kernel.items if item.kind == "operator" and item.span in spans)
        if area.alut >= _FEWEST_ALUTS:
            found.append((uses, area * kernel.compute_units))
    return found

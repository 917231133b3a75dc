"""An array in registers is indexed at run time, which takes a multiplexer over all its elements.

Each such read selects among all elements, and each write compares the index with every one. The
logic grows with the array, and lowers the clock. The compiler keeps an array in registers if it
is small or marked `register`; a RAM block does the same job with almost no logic.

Put the array in RAM, or make every index a constant by unrolling the loop that supplies it. A
shift register needs constant indices throughout; a ring buffer in RAM gives a variable delay.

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

from loopsight.dataflow.graph import Access, DynamicRegister, Region
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate, MemoryEstimate
from loopsight.rules.area import matters
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of, lowers_clock
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import access_text, area_text, names, ram_text
from loopsight.source.figures import number
from loopsight.targets.resources import Area, total

# Up to 8 choices, or this much logic, cost no more than the ports of a RAM would.
_FEWEST_ELEMENTS = 9
_FEWEST_ALUTS = 100


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for uses, area in _indexed_arrays(kernel):
        first = uses[0]
        variables = list(dict.fromkeys(use.variable for use in uses))
        forced = find_directive(first.variable.directives, "register")
        how = "by removing the register attribute" if forced else f"with {ram_text(context)}"
        loop = loop_of(kernel, first.node.region)
        clock = loop.clock_mhz if loop and lowers_clock(context, loop) else None
        verb, pronoun = ("is", "it") if len(variables) == 1 else ("are", "them")
        yield Problem(
            "warning" if (clock and forced) or matters(context, area) else "info",
            first.node.span,
            f"{names(variable.name for variable in variables)} {verb} in registers but indexed at run time: "
            f"choosing among {first.elements} elements takes {area_text(context, area)}"
            + (f", and holds the clock of all kernels to about {number(clock)} MHz" if clock else ""),
            f"put {pronoun} in RAM {how}, or make the index a constant by unrolling",
            [(variable.span, f"`{variable.name}` is declared here") for variable in variables],
            first,
            cause=first.variable.span,
            once=True,
        )
    yield from _spoilt_shift_registers(context, kernel)


def _spoilt_shift_registers(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for memory, read in _moving_taps(kernel):
        loop = loop_of(kernel, read.region)
        yield Problem(
            "warning",
            read.span,
            f"{access_text(context, read)} has a run-time index, so `{memory.memory.name}` cannot be a plain "
            f"shift register; as a RAM that is rewritten whole it takes {area_text(context, memory.area)}",
            "read it at constant indices only; for a variable delay, use a ring buffer",
            subject=memory,
            needs_whole_kernel=True,
            topic=("ii", loop) if loop else None,
            once=True,
        )


@per_kernel
def _moving_taps(kernel: KernelEstimate) -> list[tuple[MemoryEstimate, Access]]:
    """Arrays in RAM that a loop shifts at constant indices, each with the read that keeps it there."""
    found = []
    for memory in kernel.memories:
        accesses = [access for unit in memory.units for access in unit.accesses]
        moves = sum(store.weight for store in accesses if store.region.source and _moves_along(store))
        read = next((access for access in accesses if access.terms and access.op == "load"), None)
        if read and moves >= _FEWEST_ELEMENTS and not memory.memory.shared:
            found.append((memory, read))
    return found


def _moves_along(store: Access) -> bool:
    loads = (source for value in store.data for source in value.args if isinstance(source, Access))
    return not store.terms and any(load.memory is store.memory and not load.terms for load in loads)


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

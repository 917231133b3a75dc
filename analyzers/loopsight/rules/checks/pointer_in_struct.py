"""Data is reached through a pointer that was itself read from global memory.

The compiler tracks which buffer each pointer argument leads to. Of a pointer loaded from memory
it knows nothing, and `restrict` on the field is lost. Every access through it might touch any
buffer. So its accesses are not merged into wide ones, each gets a unit of its own with a port
on the arbiter in front of DDR, and each store must be acknowledged before the next load starts.
One such design measured 1% memory efficiency.

Pass the pointer as a kernel argument of its own. The struct can still be assembled inside the
kernel, at no cost; so can a SYCL functor or lambda hold pointers.

## Example

```opencl
typedef struct { int length; global int *restrict data; } list_t;

kernel void increment(global const list_t *restrict from, global const list_t *restrict to) {
    list_t in = *from, out = *to;
    for (int i = 0; i < in.length; i++)
        out.data[i] = in.data[i] + 1;
}
```

## Instead

```opencl
typedef struct { int length; global int *restrict data; } list_t;

kernel void increment(global int *restrict from, global int *restrict to, int length) {
    list_t in = {length, from}, out = {length, to};
    for (int i = 0; i < in.length; i++)
        out.data[i] = in.data[i] + 1;
}
```
"""

from collections.abc import Iterator

from loopsight.dataflow.graph import Memory
from loopsight.ir.types import Pointer, Struct
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import repeats
from loopsight.rules.messages import names
from loopsight.rules.recurrences import slow_loops
from loopsight.rules.thresholds import TIME_SHARE
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    by_struct: dict[Struct | None, list[Lsu]] = {}
    for unit in kernel.units:
        if unit.memory.loaded_at:
            by_struct.setdefault(unit.memory.enclosing_struct, []).append(unit)
    for holder, units in by_struct.items():
        yield _problem(context, kernel, holder, units)


def _problem(context: Context, kernel: KernelEstimate, holder: Struct | None, units: list[Lsu]) -> Problem:
    memories = list(dict.fromkeys(unit.memory for unit in units))
    stalled = {loop: worst.ii for loop, (worst, *_) in slow_loops(kernel, "loaded-pointer")}
    fields = [field for field in holder.fields if isinstance(field.type, Pointer)] if holder else []
    saving = context.timing_of(kernel).saving(Change(dict.fromkeys(stalled, 1), frozenset(units)))
    is_hot = len(units) > 1 or any(repeats(kernel, unit.region) for unit in units)
    pointers = names(memory.name for memory in memories)
    pointers = (
        f"{pointers} {'is' if len(memories) == 1 else 'are'}" if holder else f"the pointers in {pointers} are"
    )
    ports = count(sum(unit.count for unit in units), "LSU")
    effect = (
        f": the loop starts an iteration every {count(max(stalled.values()), 'cycle')}" if stalled else ""
    )
    return Problem(
        "warning" if is_hot else "info",
        units[0].span,
        f"{pointers} read from memory, so the compiler cannot tell which buffer is meant, even with "
        f"`restrict`. It wires {ports} through arbitration to all global memory, and keeps each access "
        f"in order with every store{effect}",
        f"{_remedy(holder, memories)}; no attribute brings back what the compiler has lost",
        [
            *((field.span, f"`{field.name}` is the pointer in the struct") for field in fields),
            *((memory.loaded_at, "the pointer is read here") for memory in memories if memory.loaded_at),
        ],
        memories[0],
        share=saving if saving >= TIME_SHARE else None,
    )


def _remedy(holder: Struct | None, memories: list[Memory]) -> str:
    if holder is None or any(memory.type is holder for memory in memories):
        return "keep the data in one buffer, pass that to the kernel, and store offsets in place of pointers"
    which = "it" if len(memories) == 1 else "each"
    return f"pass {which} as a kernel argument of its own, and assemble `{holder.name}` inside the kernel"

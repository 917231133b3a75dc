"""Successive accesses to global memory skip over data, so most of what DDR moves is thrown away.

On an Arria 10 board, DDR moves 64 bytes at a time, and is fastest in long bursts. A `float` read from
every row of a matrix uses 4 of those bytes and starts a new burst each time. Unrolling makes it worse:
accesses that are not neighbours cannot share a unit.

Let the innermost loop, or dimension 0 of an NDRange, run along the last index. Where both
orders are needed, as in a transpose, copy a tile on chip in order and read it there. Keep a
field that is read alone in an array of its own.

See "Contiguous Memory Accesses" in Intel's Best Practices Guide.

## Example

```opencl
kernel void negate(global const float *restrict in, global float *restrict out) {
    for (int x = 0; x < 1024; x++)
        for (int y = 0; y < 1024; y++)
            out[y * 1024 + x] = -in[y * 1024 + x];
}
```

## Instead

```opencl
kernel void negate(global const float *restrict in, global float *restrict out) {
    for (int y = 0; y < 1024; y++)
        for (int x = 0; x < 1024; x++)
            out[y * 1024 + x] = -in[y * 1024 + x];
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.describe import describe
from loopsight.analyses.flow import is_work_item_id
from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Node, Region
from loopsight.ir.types import Struct
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of, source_trips
from loopsight.rules.lsus import busy_units, efficiency_text, leaves_gaps, step_name
from loopsight.rules.messages import access_text, single_task_text
from loopsight.source.figures import count
from loopsight.timing.results import Change

_FEW_STREAMS = 8


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for units in busy_units(kernel, "strided"):
        skipping = [unit for unit in units if leaves_gaps(unit, units)]
        if not skipping or not (stride := skipping[0].pattern.stride):
            continue
        first = skipping[0]
        yield Problem(
            "warning",
            first.span,
            f"{access_text(context, first.accesses[0])} moves by {_stride_text(first, stride)} from one "
            f"{step_name(kernel, first)} to the next{efficiency_text(context, kernel, first)}",
            _remedy(context, kernel, first, stride),
            [(unit.span, "strided too") for unit in skipping if unit.span != first.span],
            first,
            what_if=Change(ideal_units=frozenset(skipping)),
            topic=("ddr", first.region),
        )


def _stride_text(unit: Lsu, stride: Polynomial) -> str:
    size = unit.memory.type.size
    if stride.constant is not None:
        elements, rest = divmod(abs(stride.constant), size)
        return count(abs(stride.constant), "byte") if rest or elements < 2 else count(elements, "element")
    if stride.divisor % size:
        return f"`{describe(stride)}` bytes"
    return (
        f"`{describe(Polynomial({term: factor // size for term, factor in stride.terms.items()}))}` elements"
    )


def _remedy(context: Context, kernel: KernelEstimate, unit: Lsu, stride: Polynomial) -> str:
    name, element, step = unit.memory.name, unit.memory.type, step_name(kernel, unit)
    if isinstance(element, Struct) and stride.constant == element.size:
        return f"keep the fields that this loop uses in an array apart from the rest of `{element.name}`"
    loop = loop_of(kernel, unit.region)
    if step == "work-item" and loop and _is_contiguous_along(unit, unit.region.iteration):
        task = f"make it a {single_task_text(context)}, which runs along each row"
        is_narrow = 8 * unit.used_bytes < context.target.board.port_bits
        return f"unroll its loop until it moves a whole DDR word at once, or {task}" if is_narrow else task
    axis = next((each for each in _other_axes(unit, step) if _is_contiguous_along(unit, each)), None)
    if axis and axis.op == "iteration" and loop and 0 < (trips := source_trips(loop) or 0) <= _FEW_STREAMS:
        return f"unroll all {trips} iterations of its loop, so that each runs along a row of its own"
    if axis is None or (axis.op == "iteration" and not _may_move_inwards(kernel, axis.region, unit.region)):
        remedy = f"lay `{name}` out in the order in which it is used, or move it through an on-chip tile"
    elif rival := _needs_this_order(kernel, unit, axis):
        remedy = f"move `{name}` through an on-chip tile: the other order would hurt `{rival.memory.name}`"
    elif axis.op == "iteration" and axis.region.source:
        remedy = f"make the loop at line {context.line(axis.region.source.header)} the innermost"
        carried = (phi for phi in unit.region.phis if not kernel.facts.evolution.is_counter(phi))
        if held := next((phi.name for phi in carried if phi.name), None):
            remedy += f", with an array on chip in place of `{held}`"
    else:
        remedy = (
            f"swap the ids, so that the {'last' if context.is_sycl else 'first'} dimension runs along a row"
        )
    return f"{remedy}; unrolling will not help"


def _may_move_inwards(kernel: KernelEstimate, outer: Region, inner: Region) -> bool:
    """Not past a loop whose bounds follow it, nor if its iterations may pass values on through a buffer."""
    trips = kernel.facts.evolution.trips(inner)
    if trips and outer.iteration in trips.distance.symbols:
        return False
    loop = loop_of(kernel, outer)
    return not (loop and any(each.certainty == "proven" for each in loop.dependences))


def _other_axes(unit: Lsu, step: str) -> list[Node]:
    """The enclosing loops' counters, or the other dimensions' ids, that could run fastest instead."""
    symbols = sorted(unit.pattern.address.symbols, key=lambda symbol: -symbol.id)
    if step == "work-item":
        return [symbol for symbol in symbols if is_work_item_id(symbol) and symbol.value]
    return [symbol for symbol in symbols if symbol.op == "iteration" and symbol.region is not unit.region]


def _is_contiguous_along(unit: Lsu, axis: Node) -> bool:
    step = unit.pattern.address.split(axis)[0].constant
    return step is not None and abs(step) <= max(unit.used_bytes, unit.memory.type.size)


def _needs_this_order(kernel: KernelEstimate, unit: Lsu, axis: Node) -> Lsu | None:
    streams = (other for group in busy_units(kernel, "contiguous") for other in group)
    moved = (other for other in streams if other.region is unit.region and other.op != unit.op)
    return next((other for other in moved if not _is_contiguous_along(other, axis)), None)

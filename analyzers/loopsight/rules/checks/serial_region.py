"""Only one iteration of an outer loop at a time can be in an inner loop.

The inner loop changes a value that the outer loop carries, so its pipeline must empty before
the next outer iteration enters. The outer loop is still reported as pipelined, which hides the
cost. It is large when the inner loop is short.

Let the inner loop work on a variable of its own, and merge that into the carried one
afterwards. If an array is the cause, declare it inside the outer loop, so that each iteration
gets a copy.

See "Removing Loop-Carried Dependency" in Intel's Best Practices Guide.

## Example

```opencl
kernel void total(global const int *restrict x, global int *restrict out, int rows) {
    int sum = 0;
    for (int r = 0; r < rows; r++) {
        #pragma unroll 1
        for (int c = 0; c < 20; c++)
            sum += x[r * 20 + c] * x[c];
        sum += r;
    }
    *out = sum;
}
```

## Instead

```opencl
kernel void total(global const int *restrict x, global int *restrict out, int rows) {
    int sum = 0;
    for (int r = 0; r < rows; r++) {
        int row = 0;
        #pragma unroll 1
        for (int c = 0; c < 20; c++)
            row += x[r * 20 + c] * x[c];
        sum += row + r;
    }
    *out = sum;
}
```
"""

from collections.abc import Iterator

from loopsight.dataflow.graph import Access, Memory, Region
from loopsight.model.estimates import KernelEstimate, LoopEstimate, SerialRegion
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of, loops_within, source_trips
from loopsight.rules.messages import directive_text, names
from loopsight.rules.recurrences import facts_behind, kind_of
from loopsight.rules.thresholds import SHORT_LOOP
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        serials = [s for s in loop.serial_regions if kind_of(s.dependence) in ("value", "memory")]
        regions = dict.fromkeys(region for serial in serials for region in serial.loops)
        inner = loops_within(kernel, regions)
        if not inner:
            continue
        admitted = f"{count(serials[0].distance, 'outer iteration')} at a time"
        problem = _waiting(context, kernel, loop, serials, inner)
        problem.notes = [(r.source.header, admitted) for r in regions if r.source]
        yield _rolled_shift(context, kernel, loop, list(regions)) or problem


def _waiting(
    context: Context,
    kernel: KernelEstimate,
    loop: LoopEstimate,
    serials: list[SerialRegion],
    inner: list[LoopEstimate],
) -> Problem:
    carried = [serial.name for serial in serials]
    slow = [each for each in inner if any(r.name in carried for r in each.recurrences)]
    could_interleave = slow if context.target.compiler.interleaves else []
    wait = count(sum(each.latency for each in inner), "cycle")
    awaited = "the last one" if serials[0].distance == 1 else f"the one {serials[0].distance} before it"
    return Problem(
        "warning",
        loop.source.header,
        f"each iteration waits about {wait} for {awaited} to leave the inner "
        f"{'loop, which changes' if len(inner) == 1 else 'loops, which change'} {names(carried)}",
        _unrolling(inner) + _remedy(context, kernel, serials[0]),
        subject=loop,
        rests_on=facts_behind(kernel, loop),
        what_if=Change(ii={loop: loop.ii or 1, **dict.fromkeys(could_interleave, 1)}),
        cause=serials[0].span,
        needs_whole_kernel=True,
        topic=("ii", slow[0]) if slow else None,
        is_echo=True,
    )


def _rolled_shift(
    context: Context, kernel: KernelEstimate, outer: LoopEstimate, regions: list[Region]
) -> Problem | None:
    """A shift register that lacks its `unroll` costs all the time of its loop, not only the wait for it."""
    for region in regions:
        loop, memory = loop_of(kernel, region), _shifted(region)
        if loop and memory and (trips := source_trips(loop)):
            timing = context.timing_of(kernel).of_loop(loop)
            return Problem(
                "warning",
                outer.source.header,
                f"each iteration waits {count(trips / loop.unroll + loop.latency, 'cycle')} for the "
                f"inner loop to shift `{memory.name}` through RAM",
                f"unroll that loop fully, so that `{memory.name}` becomes a shift register",
                [(loop.source.header, "this moves one element at a time")],
                outer,
                share=timing.share if timing else None,
                needs_whole_kernel=True,
            )
    return None


def _shifted(region: Region) -> Memory | None:
    """The on-chip array, if all that the loop does is to move its elements along by a fixed distance."""
    match region.body:
        case [Access(op="load") as load, Access(op="store") as store] if load.memory is store.memory:
            is_copy = all(load in value.args for value in store.data)
            if is_copy and load.memory.space == "local" and load.terms == store.terms:
                return load.memory
    return None


def _unrolling(inner: list[LoopEstimate]) -> str:
    trips = source_trips(inner[0]) if len(inner) == 1 else None
    if trips is None or trips > SHORT_LOOP:
        return ""
    return f"unroll the inner loop's {count(trips, 'iteration')} fully; or "


def _remedy(context: Context, kernel: KernelEstimate, serial: SerialRegion) -> str:
    name, ivdep = serial.name, directive_text(context, "ivdep")
    memory = serial.dependence and kernel.facts.settled(serial.dependence)
    uses = (use for use in kernel.graph.dynamic_registers if use.variable.span == serial.span)
    is_indexed = any(region.holds(use.node.region) for use in uses for region in serial.loops)
    if is_indexed or (memory and memory.certainty != "disproved" and memory.later.memory.space == "local"):
        return (
            f"if no iteration needs what the last one left in `{name}`, declare it inside this loop; "
            "otherwise merge the nest into one loop"
        )
    if memory is None:
        return f"let the inner loop work on a variable of its own, and combine that with `{name}` afterwards"
    if memory.certainty == "disproved":
        return f"put {ivdep} on this loop: it is safe for `{name}`"
    if all(not memory.loop.holds(node.region) for node, _ in memory.earlier.terms + memory.later.terms):
        return f"keep this element of `{name}` in a private variable, and store it once after the loop"
    if memory.certainty == "proven":
        return f"keep the elements of `{name}` that are used again on chip"
    return f"if its iterations never touch the same element of `{name}`, put {ivdep} on this loop"

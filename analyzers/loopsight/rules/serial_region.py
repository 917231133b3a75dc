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

from loopsight.model.costs import costs_in
from loopsight.model.estimates import KernelEstimate, LoopEstimate, SerialRegion
from loopsight.rules.finding import Problem
from loopsight.rules.support.context import Context
from loopsight.rules.support.loops import loops_within
from loopsight.rules.support.recurrences import kind_of
from loopsight.rules.support.thresholds import SHORT_LOOP
from loopsight.rules.support.wording import directive_text, names
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        serials = [s for s in loop.serial_regions if kind_of(s.dependence) in ("value", "memory")]
        if not serials or loop.status != "pipelined":
            continue
        regions = dict.fromkeys(region for serial in serials for region in serial.loops)
        inner = loops_within(kernel, regions)
        carried = [serial.name for serial in serials]
        slow = [each for each in inner if any(r.name in carried for r in each.recurrences)]
        could_interleave = slow if costs_in(context.target.release).behaviour.interleaves else []
        wait = count(sum(each.latency for each in inner), "cycle")
        yield Problem(
            "info" if slow else "warning",
            loop.source.header,
            f"each iteration waits about {wait} for the last one to leave the inner "
            f"{'loop, which changes' if len(regions) == 1 else 'loops, which change'} {names(carried)}"
            + (", and cannot use its idle cycles" if could_interleave else ""),
            _unrolling(inner) + _remedy(context, serials[0]),
            [(region.source.header, "one outer iteration at a time") for region in regions if region.source],
            loop,
            cure=Change(ii={loop: loop.ii or 1, **dict.fromkeys(could_interleave, 1)}),
            cause=serials[0].span,
        )


def _unrolling(inner: list[LoopEstimate]) -> str:
    trips = inner[0].trips.constant if len(inner) == 1 and inner[0].trips else None
    if trips is None or trips * inner[0].unroll > SHORT_LOOP:
        return ""
    return f"unroll the inner loop's {count(trips * inner[0].unroll, 'iteration')} fully; or "


def _remedy(context: Context, serial: SerialRegion) -> str:
    if serial.dependence is None:
        return (
            "let the inner loop work on a variable of its own, "
            f"and combine that with `{serial.name}` afterwards"
        )
    ivdep = directive_text(context, "ivdep")
    if serial.dependence.certainty == "disproved":
        return f"put {ivdep} on this loop: it is safe for `{serial.name}`"
    if serial.dependence.later.memory.space == "local":
        return (
            f"if no iteration needs what the last one left in `{serial.name}`, declare it inside this loop; "
            "otherwise merge the nest into one loop"
        )
    if serial.dependence.certainty == "proven":
        return f"keep the elements of `{serial.name}` that are used again on chip"
    return f"if its iterations never touch the same element of `{serial.name}`, put {ivdep} on this loop"

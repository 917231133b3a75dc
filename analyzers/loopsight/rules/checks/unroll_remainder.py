"""An unroll factor does not divide the loop's trip count.

The last iteration then runs with idle lanes, and every lane needs a test of its own. Accesses
under those tests often cannot be merged into one wide access. A factor that divides the count
does the same work with less.

See "Unrolling a Loop" in Intel's Programming Guide.

## Example

```opencl
kernel void twice(global int *restrict x, int rows) {
    for (int r = 0; r < rows; r++) {
        #pragma unroll 8
        for (int c = 0; c < 20; c++)
            x[32 * r + c] *= 2;
    }
}
```

## Instead

```opencl
kernel void twice(global int *restrict x, int rows) {
    for (int r = 0; r < rows; r++) {
        #pragma unroll 4
        for (int c = 0; c < 20; c++)
            x[32 * r + c] *= 2;
    }
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of
from loopsight.rules.unrolling import even_factor, unrollings
from loopsight.source.figures import count, listing, percent


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for unrolling in unrollings(kernel):
        factor, trips, region = unrolling.factor, unrolling.trips, unrolling.copies[0].region
        if not trips or trips % factor == 0 or not region or not (loop := loop_of(kernel, region)):
            continue
        spare = -trips % factor
        idle = spare / (trips + spare)
        timing = context.timing_of(kernel).of_loop(loop)
        choices = dict.fromkeys(even_factor(most, trips) for most in (factor, 2 * factor - 1))
        divisors = [str(choice) for choice in choices if choice > 1]
        pad = f"pad the loop to {count(trips + spare, 'iteration')}"
        yield Problem(
            "warning",
            unrolling.directive.span,
            f"factor {factor} does not divide {count(trips, 'iteration')}, so every lane needs its own test "
            f"and {percent(idle)} of the lanes' work is idle",
            f"unroll by {listing(divisors, 'or')}, or {pad}" if divisors else pad,
            subject=loop,
            share=idle * timing.share if timing else 0,
        )

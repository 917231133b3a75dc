"""`max_interleaving` keeps a slow inner loop idle that could work on several outer iterations at once.

An inner loop with an II of 20 uses one cycle in twenty. If its trip count is the same each time
and the outer iterations do not depend on each other, the compiler fills the other cycles with
them. `max_interleaving(1)` forbids that. It saves a little area, which is worth it only in a loop
that takes little of the time.

See Intel's tutorial "max_interleaving".

## Example

```opencl
kernel void grow(global float *restrict mass, int ponds) {
    for (int p = 0; p < ponds; p++) {
        float m = p;
        #pragma max_interleaving 1
        for (int day = 0; day < 365; day++)
            m += sqrt(m);
        mass[p] = m;
    }
}
```

## Instead

```opencl
kernel void grow(global float *restrict mass, int ponds) {
    for (int p = 0; p < ponds; p++) {
        float m = p;
        for (int day = 0; day < 365; day++)
            m += sqrt(m);
        mass[p] = m;
    }
}
```
"""

from collections.abc import Iterator

from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        directive = find_directive(loop.source.directives, "max_interleaving")
        if directive and loop.ii and loop.interleaving < loop.most_interleaving:
            yield Problem(
                "warning",
                directive.span,
                f"this leaves a loop with II {loop.ii} idle for {loop.ii - loop.interleaving} of every "
                f"{count(loop.ii, 'cycle')}, which other iterations of the outer loop could use",
                "remove the directive",
                subject=directive,
                what_if=Change(lifted=frozenset([(loop.source, "interleaving")])),
            )

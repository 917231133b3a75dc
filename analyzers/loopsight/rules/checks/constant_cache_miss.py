"""A `__constant` buffer does not fit the constant cache, and its misses waste DDR's bandwidth.

All kernels share one cache, of 16 KB unless `-const-cache-bytes` says otherwise. It is built for
hits: each miss fetches a whole word of DDR for one element.

Keep `__constant` for small tables. Declare larger data `__global const` and read it in order, or copy the
part that is used on chip.

See "Constant Cache Memory" in Intel's Best Practices Guide.

## Example

```opencl
kernel void column(constant float *restrict table, global float *restrict out) {
    for (int i = 0; i < 65536; i++)
        out[i] = table[i * 32];
}
```

## Instead

```opencl
kernel void column(global const float *restrict transposed, global float *restrict out) {
    for (int i = 0; i < 65536; i++)
        out[i] = transposed[i];
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import repeats
from loopsight.rules.lsus import efficiency_text
from loopsight.rules.messages import access_text
from loopsight.rules.thresholds import WASTEFUL
from loopsight.source.figures import size
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    units = context.timing_of(kernel).units
    missing = [own.unit for own in units if own.unit.style == "constant" and own.efficiency < WASTEFUL]
    for unit in missing:
        # Where data picks the element, only the host knows whether the table is large.
        if repeats(kernel, unit.region) and unit.pattern.kind in ("strided", "irregular"):
            yield Problem(
                "warning",
                unit.span,
                f"{access_text(context, unit.accesses[0])} reaches over more than the "
                f"{size(context.target.constant_cache_bytes)} of the constant cache"
                + efficiency_text(context, kernel, unit),
                f"lay `{unit.memory.name}` out in the order in which it is read, or copy a part on chip",
                subject=unit,
                what_if=Change(ideal_units=frozenset(missing)),
                cause=unit.memory,
                topic=("ddr", unit.region),
            )

"""The design uses a control, a flag or a construct that the estimate leaves out.

The code is sound, and the vendor's compiler obeys it. The finding says what loopsight does
instead, so that you know which figures to doubt. There is nothing to mend, and it may be
silenced like any other.

## Example

```opencl
__attribute__((use_stall_enable_clusters))
kernel void twice(global int *restrict x, int n) {
    for (int i = 0; i < n; i++) x[i] *= 2;
}
```

## Instead

```opencl
// loopsight: ignore[not-modelled]
__attribute__((use_stall_enable_clusters))
kernel void twice(global int *restrict x, int n) {
    for (int i = 0; i < n; i++) x[i] *= 2;
}
```
"""

from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.notices import notices
from loopsight.source.figures import listing


def check_design(context: Context) -> Iterator[Problem]:
    for notice in notices(context, "unmodelled"):
        yield Problem("info", notice.span, notice.message, notice.remedy, cause=notice.message)
    flags = context.target.unmodelled_flags
    if flags and context.design.kernels:
        message = f"the figures are those of a build without {listing([f'`{flag}`' for flag in flags])}"
        yield Problem(
            "info", context.design.kernels[0].name_span, f"{message}, which loopsight does not model"
        )

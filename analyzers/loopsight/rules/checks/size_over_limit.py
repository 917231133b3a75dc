"""A size is greater than the limit that the kernel is built for.

Line buffers and tiles have a fixed size. `optimize` names each such maximum and marks it with the comment
`// loopsight: limit of NAME`, which you may also write yourself after a `#define` or a `constexpr`. With a
larger argument the kernel overruns its arrays and computes wrongly. The size comes from `--param`, a comment
or the host.

## Example

```opencl
// loopsight: n=5000
#define MAX_N 4096  // loopsight: limit of n

kernel void reverse(global int *restrict data, int n) {
    int copy[MAX_N];
    for (int i = 0; i < n; i++)
        copy[i] = data[i];
    for (int i = 0; i < n; i++)
        data[i] = copy[n - 1 - i];
}
```

## Instead

```opencl
// loopsight: n=5000
#define MAX_N 8192  // loopsight: limit of n

kernel void reverse(global int *restrict data, int n) {
    int copy[MAX_N];
    for (int i = 0; i < n; i++)
        copy[i] = data[i];
    for (int i = 0; i < n; i++)
        data[i] = copy[n - 1 - i];
}
```
"""

import re
from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.source.lines import LineIndex
from loopsight.timing.bindings import LIMIT_COMMENT

LIMIT = re.compile(rf"(\w+)[ \t=]+(\d+);?[ \t]*//[ \t]*{LIMIT_COMMENT} (\w+)")


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if not context.ask(_states_limits):
        return
    place = context.locate(kernel.kernel.span)
    text = context.design.sources.texts[place.path]
    for limit in LIMIT.finditer(text):
        constant, most, name = limit.groups()
        size = dict(context.bindings(kernel).values).get(name, 0)
        if size > int(most) and _is_used(constant, text, place.start, place.end):
            yield Problem(
                "error",
                LineIndex(text).locate(place.path, *limit.span(2)),
                f"`{name}` is {size:,.0f}, but `{kernel.kernel.name}` is built for at most {int(most):,}",
                f"raise `{constant}` to {size:.0f} or more",
            )


def _states_limits(context: Context) -> bool:
    return any(LIMIT_COMMENT in text for text in context.design.sources.texts.values())


def _is_used(constant: str, text: str, start: int, end: int) -> bool:
    """By the kernel, or by a macro that it uses."""
    derived = re.findall(rf"#\s*define\s+(\w+)[ \t].*\b{constant}\b", text)
    return bool(re.search(rf"\b(?:{'|'.join([constant, *derived])})\b", text[start:end]))

"""Part of the code could not be read, so the estimates are lower bounds.

A header or a macro is missing, a launch leads to no kernel, a `// loopsight:` comment or a
value in `params` matches no argument, or the code uses something that loopsight does not know. Where you can
supply what is missing, this is a warning that says how; otherwise it is an info.

Each cause is reported once, and the rest of the file is still analysed. Until the code can be
read whole, no estimate is an error, and nothing is said of code under a directive that lacks
its value. Silencing the finding does not make the analysis complete.

Sizes usually come from the build: give macros with `-DNAME=VALUE` and header folders with
`-I DIR`, or put them in `loopsight.toml`. Standard, SYCL and vendor headers are never needed.

## Example

```opencl
kernel void scale(global float *restrict x) {
    for (int i = 0; i < LENGTH; i++)
        x[i] *= 2.0f;
}
```

## Instead

```opencl
#ifndef LENGTH
#define LENGTH 4096
#endif

kernel void scale(global float *restrict x) {
    for (int i = 0; i < LENGTH; i++)
        x[i] *= 2.0f;
}
```
"""

from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity


def check_design(context: Context) -> Iterator[Problem]:
    for gap in (gap for gap in context.gaps if not gap.is_error):
        severity: Severity = "warning" if gap.remedy else "info"
        yield Problem(severity, gap.location, gap.message, gap.remedy, subject=gap, cause=gap.message)

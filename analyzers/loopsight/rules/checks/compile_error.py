"""The vendor's front end refuses this code.

OpenCL C is checked as a compiler checks it: syntax, names, types, argument counts, `const`,
address spaces, kernel signatures and recursion, in every function whether or not it is called.
In SYCL only recursion is reported; use clangd for the rest. After a syntax error the rest of that
function is not checked, and the other kernels keep their figures.

A name that a `-D` option or a missing header may supply is `incomplete-analysis` instead. What only
recent releases refuse, such as an integer given for a pointer, is let pass if `--compiler` names an
older one. For OpenCL C 2.0, pass `-cl-std=CL2.0` in `--flags`.

An OpenCL pipe with only one end is a warning, as the other may be in a file that was not named.

## Example

```opencl
kernel void copy(global const float *restrict x, global float *restrict y, int n) {
    for (int i = 0; i < n; i++)
        x[i] = y[i];
}
```

## Instead

```opencl
kernel void copy(global const float *restrict x, global float *restrict y, int n) {
    for (int i = 0; i < n; i++)
        y[i] = x[i];
}
```
"""

from collections.abc import Iterator

from loopsight.ir.expressions import ChannelRead, ChannelWrite
from loopsight.ir.walk import walk
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem


def check_design(context: Context) -> Iterator[Problem]:
    for gap in context.gaps:
        if gap.is_error:
            yield Problem("error", gap.location, gap.message, gap.remedy, subject=gap, is_certain=True)
    if context.is_complete:
        yield from _lone_pipes(context)


def _lone_pipes(context: Context) -> Iterator[Problem]:
    pipes = [each for each in context.design.channels if each.is_argument and not each.external]
    nodes = [
        node for kernel in context.design.kernels if pipes for node in walk(kernel.body, into_calls=True)
    ]
    read = {node.channel.name for node in nodes if isinstance(node, ChannelRead)}
    written = {node.channel.name for node in nodes if isinstance(node, ChannelWrite)}
    for pipe in pipes:
        if pipe.name in read ^ written:
            yield Problem(
                "warning",
                pipe.span,
                f"no kernel {'writes' if pipe.name in read else 'reads'} the pipe `{pipe.name}`",
                "pipes are joined by name: give the argument at its other end the same one",
            )

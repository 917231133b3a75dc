"""The build is for a board, part or family that loopsight does not model.

The Arria 10 GX 1150 is modelled, on the built-in boards or on any board whose `board_spec.xml` names it.
For another target it stands in: II, area and time are an Arria 10's, and nothing is said of whether the
design fits. Dependencies, access patterns and deadlocks are mostly the same on every family.

The target comes from `--board`, from `device_model` in a `board_spec.xml`, or from `-board=` and
`-Xstarget=` among the build's flags. To accept the stand-in, ignore this code.

## Example

```opencl board=pac_s10
kernel void copy(global const int *restrict in, global int *restrict out) {
    for (int i = 0; i < 4096; i++)
        out[i] = in[i];
}
```

## Instead

```opencl board=pac_a10
kernel void copy(global const int *restrict in, global int *restrict out) {
    for (int i = 0; i < 4096; i++)
        out[i] = in[i];
}
```
"""

from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.source.figures import listing
from loopsight.targets.board import board_names


def check_design(context: Context) -> Iterator[Problem]:
    target = context.target
    if target.board.stands_in_for and context.design.kernels:
        yield Problem(
            "warning",
            context.design.kernels[0].name_span,
            f"the target is {target.board.stands_in_for}, which is not modelled: the figures are those of an "
            f"{target.device}, and nothing is said of whether the design fits",
            f"if the board has that device, set `board` to its board_spec.xml, "
            f"or to {listing(board_names(), 'or')}; otherwise ignore this code to accept the stand-in",
        )

"""The build is for a board, part or family that loopsight does not model.

Parts of the Arria 10, Stratix 10, Agilex 7, Cyclone V and Stratix V families are modelled, on the built-in
boards or on any board whose `board_spec.xml` names one. For another target, the usual part of its family
stands in, or else an Arria 10: II, area and time are that part's, and nothing is said of whether the design
fits. Dependencies, access patterns and deadlocks are mostly the same on every family.

The target comes from `--board`, from `device_model` in a `board_spec.xml`, or from `-board=` and
`-Xstarget=` among the build's flags. To accept the stand-in, ignore this code.

## Example

```opencl board=de5a_net_e1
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


def check_design(context: Context) -> Iterator[Problem]:
    target = context.target
    if target.board.stands_in_for and context.design.kernels:
        yield Problem(
            "warning",
            context.design.kernels[0].name_span,
            f"the target is {target.board.stands_in_for}, which is not modelled: the figures are those of "
            f"the {target.device}, and nothing is said of whether the design fits",
            "set `board` to its board_spec.xml, or to the ordering code of its part; "
            "otherwise ignore this code to accept the stand-in",
        )

"""Some work-items of a group skip a barrier that others wait at.

Every work-item of a group must reach the same barrier, and as often as the others. The hardware
counts arrivals, so if one stays away the kernel hangs, or work-items of different groups pass
together. A GPU often forgives an early `return`; an FPGA does not.

Take the barrier out of the condition, and guard the work before and after it. Give a loop around a
barrier a bound that all work-items share.

This is an error where work-items provably take different branches at the required work-group size. It
is a warning where that rests on arguments, data or the size of the launch.

## Example

```opencl
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void mirror(global const int *restrict in, global int *restrict out, int n) {
    local int tile[64];
    int id = get_global_id(0), l = get_local_id(0);
    if (id >= n) return;
    tile[l] = in[id];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = tile[63 - l];
}
```

## Instead

```opencl
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void mirror(global const int *restrict in, global int *restrict out, int n) {
    local int tile[64];
    int id = get_global_id(0), l = get_local_id(0);
    tile[l] = id < n ? in[id] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < n) out[id] = tile[63 - l];
}
```
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from loopsight.analyses.divergence import Divergence, divergence_above
from loopsight.analyses.flow import origins
from loopsight.dataflow.graph import Effect, Node
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.memo import per_kernel
from loopsight.timing.bindings import Bindings
from loopsight.timing.evaluation.inputs import Inputs
from loopsight.timing.evaluation.witnesses import Witnesses

_MOST_GROUPS = 6


@dataclass(frozen=True, slots=True)
class _Split:
    barrier: Effect
    cause: Divergence
    severity: Severity
    arrivals: tuple[int, int] | None = None
    """So many of so many work-items, where that was counted."""


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if kernel.kernel.kind != "ndrange" or all(e.op != "barrier" for e in kernel.graph.top.effects()):
        return
    for split in _splits(kernel, replace(context.bindings(kernel), trips=())):
        loop = split.cause.region.source if split.cause.kind == "trips" else None
        where = loop.header if loop else split.cause.test.span
        yield Problem(
            split.severity,
            split.barrier.span,
            f"only {split.arrivals[0]:,} of a group's {split.arrivals[1]:,} work-items reach this barrier"
            f"{' in some iterations' if loop else ''}, so it never opens"
            if split.arrivals
            else "if the work-items of a group part ways, some skip this barrier and it never opens",
            ("loop to a bound that all work-items share" if loop else "let every work-item get here")
            + ", and guard the work on each side of the barrier",
            [(where, "this depends on the id")],
            cause=where,
            needs_whole_kernel=True,
        )


@per_kernel
def _splits(kernel: KernelEstimate, bindings: Bindings) -> list[_Split]:
    inputs = Inputs(kernel.facts.evolution, bindings, nominal=1)
    barriers = (effect for effect in kernel.graph.top.effects() if effect.op == "barrier")
    causes = {each: list(divergence_above(inputs.evolution, each.region, each.guard)) for each in barriers}
    if not any(causes.values()):
        return []
    witnesses = Witnesses(inputs, _groups(inputs))
    splits = (_split(witnesses, barrier, own) for barrier, own in causes.items() if own)
    return list(filter(None, splits))


def _groups(inputs: Inputs) -> list[int]:
    """The first, the last, and those in which an id passes the value of an argument."""
    groups, before = {0}, 1
    for whole, part in zip(inputs.global_size, inputs.local_size, strict=True):
        groups |= {int(value) // part * before for value in inputs.values.values() if value > 0}
        before *= whole // part
    if not inputs.size_is_bound:
        return sorted(groups)[:_MOST_GROUPS]
    return sorted({*sorted(group for group in groups if group < before)[:_MOST_GROUPS], before - 1})


def _split(witnesses: Witnesses, barrier: Effect, causes: list[Divergence]) -> _Split | None:
    inputs, size = witnesses.inputs, witnesses.group_items
    runs = witnesses.reaching(barrier.region, barrier.guard)
    arrivals = np.bincount(runs.steps[runs.live], minlength=1)
    parted = [cause for cause in causes if _differs(witnesses, cause.operands)]
    if not (parted and arrivals.any()):
        return None
    read = inputs.origin_of_all(node for cause in parted for node in cause.operands)
    # A loop that steps by the group's size may well suit the size that the host uses.
    is_strided = all(cause.kind != "branch" for cause in parted) and any(
        n.op == "local_size" for n in read.nodes
    )
    is_guess = is_strided and not inputs.groups_are_bound
    # Work-items that come equally often, if in different iterations, still open the barrier.
    groups, rows = np.unique(runs.items[runs.live] // size, return_inverse=True)
    visits = np.bincount(rows * size + runs.items[runs.live] % size, minlength=len(groups) * size)
    is_even = not np.ptp(visits.reshape(-1, size), axis=1).any()
    if not is_even and len(short := arrivals[(arrivals > 0) & (arrivals < size)]):
        is_fixed = read.known and all(node.op not in ("argument", "global_size") for node in read.nodes)
        is_sure = is_fixed and find_directive(inputs.graph.kernel.directives, "reqd_work_group_size")
        severity: Severity = "error" if is_sure else "info" if is_guess else "warning"
        return _Split(
            barrier, parted[0], severity, (int(short[0]), size) if inputs.groups_are_bound else None
        )
    undecided = [cause for cause in parted if not inputs.origin(cause.test).known]
    return _Split(barrier, undecided[0], "info" if is_guess else "warning") if undecided else None


def _differs(witnesses: Witnesses, operands: tuple[Node, ...]) -> bool:
    """Whether the id still shows in them, as it does not in `id / 64` for groups of 64."""
    top = witnesses.inputs.graph.top
    points = witnesses.reaching(top, top.guard).points

    def is_settled(node: Node) -> bool:
        return node.region is top and witnesses.inputs.origin(node).known

    settled = filter(is_settled, origins(operands, stop=is_settled))
    found = (witnesses.values(node, points) for node in settled)
    return any(
        each is not None and np.ptp(each.reshape(-1, witnesses.group_items), axis=1).any() for each in found
    )

"""An index lies outside its array.

An FPGA has no memory protection. A write past the end of an on-chip array is dropped or wraps
round to another element, and a read gives any value. The emulator often hides this, as the bytes
next to the array exist there.

The finding names an execution in which it happens. It follows constants, loop counters and
work-item ids through helpers and pointers, checks each dimension of an array, and covers arrays of
channels. An index that rests on an argument or on data is left alone, and so is one under a test
that may keep it inside.

A write is an error. It is a warning if it needs a condition that cannot be decided, or sizes that
come from the host or the settings. A read is a warning, as its value may never be used, and an
info if the code then chooses between it and another value.

## Example

```opencl
kernel void delay(global const int *restrict in, global int *restrict out, int n) {
    int line[8] = {0};
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int s = 8; s > 0; s--)
            line[s] = line[s - 1];
        line[0] = in[i];
        out[i] = line[7];
    }
}
```

## Instead

```opencl
kernel void delay(global const int *restrict in, global int *restrict out, int n) {
    int line[8] = {0};
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int s = 7; s > 0; s--)
            line[s] = line[s - 1];
        line[0] = in[i];
        out[i] = line[7];
    }
}
```
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from loopsight.analyses.flow import is_work_item_id, origins
from loopsight.analyses.ranges import comparisons, unconverted
from loopsight.dataflow.graph import Node, Phi, Region, Subscript
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.design import Kernel
from loopsight.ir.queries import holder
from loopsight.ir.types import Array, Struct, Vector
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.memo import per_kernel
from loopsight.source.figures import count, listing
from loopsight.timing.bindings import Bindings
from loopsight.timing.evaluation.inputs import Inputs
from loopsight.timing.evaluation.witnesses import Executions, Witnesses


@dataclass(frozen=True, slots=True)
class _Overrun:
    subscript: Subscript
    index: int
    when: tuple[str, ...]
    """Such as "`i` is 8"."""
    is_sure: bool


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if not kernel.kernel.complete:  # A length that could not be read is a guess.
        return
    given = context.bindings(kernel)
    # Stated arguments serve estimates, and may be larger than any that the kernel is given.
    for overrun in _overruns(kernel, Bindings(global_size=given.global_size, local_size=given.local_size)):
        subscript, array = overrun.subscript, overrun.subscript.array
        is_host_sized = context.is_sycl and isinstance(array, Variable) and array.space == "local"
        is_sure = overrun.is_sure and subscript.is_write and not is_host_sized
        when = f" when {listing(overrun.when)}" if overrun.when else ""
        yield Problem(
            "error" if is_sure else "info" if _may_be_discarded(kernel, subscript) else "warning",
            subscript.span,
            f"{context.quote(subscript.span)} {'writes' if subscript.is_write else 'reads'} "
            f"at index {overrun.index}{when}, but the indices run from 0 to {subscript.length - 1}",
            _remedy(overrun),
            [(array.span, "declared here")] if array else [],
        )


def _may_be_discarded(kernel: KernelEstimate, subscript: Subscript) -> bool:
    """To read past an edge and then choose another value is an idiom, which saves the logic of a guard."""
    start, nodes = subscript.span[:2], list(kernel.graph.nodes())
    loads = {node for node in nodes if node.op == "load" and node.span[:2] == start}
    values = {node for node in nodes if node.op == "part" and node.args[0] in loads}
    users = [node for node in nodes if not values.isdisjoint(node.args)]
    return bool(users) and not subscript.is_write and all(node.op == "select" for node in users)


def _remedy(overrun: _Overrun) -> str:
    change = "correct the bound or guard the access" if overrun.when else "correct the index"
    if overrun.index < 0 or overrun.index >= 1 << 31:
        return change
    return f"{change}, or make room for {count(overrun.index + 1, 'element')}"


@per_kernel
def _overruns(kernel: KernelEstimate, launch: Bindings) -> list[_Overrun]:
    if not kernel.graph.is_rolled and not any(_may_overrun(kernel, node) for node in kernel.facts.code.nodes):
        return []
    # An unrolled lane's tests no longer show that they are about its counter.
    facts = kernel.facts if kernel.graph.is_rolled else kernel.facts.rolled()
    inputs = Inputs(facts.evolution, launch, nominal=1)
    doubtful = [each for each in facts.graph.subscripts if not _is_seen_inside(inputs, each)]
    if not doubtful:
        return []
    witnesses = Witnesses(inputs, _groups(inputs))
    return [overrun for each in doubtful if (overrun := _overrun(witnesses, each))]


def _may_overrun(kernel: KernelEstimate, node: object) -> bool:
    """By the source's own ranges, which spare most kernels a second graph."""
    match node:
        case ir.Index(base=ir.Expression(type=Array(length=length) | Vector(lanes=length)), index=index):
            low, high = kernel.facts.code.range_of(index)
            return length is not None and not 0 <= low <= high < length
        case ir.AddressOf(place=place):
            return (whole := holder(place)) is not None and isinstance(whole.type, Array | Struct)
        case ir.ChannelRead(indices=indices) | ir.ChannelWrite(indices=indices):
            return bool(indices)
    return False


def _groups(inputs: Inputs) -> list[int]:
    if not inputs.groups_are_bound:
        return []
    return sorted({0, inputs.work_items // math.prod(inputs.local_size) - 1}) if inputs.size_is_bound else [0]


def _is_seen_inside(inputs: Inputs, subscript: Subscript) -> bool:
    ends = [
        sorted(end * scale for end in inputs.evolution.ranges.of(node)) for node, scale in subscript.terms
    ]
    low, high = (subscript.offset + sum(pair[side] for pair in ends) for side in (0, 1))
    return low >= 0 and high + subscript.width <= subscript.length * subscript.grain


def _overrun(witnesses: Witnesses, subscript: Subscript) -> _Overrun | None:
    nodes = [node for node, _ in subscript.terms]
    if not witnesses.inputs.origin_of_all(nodes).known:
        return None
    runs = witnesses.reaching(subscript.region, subscript.guard)
    starts = np.full(len(runs.live), subscript.offset)
    for node, scale in subscript.terms:
        if (values := witnesses.values(node, runs.points)) is None:
            return None
        starts = starts + values * scale
    indices = np.where(starts < 0, starts, starts + subscript.width - 1) // subscript.grain
    excess = np.where(runs.live, np.maximum(-indices, indices - subscript.length + 1), 0)
    tests = [test for test in runs.undecided if not _is_about_counts(witnesses.inputs, test)]
    movers = _movers(nodes)
    # Constant propagation hides whether a test is about the same variable as the index.
    is_folded = not movers and not subscript.is_literal and any(not _trims(test) for test in tests)
    if excess.max() <= 0 or is_folded or any(_may_protect(test, movers) for test in runs.undecided):
        return None
    at = int(excess.argmax())
    kernel = witnesses.inputs.graph.kernel
    is_real = not runs.items[at] or (_requires_size(kernel) and runs.items[at] < witnesses.group_items)
    is_sure = bool(is_real) and not tests
    return _Overrun(subscript, int(indices[at]), tuple(_circumstances(witnesses, runs, at, nodes)), is_sure)


def _movers(nodes: Iterable[Node]) -> set[Region]:
    """The loops whose iterations they change with; the kernel's body stands for the work-items."""
    moving = ("iteration", "phi", "group_id")
    return {node.region for node in origins(nodes) if node.op in moving or is_work_item_id(node)}


def _may_protect(test: Node, movers: set[Region]) -> bool:
    return not _trims(test) and not movers.isdisjoint(_movers([test]))


def _trims(test: Node) -> bool:
    """`id < n` only trims the last group, and leaves the others whole."""
    return any(
        op == "lt" and unconverted(left).op == "global_id" and not _movers([right])
        for op, left, right in comparisons(test)
    )


def _is_about_counts(inputs: Inputs, test: Node) -> bool:
    """Whether it only asks that a loop runs at all."""
    conditions = (loop.source.condition for loop in inputs.graph.top.regions() if loop.source)
    return any(condition and condition.span == test.span for condition in conditions)


def _requires_size(kernel: Kernel) -> bool:
    return find_directive(kernel.directives, "reqd_work_group_size") is not None


def _circumstances(witnesses: Witnesses, runs: Executions, at: int, nodes: list[Node]) -> Iterator[str]:
    named: dict[str, Node] = {}
    for node in origins(nodes):
        if isinstance(node, Phi) and node.variable and node.variable.type == node.type:
            named.setdefault(f"`{node.variable.name}`", node)
        elif is_work_item_id(node):
            named.setdefault(
                f"the {node.op.replace('_', ' ')}" + f" in dimension {node.value}" * bool(node.value), node
            )
    for name, node in named.items():
        if (
            node.region.holds(runs.points.region)
            and (values := witnesses.values(node, runs.points)) is not None
        ):
            yield f"{name} is {values[at]}"

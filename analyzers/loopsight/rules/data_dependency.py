"""A loop cannot start an iteration every cycle, because each needs a value from the one before.

The initiation interval (II) is the number of cycles between the starts of two iterations. It
cannot be less than the time that the slowest carried value takes to come round: about 10 cycles
for a `double` add. A loop with II 10 takes ten times as long. Unrolling does not help, as it
lengthens the chain too.

The cure depends on what the chain is:

- a `float` sum: let a DSP block keep it: start at zero, update it once and unconditionally in
  each iteration, and add any start value after the loop.
- any other sum or product: keep as many partial results as the chain has cycles, in a shift
  register, and combine them after the loop. This changes rounding.
- the exit test: count iterations instead, or let the loop speculate.
- a true recurrence: move all that does not need the carried value off the chain, or let several
  independent problems take turns.

See "Relaxing Loop-Carried Dependency" and "Inferring Shift Registers" in Intel's Best Practices
Guide.

## Example

```opencl
kernel void total(global const double *restrict x, global double *restrict out, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    *out = sum;
}
```

## Instead

```opencl
#define SLOTS 13

kernel void total(global const double *restrict x, global double *restrict out, int n) {
    double part[SLOTS + 1] = {0};
    for (int i = 0; i < n; i++) {
        part[SLOTS] = part[0] + x[i];
        #pragma unroll
        for (int s = 0; s < SLOTS; s++)
            part[s] = part[s + 1];
    }
    double sum = 0;
    #pragma unroll
    for (int s = 0; s < SLOTS; s++)
        sum += part[s];
    *out = sum;
}
```
"""

import math
from collections.abc import Iterator

from loopsight.dataflow.graph import Node, Phi
from loopsight.ir.types import FLOAT
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Recurrence
from loopsight.rules.finding import Problem
from loopsight.rules.support.context import Context
from loopsight.rules.support.flow import cycle_of
from loopsight.rules.support.loops import lowers_clock
from loopsight.rules.support.recurrences import slow_loop_problem, slow_loops
from loopsight.rules.support.thresholds import SHORT_LOOP
from loopsight.rules.support.wording import directive_text, names
from loopsight.source.figures import count, listing, number

_SUMS = {"add", "sub", "mad", "fma"}
_REDUCTIONS = (_SUMS, {"mul"}, {"min", "fmin"}, {"max", "fmax"})


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    indexed = {use.node.region for use in kernel.graph.dynamic_registers}
    for loop in kernel.loops:
        if loop.ii == 1 and lowers_clock(context, loop) and loop.region not in indexed:
            yield _slow_clock(loop)
    for loop, recurrences in slow_loops(kernel, "value"):
        worst = recurrences[0]
        if worst.cause == "exit-condition":
            why = f"its exit test takes {count(worst.cycles, 'cycle')}"
            yield slow_loop_problem(loop, worst, why, _exit_remedy(context, worst))
            continue
        why = f"`{worst.name}` needs its value from {_earlier(worst)}, through {_operations(worst)}"
        problem = slow_loop_problem(loop, worst, why, _remedy(loop, worst))
        if others := [r.name for r in recurrences if r.name != worst.name and r.cause == worst.cause]:
            problem.notes = [
                *problem.notes,
                (loop.source.header, f"II is also held above 1 by {names(others)}"),
            ]
        yield problem


def _slow_clock(loop: LoopEstimate) -> Problem:
    return Problem(
        "info",
        loop.source.header,
        "this loop reaches II 1 only through a long chain of logic in one cycle, "
        f"which may hold the clock of all kernels to about {number(loop.clock_mhz or 0)} MHz",
        "compute less between one iteration's values and the next's, or ask for II 2 if the loop is short",
        subject=loop,
    )


def _earlier(recurrence: Recurrence) -> str:
    return "the last iteration" if recurrence.distance == 1 else f"{recurrence.distance} iterations back"


def _operations(recurrence: Recurrence) -> str:
    slow = [step.operation for step in recurrence.steps if step.cycles >= 1]
    if not slow or len(slow) > 3:
        return f"a chain of {count(len(recurrence.steps), 'operation')}"
    kinds = dict.fromkeys(slow)
    return listing(
        [count(slow.count(kind), kind) if slow.count(kind) > 1 else f"the {kind}" for kind in kinds]
    )


def _exit_remedy(context: Context, recurrence: Recurrence) -> str:
    speculate = directive_text(context, "speculated_iterations", math.ceil(recurrence.cycles))
    can_speculate = context.target.release >= (19, 1)
    return "compute the bound before the loop, so that the test only compares a counter" + (
        f", or let iterations start before the test ends with {speculate}" if can_speculate else ""
    )


def _remedy(loop: LoopEstimate, recurrence: Recurrence) -> str:
    name, slots = recurrence.name, math.ceil(max(recurrence.cycles, recurrence.ii * recurrence.distance))
    phi = _carrier(loop, recurrence)
    cycle = cycle_of(phi) if phi else []
    trips = loop.trips.constant if loop.trips else None
    if trips and trips * loop.unroll <= SHORT_LOOP and any(node.op == "mux" for node in cycle):
        return (
            f"unroll all {trips * loop.unroll} iterations: `{name}` is indexed at run time, "
            "so the compiler chains all its elements together"
        )
    if recurrence.distance > 1 and not cycle and len(recurrence.steps) == 1:
        return f"lengthen `{name}` from {recurrence.distance} partial results to {slots}"
    if not phi or not cycle or not _is_reduction(phi, cycle):
        return (
            f"move all work that does not need `{name}` off this chain, or let {slots} independent problems "
            "take turns in the loop; unrolling will not help"
        )
    partial = f"keep {slots} partial results in a shift register and combine them after the loop"
    if phi.type == FLOAT and (steps := _steps_to_accumulator(phi, cycle)):
        return (
            f"let a DSP block keep this sum at II 1: {'; '.join(steps)}. Or {partial}. Both change rounding"
        )
    return partial + (" (changes rounding)" if phi.type.kind == "float" else "") + "; unrolling will not help"


def _carrier(loop: LoopEstimate, recurrence: Recurrence) -> Phi | None:
    phis = loop.region.phis if loop.region else []
    return next((phi for phi in phis if phi.variable and phi.variable.span == recurrence.span), None)


def _is_reduction(phi: Phi, cycle: list[Node]) -> bool:
    """Whether one kind of operation adds independent terms to it, and only its last value is used."""
    on_cycle = {phi, *cycle}
    for node in cycle:
        carried = [operand in on_cycle for operand in node.args]
        scales = node.op in ("mad", "fma") and any(carried[:2])
        negates = node.op == "sub" and carried[1]
        if carried[0] if node.op == "select" else scales or negates or sum(carried) > 1:
            return False
    operations = {node.op for node in cycle} - {"select", "lanes"}
    is_needed_early = any(
        node not in on_cycle and not on_cycle.isdisjoint(node.args) for node in phi.region.nodes
    )
    return bool(operations) and not is_needed_early and any(operations <= family for family in _REDUCTIONS)


def _steps_to_accumulator(phi: Phi, cycle: list[Node]) -> list[str]:
    updates = [node for node in cycle if node.op != "select"]
    if not all(node.op in _SUMS or node.op == "lanes" for node in updates):
        return []
    start = phi.args[0]
    wanted = {
        "start it at zero and add its start value after the loop": start.op != "constant" or start.value != 0,
        "add zero instead of skipping the update": len(updates) < len(cycle),
        "sum an iteration's terms in a temporary and add that once": len(updates) > 1,
    }
    return [step for step, needed in wanted.items() if needed]

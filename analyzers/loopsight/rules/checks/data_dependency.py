"""A loop cannot start an iteration every cycle, because each needs a value from the one before.

The initiation interval (II) is the number of cycles between the starts of two iterations. It
cannot be less than the time that the slowest carried value takes to come round: about 10 cycles
for a `double` add. A loop with II 10 takes ten times as long. Unrolling does not help, as it
lengthens the chain too.

The remedy depends on what the chain is:

- a `float` sum: let a DSP block keep it: start at zero, update it once and unconditionally in
  each iteration, and add any start value after the loop.
- any other sum, a product, a minimum or a maximum: keep as many partial results as the chain has
  cycles, in a shift register, and combine them after the loop. This may change rounding.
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
from collections import Counter
from collections.abc import Iterator

from loopsight.analyses.flow import first_origin
from loopsight.analyses.reductions import Chain, Reduction
from loopsight.dataflow.graph import Access
from loopsight.ir.declarations import find_directive
from loopsight.ir.types import DOUBLE, FLOAT
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Recurrence
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import loop_of, source_trips
from loopsight.rules.messages import directive_text, names, ram_text
from loopsight.rules.recurrences import carrying, slow_loop_problem, slow_loops
from loopsight.rules.thresholds import SHORT_LOOP
from loopsight.source.figures import count, listing
from loopsight.timing.results import Change

_MOST_NAMED_OPERATIONS = 3


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop, recurrences in slow_loops(kernel, "value"):
        worst = recurrences[0]
        if worst.cause == "exit-condition":
            why = f"its exit test takes {count(worst.cycles, 'cycle')}"
            yield slow_loop_problem(context, kernel, loop, worst, why, _exit_remedy(context, loop, worst))
            continue
        problem = _carried_value(context, kernel, loop, worst)
        if others := [r.name for r in recurrences if r.name != worst.name and r.cause == worst.cause]:
            problem.notes = [*problem.notes, (loop.source.header, f"II is also held up by {names(others)}")]
        yield problem


def _carried_value(
    context: Context, kernel: KernelEstimate, loop: LoopEstimate, recurrence: Recurrence
) -> Problem:
    chain, name = carrying(loop, recurrence), recurrence.name
    reduction = (chain and kernel.facts.reduction(chain.phi)) or None
    earlier = "the last iteration" if recurrence.distance == 1 else f"{recurrence.distance} iterations back"
    why = f"`{name}` needs its value from {earlier}, through {_operations(recurrence)}"
    problem = slow_loop_problem(
        context, kernel, loop, recurrence, why, _remedy(context, recurrence, chain, reduction)
    )
    problem.topic = ("ii", loop)
    # A type that could not be read is taken for `int`.
    problem.needs_whole_kernel = chain is None or chain.phi.type.kind != "float"
    if not chain:
        return problem
    trips, around = source_trips(loop), chain.phi.region.parent
    is_indexed = any(node.op == "mux" for node in chain.nodes)
    if is_indexed and find_directive(loop.source.directives, "ivdep"):
        problem.remedy = f"`ivdep` does not apply to registers: put `{name}` in RAM with {ram_text(context)}"
    elif is_indexed and trips and trips <= SHORT_LOOP:
        problem.remedy = (
            f"unroll all {trips} iterations, so that each element of `{name}` has a chain of its own: "
            "while it is indexed at run time, they all wait for each other"
        )
        if problem.what_if and around and (outer := loop_of(kernel, around)):
            problem.what_if = Change(ii={loop: 1, outer: outer.ii or 1})
    elif chain.is_counter and around and around.source and loop.trips is None:
        problem.severity = "info"  # such a loop, as one that wraps an angle, seldom runs more than once
    return problem


def _operations(recurrence: Recurrence) -> str:
    cycles: dict[str, float] = {}
    copies = Counter(step.operation for step in recurrence.steps if step.cycles >= 1)
    for step in recurrence.steps:
        cycles[step.operation] = cycles.get(step.operation, 0) + step.cycles
    slowest = sorted(copies, key=lambda kind: -cycles[kind])[:_MOST_NAMED_OPERATIONS]
    named = [f"{n} x {kind}" if n > 1 else f"the {kind}" for kind, n in copies.items() if kind in slowest]
    if not named:
        return f"a chain of {count(len(recurrence.steps), 'operation')}"
    return listing(named + ["more"] * (len(copies) > len(named)))


def _exit_remedy(context: Context, loop: LoopEstimate, recurrence: Recurrence) -> str:
    region = loop.region
    read = region and first_origin([region.proceed], lambda n: isinstance(n, Access) and n.region is region)
    if isinstance(read, Access) and read.memory.space == "global":
        return (
            f"loop to a fixed bound, and let a flag guard the body once `{read.memory.name}` says stop; "
            "or search a copy on chip"
        )
    speculate = directive_text(context, "speculated_iterations", math.ceil(recurrence.cycles))
    can_speculate = context.target.compiler.sets_speculation
    return "compute the bound before the loop, so that the test only compares a counter" + (
        f", or let iterations start before the test ends with {speculate}" if can_speculate else ""
    )


def _remedy(
    context: Context, recurrence: Recurrence, chain: Chain | None, reduction: Reduction | None
) -> str:
    name, slots = recurrence.name, math.ceil(max(recurrence.cycles, recurrence.ii * recurrence.distance))
    if recurrence.distance > 1 and not chain and len(recurrence.steps) == 1:
        return f"lengthen `{name}` from {recurrence.distance} partial results to {slots}"
    if chain and (special := _special_remedy(name, chain)):
        return special
    if not (chain and reduction):
        return (
            f"move all work that does not need `{name}` off this chain, or let {slots} independent problems "
            "take turns in the loop; unrolling will not help"
        )
    gather = "combine an iteration's terms in a temporary, and update it once"
    one_update = math.ceil(slots / len(chain.updates))
    partial = f"keep {one_update} partial results in a shift register and combine them after the loop"
    if (
        chain.phi.type == FLOAT
        and context.target.device.features.hard_float
        and reduction.combiner == "sum"
        and (steps := _steps_to_accumulator(chain, gather))
    ):
        return f"let a DSP block keep `{name}` at II 1: {'; '.join(steps)} (changes rounding)"
    partial = f"{gather}; then {partial}" if len(chain.updates) > 1 else partial
    return partial + " (changes rounding)" * reduction.rounds + "; unrolling will not help"


def _special_remedy(name: str, chain: Chain) -> str | None:
    if read := next((node for node in chain.nodes if isinstance(node, Access)), None):
        is_far = read.memory.space == "global"
        copy = f"keep `{read.memory.name}` on chip, or " if is_far else ""
        return f"each read needs the one before: {copy}let several independent walks take turns in the loop"
    if chain.phi.type == FLOAT and any(node.type == DOUBLE for node in chain.nodes):
        return f"keep the update of `{name}` in `float`: look for a literal without `f`, or a `double` term"
    if chain.is_counter and chain.phi.type.kind == "float":
        return f"count in an integer, and compute `{name}` from the count (changes rounding)"
    return None


def _steps_to_accumulator(chain: Chain, gather: str) -> list[str]:
    start, is_conditional = chain.phi.args[0], len(chain.updates) < len(chain.nodes)
    wanted = {
        "start it at zero and add its start value after the loop": start.op != "constant" or start.value != 0,
        "add zero instead of skipping the update": is_conditional,
        gather: len(chain.updates) > 1,
    }
    return [step for step, needed in wanted.items() if needed]

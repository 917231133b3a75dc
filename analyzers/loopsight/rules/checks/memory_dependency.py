"""A loop waits for a store to finish, because a later iteration may use the same address.

The next iteration cannot load until the last one has stored. That takes 2 to 7 cycles in
on-chip RAM, and about 200 in global memory. The compiler assumes such a dependency wherever it
cannot rule one out.

The remedy depends on what the address is:

- the same in every iteration: use a private variable, and store it once after the loop.
- that of a few iterations ago: keep the last values in private variables or a shift register.
- read from data, as in a histogram: move a small array on chip; there, keep the last few
  updates in registers and forward them.
- never the same, but the compiler cannot tell: say so with `ivdep`. If it is untrue, the
  hardware computes wrongly and the emulator does not show it.

See "Transferring Loop-Carried Dependency to Local Memory" in Intel's Best Practices Guide.

## Example

```opencl
kernel void prefix(global int *restrict x, int n) {
    for (int i = 1; i < n; i++)
        x[i] += x[i - 1];
}
```

## Instead

```opencl
kernel void prefix(global int *restrict x, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        sum += x[i];
        x[i] = sum;
    }
}
```
"""

import math
from collections.abc import Iterator

from loopsight.analyses.facts import Dependence
from loopsight.ir.types import FLOAT
from loopsight.model.estimates import KernelEstimate, Recurrence
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.lsus import unit_of
from loopsight.rules.messages import access_text, directive_text
from loopsight.rules.recurrences import slow_loop_problem, slow_loops
from loopsight.source.figures import count


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop, (worst, *_) in slow_loops(kernel, "memory"):
        if worst.dependence:
            dependence = kernel.facts.settled(worst.dependence)
            remedy = _remedy(context, kernel, worst, dependence)
            problem = slow_loop_problem(context, kernel, loop, worst, _why(context, dependence), remedy)
            problem.needs_whole_kernel = worst.dependence.certainty == "possible"
            problem.topic = ("ii", loop)
            # Fixed elements in RAM are those of an array that was meant for registers.
            problem.is_echo = dependence.later.memory.space == "local" and not dependence.later.terms
            yield problem


def _why(context: Context, dependence: Dependence) -> str:
    earlier, later = dependence.earlier, dependence.later
    place = "global memory" if later.memory.space == "global" else "on-chip RAM"
    first = f"the {later.op} of {access_text(context, later)} in {place} waits for the {earlier.op}"
    if access_text(context, earlier) != access_text(context, later):
        first += f" of {access_text(context, earlier)}"
    if dependence.certainty == "proven":
        return f"{first} {count(dependence.distance, 'iteration')} earlier"
    if dependence.certainty == "disproved":
        return f"{first} in the last iteration: release {context.target.compiler} cannot see that they differ"
    return f"{first} in the last iteration, whose address may be the same"


def _remedy(context: Context, kernel: KernelEstimate, recurrence: Recurrence, dependence: Dependence) -> str:
    name, is_global = dependence.later.memory.name, dependence.later.memory.space == "global"
    units = [unit_of(kernel, access) for access in (dependence.earlier, dependence.later)]
    patterns = {unit.pattern.kind for unit in units if unit}
    ivdep = directive_text(context, "ivdep")
    if dependence.ivdep and dependence.certainty != "proven":
        enough = directive_text(context, "ivdep", math.ceil(recurrence.cycles) * dependence.loop.unroll)
        return f"its `ivdep` promises too little; {enough} would give II 1, if that is true of `{name}`"
    if dependence.certainty == "disproved":
        return f"add {ivdep}: it is safe for `{name}`"
    if (
        dependence.earlier.op == dependence.later.op == "store"
        and dependence.earlier.span != dependence.later.span
    ):
        return (
            f"store to `{name}` in one place, choosing address and value first; "
            f"or add {ivdep} if no two iterations write the same element"
        )
    if patterns == {"invariant"} and _same_address(dependence):
        if not is_global and not any(s.cycles for s in recurrence.steps if s.node.op in ("load", "store")):
            return _in_register(name, recurrence)
        return f"keep this element of `{name}` in a private variable, and store it once after the loop"
    if dependence.certainty == "proven":
        values = "value" if dependence.distance == 1 else f"{dependence.distance} values"
        return f"keep the last {values} in registers instead of reading `{name}` back; {ivdep} would be wrong"
    if "random" in patterns and dependence.earlier.op != dependence.later.op:
        remedy = (
            f"if `{name}` is small, work on a copy on chip and write that back after the loop"
            if is_global
            else _on_chip_update(name, recurrence)
        )
        return f"{remedy}; {ivdep} alone is right only if no index ever repeats"
    return (
        f"if no two iterations touch the same element of `{name}`, say so with {ivdep}; "
        "otherwise read from one array and write to another"
    )


def _in_register(name: str, recurrence: Recurrence) -> str:
    """The compiler has taken the RAM off the chain already."""
    if all(
        step.node.op in ("add", "sub") and step.node.type == FLOAT for step in recurrence.steps if step.cycles
    ):
        return (
            f"sum from zero in a private variable, and add it to `{name}` after the loop (changes rounding)"
        )
    return (
        f"the arithmetic sets the II, not the RAM: keep partial results if it is a sum or product, or let "
        f"{recurrence.ii} elements of `{name}` take turns by swapping the loops"
    )


def _on_chip_update(name: str, recurrence: Recurrence) -> str:
    """Forwarding takes the RAM off the chain, but not the arithmetic between the load and the store."""
    arithmetic = [step for step in recurrence.steps if step.node.op not in ("load", "store")]
    if sum(step.cycles for step in arithmetic) < 2:
        return f"keep the last {count(recurrence.ii, 'update')} in registers and look there first"
    return (
        f"if updates can be merged afterwards, let iterations take turns among {recurrence.ii} copies of "
        f"`{name}`; if not, order the data so that no index comes back within {recurrence.ii} iterations"
    )


def _same_address(dependence: Dependence) -> bool:
    earlier, later = dependence.earlier, dependence.later
    return (earlier.offset, earlier.terms) == (later.offset, later.terms)

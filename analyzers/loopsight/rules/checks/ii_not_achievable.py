"""A loop asks for an II that its dependencies do not allow, so the vendor's compiler will stop.

A requested II is not a wish: the compiler lowers the clock to meet it, and fails if that is not
enough. The directive does not remove the dependency. Cure that, or ask for no less than the
loop can do.

This is an error where the chain is far too long for the request and no compiler could remove it,
and a warning where a lower clock or a rewrite by the compiler might still meet it. It is an info
where only double pumping that nobody asked for is in the way, as the compiler may do without that. See
"Specifying a Loop Initiation Interval" in Intel's Programming Guide.

## Example

```opencl
kernel void count(global const int *restrict bin, global int *restrict tally, int n) {
    #pragma ii 1
    for (int i = 0; i < n; i++)
        tally[bin[i]] += 1;
}
```

## Instead

```opencl
kernel void count(global const int *restrict bin, global int *restrict out, int n) {
    int zeros = 0;
    #pragma ii 1
    for (int i = 0; i < n; i++)
        zeros += bin[i] == 0;
    *out = zeros;
}
```
"""

from collections.abc import Iterator

from loopsight.ir.declarations import find_directive
from loopsight.ir.types import FLOAT, Scalar
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Recurrence, Step
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.lsus import unit_of
from loopsight.rules.messages import directive_text, names
from loopsight.rules.recurrences import carrying, kind_of, path_notes
from loopsight.source.figures import count

# How many times the requested II the least one must be for no error of the model to explain it.
_SURE_MARGIN = 4
# An operation of this many cycles has registers in it. Shorter ones are logic, which a slower clock absorbs.
_PIPELINED_STEP = 2
# At a lower clock, the compiler can also take a register out of a multiplier or a RAM's output.
_ABSORBED_CYCLES = 1


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        directive = find_directive(loop.source.directives, "ii")
        asked, least = directive and directive.number, loop.least_ii
        if not (directive and asked and least and loop.recurrences and 0 < asked < least):
            continue
        worst = loop.recurrences[0]
        fixed = sum(step.cycles for step in worst.steps if step.cycles >= _PIPELINED_STEP) / worst.distance
        if min(fixed, least) <= asked + _ABSORBED_CYCLES:
            continue
        pumped = _pumped_unasked(kernel, worst)
        squeezed = context.target.device.latency.squeezed_local_load
        saved = sum(step.cycles - squeezed for step in pumped) / worst.distance
        if pumped and least - saved <= asked + _ABSORBED_CYCLES:
            single = "`[[intel::singlepump]]`" if context.is_sycl else "`__attribute__((singlepump))`"
            yield Problem(
                "info",
                directive.span,
                f"II {asked} cannot be met if the compiler double-pumps the RAM, as it may to save blocks: "
                f"{_chain(worst)} then needs {count(least, 'cycle')} an iteration",
                f"if the compiler stops, give the array {single}",
                path_notes(worst),
                loop,
            )
            continue
        sure = min(least, fixed) >= _SURE_MARGIN * asked and _is_unavoidable(kernel, loop, worst)
        yield Problem(
            "error" if sure else "warning",
            directive.span,
            f"II {asked} cannot be met, so the compiler will {'' if sure else 'probably '}stop: "
            f"{_chain(worst)} needs at least {count(least, 'cycle')} an iteration",
            f"{_cure(context, worst)}, or remove the directive; "
            f"{directive_text(context, 'ii', max(loop.ii or 0, least))} would compile, but is no faster",
            path_notes(worst),
            loop,
        )


def _pumped_unasked(kernel: KernelEstimate, recurrence: Recurrence) -> list[Step]:
    """The loads from double-pumped RAM that replicates could serve instead: those with one writer."""
    loads = {
        access
        for each in kernel.memories
        if each.double_pumped and each.stall_free and each.writes == 1
        if not (each.memory.variable and find_directive(each.memory.variable.directives, "doublepump"))
        for unit in each.units
        if unit.op == "load"
        for access in unit.accesses
    }
    return [step for step in recurrence.steps if step.node in loads]


def _is_unavoidable(kernel: KernelEstimate, loop: LoopEstimate, recurrence: Recurrence) -> bool:
    """The compiler may disprove or forward a regular dependency, speculate, or find a float accumulator."""
    if recurrence.cause == "exit-condition" or recurrence.distance > 1:
        return False
    if dependence := recurrence.dependence:
        accesses = (dependence.earlier, dependence.later)
        by_data = all((unit := unit_of(kernel, each)) and unit.pattern.kind == "random" for each in accesses)
        is_update = kind_of(dependence) == "memory" and dependence.earlier.op != dependence.later.op
        has_ivdep = find_directive(loop.source.directives, "ivdep") is not None
        return by_data and is_update and dependence.later.memory.space == "global" and not has_ivdep
    chain = carrying(loop, recurrence)
    if not chain or not chain.phi.variable or not isinstance(chain.phi.variable.type, Scalar):
        return False
    is_float_sum = all(
        s.node.op in ("add", "sub") and s.node.type == FLOAT for s in recurrence.steps if s.cycles >= 1
    )
    # The compiler narrows, precomputes and regroups integer arithmetic in more ways than the model knows.
    return chain.phi.type.kind == "float" and not is_float_sum and len(chain.updates) == len(chain.nodes)


def _cure(context: Context, recurrence: Recurrence) -> str:
    if kind_of(recurrence.dependence) != "alias":
        return "cure that dependency"
    return (
        f"add `{'[[intel::kernel_args_restrict]]' if context.is_sycl else 'restrict'}` if they never overlap"
    )


def _chain(recurrence: Recurrence) -> str:
    dependence = recurrence.dependence
    if dependence and kind_of(dependence) != "memory":
        return (
            f"the assumed overlap of {names([dependence.earlier.memory.name, dependence.later.memory.name])}"
        )
    if recurrence.cause == "exit-condition":
        return "the exit test"
    return f"the dependency through `{recurrence.name}`"

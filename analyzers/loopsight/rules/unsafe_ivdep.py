"""`ivdep` denies a dependency that the loop really has.

`ivdep` promises that no iteration uses memory that an earlier one wrote; with a `safelen` of N,
that none does within N iterations. The compiler believes it and lets a load overtake the store
that it needs. The emulator ignores the directive, so the wrong results show only on the board.

This is an error where the dependency is proven and short enough to lie inside the pipeline. An
update at an index that comes from data gets an info, as only you know whether the index can
repeat.

See "Removing Loop-Carried Dependencies Caused by Accesses to Memory Arrays" in Intel's Best
Practices Guide.

## Example

```opencl
kernel void echo(global float *restrict x, int n) {
    #pragma ivdep
    for (int i = 8; i < n; i++)
        x[i] += 0.5f * x[i - 8];
}
```

## Instead

```opencl
kernel void echo(global float *restrict x, int n) {
    #pragma ivdep safelen(8)
    for (int i = 8; i < n; i++)
        x[i] += 0.5f * x[i - 8];
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.dependence import assumed_distance
from loopsight.analyses.facts import Dependence
from loopsight.ir.declarations import Directive
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.support.context import Context
from loopsight.rules.support.units import unit_of
from loopsight.rules.support.wording import access_text, directive_text
from loopsight.source.figures import count
from loopsight.source.positions import Span

# A promise broken at up to this distance fails in any pipeline that stalls or is scheduled a little deeper.
_ALWAYS_IN_FLIGHT = 16


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        denied = [(d, d.waived_by) for d in loop.dependences if d.waived_by and _feeds_a_load(d)]
        for dependence, ivdep in sorted(denied, key=lambda pair: pair[0].distance):
            if dependence.certainty == "disproved" or assumed_distance(dependence) == dependence.distance:
                continue
            if dependence.certainty == "proven" or _meets_if_both_happen(kernel, dependence):
                yield _broken_promise(context, loop, dependence, ivdep)
            elif not ivdep.number and _updates_by_data(kernel, dependence):
                yield _risky_promise(context, dependence, ivdep)


def _feeds_a_load(dependence: Dependence) -> bool:
    return dependence.earlier.op == "store" and dependence.later.op == "load"


def _meets_if_both_happen(kernel: KernelEstimate, dependence: Dependence) -> bool:
    """Whether only a condition on the load or the store keeps the dependence from being proven."""
    store, load = (unit_of(kernel, access) for access in (dependence.earlier, dependence.later))
    if not (
        store and load and store.memory is load.memory and store.region is load.region is dependence.loop
    ):
        return False
    stride = load.pattern.stride
    moves = stride is not None and bool(stride.constant)
    return moves and store.pattern.address.varying == load.pattern.address.varying


def _updates_by_data(kernel: KernelEstimate, dependence: Dependence) -> bool:
    store, load = dependence.earlier, dependence.later
    if (store.memory, store.offset, store.terms) != (load.memory, load.offset, load.terms):
        return False
    unit = unit_of(kernel, load)
    return unit is not None and unit.pattern.kind == "random"


def _broken_promise(
    context: Context, loop: LoopEstimate, dependence: Dependence, ivdep: Directive
) -> Problem:
    distance, region = dependence.distance, dependence.loop
    overlap = loop.status == "pipelined" and not region.loops
    severity: Severity = "warning"
    if dependence.certainty != "proven":
        outcome = "the hardware computes wrongly whenever both happen"
    elif overlap and distance <= max(_ALWAYS_IN_FLIGHT, loop.latency):
        severity, outcome = "error", "the hardware will compute wrongly"
    else:
        outcome = "the result is right only while the two are not in flight together"
    safe = (distance - 1) * region.unroll + 1
    remedy = f"promise no more than is true: {directive_text(context, 'ivdep', safe)}"
    return Problem(
        severity,
        ivdep.span,
        f"`ivdep` is untrue: {access_text(context, dependence.later)} reads what was stored "
        f"{count(distance, 'iteration')} earlier; {outcome}",
        (remedy if safe > 1 else "remove it") + "; the emulator will not show the fault",
        _notes(dependence),
        dependence,
    )


def _risky_promise(context: Context, dependence: Dependence, ivdep: Directive) -> Problem:
    return Problem(
        "info",
        ivdep.span,
        f"with `ivdep`, updates of {access_text(context, dependence.later)} are lost whenever nearby "
        "iterations have the same index, which comes from data",
        "remove it unless the index never repeats; the emulator will not show the fault",
        _notes(dependence),
        dependence,
    )


def _notes(dependence: Dependence) -> list[tuple[Span, str]]:
    return [(dependence.earlier.span, "stored here"), (dependence.later.span, "loaded here")]

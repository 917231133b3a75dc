"""`ivdep` denies a dependency that the loop really has.

`ivdep` promises that no iteration uses memory that an earlier one wrote; with a `safelen` of N,
that none does within N iterations. The compiler believes it and lets a load overtake the store
that it needs. The emulator ignores the directive, so the wrong results show only on the board.

This is an error where the dependency is proven and short enough to lie inside the pipeline. It is
an info where only you can know: an update at an index that comes from data, or a store
that comes so long before its load that it has probably landed.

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

import math
from collections import Counter
from collections.abc import Iterator

from loopsight.analyses.facts import Dependence
from loopsight.dataflow.graph import Access
from loopsight.ir.declarations import Directive
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.loops import drain_cycles, loop_of
from loopsight.rules.lsus import unit_of
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import access_text, directive_text
from loopsight.source.figures import count
from loopsight.source.positions import Span

# A promise broken at up to this distance fails in any pipeline that stalls or is scheduled a little deeper.
_ALWAYS_IN_FLIGHT = 16
# A store has landed after this many times the pipeline's depth; designs that know so use a plain `ivdep`.
_NEVER_IN_FLIGHT = {"local": 1, "global": 16}
# Of the unrolled copies of a store and a load, this many pairs are put to the prover.
_MOST_LANES = 16


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop, dependence, ivdep, distance in _denied(kernel):
        if distance is None:
            yield _risky_promise(context, dependence, ivdep)
        else:
            yield _broken_promise(context, kernel, loop, dependence, ivdep, distance)


@per_kernel
def _denied(kernel: KernelEstimate) -> list[tuple[LoopEstimate, Dependence, Directive, int | None]]:
    """Each store that feeds a load in spite of `ivdep`, the nearest first; no distance if data decides."""
    found: list[tuple[LoopEstimate, Dependence, Directive, int | None]] = []
    for loop in kernel.loops:
        asked: Counter[tuple[Span, Span]] = Counter()
        for dependence in sorted(loop.dependences, key=lambda each: each.distance):
            ivdep, store, load = dependence.ivdep, dependence.earlier, dependence.later
            if not ivdep or (store.op, load.op) != ("store", "load") or store.memory is not load.memory:
                continue
            asked[store.span, load.span] += 1
            is_affordable = asked[store.span, load.span] <= _MOST_LANES or dependence.certainty == "proven"
            distance = _distance(kernel, loop, dependence, ivdep) if is_affordable else None
            if distance and distance < (assumed_distance(dependence) or math.inf):
                found.append((loop, dependence, ivdep, distance))
            elif not ivdep.number and _updates_by_data(kernel, dependence):
                found.append((loop, dependence, ivdep, None))
    return sorted(found, key=lambda entry: entry[3] or math.inf)


def _distance(
    kernel: KernelEstimate, loop: LoopEstimate, dependence: Dependence, ivdep: Directive
) -> int | None:
    """The iterations after which the load is sure to need the store, if that is what `ivdep` denies."""
    store, load, region = dependence.earlier, dependence.later, dependence.loop
    if dependence.certainty == "proven":
        return dependence.distance
    distance = kernel.facts.prover.sure_distance(dependence)
    symbols = kernel.facts.evolution.address(load).symbols
    if distance is None or region.iteration in symbols:
        return distance
    if any(region.holds(symbol.region) and symbol.op != "iteration" for symbol in symbols):
        # A ring longer than the pipeline is what a plain `ivdep` is for.
        is_direct = store.region is load.region is region
        return distance if is_direct and (ivdep.number or distance <= loop.latency) else None
    return distance if _sweeps_again(dependence) else None


def _sweeps_again(dependence: Dependence) -> bool:
    """Whether each iteration's inner loop updates what the last one's did, and nothing refills it between."""
    store, load, loop = dependence.earlier, dependence.later, dependence.loop
    stores = (
        e for e in loop.effects() if isinstance(e, Access) and e.op != "load" and e.memory is load.memory
    )
    is_only_writer = all(other.region is load.region and other.id > load.id for other in stores)
    is_always = store.guard.op == load.guard.op == "constant"
    return _is_update(dependence) and load.region is not loop and is_only_writer and is_always


def _is_update(dependence: Dependence) -> bool:
    store, load = dependence.earlier, dependence.later
    return (store.memory, store.offset, store.terms) == (load.memory, load.offset, load.terms)


def _updates_by_data(kernel: KernelEstimate, dependence: Dependence) -> bool:
    unit = unit_of(kernel, dependence.later) if _is_update(dependence) else None
    return unit is not None and unit.pattern.kind == "random"


def _broken_promise(
    context: Context,
    kernel: KernelEstimate,
    loop: LoopEstimate,
    dependence: Dependence,
    ivdep: Directive,
    distance: int,
) -> Problem:
    region = dependence.loop
    overlap = loop.status == "pipelined" and not region.loops
    severity: Severity = "warning"
    if any(access.guard.op != "constant" for access in (dependence.earlier, dependence.later)):
        outcome = "the hardware computes wrongly whenever both happen"
    elif overlap and not dependence.later.terms:
        outcome = "the hardware computes wrongly unless the compiler keeps that element in a register"
    elif overlap and distance <= max(_ALWAYS_IN_FLIGHT, loop.latency):
        severity, outcome = "error", "the hardware will compute wrongly"
    else:
        outcome = "the result is right only while the two are not in flight together"
        apart = _cycles_apart(kernel, loop, dependence, distance)
        depths = _NEVER_IN_FLIGHT["local" if dependence.later.memory.space == "local" else "global"]
        if not ivdep.number and apart > depths * drain_cycles(kernel, loop):
            severity = "info"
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


def _cycles_apart(kernel: KernelEstimate, loop: LoopEstimate, dependence: Dependence, distance: int) -> float:
    """From the store to the load that needs it. A sweep on chip, of unknown length, is taken to be long."""
    cycles, region = float(distance * (loop.ii or 1)), dependence.later.region
    while region is not dependence.loop and region.parent:
        inner = loop_of(kernel, region)
        unknown = math.inf if dependence.later.memory.space == "local" else 1
        cycles *= (inner and inner.trips and inner.trips.constant) or unknown
        region = region.parent
    return cycles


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

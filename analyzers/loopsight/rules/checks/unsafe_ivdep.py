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
from collections.abc import Iterator

from loopsight.analyses.dependence import assumed_distance
from loopsight.analyses.facts import Dependence
from loopsight.analyses.ranges import unconverted
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access
from loopsight.dataflow.operations import integer
from loopsight.ir.declarations import Directive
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


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop, dependence, ivdep, distance in _denied(kernel):
        if distance is None:
            yield _risky_promise(context, dependence, ivdep)
        else:
            yield _broken_promise(context, kernel, loop, dependence, ivdep, distance)


@per_kernel
def _denied(kernel: KernelEstimate) -> list[tuple[LoopEstimate, Dependence, Directive, int | None]]:
    """Each store that feeds a load in spite of `ivdep`, the nearest first; no distance if data decides."""
    evolution = ScalarEvolution(kernel.graph)
    found: list[tuple[LoopEstimate, Dependence, Directive, int | None]] = []
    for loop in kernel.loops:
        for dependence in loop.dependences:
            ivdep, store, load = dependence.ivdep, dependence.earlier, dependence.later
            if not ivdep or (store.op, load.op) != ("store", "load") or store.memory is not load.memory:
                continue
            distance = (
                _distance(evolution, dependence)
                or _ring_length(evolution, loop, dependence, ivdep)
                or _sweeps_again(evolution, dependence)
            )
            if distance and distance < (assumed_distance(dependence) or math.inf):
                found.append((loop, dependence, ivdep, distance))
            elif not ivdep.number and _updates_by_data(kernel, dependence):
                found.append((loop, dependence, ivdep, None))
    return sorted(found, key=lambda entry: entry[3] or math.inf)


def _distance(evolution: ScalarEvolution, dependence: Dependence) -> int | None:
    """The iterations after which the load has exactly the store's address, whatever the arguments are."""
    loop, store, load = dependence.loop, dependence.earlier, dependence.later
    if dependence.certainty == "proven":
        return dependence.distance
    stored, loaded = evolution.address(store), evolution.address(load)
    is_regular = all(s.op == "iteration" or not loop.holds(s.region) for s in loaded.symbols)
    step, _ = loaded.split(loop.iteration)
    if dependence.certainty == "disproved" or not is_regular or not step or loop.iteration in step.symbols:
        return None
    gap, (monomial, factor) = stored - loaded, next(iter(step.terms.items()))
    distance = gap.terms.get(monomial, 0) // factor
    return distance if distance >= dependence.distance and gap == step * distance else None


def _ring_length(
    evolution: ScalarEvolution, loop: LoopEstimate, dependence: Dependence, ivdep: Directive
) -> int | None:
    """The iterations after which an update at `counter % length` comes round, if that is too soon."""
    store, load, region = dependence.earlier, dependence.later, dependence.loop
    moving = [unconverted(node) for node, _ in load.terms if region.holds(node.region)]
    if not _is_update(dependence) or len(moving) != 1 or not (store.region is load.region is region):
        return None
    length = integer(moving[0].args[1]) if moving[0].op in ("rem", "and") else None
    if length is None or length <= 0 or (moving[0].op == "and" and length & (length + 1)):
        return None
    length += moving[0].op == "and"
    step, start = evolution.of(moving[0].args[0]).split(region.iteration)
    if not step.constant or any(region.holds(symbol.region) for symbol in start.symbols):
        return None
    period = length // math.gcd(length, step.constant)
    comes_round = period < ((loop.trips and loop.trips.constant) or math.inf)
    return period if comes_round and (ivdep.number or period <= loop.latency) else None


def _sweeps_again(evolution: ScalarEvolution, dependence: Dependence) -> int | None:
    """1, if each iteration's inner loop updates the elements that the last one's did."""
    store, load, loop = dependence.earlier, dependence.later, dependence.loop
    if not _is_update(dependence) or load.region is loop or store.region is not load.region:
        return None
    moving = [symbol for symbol in evolution.address(load).symbols if loop.holds(symbol.region)]
    is_same_sweep = all(symbol.op == "iteration" and symbol is not loop.iteration for symbol in moving)
    stores = (
        e for e in loop.effects() if isinstance(e, Access) and e.op != "load" and e.memory is load.memory
    )
    is_only_writer = all(other.region is store.region and other.id > load.id for other in stores)
    is_always = store.guard.op == load.guard.op == "constant"
    return 1 if is_same_sweep and is_only_writer and is_always else None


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

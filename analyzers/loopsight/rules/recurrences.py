"""Sorts what holds a loop's II up by the rule that reports it, and explains the chain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from loopsight.analyses.facts import Dependence
from loopsight.analyses.reductions import Chain, Reduction, chain_of
from loopsight.ir.declarations import directive_number
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu, Recurrence
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.source.figures import count, number
from loopsight.source.positions import Span
from loopsight.timing.results import Change

Kind = Literal["value", "memory", "alias", "loaded-pointer"]
_MOST_STEPS = 6


def kind_of(dependence: Dependence | None) -> Kind:
    if dependence is None:
        return "value"
    if dependence.certainty != "alias":
        return "memory"
    loaded = dependence.earlier.memory.loaded_at or dependence.later.memory.loaded_at
    return "loaded-pointer" if loaded else "alias"


def slow_loops(kernel: KernelEstimate, kind: Kind) -> Iterator[tuple[LoopEstimate, list[Recurrence]]]:
    """Loops with recurrences of this kind, worst first, beyond any II that the user asked for."""
    for loop in kernel.loops:
        if loop.recurrences and loop.ii and loop.ii > 1:
            accepted = directive_number(loop.source.directives, "ii") or 1
            own = [r for r in loop.recurrences if kind_of(r.dependence) == kind] or _eclipsed(loop, kind)
            if own := [recurrence for recurrence in own if recurrence.ii > accepted]:
                yield loop, own


def _eclipsed(loop: LoopEstimate, kind: Kind) -> list[Recurrence]:
    """Of round trips to DDR that share accesses, the model names one. The others take as long."""
    named = next((r for r in loop.recurrences if r.dependence and _is_round_trip(r.dependence)), None)
    other = next((d for d in loop.dependences if kind_of(d) == kind and _is_round_trip(d)), None)
    return (
        [replace(named, name=other.earlier.memory.name, steps=(), dependence=other)]
        if named and other
        else []
    )


def _is_round_trip(dependence: Dependence) -> bool:
    earlier, later = dependence.earlier, dependence.later
    is_direct = earlier.region is later.region is dependence.loop and assumed_distance(dependence) == 1
    return is_direct and later.memory.space == "global" and earlier.op != later.op and later.id < earlier.id


def slow_loop_problem(
    context: Context,
    kernel: KernelEstimate,
    loop: LoopEstimate,
    recurrence: Recurrence,
    why: str,
    remedy: str = "",
) -> Problem:
    """A warning if the recurrence is what limits the loop; an info if a far worse one hides it."""
    ii = loop.ii or 1
    problem = Problem("warning", loop.source.header, "", remedy, path_notes(recurrence), loop)
    problem.rests_on = facts_behind(kernel, loop)
    if recurrence.ii * 2 < ii:
        problem.severity = "info"
        problem.message = f"once its II of {ii} is cured, this loop will still have II {recurrence.ii}: {why}"
        return problem
    clock = f", at an fMAX of only {number(loop.clock_mhz)} MHz" if loop.clock_mhz else ""
    problem.message = (
        f"II is {count(ii)}, so this loop starts an iteration every {count(ii, 'cycle')}{clock}: {why}"
    )
    problem.what_if = Change(ii={loop: 1})
    if loop.interleaving > 1:
        problem.message += "; the compiler may fill the idle cycles with other iterations of the outer loop"
        timing = context.timing_of(kernel).of_loop(loop)
        if timing and any(_streams(unit) for unit in kernel.units if unit.region is loop.region):
            problem.message += ", but that breaks up DDR's bursts"
            problem.share = timing.share * (1 - 1 / ii)
    if directive_number(loop.source.directives, "ii"):
        problem.severity = "info"  # `ii-not-achievable` has the warning
    return problem


def _streams(unit: Lsu) -> bool:
    return unit.memory.space == "global" and unit.pattern.kind == "contiguous"


def path_notes(recurrence: Recurrence) -> list[tuple[Span, str]]:
    """The slowest steps of the chain, in order. Unrolled copies of a step are counted together."""
    totals: dict[tuple[Span, str], list[float]] = {}
    for step in recurrence.steps:
        if step.cycles >= 0.5:
            totals.setdefault((step.span, step.operation), []).append(step.cycles)
    slowest = sorted(totals, key=lambda key: -sum(totals[key]))[:_MOST_STEPS]
    return [
        (span, f"{_times(len(cycles))}{operation}: {count(max(sum(cycles), 1), 'cycle')}")
        for (span, operation), cycles in totals.items()
        if (span, operation) in slowest
    ]


def _times(copies: int) -> str:
    return f"{copies} x " if copies > 1 else ""


def carrying(loop: LoopEstimate, recurrence: Recurrence) -> Chain | None:
    """None where the value comes round through a shift register, or the like."""
    phis = loop.region.phis if loop.region else []
    chains = (chain_of(phi) for phi in phis if phi.variable and phi.variable.span == recurrence.span)
    return next((chain for chain in chains if chain.nodes), None)


def facts_behind(kernel: KernelEstimate, loop: LoopEstimate) -> list[Reduction | Dependence]:
    """The reductions and the dependences through memory that slow a loop down."""
    chains = filter(None, (carrying(loop, each) for each in loop.recurrences if not each.dependence))
    dependences = [each.dependence for each in loop.recurrences] + [s.dependence for s in loop.serial_regions]
    reductions = [found for chain in chains if (found := kernel.facts.reduction(chain.phi))]
    return [*reductions, *filter(None, dependences)]

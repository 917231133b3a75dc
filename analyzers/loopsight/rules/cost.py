"""The run time that a problem costs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from loopsight.ir.statements import Loop
from loopsight.rules.finding import Problem
from loopsight.rules.thresholds import NEGLIGIBLE_SHARE, TIME_SHARE
from loopsight.source.figures import duration, factor, percent
from loopsight.timing.results import Change, DesignTiming, KernelTiming


@dataclass(frozen=True, slots=True)
class Cost:
    share: float
    """Of its kernel's time."""
    seconds: float | None
    nominal_seconds: float
    """Known even where sizes are not: for ranking."""

    @property
    def matters(self) -> bool:
        return self.share >= TIME_SHARE

    @property
    def is_negligible(self) -> bool:
        return self.share < NEGLIGIBLE_SHARE

    def remark(self) -> str:
        """What to add to a message."""
        if self.is_negligible:
            return " (hardly affects the kernel's time)"
        time = f", {duration(self.seconds)}" if self.seconds else ""
        if 0.5 <= self.share < 1:
            return f" (makes the kernel about {factor(1 / (1 - self.share))} slower{time and time + ' lost'})"
        return f" (costs about {percent(self.share)} of the kernel's time{time})"


def pool_cures(problems: Sequence[tuple[str, Problem]]) -> None:
    """One edit mends every inlined or unrolled copy of a place, so each copy gets the saving of them all."""
    copies: dict[Hashable, list[Problem]] = {}
    for code, problem in problems:
        if problem.what_if:
            copies.setdefault((code, problem.where), []).append(problem)
    for alike in copies.values():
        if len(alike) > 1:
            what_if = _together([problem.what_if for problem in alike if problem.what_if])
            for problem in alike:
                problem.what_if = what_if


def cost_of(problem: Problem, others: Sequence[Problem], timing: DesignTiming) -> Cost | None:
    """`others` are the problems of the same kernel."""
    if not problem.kernel or (problem.what_if is None and problem.share is None):
        return None
    kernel = timing.of_kernel(problem.kernel)
    share = (
        _saving(problem.what_if, others, kernel)
        if problem.what_if and problem.share is None
        else problem.share or 0
    )
    share = min(share, 1)
    seconds = None if kernel.cycles is None else share * kernel.cycles / (kernel.clock.mhz * 1e6)
    return Cost(share, seconds, share * kernel.nominal_seconds)


def _saving(what_if: Change, others: Sequence[Problem], kernel: KernelTiming) -> float:
    sources = _loops(what_if)
    regions = {region for region in kernel.estimate.graph.top.regions() if region.source in sources}
    regions |= {unit.region for unit in what_if.ideal_units}
    in_loops = all(region and region.source for region in regions)
    at_stake = sum(each.share for each in kernel.loops if each.loop.region in regions) if in_loops else 1
    if at_stake < NEGLIGIBLE_SHARE:
        return 0
    alone = kernel.saving(what_if)
    cures = (other.what_if for other in others if other.what_if and other.what_if != what_if)
    # Interleaving and a lower II fill the same idle cycles.
    rivals = {(source, "interleaving") for source in sources}
    rest = [cure for cure in cures if rivals.isdisjoint(cure.lifted)]
    if not (rest and alone < TIME_SHARE <= at_stake):
        return alone
    # Of two slow loops that overlap, mending either alone saves nothing.
    return max(alone, kernel.saving(_together([*rest, what_if])) - kernel.saving(_together(rest)))


def _loops(what_if: Change) -> set[Loop | None]:
    return {loop.source for loop in what_if.ii} | {source for source, _ in what_if.lifted}


def _together(what_ifs: Sequence[Change]) -> Change:
    intervals = sorted(
        (pair for what_if in what_ifs for pair in what_if.ii.items()), key=lambda pair: -pair[1]
    )
    units = frozenset().union(*(what_if.ideal_units for what_if in what_ifs))
    return Change(dict(intervals), units, frozenset().union(*(what_if.lifted for what_if in what_ifs)))

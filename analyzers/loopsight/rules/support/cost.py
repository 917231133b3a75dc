"""The run time that a problem costs."""

from dataclasses import dataclass

from loopsight.rules.finding import Problem
from loopsight.rules.support.thresholds import TIME_SHARE
from loopsight.source.figures import duration, factor, percent
from loopsight.timing.results import DesignTiming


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

    def remark(self) -> str:
        """What to add to a message."""
        if self.share < 0.01:
            return " (hardly affects the kernel's time)"
        time = f", {duration(self.seconds)}" if self.seconds else ""
        if 0.5 <= self.share < 1:
            return f" (makes the kernel about {factor(1 / (1 - self.share))} slower{time and time + ' lost'})"
        return f" (about {percent(self.share)} of the kernel's time{time})"


def cost_of(problem: Problem, timing: DesignTiming) -> Cost | None:
    if not problem.kernel or (problem.cure is None and problem.share is None):
        return None
    kernel = timing.of_kernel(problem.kernel)
    share = kernel.saving(problem.cure) if problem.cure else problem.share or 0
    return Cost(
        share, None if kernel.seconds is None else share * kernel.seconds, share * kernel.nominal_seconds
    )

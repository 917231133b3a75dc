"""How far a kernel is above its floor, and which one step would gain most."""

from dataclasses import dataclass
from typing import Literal

from loopsight.dataflow.graph import ChannelCall, Effect
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.thresholds import FAR_ABOVE_FLOOR, LONG_RUN_SECONDS, MUCH_REREAD
from loopsight.source.figures import duration, factor
from loopsight.source.positions import Span
from loopsight.targets.resources import Area, total
from loopsight.timing.results import Floor, KernelTiming

Cause = Literal["gpu-idiom", "data-reuse", "unused-parallelism"]
OPTIMIZE = "`loopsight optimize`, or Optimize in an editor, makes such changes"


@dataclass(frozen=True, slots=True)
class Headroom:
    timing: KernelTiming
    floor: Floor
    cause: Cause
    idiom: Effect | None
    """A barrier in a loop, or an atomic on DDR."""

    def problem(self, why: str, remedy: str, notes: list[tuple[Span, str]]) -> Problem:
        timing, kernel = self.timing, self.timing.estimate
        ratio = factor(timing.nominal_seconds / self.floor.nominal_seconds)
        effect = (
            f"takes about {duration(timing.seconds)}, "
            f"and this board could do it in {duration(timing.floor_seconds)}"
            if timing.seconds and timing.floor_seconds
            else f"could be about {ratio} as fast on this board, if its sizes are large"
        )
        return Problem(
            "warning",
            kernel.kernel.name_span,
            f"`{kernel.kernel.name}` {effect}: {why}",
            f"{remedy}; {OPTIMIZE}",
            notes,
            kernel,
            share=1 - self.floor.nominal_seconds / timing.nominal_seconds,
            needs_whole_kernel=True,
            is_total=True,
            once=True,
        )


def headroom(context: Context, kernel: KernelEstimate, cause: Cause) -> Headroom | None:
    """If the kernel is far above its floor for this cause. One with channels is paced by its peers."""
    timing, effects = context.timing_of(kernel), list(kernel.graph.top.effects())
    if timing.nominal_seconds < LONG_RUN_SECONDS or any(isinstance(each, ChannelCall) for each in effects):
        return None
    floor = timing.floor()
    if not floor.nominal_seconds or timing.nominal_seconds < FAR_ABOVE_FLOOR * floor.nominal_seconds:
        return None
    idiom = next((each for each in effects if _is_idiom(kernel, each)), None)
    rereads = (
        floor.reread
        and floor.reread.times >= MUCH_REREAD
        and floor.asked_seconds >= 2 * floor.nominal_seconds
    )
    found: Cause = "gpu-idiom" if idiom else "data-reuse" if rereads else "unused-parallelism"
    return Headroom(timing, floor, cause, idiom) if found == cause and _has_room(context, kernel) else None


def _is_idiom(kernel: KernelEstimate, effect: Effect) -> bool:
    if kernel.kernel.kind != "ndrange":
        return False
    is_tree = effect.op == "barrier" and effect.region.parent is not None and not _loads_from_ddr(effect)
    return is_tree or effect.op == "atomic"


def _loads_from_ddr(barrier: Effect) -> bool:
    """A loop that brings in tiles between its barriers is no tree."""
    return any(
        getattr(getattr(each, "memory", None), "space", None) == "global" for each in barrier.region.effects()
    )


def _has_room(context: Context, kernel: KernelEstimate) -> bool:
    """Whether the device could hold several times the kernel's arithmetic."""
    operators = total(item.area for item in kernel.items if item.kind == "operator")
    return context.ask(_would_fit, operators * (kernel.compute_units * (FAR_ABOVE_FLOOR - 1)))


def _would_fit(context: Context, more: Area) -> bool:
    return (context.estimate.total + more).scarcest(context.target.capacity)[1] <= 1

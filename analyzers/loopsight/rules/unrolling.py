"""What unrolling costs, and how much of it fits."""

import math
from dataclasses import dataclass

from loopsight.dataflow.graph import Unrolled
from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.memo import per_kernel
from loopsight.targets.resources import RESOURCES, Area, total

_LONGEST_SEARCH = 4096


@dataclass(frozen=True, slots=True)
class UnrollAdvice:
    loop: Loop
    factor: int


@dataclass(frozen=True, slots=True)
class Unrolling:
    """A loop that the user has unrolled, with all its inlined and enclosing copies."""

    loop: Loop
    directive: Directive
    factor: int
    trips: int | None
    copies: tuple[Unrolled, ...]
    area: Area
    """With all that it holds, in all compute units."""

    @property
    def added(self) -> Area:
        """What its copies beyond the first take."""
        return self.area * (1 - 1 / self.factor)


@dataclass(frozen=True, slots=True)
class Culprit:
    """An unrolling that keeps the design from fitting, and a factor with which it would."""

    kernel: KernelEstimate
    unrolling: Unrolling
    factor: int
    is_alone: bool

    @property
    def remedy(self) -> str:
        others = "" if self.is_alone else ", and lower the other large factors in proportion"
        return f"write `#pragma unroll {self.factor}`, about the most that fits{others}"


@per_kernel
def unrollings(kernel: KernelEstimate) -> list[Unrolling]:
    by_loop: dict[Loop, list[Unrolled]] = {}
    for unrolled in kernel.graph.unrolled:
        if not unrolled.automatic and unrolled.factor > 1:
            by_loop.setdefault(unrolled.source, []).append(unrolled)
    found = []
    for loop, copies in by_loop.items():
        widest = max(copies, key=lambda copy: copy.factor)
        area = total(each.area for each in kernel.loops if each.source is loop) * kernel.compute_units
        if directive := find_directive(loop.directives, "unroll"):
            found.append(Unrolling(loop, directive, widest.factor, widest.trips, tuple(copies), area))
    return found


def even_factor(most: int, trips: int | None) -> int:
    """The largest factor up to `most` that leaves no remainder; a power of two if the count is not known."""
    most = max(most, 1)
    if trips is None:
        return 1 << most.bit_length() - 1
    return next(factor for factor in range(min(most, _LONGEST_SEARCH), 0, -1) if trips % factor == 0)


def copies_that_fit(context: Context, area: Area, copies: int) -> int:
    """How many of the `copies` that take `area` the device has room for, beside the rest of the design."""
    room = context.target.capacity - context.estimate.total + area
    shares = [getattr(room, name) / getattr(area, name) for name in RESOURCES if getattr(area, name) > 0]
    if not shares or any(getattr(room, name) < 0 for name in RESOURCES):
        return 0
    return min(copies, math.floor(copies * min(shares)))


def culprit(context: Context) -> Culprit | None:
    """The largest unrolling that alone could make the design fit; failing that, the largest of several."""
    estimate, capacity = context.estimate, context.target.capacity
    resource, _ = estimate.total.scarcest(capacity)
    excess = getattr(estimate.total - capacity, resource)
    largest = sorted(
        ((kernel, unrolling) for kernel in estimate.kernels for unrolling in unrollings(kernel)),
        key=lambda pair: -getattr(pair[1].area, resource),
    )
    for kernel, unrolling in largest:
        fitting = copies_that_fit(context, unrolling.area, unrolling.factor)
        if getattr(unrolling.area, resource) > excess and 0 < fitting < unrolling.factor:
            return Culprit(kernel, unrolling, even_factor(fitting, unrolling.trips), is_alone=True)
    if excess <= 0 or sum(getattr(unrolling.added, resource) for _, unrolling in largest) < excess:
        return None
    kernel, unrolling = largest[0]
    overflow = (estimate.total - estimate.board).scarcest(capacity - estimate.board)[1]
    is_alone = getattr(unrolling.area, resource) > excess
    return Culprit(
        kernel, unrolling, even_factor(int(unrolling.factor / overflow), unrolling.trips), is_alone
    )

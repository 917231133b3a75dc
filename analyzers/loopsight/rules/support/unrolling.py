"""What unrolling costs, and how much of it fits."""

import math
from dataclasses import dataclass

from loopsight.dataflow.graph import Unrolled
from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate
from loopsight.model.resources import RESOURCES, Area, total
from loopsight.rules.support.context import Context
from loopsight.rules.support.memo import per_kernel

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


def culprit(context: Context) -> tuple[KernelEstimate, Unrolling, int] | None:
    """The largest unrolling that alone could make the design fit, with the factor that would."""
    resource, _ = context.estimate.total.scarcest(context.target.capacity)
    excess = getattr(context.estimate.total - context.target.capacity, resource)
    candidates = [
        (kernel, unrolling, even_factor(fitting, unrolling.trips))
        for kernel in context.estimate.kernels
        for unrolling in unrollings(kernel)
        if getattr(unrolling.area, resource) > excess
        and 0 < (fitting := copies_that_fit(context, unrolling.area, unrolling.factor)) < unrolling.factor
    ]
    return max(candidates, key=lambda candidate: getattr(candidate[1].area, resource), default=None)

"""Estimates a whole design against its device."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs

from loopsight.ir.design import Design, Kernel
from loopsight.model.caveats import caveats
from loopsight.model.channels import channel_area
from loopsight.model.estimates import DesignEstimate, KernelEstimate
from loopsight.model.kernel import estimate_kernel
from loopsight.model.memory.lsu_costs import interconnect_area
from loopsight.targets.overheads import area_error
from loopsight.targets.resources import Area, total
from loopsight.targets.target import Target


@dataclass(slots=True)
class EstimateCache:
    """The estimates of the kernels that the last analysis had."""

    target: Target | None = None
    known: dict[tuple[Kernel, bool], KernelEstimate] = field(default_factory=dict)
    """By kernel, and whether the compiler was economising."""


def estimate_design(
    design: Design,
    target: Target,
    *,
    cache: EstimateCache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> DesignEstimate:
    cache = cache or EstimateCache()
    wanted = set(design.kernels)
    if cache.target != target:
        cache.target, cache.known = target, {}
    known = cache.known = {key: estimate for key, estimate in cache.known.items() if key[0] in wanted}

    def attempt(aim: Target) -> DesignEstimate:
        for kernel in design.kernels:
            if (kernel, aim.economising) not in known:
                built = estimate_kernel(kernel, aim, checkpoint=checkpoint)
                assumptions = (*built.assumptions, *caveats(built, aim))
                known[kernel, aim.economising] = replace(built, assumptions=assumptions)
        return assemble(design, target, tuple(known[kernel, aim.economising] for kernel in design.kernels))

    estimate = attempt(target)
    if estimate.fits or not target.compiler.economises_when_full:
        return estimate
    return attempt(replace(target, economising=True))


def assemble(design: Design, target: Target, kernels: tuple[KernelEstimate, ...]) -> DesignEstimate:
    """Put estimated kernels on the board."""
    interconnect = interconnect_area(kernels, target)
    channels = total(channel_area(channel, target.device) for channel in design.channels)
    built = total([interconnect, channels, *(kernel.area for kernel in kernels)])
    board = target.board.reserved
    low, high = (board + _scaled(built, area_error(target.device.family), end) for end in (0, 1))
    fits = (board + built).fill(target.capacity) <= 1
    return DesignEstimate(target, kernels, board, interconnect, channels, board + built, low, high, fits)


def _scaled(area: Area, ratios: Mapping[str, tuple[float, float]], end: int) -> Area:
    return structs.replace(area, **{name: getattr(area, name) * ends[end] for name, ends in ratios.items()})

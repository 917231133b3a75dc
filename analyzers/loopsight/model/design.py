"""Estimates a whole design against its device."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from loopsight.ir.design import Design, Kernel
from loopsight.model.channels import channel_area
from loopsight.model.estimates import DesignEstimate, KernelEstimate
from loopsight.model.global_units import interconnect_area
from loopsight.model.kernel import estimate_kernel
from loopsight.model.resources import RESOURCES, Area, total
from loopsight.model.tables import table
from loopsight.model.target import Target


@dataclass(slots=True)
class EstimateCache:
    """The estimates of the kernels that the last analysis had."""

    known: dict[tuple[Kernel, Target], KernelEstimate] = field(default_factory=dict)


def estimate_design(
    design: Design,
    target: Target,
    *,
    cache: EstimateCache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> DesignEstimate:
    cache = cache or EstimateCache()
    keys = [(kernel, target) for kernel in design.kernels]
    cache.known = {key: cache.known[key] for key in keys if key in cache.known}
    for key in keys:
        if key not in cache.known:
            cache.known[key] = estimate_kernel(*key, checkpoint=checkpoint)
    return assemble(design, target, tuple(cache.known[key] for key in keys))


def assemble(design: Design, target: Target, kernels: tuple[KernelEstimate, ...]) -> DesignEstimate:
    """Put estimated kernels on the board."""
    interconnect = interconnect_area(kernels, target)
    channels = total(map(channel_area, design.channels))
    built = total([interconnect, channels, *(kernel.area for kernel in kernels)])
    board = target.board.reserved
    low, high = (board + _scaled(built, end) for end in (0, 1))
    fits = (board + built).scarcest(target.capacity)[1] <= 1
    return DesignEstimate(target, kernels, board, interconnect, channels, board + built, low, high, fits)


def _scaled(area: Area, end: int) -> Area:
    ratios = table("overheads")["error"]
    return replace(area, **{name: getattr(area, name) * ratios[name][end] for name in RESOURCES})

"""Times a whole design."""

from __future__ import annotations

from dataclasses import dataclass, field

from loopsight.ir.design import Design
from loopsight.model.estimates import DesignEstimate
from loopsight.settings.schema import Settings
from loopsight.timing.bindings import bind
from loopsight.timing.clock import expected_clock
from loopsight.timing.kernel import kernel_timing
from loopsight.timing.results import DesignTiming
from loopsight.timing.run import Run, run_kernel

__all__ = ["DesignTiming", "TimingCache", "estimate_timing"]


@dataclass(eq=False, slots=True)
class TimingCache:
    """What the last analysis of a design worked out."""

    runs: dict[tuple[object, ...], Run] = field(default_factory=dict)


def estimate_timing(
    design: Design, estimate: DesignEstimate, settings: Settings, cache: TimingCache | None = None
) -> DesignTiming:
    cache = cache or TimingCache()
    target, sources = estimate.target, design.sources
    clock = expected_clock(estimate.kernels, target, settings.clock)
    keys = [(kernel, target, bind(kernel, settings, sources), clock.mhz) for kernel in estimate.kernels]
    runs = [cache.runs.get(key) or run_kernel(*key) for key in keys]
    cache.runs = dict(zip(keys, runs, strict=True))
    kernels = tuple(kernel_timing(run, clock, sources) for run in runs)
    seconds = [kernel.seconds for kernel in kernels]
    copies = [transfer.seconds for kernel in kernels for transfer in kernel.transfers]
    return DesignTiming(
        clock=clock,
        kernels=kernels,
        channels=(),
        seconds=None if None in seconds else sum(filter(None, seconds)),
        transfer_seconds=None if None in copies else sum(filter(None, copies)),
        peak_bytes_per_second=target.board.bandwidth_mb_s * 1e6,
    )

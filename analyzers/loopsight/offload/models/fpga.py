"""Time on the FPGA: the estimate of `report` for the nest as one kernel, and the copies over PCIe."""

from __future__ import annotations

from dataclasses import replace

from loopsight.model.estimates import KernelEstimate
from loopsight.model.kernel import estimate_kernel
from loopsight.offload.machines import Fpga, constants
from loopsight.offload.models.terms import Term, combine
from loopsight.offload.nests import Nest
from loopsight.offload.results import Bound, MachineRun
from loopsight.offload.roofline.fpga import BuiltKernel
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap
from loopsight.targets.target import Target
from loopsight.timing.kernel import time_kernel
from loopsight.timing.results import KernelTiming, LimiterKind

_BOUNDS: dict[LimiterKind, Bound] = {
    "ii": "dependency",
    "latency": "dependency",
    "ddr": "dram",
    "launch": "launch",
}


def run_on_fpga(
    nest: Nest, fpga: Fpga, target: Target, settings: Settings, sources: SourceMap
) -> MachineRun | None:
    """None if it does not fit. The user's own kernel keeps its unrolling."""
    work, host = nest.work, target.board.host
    innermost = [loop.region.source for loop in work.loops if loop.region.source and not loop.region.loops]
    best: tuple[KernelTiming, int] | None = None
    for factor in fpga.unroll_factors if nest.outlined else (1,):
        overrides = dict.fromkeys(innermost, factor) if factor > 1 else {}
        estimate = estimate_kernel(work.graph.kernel, target, unroll_overrides=overrides)
        if not _fits(estimate, target):
            break
        timing = time_kernel(estimate, target, settings, sources)
        if (
            best is None
            or timing.nominal_seconds * constants("policy")["least_speedup"] < best[0].nominal_seconds
        ):
            best = timing, factor
    if best is None:
        return None
    timing, factor = best
    running = max(0, timing.nominal_seconds - host.launch_seconds) * work.executions
    copying = work.transfer_bytes / host.pcie_bytes_per_second + work.transfers * host.transfer_seconds
    taxes = [
        Term("transfer", "PCIe transfers", copying),
        Term("launch", "launch overhead", fpga.setup_seconds + host.launch_seconds * work.executions),
    ]
    kernel = Term(_BOUNDS.get(timing.limiter.kind, "compute"), timing.limiter.text, running)
    built = BuiltKernel(timing, work, fpga, target, settings, sources)
    return replace(combine([kernel], taxes, built.traffic), roofline=built.roofline(), unroll=factor)


def _fits(estimate: KernelEstimate, target: Target) -> bool:
    return (estimate.area + target.board.reserved).fill(target.capacity) <= 1

"""Time on the FPGA: the estimate of `report` for a kernel, without its launches."""

from __future__ import annotations

from dataclasses import dataclass, replace

from loopsight.model.estimates import KernelEstimate
from loopsight.model.kernel import estimate_kernel
from loopsight.offload.machines import Fpga, constants
from loopsight.offload.models.terms import Link, overlapped
from loopsight.offload.results import Bound, MachineRun, Term
from loopsight.offload.roofline.fpga import BuiltKernel
from loopsight.offload.workload import Workload
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap
from loopsight.targets.target import Target
from loopsight.timing.kernel import time_kernel
from loopsight.timing.results import KernelTiming, LimiterKind

_BOUNDS: dict[LimiterKind, Bound] = {"ii": "dependency", "latency": "dependency", "ddr": "dram"}


@dataclass(frozen=True, slots=True)
class Board:
    """An FPGA on the board that the settings name."""

    fpga: Fpga
    target: Target
    settings: Settings

    @property
    def name(self) -> str:
        return self.fpga.name

    @property
    def link(self) -> Link:
        host = self.target.board.host
        return Link(
            self.fpga.setup_seconds, host.launch_seconds, host.pcie_bytes_per_second, host.transfer_seconds
        )

    def unrolled(self, work: Workload, factor: int, sources: SourceMap) -> KernelTiming | None:
        """With its innermost loops unrolled so often. None if that does not fit."""
        innermost = [
            loop.region.source for loop in work.loops if loop.region.source and not loop.region.loops
        ]
        overrides = dict.fromkeys(innermost, factor) if factor > 1 else {}
        estimate = estimate_kernel(work.graph.kernel, self.target, unroll_overrides=overrides)
        return time_kernel(estimate, self.target, self.settings, sources) if self._fits(estimate) else None

    def best_unrolling(self, work: Workload, sources: SourceMap) -> int:
        best, seconds = 1, float("inf")
        for factor in self.fpga.unroll_factors:
            if (timing := self.unrolled(work, factor, sources)) is None:
                break
            if timing.nominal_seconds * constants("policy")["least_speedup"] < seconds:
                best, seconds = factor, timing.nominal_seconds
        return best

    def run(self, timing: KernelTiming, work: Workload, settings: Settings, sources: SourceMap) -> MachineRun:
        """`work` is what the kernel does, as the user wrote that."""
        seconds = max(0, timing.nominal_seconds - self.link.launch_seconds) * work.executions
        kernel = Term(_BOUNDS.get(timing.limiter.kind, "compute"), timing.limiter.text, seconds)
        built = BuiltKernel(timing, work, self.fpga, self.target, settings, sources)
        return replace(overlapped([kernel], built.traffic), roofline=built.roofline())

    def _fits(self, estimate: KernelEstimate) -> bool:
        return (estimate.area + self.target.board.reserved).fill(self.target.capacity) <= 1

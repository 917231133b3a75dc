"""The roofline of a kernel on the FPGA, from its estimate and its timing."""

from __future__ import annotations

from loopsight.offload.machines import Fpga, Precision, constants
from loopsight.offload.results import Roof, Roofline
from loopsight.offload.roofline.advice import Remedies, advised
from loopsight.offload.roofline.blocking import TileStore
from loopsight.offload.roofline.chart import place
from loopsight.offload.workload import Workload
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.positions import SourceMap
from loopsight.targets.target import Target
from loopsight.timing.bindings import bind
from loopsight.timing.results import KernelTiming
from loopsight.timing.run import run_kernel

_DSP_ROOF = "DSP"


class BuiltKernel:
    """`written` has the loops of the source, for advice; the figures come from those that are built."""

    def __init__(
        self,
        timing: KernelTiming,
        written: Workload,
        fpga: Fpga,
        target: Target,
        settings: Settings,
        sources: SourceMap,
    ) -> None:
        self.timing, self.written, self.fpga, self.target = timing, written, fpga, target
        self.hertz, self.word = timing.clock.mhz * 1e6, target.board.port_bits // 8
        estimate, bindings = timing.estimate, bind(timing.estimate.graph, settings, sources)
        self.built = Workload(written.title, estimate.facts, bindings, sources, {})
        self.built.executions = written.executions
        words = sum(each.words for each in run_kernel(estimate, target, bindings, timing.clock.mhz).traffic)
        # What DDR moves, used or not.
        self.ddr_bytes = words * self.word * written.executions
        self.seconds = timing.nominal_seconds * written.executions
        self.traffic = [("on-chip", self.built.on_chip_bytes()), ("DDR", self.ddr_bytes)]

    def roofline(self) -> Roofline | None:
        fpga, spare = self.fpga, self.target.capacity - self.target.board.reserved
        multiplies = spare.dsp / fpga.dsp_per_multiply.get(self.built.precision, 1)
        device = Roof(_DSP_ROOF, 2 * multiplies * self.hertz)
        datapath = Roof("pipeline", self._operations_per_cycle() * self.hertz)
        memories = [
            Roof("on-chip", spare.ram * fpga.block_bytes_per_cycle * self.hertz),
            Roof("DDR", self.target.board.peak_bytes_per_second),
        ]
        levels = [(roof, total) for roof, (_, total) in zip(memories, self.traffic, strict=True)]
        chart = place(self.built, self.target.device.family.key, [datapath, device], levels, self.seconds)
        return chart and advised(chart, self.written, self._remedies(chart, spare.ram))

    def _operations_per_cycle(self) -> float:
        """If every operator that is built were busy in every cycle."""
        kinds: tuple[Precision, ...] = ("single", "double") if self.built.float_operations else ("integer",)
        estimate = self.timing.estimate
        built = sum(
            loop.operations.counts[kind] * loop.region.weight for loop in self.built.loops for kind in kinds
        )
        return built * estimate.simd * estimate.compute_units

    def _remedies(self, chart: Roofline, blocks: float) -> Remedies:
        fpga, limiter = self.fpga, self.timing.limiter
        limit = "; ".join(filter(None, (limiter.text, limiter.advice)))
        written, room = self.written, self.target.device.on_chip_bytes * blocks / self.target.capacity.ram
        innermost = [loop.level for loop in written.loops if loop.level and not loop.region.loops]
        return Remedies(
            on_compute_roof=_widening(chart),
            under_no_roof=f"It is far from every roof. Its longest part is limited by {limit}.",
            tiles=TileStore("on-chip RAM", room * fpga.tile_share, fpga.widest_tile, self.ddr_bytes),
            line=self.word,
            neighbours=written.parallel[-1:] if written.graph.kernel.kind == "ndrange" else innermost,
            waits_for_memory=limiter.kind == "ddr",
        )


def _widening(chart: Roofline) -> str:
    """What a wider pipeline would gain, by the roof that it would meet first."""
    shares = {roof.name: chart.rate / roof.rate for roof in chart.compute_roofs if roof.name == _DSP_ROOF}
    shares |= {point.level: point.share for point in chart.points}
    name, share = max(shares.items(), key=lambda each: each[1], default=("", 0))
    if share > constants("policy")["near_roof"]:
        return f"widening it would gain little, with {name} at {figures.percent(min(1, share))} already"
    until = f", until it meets the {name} roof at about {figures.factor(1 / share)}" if share > 0.01 else ""
    return f"widen it by unrolling, SIMD or compute units{until}"

"""One run of one kernel on its own: all the costly work of this layer, kept while the kernel is unchanged."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from loopsight.dataflow.graph import Region
from loopsight.model.estimates import KernelEstimate
from loopsight.targets.target import Target
from loopsight.timing.bindings import Bindings
from loopsight.timing.counts import Counts
from loopsight.timing.cycles import LoopCycles, Pipeline
from loopsight.timing.ddr import Ddr, Flow
from loopsight.timing.pace import paces
from loopsight.timing.results import Change, Transfer
from loopsight.timing.traffic import Traffic, kernel_traffic


@dataclass(eq=False, frozen=True)
class Run:
    pipeline: Pipeline
    cost: LoopCycles
    _cycles_at: dict[float, float] = field(default_factory=dict)
    _savings: dict[object, float] = field(default_factory=dict)

    @property
    def estimate(self) -> KernelEstimate:
        return self.pipeline.estimate

    @property
    def target(self) -> Target:
        return self.pipeline.target

    @property
    def counts(self) -> Counts:
        return self.pipeline.counts

    @property
    def cycles(self) -> float:
        return self.cost.span

    def cycles_at(self, mhz: float) -> float:
        """DDR does not follow the kernel's clock."""
        if mhz == self.pipeline.ddr.mhz or not self.traffic:
            return self.cycles
        if mhz not in self._cycles_at:
            self._cycles_at[mhz] = self._changed(Change(mhz=mhz)).cost().span
        return self._cycles_at[mhz]

    @property
    def banks_are_assumed(self) -> bool:
        """With interleaving off and no bank given, the host is taken to deal its buffers out in turn."""
        given = self.counts.inputs.bindings
        return not (given.banks or given.host_banks) and any(
            flow.bank is not None for flow in self.cost.flows
        )

    def saving(self, change: Change) -> float:
        key = frozenset(change.ii.items()), change.ideal_units, change.lifted, change.mhz
        if key not in self._savings:
            pipeline = self._changed(self._in_all_copies(change))
            after = pipeline.cost().span * self.pipeline.ddr.mhz / pipeline.ddr.mhz
            self._savings[key] = max(0, 1 - after / self.cycles) if self.cycles else 0
        return self._savings[key]

    def _in_all_copies(self, change: Change) -> Change:
        """An edit reaches every copy that unrolling or inlining made of a loop or an access."""
        intervals = {loop.source: ii for loop, ii in change.ii.items()}
        places = {(unit.span, unit.op) for unit in change.ideal_units}
        return replace(
            change,
            ii={loop: intervals[loop.source] for loop in self.estimate.loops if loop.source in intervals},
            ideal_units=frozenset(unit for unit in self.estimate.units if (unit.span, unit.op) in places),
        )

    def _changed(self, change: Change) -> Pipeline:
        pipeline = replace(self.pipeline, change=change)
        if change.mhz or change.lifted:
            ddr = Ddr(self.target.board, change.mhz or pipeline.ddr.mhz)
            pipeline = replace(pipeline, ddr=ddr, paces=paces(self.estimate, self.counts, ddr, change.lifted))
        turns = {
            region: 1 if pace.loop in change.ii else pace.turns for region, pace in pipeline.paces.items()
        }
        if all(turns[region] == pace.turns for region, pace in self.pipeline.paces.items()):
            return pipeline
        traffics = kernel_traffic(self.estimate, self.counts, self.target, turns)
        return replace(pipeline, traffic=_placed(traffics, self.counts, self.target, pipeline.ddr))

    @cached_property
    def traffic(self) -> list[Traffic]:
        return [traffic for pairs in self.pipeline.traffic.values() for traffic, _ in pairs]

    @cached_property
    def transfers(self) -> tuple[Transfer, ...]:
        by_buffer: dict[tuple[str, bool], list[Traffic]] = {}
        for traffic in self.traffic:
            unit = traffic.unit
            if any(
                unit.memory.variable is parameter.variable for parameter in self.estimate.kernel.parameters
            ):
                for written in {"load": [False], "store": [True], "atomic": [False, True]}[unit.op]:
                    by_buffer.setdefault((unit.memory.name, written), []).append(traffic)
        host = self.target.board.host
        found = []
        for (name, written), traffics in by_buffer.items():
            size = self._buffer_bytes(traffics)
            seconds = size and host.transfer_seconds + size / host.pcie_bytes_per_second
            found.append(Transfer(name, "from-device" if written else "to-device", size, seconds))
        return tuple(found)

    def _buffer_bytes(self, traffics: list[Traffic]) -> float | None:
        memory = traffics[0].unit.memory
        for parameter in self.estimate.kernel.parameters:
            if parameter.variable is memory.variable and parameter.elements:
                return parameter.elements * memory.type.size
        units = [traffic.unit for traffic in traffics]
        symbols = (symbol for unit in units for symbol in unit.pattern.address.symbols)
        if not self.counts.is_bound or not self.counts.inputs.origin_of_all(symbols).known:
            return None
        sampled = [
            self.counts.of[unit.region].points.addresses(unit.accesses[0], unit.used_bytes) for unit in units
        ]
        extent = int(np.ptp(np.concatenate(sampled))) + units[0].used_bytes
        used = sum(traffic.bytes for traffic in traffics)
        # Samples miss the very ends of a range, so the bytes used are the better figure if they are near.
        return used if extent <= used <= 1.01 * extent else extent


def run_kernel(estimate: KernelEstimate, target: Target, bindings: Bindings, mhz: float) -> Run:
    counts = Counts(estimate.facts, bindings)
    ddr = Ddr(target.board, mhz)
    own = paces(estimate, counts, ddr)
    traffics = kernel_traffic(estimate, counts, target, {region: own[region].turns for region in own})
    pipeline = Pipeline(estimate, target, counts, own, _placed(traffics, counts, target, ddr), ddr, Change())
    return Run(pipeline, pipeline.cost())


def _placed(
    traffics: list[Traffic], counts: Counts, target: Target, ddr: Ddr
) -> dict[Region, list[tuple[Traffic, Flow]]]:
    """Each unit's traffic as it reaches its bank."""
    buffers = dict.fromkeys(own.unit.memory.name for own in traffics)
    given = counts.inputs.bindings
    placed = dict(given.banks) or (
        {}
        if target.interleaved
        else dict(given.host_banks) or {name: at + 1 for at, name in enumerate(buffers)}
    )
    traffic: dict[Region, list[tuple[Traffic, Flow]]] = {}
    for own in traffics:
        unit = own.unit
        flow = Flow(
            words=own.words,
            jumps=own.jumps,
            writes=unit.op == "store",
            bank=ddr.bank_of(unit.memory.name, placed),
            streams=own.streams,
            staggered=_is_staggered(own, counts, target),
        )
        traffic.setdefault(unit.region, []).append((own, flow))
    return traffic


def _is_staggered(traffic: Traffic, counts: Counts, target: Target) -> bool:
    """Buffers lie end to end, so those of a round size all start in the same bank."""
    board = target.board
    size = round(counts.of[traffic.unit.region].iterations * traffic.unit.used_bytes)
    return size % (board.banks * board.interleave_bytes) != 0

"""The cycles that each loop of a kernel takes, and where they go. All figures are totals for one run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from loopsight.dataflow.graph import Region
from loopsight.model.estimates import KernelEstimate, SerialRegion
from loopsight.targets.target import Target
from loopsight.timing.counts import Counts
from loopsight.timing.ddr import Ddr, Flow
from loopsight.timing.pace import Pace
from loopsight.timing.results import Change
from loopsight.timing.traffic import Traffic

Reason = Literal[
    "issue",  # its own iterations, one each II
    "ports",  # of an on-chip memory
    "unit",  # a misaligned, scattered or very wide global access
    "tokens",  # several through one channel
    "items",  # too few work-items to fill a loop
    "restart",  # speculated iterations and start-up, each time that it starts
    "drain",  # not pipelined
    "serial",
    "copies",  # of its arrays, or `max_concurrency`
    "ddr",
]


@dataclass(eq=False, frozen=True, slots=True)
class LoopCycles:
    region: Region
    busy: float
    """Cycles for which it keeps its next start waiting."""
    span: float
    """Cycles from entering it to leaving it."""
    unstalled: float
    """`busy` if DDR kept up with it. Stalls of the loops in it are still included."""
    restart: float
    own: tuple[tuple[Reason, float], ...]
    critical: tuple[LoopCycles, ...]
    """`own` and these inner loops add up to `busy`. Other inner loops run in their shadow."""
    inner: tuple[LoopCycles, ...]
    flows: tuple[Flow, ...]
    """With those of its inner loops."""

    def walk(self) -> Iterator[LoopCycles]:
        yield self
        for cost in self.inner:
            yield from cost.walk()

    def critical_path(self) -> Iterator[LoopCycles]:
        yield self
        for cost in self.critical:
            yield from cost.critical_path()


@dataclass(frozen=True, slots=True)
class _Bound:
    own: tuple[tuple[Reason, float], ...]
    critical: tuple[LoopCycles, ...] = ()

    @property
    def cycles(self) -> float:
        return sum(cycles for _, cycles in self.own) + sum(cost.busy for cost in self.critical)


@dataclass(frozen=True, slots=True)
class Pipeline:
    estimate: KernelEstimate
    target: Target
    counts: Counts
    paces: Mapping[Region, Pace]
    traffic: Mapping[Region, Sequence[tuple[Traffic, Flow]]]
    ddr: Ddr
    change: Change

    def cost(self) -> LoopCycles:
        """Nominal counts stand for large ones, beside which filling the pipeline once is nothing."""
        cost = self._cost(self.estimate.graph.top, interleaved=False)
        return cost if self.counts.is_bound else replace(cost, span=cost.busy)

    def _cost(self, region: Region, *, interleaved: bool) -> LoopCycles:
        count, pace = self.counts.of[region], self.paces[region]
        serial = self._serial_regions(region)
        overlaps = region.parent is not None and self._is_pipelined(region)
        inner = tuple(
            self._cost(
                loop, interleaved=overlaps and not any(loop in s.loops and s.distance == 1 for s in serial)
            )
            for loop in region.loops
        )
        flows = (*self._flows(region), *(flow for cost in inner for flow in cost.flows))
        # Every iteration from end to end, as if none overlapped another.
        in_turn = count.iterations * pace.latency + sum(cost.span for cost in self._in_sequence(inner))
        if self._is_pipelined(region):
            issue = self._issue(region, interleaved=interleaved)
            bounds = [issue, *(_Bound((), (cost,)) for cost in inner)]
            bounds += [self._serial(each, inner, region) for each in serial]
            bounds += self._in_flight(region, inner, in_turn)
            if (
                self.estimate.kernel.kind == "ndrange"
                and region.parent
                and (region.source, "items") not in self.change.lifted
            ):
                bounds.append(self._few_items(region))
            bound = max(bounds, key=lambda bound: bound.cycles)
            alone = max(bound.cycles, self._issue(region, interleaved=False).cycles)
        else:
            critical = self._in_sequence(inner)
            waiting = in_turn - sum(cost.busy for cost in critical) if region.parent else 1
            bound = _Bound((("drain" if region.parent else "issue", waiting),), critical)
            alone = bound.cycles
        waiting = self._ddr_wait(bound, inner, flows)
        busy = bound.cycles + waiting
        first = max(0, in_turn - alone) * count.starts / count.iterations if count.iterations else 0
        return LoopCycles(
            region=region,
            busy=busy,
            span=max(busy, alone) + first,
            unstalled=bound.cycles,
            restart=self._restart(region),
            own=(*bound.own, ("ddr", waiting)),
            critical=bound.critical,
            inner=inner,
            flows=flows,
        )

    def _is_pipelined(self, region: Region) -> bool:
        loop = self.paces[region].loop
        if self.estimate.kernel.kind == "ndrange":
            return True
        return loop is not None and (loop.status != "not-pipelined" or loop in self.change.ii)

    def _serial_regions(self, region: Region) -> tuple[SerialRegion, ...]:
        loop = self.paces[region].loop
        return loop.serial_regions if loop and loop not in self.change.ii else ()

    def _in_sequence(self, inner: Sequence[LoopCycles]) -> tuple[LoopCycles, ...]:
        """A fused loop runs together with the one before it."""
        found: list[LoopCycles] = []
        for cost in inner:
            loop = self.paces[cost.region].loop
            if found and loop and loop.status == "fused":
                found[-1] = max(found[-1], cost, key=lambda either: either.span)
            else:
                found.append(cost)
        return tuple(found)

    def _interval(self, region: Region) -> float:
        pace = self.paces[region]
        own = self.change.ii.get(pace.loop, pace.ii) if pace.loop else pace.ii
        if pace.loop and pace.loop.status == "coalesced" and region.parent:
            return max(own, self._interval(region.parent))
        return own

    def _issue(self, region: Region, *, interleaved: bool) -> _Bound:
        count, pace = self.counts.of[region], self.paces[region]
        ii = self._interval(region)
        if interleaved:
            ii = max(1, ii / pace.turns)
        mended = self.change.ideal_units
        needs: list[tuple[Reason, float]] = [("issue", ii), ("tokens", pace.tokens)]
        if pace.crowded and mended.isdisjoint(pace.crowded.units):
            needs.append(("ports", pace.crowded.stall_cycles))
        needs += [("unit", own.cycles) for own, _ in self.traffic.get(region, ()) if own.unit not in mended]
        reason, cycles = max(needs, key=lambda need: need[1])
        passes = count.iterations / self._lanes
        return _Bound(
            (("issue", passes * ii), (reason, passes * (cycles - ii)), ("restart", self._restart(region)))
        )

    def _restart(self, region: Region) -> float:
        loop, count = self.paces[region].loop, self.counts.of[region]
        if not loop or loop.status != "pipelined" or region.depth == 1:
            return 0
        if (loop.source, "restart") in self.change.lifted:
            return 0
        return count.starts * (
            loop.speculated * min(self._interval(region), loop.ii or 1) + loop.start_cycles
        )

    def _serial(self, serial: SerialRegion, inner: Sequence[LoopCycles], region: Region) -> _Bound:
        pace, loops = self.paces[region], self._in_sequence([c for c in inner if c.region in serial.loops])
        between = self.counts.of[region].iterations * max(pace.ii, min(serial.cycles, pace.latency))
        critical = loops if serial.distance == 1 else tuple(sorted(loops, key=lambda cost: cost.busy)[-1:])
        whole = (sum(cost.span for cost in loops) + between) / serial.distance
        return _Bound((("serial", max(0, whole - sum(cost.busy for cost in critical))),), critical)

    def _in_flight(self, region: Region, inner: Sequence[LoopCycles], in_turn: float) -> list[_Bound]:
        """An iteration, or a work-group, holds its copy of each array from end to end."""
        pace, count = self.paces[region], self.counts.of[region]
        if math.isinf(pace.concurrency):
            return []
        if self.estimate.kernel.kind == "ndrange":
            if region.parent:
                return []
            in_turn = self._groups_in_turn(inner)
        elif not count.iterations:
            return []
        slowest = tuple(sorted(inner, key=lambda cost: cost.busy)[-1:])
        critical = self._in_sequence(inner) if pace.concurrency == 1 else slowest
        waiting = in_turn / pace.concurrency - sum(cost.busy for cost in critical)
        return [_Bound((("copies", waiting),), critical)] if waiting > 0 else []

    def _few_items(self, loop: Region) -> _Bound:
        """A work-item ends one iteration before it starts the next, so only others can fill the pipeline."""
        counts, inputs = self.counts.of, self.counts.inputs
        groups = self.paces[inputs.graph.top].concurrency * self.estimate.compute_units
        items = min(inputs.work_items, groups * math.prod(inputs.local_size))
        region = loop
        while region.parent:
            items *= counts[region].starts / (counts[region.parent].iterations or 1)
            region = region.parent
        in_turn = sum(counts[own].iterations * self.paces[own].latency for own in loop.regions())
        return _Bound((("items", in_turn / max(1, items)),))

    def _groups_in_turn(self, inner: Sequence[LoopCycles]) -> float:
        """A work-group must have passed a barrier whole before its first work-item goes on."""
        group = math.prod(self.counts.inputs.local_size)
        total = sum(cost.busy for cost in inner)
        for region, pace in self.paces.items():
            passes = self.counts.of[region].iterations / self._lanes
            waits = pace.barriers + (not region.parent and not inner)
            if region.parent and not region.loops:
                waits = max(0, waits - 1)
            total += passes * (waits + pace.latency * self.estimate.simd / group * bool(pace.barriers))
        return total

    def _ddr_wait(self, bound: _Bound, inner: Sequence[LoopCycles], flows: Sequence[Flow]) -> float:
        if not flows:
            return 0
        service = self.ddr.serve(flows)
        if any(cost.flows for cost in inner):
            # The inner loops have queued already; what is left is that all share the same banks.
            return max(0, service.cycles - bound.cycles)
        # A unit that splits or realigns its words buffers them, which hides the queueing.
        requests = bound.cycles - sum(cycles for reason, cycles in bound.own if reason == "unit")
        return max(0, service.joined_with(requests, self.ddr.board.ddr.queueing) - bound.cycles)

    def _flows(self, region: Region) -> Iterator[Flow]:
        for traffic, flow in self.traffic.get(region, ()):
            if traffic.unit in self.change.ideal_units:
                yield flow._replace(words=min(flow.words, traffic.bytes / self.ddr.word_bytes), jumps=0)
            else:
                yield flow

    @property
    def _lanes(self) -> float:
        """Work-items that start in one cycle. A compute unit takes whole work-groups."""
        estimate, inputs = self.estimate, self.counts.inputs
        if estimate.kernel.kind != "ndrange":
            return 1
        if not (inputs.size_is_bound and inputs.groups_are_bound):
            return estimate.simd * estimate.compute_units
        groups = inputs.work_items / math.prod(inputs.local_size)
        return estimate.simd * groups / math.ceil(groups / estimate.compute_units)

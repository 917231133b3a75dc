"""A kernel's run, put into seconds and into words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Literal

from loopsight.dataflow.graph import Region
from loopsight.model.estimates import KernelEstimate
from loopsight.settings.comments import GLOBAL_SIZE
from loopsight.settings.schema import Settings
from loopsight.source.figures import duration, number, percent
from loopsight.source.positions import SourceMap, Span
from loopsight.targets.target import Target
from loopsight.timing.bindings import bind
from loopsight.timing.clock import expected_clock
from loopsight.timing.cycles import LoopCycles
from loopsight.timing.floor import floor_of
from loopsight.timing.formula import formula, trips_text
from loopsight.timing.limiter import Line, costliest, is_ddr_bound, limiter, traffic_in
from loopsight.timing.results import Change, Clock, KernelTiming, Limiter, LoopTiming, MemoryBound, UnitTiming
from loopsight.timing.run import Run, run_kernel
from loopsight.timing.traffic import Traffic


@dataclass(frozen=True, slots=True)
class ConnectedKernels:
    """How the kernels that one is connected to change its run."""

    cycles: float
    """Of its own run, with waiting."""
    own: float
    """Those of them that it works."""
    is_bound: bool
    limiter: Limiter | None = None
    floor: float = 0
    """The cycles that the others would still take if it took none."""
    is_lower_bound: bool = False


def time_kernel(
    estimate: KernelEstimate, target: Target, settings: Settings, sources: SourceMap
) -> KernelTiming:
    """As if it ran alone, and no channel made it wait."""
    clock = expected_clock([estimate], target, settings.clock)
    run = run_kernel(estimate, target, bind(estimate.graph, settings, sources), clock.mhz)
    return account(run, clock, lambda span: sources.locate(span).line).timing


def account(
    run: Run,
    clock: Clock,
    line: Line,
    peers: ConnectedKernels | None = None,
    earlier: Account | None = None,
) -> Account:
    """The `earlier` account of this run still holds if no line that it names has moved."""
    peers = peers or ConnectedKernels(run.cycles, run.cycles, run.counts.is_bound)
    is_current = earlier and all(line(span) == number for span, number in earlier.named_lines.items())
    if earlier and is_current and (earlier.clock, earlier.peers) == (clock, peers):
        return earlier
    return Account(run, clock, peers, line)


class Account:
    def __init__(self, run: Run, clock: Clock, peers: ConnectedKernels, line: Line) -> None:
        self.run, self.clock, self.peers = run, clock, peers
        self.named_lines: dict[Span, int] = {}
        self._line: Line = lambda span: self.named_lines.setdefault(span, line(span))
        self.timing = self._timing()
        del self._line  # It holds on to the whole text of this version.

    def _timing(self) -> KernelTiming:
        run, bound = self.run, self.peers.is_bound
        used = sum(traffic.from_ddr for traffic in run.traffic)
        return KernelTiming(
            estimate=run.estimate,
            bindings=run.counts.inputs.bindings,
            clock=self.clock,
            cycles=self.peers.cycles if bound else None,
            seconds=self._total_seconds if bound else None,
            low=self._at_clock(self.clock.high) if bound else None,
            high=self._at_clock(self.clock.low) if bound else None,
            nominal_seconds=self._total_seconds,
            unbound_names=() if bound else run.counts.unbound,
            unbound_trips=() if bound else tuple(map(self._trips_name, run.counts.open_loops)),
            formula=self._formula,
            work_items=run.counts.inputs.work_items if run.counts.inputs.size_is_bound else None,
            cycles_per_iteration=self._per_written_iteration,
            iteration=self._iteration,
            limiter=self._limiter,
            clauses=self._clauses(),
            loops=tuple(self._loops()),
            units=tuple(self._units.values()),
            memory_bounds=tuple(self._memory_bounds()),
            bytes_per_second=used / self._seconds(max(run.cycles * self._stretch, 1)),
            transfers=run.transfers,
            assumptions=tuple(self._assumptions()),
            saving=self._saving,
            floor=cache(
                partial(
                    floor_of,
                    run,
                    self.clock.mhz if self.clock.given else max(self.clock.mhz, run.target.usual_mhz),
                )
            ),
        )

    def _seconds(self, cycles: float) -> float:
        return cycles / self.clock.mhz / 1e6

    @property
    def _launch(self) -> float:
        """Left out of nominal times, which stand for large sizes."""
        return self.run.target.board.host.launch_seconds if self.peers.is_bound else 0

    @property
    def _total_seconds(self) -> float:
        return self._launch + self._seconds(max(self.peers.cycles, 1))

    def _at_clock(self, mhz: float) -> float:
        run = self.run
        stretch = self.peers.cycles / run.cycles if run.cycles else 1
        return self._launch + max(run.cycles_at(mhz) * stretch, 1) / mhz / 1e6

    @property
    def _stretch(self) -> float:
        """How much longer waiting at channels makes its work take."""
        return max(1, self.peers.cycles / max(self.peers.own + self.run.cycles - self.run.cost.busy, 1))

    def _saving(self, change: Change) -> float:
        peers = self.peers
        if change.mhz:  # All kernels share the clock.
            return self.run.saving(change)
        own = min(peers.own * self.run.saving(change), max(0, peers.own - peers.floor))
        return own / peers.cycles if peers.cycles else 0

    def _place(self, loop: Region) -> str:
        return f"line {self._line(loop.source.header if loop.source else self.run.estimate.kernel.name_span)}"

    def _trips_name(self, loop: Region) -> str:
        return f"trips({self._place(loop)})"

    @cached_property
    def _formula(self) -> str:
        if self.run.counts.is_bound:
            return number(self.peers.cycles)
        return formula(self.run, self._trips_name, self._waiting)

    @property
    def _waiting(self) -> float:
        """`_stretch`, where it is large enough to have a cause that can be named."""
        return self._stretch if self.peers.limiter else 1

    @cached_property
    def _limiter(self) -> Limiter:
        hangs = self.peers.limiter and self.peers.limiter.kind == "hang"
        if self._launch > self._seconds(self.peers.cycles) and not hangs:
            where = self.run.estimate.kernel.name_span
            return Limiter("launch", "the time to launch it", where, "give each launch more work")
        return self.peers.limiter or limiter(self.run, self._line)

    @cached_property
    def _hot(self) -> LoopCycles:
        return costliest(self.run)[0]

    @cached_property
    def _costs(self) -> dict[Region, LoopCycles]:
        return {cost.region: cost for cost in self.run.cost.walk()}

    def _cycles(self, cost: LoopCycles) -> float:
        """A loop that starts once has its fill and drain to itself."""
        counts = self.run.counts
        once = cost.region.depth <= 1 and counts.inputs.work_items == 1 and counts.is_bound
        return cost.span if once or not cost.region.parent else cost.busy

    def _share(self, cost: LoopCycles) -> float:
        return min(1, self._cycles(cost) / self.run.cycles) if self.run.cycles else 0

    def _per_iteration(self, cost: LoopCycles) -> float:
        iterations = self.run.counts.of[cost.region].iterations
        return self._cycles(cost) / iterations if iterations else self.run.pipeline.paces[cost.region].ii

    @property
    def _iteration(self) -> Literal["iteration", "work-item"]:
        return (
            "iteration"
            if self._hot.region.parent or self.run.estimate.kernel.kind != "ndrange"
            else "work-item"
        )

    @cached_property
    def _per_written_iteration(self) -> float:
        """Unrolling the loop, or one around it, puts several of the user's iterations side by side."""
        copies = [cost for region, cost in self._costs.items() if region.source is self._hot.region.source]
        iterations = sum(self.run.counts.of[each.region].iterations * each.region.unroll for each in copies)
        if not iterations:
            return self._per_iteration(self._hot) * self._waiting
        longest = max(self.run.cycles, self._cycles(self._hot))
        return min(sum(map(self._cycles, copies)), longest) / iterations * self._waiting

    def _loops(self) -> Iterator[LoopTiming]:
        run = self.run
        for region, cost in self._costs.items():
            if loop := run.pipeline.paces[region].loop:
                count = run.counts.of[region]
                yield LoopTiming(
                    loop=loop,
                    trips=count.mean_trips if run.counts.has_bound_trips(region) else None,
                    mean_trips=count.mean_trips,
                    trips_text=trips_text(run, region),
                    is_unknown=count.trips.kind == "unknown",
                    iterations=count.iterations if run.counts.has_bound_iterations(region) else None,
                    cycles_per_iteration=self._per_iteration(cost),
                    seconds=self._seconds(self._cycles(cost)) if run.counts.is_bound else None,
                    share=self._share(cost),
                )

    @cached_property
    def _units(self) -> dict[Traffic, UnitTiming]:
        run, word = self.run, self.run.pipeline.ddr.word_bytes
        found = {}
        for region, pairs in run.pipeline.traffic.items():
            seconds = self._seconds(max(1, self._cycles(self._costs[region]) * self._stretch))
            for traffic, flow in pairs:
                found[traffic] = UnitTiming(
                    unit=traffic.unit,
                    bytes=traffic.bytes if run.counts.has_bound_iterations(region) else None,
                    bytes_per_second=traffic.from_ddr / seconds,
                    efficiency=min(1, traffic.bytes / (traffic.words * word)) if traffic.words else 1,
                    bank=flow.bank,
                    note=traffic.note,
                )
        return found

    def _memory_bounds(self) -> Iterator[MemoryBound]:
        for cost in self.run.cost.critical_path():
            if is_ddr_bound(cost) and cost.unstalled:
                traffics = traffic_in(self.run, cost)
                used = sum(traffic.from_ddr for traffic in traffics)
                yield MemoryBound(
                    loop=self.run.pipeline.paces[cost.region].loop,
                    units=tuple(self._units[traffic] for traffic in traffics),
                    wanted=used / self._seconds(cost.unstalled),
                    delivered=used / self._seconds(cost.busy),
                    share=(cost.busy - cost.unstalled) / self.run.cycles,
                )

    def _clauses(self) -> tuple[str, ...]:
        if self._limiter.kind == "hang":
            return "never ends", f"limited by {self._limiter.text}", self._limiter.advice
        hot, run = self._hot, self.run
        at = f"at {self.clock.mhz:.0f} MHz"
        about = "about" if run.estimate.kernel.complete and not self.peers.is_lower_bound else "at least"
        if self.peers.is_bound:
            parts = [f"{about} {duration(self._total_seconds)} {at}"]
        else:
            cost = duration(self._seconds(self._per_written_iteration))
            endless = any(run.counts.of[loop].trips.kind == "endless" for loop in run.counts.open_loops)
            whole = "runs without end" if endless else f"{about} {self._formula} cycles"
            parts = [f"{whole}, {cost} for each {self._iteration} {at}"]
        if hot.region.parent and self._limiter.kind != "launch":
            parts.append(f"{percent(self._share(hot))} of it in the loop at {self._place(hot.region)}")
        parts += [f"limited by {self._limiter.text}", self._limiter.advice]
        return tuple(filter(None, parts))

    def _assumptions(self) -> Iterator[str]:
        run, clock = self.run, self.clock
        if not clock.given:
            fitted = f"{clock.low:.0f} to {clock.high:.0f} MHz"
            yield f"an fMAX of {clock.mhz:.0f} MHz; place and route may give {fitted}"
        if names := sorted(name for name in run.counts.unbound if name != GLOBAL_SIZE):
            comment = f"`// loopsight: {names[0]}=4096`"
            yield f"large values for the names in the formula; set `params`, or add {comment}"
        yield from run.counts.inputs.bindings.defaults
        if GLOBAL_SIZE in run.counts.unbound:
            yield "many work-items; set `global-size` to their number"
        if run.counts.inputs.assumed_groups:
            yield f"work-groups of {run.counts.inputs.local_size[0]}; set `local-size`, or require a size"
        for region, count in run.counts.of.items():
            if count.trips.kind == "unknown":
                trips = f"{count.mean_trips * region.unroll:,.0f} trips of the loop at {self._place(region)}"
                yield f"{trips}; state them there with `// loopsight: trips=N`"
            elif count.trips.kind == "at-most":
                yield f"the loop at {self._place(region)} is not left early"
        for loop in run.counts.unentered_loops:
            yield f"the loop at {self._place(loop)} never runs, as its test failed wherever it was tried"
        if run.banks_are_assumed:
            yield "the buffers are dealt out over the banks in turn; set `banks` to place them"
        if run.counts.guessed_branches:
            yield "branches that depend on data are taken; of two sides, each half of the time"

"""One iteration of each loop as a board runs it, which is not quite as the compiler scheduled it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from loopsight.dataflow.graph import Access, AccessOp, ChannelCall, Memory, Region
from loopsight.ir.declarations import directive_number
from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu, MemoryEstimate, Recurrence
from loopsight.timing.counts import Counts
from loopsight.timing.ddr import Ddr
from loopsight.timing.results import Limit


@dataclass(frozen=True, slots=True)
class Pace:
    loop: LoopEstimate | None
    ii: float
    recurrence: Recurrence | None
    """The one that sets `ii`."""
    turns: float
    """Outer iterations that take turns in its idle cycles."""
    latency: float
    concurrency: float
    """The most iterations, or work-groups, in flight at once."""
    crowded: MemoryEstimate | None
    """The on-chip memory whose ports its accesses wait for longest."""
    barriers: int
    tokens: float
    channel: str
    """The most that an iteration passes through one channel, and which that is."""


def paces(
    estimate: KernelEstimate, counts: Counts, ddr: Ddr, lifted: Collection[tuple[Loop | None, Limit]] = ()
) -> dict[Region, Pace]:
    loops = {loop.region: loop for loop in estimate.loops if loop.region}
    off_chip = [unit for unit in estimate.units if unit.memory.space == "global"]
    trips = _RoundTrips(off_chip, counts, ddr)
    stalling = [memory for memory in estimate.memories if memory.stall_cycles > 1]
    found = {}
    for region in estimate.graph.top.regions():
        loop = loops.get(region)
        ii, recurrence = trips.interval(loop) if loop else (1, None)
        crowded = [memory for memory in stalling if _busiest(memory) is region]
        tokens, channel = _busiest_channel(region, counts)
        gone = {limit for source, limit in lifted if source is region.source}
        found[region] = Pace(
            loop=loop,
            ii=ii,
            recurrence=recurrence,
            turns=_turns(loop, ii, counts, freely="interleaving" in gone),
            latency=trips.latency(region, loop.latency if loop else estimate.latency),
            concurrency=math.inf if "copies" in gone else _concurrency(region, estimate),
            crowded=max(crowded, key=lambda memory: memory.stall_cycles, default=None),
            barriers=sum(not isinstance(item, Region) and item.op == "barrier" for item in region.body),
            tokens=min(1, tokens) if "tokens" in gone else tokens,
            channel=channel,
        )
    return found


class _RoundTrips:
    """The schedule allows for DDR's worst latency. The hardware goes on as soon as the answer comes."""

    def __init__(self, units: list[Lsu], counts: Counts, ddr: Ddr) -> None:
        self._units = units
        self._accesses = {access.span: access for unit in units for access in unit.accesses}
        self._counts = counts
        self._ddr = ddr

    def interval(self, loop: LoopEstimate) -> tuple[float, Recurrence | None]:
        reported = loop.ii or 1
        if loop.status in ("not-pipelined", "ndrange"):
            return 1, None
        worst = loop.recurrences[0] if loop.recurrences else None
        if loop.cause == "requested" or not any(map(self._reaches_ddr, loop.recurrences)):
            return reported, worst
        timed = [(self._cycles(recurrence), recurrence) for recurrence in loop.recurrences]
        cycles, worst = max(timed, key=lambda pair: pair[0])
        return max(1, min(cycles, reported)), worst

    def latency(self, region: Region, scheduled: float) -> float:
        """As many loads, and then stores, as fit into the schedule are taken to lie on its longest path."""
        left, gained = scheduled, 0.0
        for op in ("load", "store"):
            latencies = [unit.latency for unit in self._units if unit.region is region and unit.op == op]
            if slowest := max(latencies, default=0):
                in_a_row = min(len(latencies), left // slowest)
                left -= in_a_row * slowest
                gained += in_a_row * max(0, slowest - self._round_trip(op))
        return scheduled - gained

    def _reaches_ddr(self, recurrence: Recurrence) -> bool:
        return any(step.span in self._accesses for step in recurrence.steps)

    def _cycles(self, recurrence: Recurrence) -> float:
        if not self._reaches_ddr(recurrence):
            return recurrence.ii
        total, skipped = 0.0, self._ddr.board.ddr.skipped_cycles
        for step in recurrence.steps:
            if isinstance(step.node, Access) and (access := self._accesses.get(step.span)):
                chance = self._counts.chance(access.guard, access.region)
                total += chance * self._round_trip(step.node.op) + (1 - chance) * skipped
            else:
                total += step.cycles
        return total / recurrence.distance

    def _round_trip(self, op: AccessOp) -> float:
        """In cycles."""
        ddr = self._ddr.board.ddr
        return (ddr.load_seconds * (op != "store") + ddr.store_seconds * (op != "load")) * self._ddr.mhz * 1e6


def _turns(loop: LoopEstimate | None, ii: float, counts: Counts, *, freely: bool) -> float:
    """No board is known to have hidden a DDR round trip by interleaving, so that is not counted on."""
    if not (loop and loop.region and loop.region.parent) or ii != loop.ii:
        return 1
    turns = loop.most_interleaving if freely else loop.interleaving
    return max(1, min(turns, counts.of[loop.region.parent].mean_trips))


def _busiest(memory: MemoryEstimate) -> Region:
    regions = [unit.region for unit in memory.units]
    return max(dict.fromkeys(regions), key=lambda region: (regions.count(region), region.depth))


def _busiest_channel(region: Region, counts: Counts) -> tuple[float, str]:
    """Calls that data chooses among are taken to exclude each other."""
    ports: dict[tuple[str, object], list[ChannelCall]] = {}
    for call in region.body:
        if isinstance(call, ChannelCall):
            ports.setdefault((call.channel.name, (call.op, call.indices)), []).append(call)
    loads = []
    for (name, _), calls in ports.items():
        chosen = [call for call in calls if counts.inputs.origin(call.guard).data]
        by_guard = Counter(call.guard for call in chosen)
        most = max((times * counts.chance(guard, region) for guard, times in by_guard.items()), default=0)
        certain = sum(counts.chance(call.guard, region) for call in calls if call.guard not in by_guard)
        loads.append((certain + most, name))
    return max(loads, default=(0, ""))


def _concurrency(region: Region, estimate: KernelEstimate) -> float:
    """In an NDRange kernel that counts work-groups, which only the memory that they share limits."""
    memories = [own for own in estimate.memories if own.memory.shared or estimate.kernel.kind != "ndrange"]
    asked = directive_number(region.source.directives, "max_concurrency") if region.source else None
    copies = [own.copies for own in memories if own.memory.region is region and _limits_overlap(own.memory)]
    return min([*copies, asked or math.inf])


def _limits_overlap(memory: Memory) -> bool:
    """An innermost loop gets all the copies that it needs, unless the array asks for fewer."""
    asked = directive_number(memory.variable.directives if memory.variable else (), "private_copies")
    return not memory.read_only and bool(asked or memory.region.loops or not memory.region.source)

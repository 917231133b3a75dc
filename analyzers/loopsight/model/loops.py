"""Each loop's status and II."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from loopsight.analyses.facts import Dependence
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.graph import Graph, Node, Region
from loopsight.ir.declarations import directive_number, find_directive
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.circuit import Circuit
from loopsight.model.estimates import LoopEstimate, Recurrence
from loopsight.model.fusion import fused_loops
from loopsight.model.nests import NestFeedback
from loopsight.model.pipelining import Obstacle
from loopsight.model.recurrences import RecurrenceFinder, share_cycles
from loopsight.model.reported_ii import reported_ii
from loopsight.model.schedule import Schedule
from loopsight.targets.target import Target


@dataclass(slots=True)
class LoopModel:
    facts: KernelFacts
    circuit: Circuit
    finder: RecurrenceFinder
    schedules: Mapping[Region, Schedule]
    dependences: Mapping[Region, list[Dependence]]
    nests: Mapping[Region, NestFeedback]
    obstacles: Mapping[Region, Obstacle | None]
    target: Target

    def estimate(self) -> list[LoopEstimate]:
        graph = self.facts.graph
        coalesced = _coalesced(graph.top, 0)
        rolled = {loop: self._rolled(loop, coalesced) for loop in graph.top.regions() if loop.source}
        for loop, head in fused_loops(self.facts).items():
            if rolled[loop].status == rolled[head].status == "pipelined":
                _fuse(rolled[head], rolled[loop])
        for estimate in rolled.values():
            estimate.reported_ii = reported_ii(estimate, self.facts.evolution, self.target)
        return [*rolled.values(), *_unrolled(graph)]

    def _rolled(self, loop: Region, coalesced: set[Region]) -> LoopEstimate:
        assert loop.source
        estimate = LoopEstimate(loop.source, "pipelined", loop, unroll=loop.unroll)
        estimate.trips, estimate.latency = self.facts.evolution.trips(loop), self.schedules[loop].latency
        estimate.dependences = tuple(self.dependences[loop])
        if self.facts.graph.kernel.kind == "ndrange":
            estimate.status = "ndrange"
        elif obstacle := self.obstacles[loop]:
            estimate.status, (estimate.cause, estimate.blockers) = "not-pipelined", obstacle
        else:
            estimate.status = "coalesced" if loop in coalesced else "pipelined"
            self._pipeline(estimate, loop, self._close_nest(estimate, loop, coalesced))
        return estimate

    def _close_nest(self, estimate: LoopEstimate, loop: Region, coalesced: set[Region]) -> list[Recurrence]:
        """Sets the serial regions. A chain that coalescing leaves in one loop is a plain recurrence."""
        serials, recurrences = [], []
        for serial in self.nests[loop].serial:
            if (
                not serial.dependence
                and all(n.region is loop or n.region in coalesced for n in serial.chain)
                and coalesced >= {*serial.loops}
            ):
                recurrences.append(self.finder.along(serial))
            else:
                serials.append(replace(serial, cycles=self.finder.along(serial, within=loop).cycles))
        estimate.serial_regions = tuple(serials)
        return [recurrence for recurrence in recurrences if recurrence.ii > 1]

    def _pipeline(self, estimate: LoopEstimate, loop: Region, of_nest: list[Recurrence]) -> None:
        directives = estimate.source.directives
        feedback = self.finder.of(loop, estimate.dependences)
        estimate.speculated, exit_test = self._exit_test(estimate, loop)
        recurrences = feedback.recurrences + of_nest + ([exit_test] if exit_test else [])
        estimate.recurrences = tuple(sorted(recurrences, key=lambda recurrence: -recurrence.ii))
        estimate.ii = max((recurrence.ii for recurrence in recurrences), default=1)
        estimate.least_ii = max((recurrence.least_ii for recurrence in recurrences), default=1)
        estimate.cause = estimate.recurrences[0].cause if recurrences else None
        asked = directive_number(directives, "ii") or 0
        if asked >= estimate.least_ii and asked != estimate.ii:
            estimate.ii, estimate.cause = asked, "requested" if asked > 1 else None
            estimate.recurrences = tuple(r for r in estimate.recurrences if r.ii <= asked)
        if path := feedback.longest_logic:
            self._slow_the_clock(estimate, path, estimate.ii)
        sums = (phi.name for phi in loop.phis if phi in self.circuit.accumulators and phi.name)
        estimate.accumulators = tuple(dict.fromkeys(sums))
        estimate.most_interleaving = most = self._interleaving(estimate, loop)
        estimate.interleaving = max(1, min(most, directive_number(directives, "max_interleaving") or most))
        at_once = self.target.least_latency or directive_number(directives, "max_reinvocation_delay") == 1
        if loop.depth > 1 and not (at_once or (estimate.trips and estimate.trips.most)):
            estimate.start_cycles = self.target.compiler.start_cycles

    def _slow_the_clock(self, estimate: LoopEstimate, path: Recurrence, ii: int) -> None:
        staged_ii = max(1, math.ceil(path.stages / path.distance))
        if ii < staged_ii:
            periods = (path.stages + path.logic) / ii / path.distance
        else:
            periods = path.logic / (ii - staged_ii + 1) / path.distance
        if periods > (slack := self.target.compiler.logic_slack):
            slowdown = (periods / slack) ** self.target.compiler.logic_exponent
            estimate.clock_mhz, estimate.clock_path = self.target.usual_mhz / slowdown, path
        estimate.full_clock_ii = staged_ii - 1 + math.ceil(path.logic / slack / path.distance)

    def _exit_test(self, estimate: LoopEstimate, loop: Region) -> tuple[int, Recurrence | None]:
        """The iterations started on speculation, and the wait for the exit test if that is still too long."""
        compiler, plan = self.target.compiler, self.schedules[loop]
        asked = directive_number(estimate.source.directives, "speculated_iterations")
        if asked is None and self.target.least_latency:
            asked = 0
        usual = 0 if loop.loops else min(compiler.usual_speculation, 1 if loop.depth > 1 else math.inf)
        usual = max(usual, self.target.device.control.least_speculation if compiler.sets_speculation else 0)
        steps = [] if estimate.trips and estimate.trips.exact else self._path_to(loop.proceed, plan)
        cells = [cell for node in steps if (cell := self.circuit.cells[node]).hardware != "channel"]
        cycles = sum(cell.delay.cycles for cell in cells)
        cycles += sum(cell.delay.logic for cell in cells) / (1 if cycles else compiler.logic_stretch)
        cycles = math.ceil(cycles)
        speculated = (
            max(0, asked) if asked is not None else int(max(usual, min(cycles - 1, compiler.speculation)))
        )
        ii = math.ceil(cycles / (speculated + 1))
        if ii <= 1:
            return speculated, None
        path = share_cycles([(cell, cell.delay) for cell in cells], cycles)
        name = next((node.name for node in steps if node.name), "the exit test")
        return speculated, Recurrence(
            "exit-condition", name, loop.proceed.span, path, cycles, speculated + 1, ii, ii
        )

    def _path_to(self, end: Node, plan: Schedule) -> list[Node]:
        path = [end] if end in plan.ready else []
        while path and (inputs := [n for n in self.circuit.cells[path[-1]].timed if n in plan.earliest]):
            path.append(max(inputs, key=plan.earliest.__getitem__))
        return path[::-1]

    def _interleaving(self, estimate: LoopEstimate, loop: Region) -> int:
        """Idle slots of a slow inner loop can go to other iterations of the loop around it."""
        outer, trips = loop.parent, estimate.trips
        if not (outer and outer.source and trips and trips.exact and self.target.compiler.interleaves):
            return 1
        if self.obstacles[outer] or any(outer.holds(symbol.region) for symbol in trips.distance.symbols):
            return 1
        feedback = self.nests[outer]
        distances = [serial.distance for serial in feedback.serial if loop in serial.loops]
        for dependence in self.dependences[outer]:
            ends = dependence.earlier, dependence.later
            if all(loop.holds(end.region) for end in ends) and any(end.op != "store" for end in ends):
                distances += filter(None, [assumed_distance(dependence)])
        if loop in feedback.continued or estimate.status == "coalesced":
            return 1
        return min([estimate.ii or 1, *distances])


def _fuse(head: LoopEstimate, other: LoopEstimate) -> None:
    """They share one pipeline, which the slower sets the pace of."""
    other.status = "fused"
    if (other.ii or 1) > (head.ii or 1):
        head.ii, head.cause, head.recurrences = other.ii, other.cause, other.recurrences


def _coalesced(region: Region, levels: float) -> set[Region]:
    """The loops that `loop_coalesce` merges into an outer one. `levels` more may be merged from here."""
    found = set()
    for loop in region.loops:
        if levels > 0:
            found.add(loop)
        directive = find_directive(loop.source.directives, "loop_coalesce") if loop.source else None
        own = (directive.number or math.inf) - 1 if directive else 0
        found |= _coalesced(loop, max(levels - 1, own))
    return found


def _unrolled(graph: Graph) -> list[LoopEstimate]:
    full = {record.source: record for record in graph.unrolled if record.region is None}
    return [
        LoopEstimate(source, "unrolled", unroll=record.factor, automatic=record.automatic)
        for source, record in full.items()
    ]

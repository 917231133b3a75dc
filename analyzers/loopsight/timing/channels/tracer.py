"""Follows one copy of a kernel through its loops, and records its channel calls."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from loopsight.dataflow.graph import ChannelCall, Node, Region
from loopsight.timing.channels.phases import phases
from loopsight.timing.channels.sites import Sites
from loopsight.timing.channels.trace import FifoPort, Trace, TraceStep, chain, repeat
from loopsight.timing.evaluation.recurrence_traces import TooIrregular
from loopsight.timing.evaluation.samples import IterationSample
from loopsight.timing.evaluation.trips import trip_counts

ENDLESS = 1 << 31
"""Iterations that stand for a loop without end."""

_MOST_STRETCHES = 600
_MOST_STEPS = 1 << 60


class Tempo(NamedTuple):
    """A region's mean times, in cycles."""

    iteration: float
    """What an iteration takes besides its inner loops."""
    restart: float
    whole: float
    """From one start to the next."""


class Untraceable(Exception):
    def __init__(self, loop: Region) -> None:
        self.loop = loop


class Tracer:
    """Raises `Untraceable` for a loop whose calls follow no pattern that can be folded."""

    def __init__(self, sites: Sites, calls: Collection[ChannelCall], tempos: Mapping[Region, Tempo]) -> None:
        self._sites = sites
        self._calls = calls
        self._tempos = tempos
        self._stages = {region: list(sites.stages(region)) for region in tempos}
        self._watched: dict[Region, list[Node]] = {}
        self._given: dict[Region, list[Node]] = {}
        """For each loop, the values from outside it that decide its calls."""
        self._loops: dict[tuple[object, ...], Trace] = {}
        self._stretches = 0
        self._watch(sites.inputs.graph.top)

    def trace(self, compute_id: Sequence[int], launches: int) -> Trace:
        self._stretches = 0
        top = IterationSample.of_kernel(self._sites.inputs, np.zeros(1, np.int64), compute_id)
        trace = repeat(self._iteration(top, 0), launches)
        if trace.steps > _MOST_STEPS:
            raise Untraceable(top.region)
        return trace

    def _watch(self, region: Region) -> set[Node]:
        """Notes the region's own values that decide calls within it, and returns those from outside."""
        own = [call for call in self._calls if call.region is region]
        deciding = {node for call in own for node in (call.guard, *call.indices)}
        for loop in region.loops:
            if any(loop.holds(call.region) for call in self._calls):
                guard, *count = self._sites.loop_controls(loop)
                self._given[loop] = list(self._watch(loop) | self._from_outside(count, loop))
                deciding |= {guard, *self._given[loop]}
        self._watched[region] = sorted((n for n in deciding if n.region is region), key=lambda node: node.id)
        return self._from_outside(deciding, region)

    def _from_outside(self, nodes: Collection[Node], region: Region) -> set[Node]:
        inputs = self._sites.inputs
        inside = [node for node in inputs.origin_of_all(nodes).nodes if node.region is region]
        used = {*nodes, *(operand for node in inside for operand in inputs.operands(node) or ())}
        return {node for node in used if node.region.depth < region.depth}

    def _iteration(self, points: IterationSample, pick: int) -> Trace:
        def value(node: Node) -> Any:
            values = points.of(node)
            return values.item(pick % len(values))

        parts: list[Trace] = []
        now, free_from = 0, dict[FifoPort, int]()
        for stage in self._stages[points.region]:
            if not isinstance(stage, Region):
                made = [call for call in stage if call in self._calls and value(call.guard)]
                ports = [
                    FifoPort(call.channel.name, tuple(map(value, call.indices)), call.op) for call in made
                ]
                if len(set(ports)) < len(ports):
                    raise Untraceable(points.region)
                # A port passes one token a cycle.
                wait = max([0, *(free_from.get(port, 0) - now for port in ports)])
                now += wait
                free_from |= dict.fromkeys(ports, now + 1)
                parts += [TraceStep({}, wait)] if wait else []
                parts.append(
                    TraceStep({port: self._sites.numbers[c] for port, c in zip(ports, made, strict=True)})
                )
            elif stage not in self._watched:
                parts.append(TraceStep({}, self._tempos[stage].whole))
            elif value(stage.guard):
                key = (stage, *map(value, self._given[stage]))
                if key not in self._loops:
                    try:
                        self._loops[key] = self._loop(points.only(pick), stage)
                    except TooIrregular:
                        raise Untraceable(stage) from None
                parts.append(self._loops[key])
        return chain([*parts, TraceStep({}, max(0, self._tempos[points.region].iteration - now))])

    def _loop(self, around: IterationSample, loop: Region) -> Trace:
        trips = trip_counts(around, loop)
        if trips.kind not in ("exact", "endless"):
            raise TooIrregular
        count = ENDLESS if trips.kind == "endless" else int(trips.values[0])
        watched = self._watched[loop]
        known: dict[bytes, Trace] = {}
        parts: list[Trace] = []
        for period, times in phases(around, loop, watched, count):
            rows = np.stack(
                [period.iterations * 0, *(period.each(period.of(node)) for node in watched)], axis=1
            )
            firsts = [0, *(np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1).tolist()]
            self._stretches += len(firsts)
            if self._stretches > _MOST_STRETCHES:
                raise TooIrregular
            stretches = []
            for first, end in zip(firsts, [*firsts[1:], len(period)], strict=True):
                if (key := rows[first].tobytes()) not in known:
                    known[key] = self._iteration(period, first)
                stretches.append(repeat(known[key], end - first))
            parts.append(repeat(chain(stretches), times))
        return chain([*parts, TraceStep({}, self._tempos[loop].restart)])

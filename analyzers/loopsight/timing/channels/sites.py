"""A kernel's channel calls as they stand in its graph: what decides them, and which must wait for which."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from loopsight.dataflow.graph import ChannelCall, Effect, Node, Region
from loopsight.timing.evaluation.inputs import Inputs, Origin


class Sites:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.calls = [effect for effect in inputs.graph.top.effects() if isinstance(effect, ChannelCall)]
        self.numbers = {call: number for number, call in enumerate(self.calls)}

    def loop_controls(self, loop: Region) -> list[Node]:
        """What decides whether a loop starts, and when it ends."""
        trips = self.inputs.evolution.trips(loop)
        return [loop.guard, *(trips.distance.symbols if trips and trips.exact else [loop.proceed])]

    def origin(self, call: ChannelCall) -> Origin:
        """Of all that decides how often a call is made, and on which element."""
        around = [node for loop in loops_around(call) for node in self.loop_controls(loop)]
        return self.inputs.origin_of_all([call.guard, *call.indices, *around])

    def shape_lacks(self, call: ChannelCall) -> frozenset[str]:
        """The unbound names that change its pattern, and not just how long that goes on."""
        loops = loops_around(call)
        inner = [node for loop in loops[1:] for node in self.loop_controls(loop)]
        lacking = self.inputs.origin_of_all([call.guard, *call.indices, *inner]).unbound
        if loops:
            guard, *count = self.loop_controls(loops[0])
            lacking |= self.inputs.origin(guard).unbound - self.inputs.origin_of_all(count).unbound
        return lacking

    def stages(self, region: Region) -> Iterator[list[ChannelCall] | Region]:
        """A region's inner loops, and between them its calls, grouped where they may be made together."""
        groups: list[list[ChannelCall]] = []
        floor = 0
        for item in region.body:
            if isinstance(item, Region):
                yield from groups
                yield item
                groups, floor = [], 0
            elif isinstance(item, ChannelCall):
                after = (
                    at + 1 for at, group in enumerate(groups) if any(self._needs(item, c) for c in group)
                )
                stage = max([floor, *after])
                groups += [[]] if stage == len(groups) else []
                groups[stage].append(item)
            elif _is_fence(item):
                floor = len(groups)
        yield from groups

    def follows(self, later: ChannelCall, earlier: ChannelCall) -> bool:
        """Whether `later` is sure to wait for `earlier` within one iteration of the loop that holds both."""
        if self.numbers[later] <= self.numbers[earlier]:
            return False
        if later.region is not earlier.region or self._needs(later, earlier):
            return True
        body = later.region.body
        between = body[body.index(earlier) : body.index(later)]
        return any(isinstance(item, Region) or _is_fence(item) for item in between)

    def _needs(self, later: ChannelCall, earlier: ChannelCall) -> bool:
        same_channel = later.channel.name == earlier.channel.name and later.indices == earlier.indices
        return same_channel or bool(self._reads_used[later] >> self.numbers[earlier] & 1)

    @cached_property
    def _reads_used(self) -> dict[Node, int]:
        """For each node, a bit for each read in its region whose result flows into it."""
        used: dict[Node, int] = dict.fromkeys(self.calls, 0)
        for region in {call.region for call in self.calls}:
            for node in region.nodes:
                bits = 0
                for operand in node.args:
                    bits |= used.get(operand, 0)
                if isinstance(node, ChannelCall) and node.op == "read":
                    bits |= 1 << self.numbers[node]
                if bits:
                    used[node] = bits
        return used


def loops_around(call: ChannelCall) -> list[Region]:
    """Outermost first."""
    loops, region = [], call.region
    while region.parent:
        loops.append(region)
        region = region.parent
    return loops[::-1]


def _is_fence(effect: Effect) -> bool:
    return effect.op in ("fence", "barrier")

"""Kernels that run together: their common time, and their channels as the user is told of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from loopsight.ir.declarations import Channel
from loopsight.model.channels import built_depth, channel_area
from loopsight.source.figures import count, factor
from loopsight.targets.device import Device
from loopsight.timing.channels.copies import Copy
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Network
from loopsight.timing.channels.verdicts import channel_ends, judge
from loopsight.timing.kernel import ConnectedKernels
from loopsight.timing.limiter import Line, ddr_text, limiter
from loopsight.timing.program.order import LaunchOrder
from loopsight.timing.results import ChannelTiming, Limiter
from loopsight.timing.run import Run

_WAITING = 1.1


class Group:
    """Holds no line numbers, so it outlives edits elsewhere in the file."""

    def __init__(self, copies: Sequence[Copy], channels: Mapping[str, Channel], order: LaunchOrder) -> None:
        self._network = network = Network(copies, channels)
        self._judgements = judge(network, channels, order)
        self._ends = {
            name: tuple(tuple(channel_ends(network, judgement.fifo, op)) for op in ("write", "read"))
            for name, judgement in self._judgements.items()
        }
        self.runs = list(dict.fromkeys(copy.run for copy in copies))
        self._ddr = self.runs[0].pipeline.ddr
        self._ddr_cycles = network.ddr_cycles
        fill = max(run.cycles - run.cost.busy for run in self.runs)
        self._cycles = max(network.cycles, self._ddr_cycles) + fill
        self._hang = next(filter(None, map(_hang, self._judgements.values())), None)
        self._is_bound = all(
            copy in network.paced and (copy.is_bound or _only_its_length_is_open(copy)) for copy in copies
        )

    def connected_to(self, run: Run, line: Line) -> ConnectedKernels:
        network = self._network
        copies = [copy for copy in network.copies if copy.run is run]
        own = max(map(network.load, copies))
        others = max((network.load(copy) for copy in network.copies if copy.run is not run), default=0)
        waits = max(network.cycles, self._ddr_cycles) > _WAITING * own
        if not self._is_bound and (run.counts.is_bound or network.tied_to_slowest.isdisjoint(copies)):
            # What the others take is not known, so its own time is all that can be given.
            return ConnectedKernels(
                run.cycles, run.cycles, run.counts.is_bound, self._hang, is_lower_bound=True
            )
        held_by = self._hang or (self._limiter(line) if waits else None)
        return ConnectedKernels(self._cycles, own, self._is_bound, held_by, others)

    def channels(self, declared: Mapping[str, Channel], line: Line) -> Iterator[ChannelTiming]:
        for name, judgement in self._judgements.items():
            channel, slower = declared[name], judgement.slower
            writers, readers = self._ends[name]
            yield ChannelTiming(
                channel,
                self._network.built[name],
                judgement.needed,
                channel_area(channel, self._network.device),
                writers,
                readers,
                verdict=judgement.verdict,
                summary=judgement.summary,
                remedy=judgement.remedy,
                confidence=judgement.confidence,
                slowdown=judgement.slowdown,
                involved=judgement.involved,
                slower=slower.run.estimate if slower else None,
                culprit=limiter(slower.run, line) if slower else None,
            )

    def _limiter(self, line: Line) -> Limiter:
        network, slowest = self._network, self._network.slowest
        where = slowest.run.estimate.kernel.name_span
        if self._ddr_cycles > _WAITING * network.cycles:
            moved = sum(flow.words for flow in network.flows) * self._ddr.word_bytes
            rate = ddr_text(moved / self._ddr_cycles * self._ddr.mhz * 1e6, self._ddr.peak)
            text = f"DDR, which the connected kernels share, at {rate}"
            return Limiter("ddr", text, where, "more unrolling will not help")
        if network.cycles <= _WAITING * network.load(slowest):
            own = limiter(slowest.run, line)
            text = f"the kernel `{slowest.name}`, which is limited by {own.text}"
            return Limiter("channel", text, own.span, f"there, {own.advice}")
        for judgement in self._judgements.values():
            if judgement.verdict == "too-shallow" and judgement.needed:
                gain = f"a depth of {count(judgement.needed)} would be {factor(judgement.slowdown)} as fast"
                return Limiter(
                    "channel", f"the depth of `{judgement.fifo.channel}`", judgement.involved[0].span, gain
                )
        if network.has_feedback:
            return Limiter(
                "channel", "a round trip through its channels", where, "keep more tokens in flight"
            )
        return Limiter("channel", "waiting at its channels for work that the others do first", where)


def _hang(judgement: Judgement) -> Limiter | None:
    if judgement.verdict != "deadlock" or judgement.confidence != "sure":
        return None
    text = f"a hang at `{judgement.fifo.label}`"
    return Limiter("hang", text, judgement.involved[0].span, "mend that first")


def _only_its_length_is_open(copy: Copy) -> bool:
    """Whether its peers' counts settle all that it lacks."""
    ends = copy.ends.values()
    is_settled = all(copy.run.counts.of[loop].trips.kind == "endless" for loop in copy.run.counts.open_loops)
    lengths = {name for end in ends if end.tokens for name in end.unbound}
    return is_settled and not any(end.shape_lacks for end in ends) and set(copy.run.counts.unbound) <= lengths


def unused(channel: Channel, device: Device) -> ChannelTiming:
    depth, area = built_depth(channel.depth, device), channel_area(channel, device)
    return ChannelTiming(channel, depth, None, area, (), (), "unknown", "no kernel uses it")

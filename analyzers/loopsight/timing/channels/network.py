"""Kernels that channels connect, and how fast they run together."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from loopsight.analyses.components import components
from loopsight.ir.declarations import Channel
from loopsight.model.channels import built_depth
from loopsight.source.figures import count
from loopsight.timing.channels.copies import ANY_ELEMENT, Copy, End
from loopsight.timing.channels.replay import Replay, ReplayedFifo, window
from loopsight.timing.channels.sizing import Sizing, size_channels
from loopsight.timing.channels.trace import FifoPort
from loopsight.timing.ddr import Flow

_MOST_REPLAYED = 512


@dataclass(eq=False, frozen=True, slots=True)
class NetworkEnd:
    """An end, with its place in the network."""

    copy: Copy
    port: FifoPort
    end: End


@dataclass(eq=False, frozen=True, slots=True)
class Fifo:
    """A channel, or one element of an array."""

    channel: str
    element: tuple[int, ...]
    writers: list[NetworkEnd]
    readers: list[NetworkEnd]

    @property
    def pair(self) -> tuple[NetworkEnd, NetworkEnd] | None:
        """Its writer and reader, if it has one of each and both move tokens at a known rate."""
        if len(self.writers) != 1 or len(self.readers) != 1:
            return None
        pair = self.writers[0], self.readers[0]
        return pair if all(terminal.end.tokens for terminal in pair) else None

    @property
    def label(self) -> str:
        indices = () if self.element == ANY_ELEMENT else self.element
        return self.channel + "".join(f"[{index}]" for index in indices)


def connected(kernels: Sequence[Sequence[Copy]]) -> list[list[Copy]]:
    """Groups the copies of kernels that share a channel, directly or not."""
    groups = components(filter(None, kernels), lambda own: (p.channel for copy in own for p in copy.ends))
    return [[copy for copies in group for copy in copies] for group in groups]


class Network:
    def __init__(self, copies: Sequence[Copy], channels: Mapping[str, Channel]) -> None:
        self.copies, self.device = copies, copies[0].run.target.device
        self.traces = [copy.trace for copy in copies]
        self._numbers = {copy: number for number, copy in enumerate(copies)}
        fifos: dict[tuple[str, tuple[int, ...]], Fifo] = {}
        for copy in copies:
            for port, end in copy.ends.items():
                fifo = fifos.setdefault(port[:2], Fifo(port.channel, port.element, [], []))
                (fifo.writers if port.op == "write" else fifo.readers).append(NetworkEnd(copy, port, end))
        self.fifos = list(fifos.values())
        unknown = {fifo.channel for fifo in self.fifos if fifo.element == ANY_ELEMENT}
        self.pairs = {f: pair for f in self.fifos if (pair := f.pair) and f.channel not in unknown}
        widest = sorted({fifo.channel for fifo in self.fifos}, key=lambda n: (-channels[n].element.size, n))
        self._asked = {name: channels[name].depth for name in widest}
        self.built = {name: built_depth(depth, self.device) for name, depth in self._asked.items()}

    def depth_text(self, channel: str) -> str:
        asked, built = self._asked[channel], self.built[channel]
        return f"depth {count(asked)}" + (f" (built as {count(built)})" if built != asked else "")

    @cached_property
    def scales(self) -> dict[Copy, float]:
        """How many times each copy's trace runs. One without a count of its own does what its peers ask."""
        scales = self._follow({copy: 1 for copy in self.copies if copy.is_bound})
        for copy in sorted(self.copies, key=lambda copy: any(end.endless for end in copy.ends.values())):
            if copy not in scales:
                scales = self._follow(scales | {copy: 1})
        return scales

    @cached_property
    def paced(self) -> set[Copy]:
        """Those whose amount of work is known."""
        return set(self._follow({copy: 1 for copy in self.copies if copy.is_bound}))

    def load(self, copy: Copy) -> float:
        """The cycles that it needs for its work if it never waits."""
        return copy.trace.cycles * self.scales[copy]

    def tokens(self, terminal: NetworkEnd) -> float:
        return (terminal.end.tokens or 0) * self.scales[terminal.copy]

    @cached_property
    def slowest(self) -> Copy:
        peers = {terminal.copy for pair in self.pairs.values() for terminal in pair}
        counted = [c for c in self.copies if c in peers or not any(end.endless for end in c.ends.values())]
        return max(counted or self.copies, key=self.load)

    @cached_property
    def tied_to_slowest(self) -> set[Copy]:
        """Those whose work is known beside that of the slowest, even if neither is known by itself."""
        known = [pair for pair in self.pairs.values() if not any(own.end.rate_lacks for own in pair)]
        tied = set(self._follow({self.slowest: 1}, known))
        return tied | self.paced if self.slowest in self.paced else tied

    @cached_property
    def downstream(self) -> list[Copy] | None:
        """Writers before their readers; None if channels lead in a cycle."""
        order = graphlib.TopologicalSorter[Copy]()
        for writer, reader in self._edges():
            order.add(reader, writer)
        try:
            return list(order.static_order())
        except graphlib.CycleError:
            return None

    @property
    def has_feedback(self) -> bool:
        return self.downstream is None

    @cached_property
    def is_tree(self) -> bool:
        """Whether only one path leads between any two copies. Then no order of calls can hang."""
        edges = list(self._edges())
        return len(edges) == len(set().union(*edges)) - len(components(edges, iter))

    @cached_property
    def links(self) -> dict[Fifo, ReplayedFifo]:
        """The FIFOs whose ends are both traced, with the tokens that pass them in a run or in its start."""
        shrink = max(1, *self.scales.values())
        links = {}
        for fifo, (writer, reader) in self.pairs.items():
            if writer.end.traced and reader.end.traced:
                tokens = min(max(1, math.ceil(self.tokens(own) / shrink - 1e-6)) for own in (writer, reader))
                ends = self._numbers[writer.copy], self._numbers[reader.copy], writer.port, reader.port
                links[fifo] = ReplayedFifo(*ends, tokens, _latency(writer) if self.has_feedback else 0)
        return dict(list(links.items())[:_MOST_REPLAYED])

    @cached_property
    def sizing(self) -> Sizing:
        """Only for channels between kernels whose bursts are known, where no round trip sets the pace."""
        links = [link for link in self.links.values() if self._is_rigid(link)]
        if self.has_feedback or not links:
            return Sizing({}, 1)
        names = {link.write.channel for link in links}
        return size_channels(self.traces, links, {n: depth for n, depth in self.built.items() if n in names})

    @cached_property
    def cycles(self) -> float:
        """Of the whole network, if DDR keeps up with all its kernels together."""
        links, slowest = list(self.links.values()), self.load(self.slowest)
        if not links:
            return slowest
        start = window(self.traces, links)
        outcome = Replay(self.traces, links, start.tokens, aligned=False).run([None] * len(links))
        if outcome.hang:
            return slowest
        if self.has_feedback:
            return max(slowest, outcome.finish / start.fraction * max(1, *self.scales.values()))
        ends = zip(self.copies, outcome.delays, strict=True)
        late = max(self.load(copy) + delay for copy, delay in ends if self.load(copy) <= slowest)
        return late * (self.sizing.slowdown if math.isfinite(self.sizing.slowdown) else 1)

    @cached_property
    def flows(self) -> list[Flow]:
        """The DDR traffic of all its kernels."""
        shares = {c.run: self.load(c) / max(c.run.cost.busy, 1) for c in self.copies if c.run.cost.flows}
        flows: list[Flow] = []
        for run, share in shares.items():
            dealt, banks = len(flows) if run.banks_are_assumed else 0, run.target.board.banks
            for flow in run.cost.flows:
                bank = None if flow.bank is None else (flow.bank + dealt) % banks
                flows.append(flow._replace(words=flow.words * share, jumps=flow.jumps * share, bank=bank))
        return flows

    @cached_property
    def ddr_cycles(self) -> float:
        return self.copies[0].run.pipeline.ddr.serve(self.flows).cycles

    def _is_rigid(self, link: ReplayedFifo) -> bool:
        return self.copies[link.writer].rigid and self.copies[link.reader].rigid

    def _edges(self) -> Iterator[tuple[Copy, Copy]]:
        for fifo in self.fifos:
            yield from ((writer.copy, reader.copy) for writer in fifo.writers for reader in fifo.readers)
            if fifo.element == ANY_ELEMENT:
                for other in self.fifos:
                    if other.channel == fifo.channel and other is not fifo:
                        yield from ((w.copy, r.copy) for w in fifo.writers for r in other.readers)
                        yield from ((w.copy, r.copy) for w in other.writers for r in fifo.readers)

    def _follow(
        self, scales: dict[Copy, float], pairs: Iterable[tuple[NetworkEnd, NetworkEnd]] | None = None
    ) -> dict[Copy, float]:
        """Spreads along the FIFOs that carry most, as a word of settings says nothing of a kernel's work."""
        pairs = self.pairs.values() if pairs is None else pairs
        pairs = sorted(pairs, key=lambda pair: -min(own.end.tokens or 0 for own in pair))
        while crossing := next((p for p in pairs if (p[0].copy in scales) != (p[1].copy in scales)), None):
            known, other = crossing if crossing[0].copy in scales else crossing[::-1]
            scales[other.copy] = scales[known.copy] * (known.end.tokens or 1) / (other.end.tokens or 1)
        return scales


def _latency(writer: NetworkEnd) -> float:
    sources = {call.region.source for call in writer.end.calls}
    paces = writer.copy.run.pipeline.paces
    return max((pace.latency for region, pace in paces.items() if region.source in sources), default=1)

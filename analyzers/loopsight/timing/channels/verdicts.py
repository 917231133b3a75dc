"""The verdict on each declared channel of a network."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from loopsight.dataflow.graph import ChannelOp
from loopsight.ir.declarations import Channel
from loopsight.model.channels import channel_area
from loopsight.source.figures import count, cycles, factor, quoted
from loopsight.targets.resources import Area
from loopsight.timing.channels.call_sites import shared_ends
from loopsight.timing.channels.deadlocks import circular_wait
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Fifo, Network, NetworkEnd
from loopsight.timing.channels.serial_launches import serial_launches
from loopsight.timing.channels.token_counts import starved_readers, unequal_counts
from loopsight.timing.program.order import LaunchOrder
from loopsight.timing.results import ChannelEnd, Confidence, Involved

_GRAVEST_FIRST = ("call-sites", "deadlock", "too-shallow", "too-deep", "rate-mismatch", "unknown", "balanced")
_STALLING = 1.05
_MISMATCH = 1.25
_MARGIN = 16
"""Tokens kept for DDR's jitter when a depth is cut; they cost no RAM block."""
_FEW_BLOCKS = 4
_PATTERN_TOKENS = 4096


def judge(network: Network, channels: Mapping[str, Channel], order: LaunchOrder) -> dict[str, Judgement]:
    """For an array, the judgement on its worst element."""
    faults = [fault for fifo in network.fifos if (fault := shared_ends(fifo))]
    # Code that could not be read may hold the very calls that seem to be missing.
    if all(copy.run.estimate.kernel.complete for copy in network.copies):
        for find in (serial_launches, unequal_counts):
            faults += [fault for fifo in network.pairs if (fault := find(network, fifo, order))]
        faults += starved_readers(network)
        faults += filter(None, [circular_wait(network)])
    is_sound = all(fault.confidence == "possible" for fault in faults)
    found = faults + [
        _flow(network, fifo, channels[fifo.channel], is_sound=is_sound) for fifo in network.fifos
    ]
    worst: dict[str, Judgement] = {}
    for judgement in sorted(found, key=_gravity):
        worst.setdefault(judgement.fifo.channel, judgement)
    return worst


def _gravity(judgement: Judgement) -> tuple[object, ...]:
    verdict = judgement.verdict
    rank = _GRAVEST_FIRST.index(verdict) if verdict in _GRAVEST_FIRST else len(_GRAVEST_FIRST)
    return rank, judgement.confidence != "sure", -judgement.slowdown


def _flow(network: Network, fifo: Fifo, channel: Channel, *, is_sound: bool) -> Judgement:
    if fifo not in network.pairs:
        return _unfollowed(network, fifo, channel)
    if not is_sound:
        return Judgement(fifo, "unknown", "its flow is not estimated while its network has a fault")
    writer, reader = network.pairs[fifo]
    if size := network.sizing.sizes.get(channel.name) if fifo in network.links else None:
        if not math.isfinite(size.slowdown):
            return Judgement(
                fifo, "unknown", "whether it stalls depends on how the compiler orders the calls"
            )
        if size.slowdown > _STALLING:
            return _too_shallow(network, fifo, channel)
        if waste := _too_deep(network, fifo, channel):
            return waste
    faster, slower = sorted((writer, reader), key=lambda terminal: network.load(terminal.copy))
    ratio = network.load(slower.copy) / max(network.load(faster.copy), 1)
    sets_pace = network.load(slower.copy) * _STALLING > max(network.load(network.slowest), network.cycles / 2)
    if faster.end.rate_lacks:
        return Judgement(fifo, "unknown", f"its rates depend on {_names(faster, slower)}; set `params`")
    if ratio > _MISMATCH and sets_pace and network.tokens(writer) > max(network.built[channel.name], _MARGIN):
        return _mismatch(fifo, faster, slower, ratio)
    if not size:
        return Judgement(fifo, "unknown", f"no depth is estimated, as {_why_unsized(network, fifo)}")
    enough = f"a depth of {count(size.needed)} is enough" if size.needed else "it needs no depth"
    if size.needed > network.built[channel.name]:
        enough = f"a depth of {count(size.needed)} would save the little that it loses"
    elif size.needed > channel.depth:
        enough = f"it needs a depth of {count(size.needed)}, and has that only as the compiler rounds up"
    effect = "it does not hold its kernels back"
    if network.ddr_cycles > _MISMATCH * network.cycles:
        effect = "both ends stall, but for the DDR that they share and not for the channel"
    return Judgement(fifo, "balanced", f"{effect}; {enough}", needed=size.needed)


def _mismatch(fifo: Fifo, faster: NetworkEnd, slower: NetworkEnd, ratio: float) -> Judgement:
    lacks = _names(slower)
    summary = (
        f"{lacks and f'with a large {lacks}, '}`{faster.copy.name}` could {faster.port.op} `{fifo.label}` "
        f"{'faster than' if lacks else f'{factor(ratio)} as fast as'} `{slower.copy.name}` "
        f"{slower.port.op}s it, so it waits whatever the depth"
    )
    involved = (_doing(faster), _doing(slower))
    confidence: Confidence = "possible" if lacks else "sure"
    return Judgement(fifo, "rate-mismatch", summary, "", confidence, None, ratio, involved, slower.copy)


def _names(*terminals: NetworkEnd) -> str:
    """Those that their rates lack."""
    return quoted(sorted({n for own in terminals for n in own.end.rate_lacks}))


def _why_unsized(network: Network, fifo: Fifo) -> str:
    if network.has_feedback:
        return "a round trip between its kernels sets the pace"
    for own in network.pairs[fifo]:
        if own.end.untraced:
            return f"the {own.port.op} in `{own.copy.name}` {own.end.untraced}"
        if not own.copy.rigid:
            return f"the loops of `{own.copy.name}` overlap, so that one can wait while another works"
    return "its network is too large to replay whole"


def _unfollowed(network: Network, fifo: Fifo, channel: Channel) -> Judgement:
    own = [other for other in network.fifos if other.channel == channel.name]
    terminals = [terminal for other in own for terminal in (*other.writers, *other.readers)]
    if channel.external:
        return Judgement(fifo, "external", "its other end is outside the design, and is taken to keep up")
    if untraced := next((own for own in terminals if own.end.untraced and own.end.tokens is None), None):
        call = f"the {untraced.port.op} in `{untraced.copy.name}`"
        return Judgement(fifo, "unknown", f"{call} {untraced.end.untraced}, so nothing is claimed")
    if fifo.writers and fifo.readers:
        return Judgement(fifo, "unknown", "no token is seen to pass it, so nothing is claimed")
    verb = "reads" if fifo.writers else "writes"
    return Judgement(fifo, "external", f"no kernel here {verb} `{fifo.label}`")


def _too_shallow(network: Network, fifo: Fifo, channel: Channel) -> Judgement:
    writer, reader = network.pairs[fifo]
    needed, slowdown = network.sizing.sizes[channel.name]
    if lacks := sorted(writer.end.shape_lacks | reader.end.shape_lacks):
        names = quoted(lacks)
        return Judgement(fifo, "unknown", f"the depth that it needs depends on {names}; set `params`")
    summary = (
        f"at {network.depth_text(channel.name)}, `{fifo.label}` makes the run {factor(slowdown)} as long: "
        f"{_doing(writer).text}, and {_doing(reader).text}"
    )
    area = _area_text(channel_area(channel, network.device, needed))
    remedy = f"set its depth to {count(needed)}, the least that ends the stalls; that takes {area}"
    return Judgement(
        fifo, "too-shallow", summary, remedy, "likely", needed, slowdown, (_doing(writer), _doing(reader))
    )


def _too_deep(network: Network, fifo: Fifo, channel: Channel) -> Judgement | None:
    """Not where depth may be there to prevent a hang, to ride out DDR, or to hold a whole run."""
    writer, reader = network.pairs[fifo]
    enough = max(network.sizing.sizes[channel.name].needed, _MARGIN)
    area = channel_area(channel, network.device)
    saved = area - channel_area(channel, network.device, enough)
    all_known = len(network.links) == len(network.fifos) and all(copy.rigid for copy in network.copies)
    lacks = any(end.shape_lacks for copy in network.copies for end in copy.ends.values())
    holds_all = not writer.end.unbound and network.tokens(writer) <= channel.depth
    rides_out_ddr = channel.depth <= network.device.blocks.ram[0][0] and bool(network.flows)
    if saved.ram < _FEW_BLOCKS or not (network.is_tree and all_known) or lacks or holds_all or rides_out_ddr:
        return None
    summary = (
        f"`{channel.name}` has depth {count(channel.depth)} and takes {_area_text(area)}, "
        f"but runs just as fast at {count(enough)}"
    )
    remedy = f"set its depth to {count(enough)}, which saves {count(saved.ram, 'RAM')}"
    return Judgement(
        fifo, "too-deep", summary, remedy, "likely", enough, involved=(_doing(writer), _doing(reader))
    )


def _area_text(area: Area) -> str:
    if area.ram or area.mlab:
        return count(area.ram, "RAM") if area.ram else count(area.mlab, "MLAB")
    return count(area.ff, "FF")


def _doing(terminal: NetworkEnd) -> Involved:
    return Involved(
        terminal.end.calls[0].span, f"`{terminal.copy.name}` {terminal.port.op}s {_pattern(terminal)}"
    )


def _pattern(terminal: NetworkEnd) -> str:
    trace, tokens = terminal.copy.trace, terminal.end.tokens
    if not tokens:
        return ""
    if terminal.end.rate_lacks:
        return f"at a rate that {_names(terminal)} sets"
    if tokens == 1:
        return "one token"
    mean = trace.cycles / tokens
    if terminal.end.traced and terminal.copy.rigid:
        gaps = np.diff(trace.at(terminal.port, np.arange(min(int(tokens), _PATTERN_TOKENS))).cycles)
        pauses = np.flatnonzero(gaps > 2 * gaps.min() + 0.5)
        if gaps.min() * _MISMATCH < mean and len(pauses) > 1 and (burst := pauses[1] - pauses[0]) > 1:
            period = gaps[pauses[0] : pauses[1]].sum()
            return f"{count(burst)} in a row every {count(period, 'cycle')}"
        if gaps.min() * _MISMATCH < mean and not len(pauses):
            return f"in long bursts, one every {cycles(mean)} on average"
    return "one every cycle" if abs(mean - 1) < 0.05 else f"one every {cycles(mean)}"


def channel_ends(network: Network, worst: Fifo, op: ChannelOp) -> Iterator[ChannelEnd]:
    """One for each kernel. The figures are those at the worst element, or else at its first."""
    fifos = [worst, *(fifo for fifo in network.fifos if fifo.channel == worst.channel)]
    terminals = [own for fifo in fifos for own in (fifo.writers if op == "write" else fifo.readers)]
    for run in dict.fromkeys(terminal.copy.run for terminal in terminals):
        own = [terminal for terminal in terminals if terminal.copy.run is run]
        calls = tuple(dict.fromkeys(call for terminal in own for call in terminal.end.calls))
        end, cycles = own[0].end, own[0].copy.trace.cycles
        rate = end.tokens / cycles if end.tokens and cycles and not end.rate_lacks else None
        tokens = None if end.endless or end.unbound else end.tokens
        yield ChannelEnd(run.estimate, calls, tokens, rate, _pattern(own[0]))

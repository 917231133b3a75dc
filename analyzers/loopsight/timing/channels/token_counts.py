"""Hangs of a kernel that makes more calls than its peer answers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from loopsight.source.figures import count, quoted
from loopsight.timing.channels.copies import Copy
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Fifo, Network, NetworkEnd
from loopsight.timing.program.order import LaunchOrder
from loopsight.timing.results import Confidence, Involved

_PROBES = 256
_ROUNDING = ("div", "rem", "shr", "and", "select")


def unequal_counts(network: Network, fifo: Fifo, order: LaunchOrder) -> Judgement | None:
    writer, reader = network.pairs[fifo]
    if not (confidence := _comparable(writer, reader)):
        return None
    ours, theirs = (order.times(own.copy.run.estimate.kernel.name) for own in (writer, reader))
    is_counted = bool(ours and theirs and ours.unknowns == theirs.unknowns)
    times = (ours.known, theirs.known) if ours and theirs and is_counted else (1, 1)
    written, read = round(writer.end.tokens or 0) * times[0], round(reader.end.tokens or 0) * times[1]
    depth = network.built[fifo.channel]
    if read <= written <= read + depth:
        return None
    more, fewer = (writer, reader) if written > read else (reader, writer)
    launches, rest = divmod(max(written, read), min(written, read))
    within = [f" in {count(each, 'launch', 'launches')}" * (max(times) > 1) for each in times]
    summary = (
        f"`{writer.copy.name}` writes {count(written, 'token')} to `{fifo.label}`{within[0]} "
        f"and `{reader.copy.name}` reads {count(read)}{within[1]}{_supposing(writer)}, "
        f"so `{more.copy.name}` waits for ever"
    )
    if written > read:
        summary += f" once the FIFO is full, at {network.depth_text(fifo.channel)}" if depth else ""
    if not rest and not (order.is_whole and is_counted):
        summary += f", unless the host launches `{fewer.copy.name}` {count(launches)} times"
        confidence = "likely" if confidence == "sure" and min(written, read) > 1 else "possible"
    if not is_counted:
        summary += ", unless the host's launches of the two make up the difference" * bool(rest)
        confidence = "possible"
    involved = tuple(
        Involved(own.end.calls[0].span, f"`{own.copy.name}` {own.port.op}s {count(own.end.tokens or 0)}")
        for own in (more, fewer)
    )
    return Judgement(fifo, "deadlock", summary, "make the two counts equal", confidence, involved=involved)


def starved_readers(network: Network) -> Iterator[Judgement]:
    """Follows a known count through kernels that run without end, to one that expects more."""
    supplies: dict[Fifo, tuple[int, NetworkEnd]] = {}
    """The most tokens that can reach a FIFO, and the write that they stem from."""
    reads: dict[Copy, list[Fifo]] = {}
    writes: dict[Copy, list[Fifo]] = {}
    for fifo, (writer, reader) in network.pairs.items():
        if writer.end.traced and reader.end.traced:
            writes.setdefault(writer.copy, []).append(fifo)
            reads.setdefault(reader.copy, []).append(fifo)
    for copy in network.downstream or ():
        fed = [
            (fifo, network.pairs[fifo][1], *supplies[fifo])
            for fifo in reads.get(copy, ())
            if fifo in supplies
        ]
        short = [entry for entry in fed if entry[2] < copy.trace.tokens[entry[1].port]]
        for fifo, reader, supply, source in short:
            if network.pairs[fifo][0].end.endless and (confidence := _comparable(source, reader)):
                yield _starved(network, fifo, supply, source, confidence)
        stops = [(_order(reader, supply), source) for _, reader, supply, source in short]
        for fifo in writes.get(copy, ()):
            writer = network.pairs[fifo][0]
            if not writer.end.endless:
                supplies[fifo] = copy.trace.tokens[writer.port], writer
            elif stops and not any(end.unbound for end in copy.ends.values()):
                stop, source = min(stops, key=lambda pair: pair[0])
                supplies[fifo] = _tokens_until(writer, stop), source


def _order(terminal: NetworkEnd, token: int) -> int:
    return int(terminal.copy.trace.at(terminal.port, np.array([token])).order[0])


def _tokens_until(writer: NetworkEnd, stop: int) -> int:
    """With any that are written together with the read at which its kernel stops."""
    low, high = 0, writer.copy.trace.tokens[writer.port]
    while low < high:
        probes = np.unique(np.linspace(low, high - 1, _PROBES).astype(np.int64))
        passed = int(np.count_nonzero(writer.copy.trace.at(writer.port, probes).order <= stop))
        low = int(probes[passed - 1]) + 1 if passed else low
        high = int(probes[passed]) if passed < len(probes) else low
    return low


def _starved(
    network: Network, fifo: Fifo, supply: int, source: NetworkEnd, confidence: Confidence
) -> Judgement:
    """Never sure: the host may launch the source again, and a write may pass a read that it does not need."""
    writer, reader = network.pairs[fifo]
    written, read = source.end.tokens or 0, reader.end.tokens or 0
    summary = (
        f"of the {count(written, 'token')} that `{source.copy.name}` writes{_supposing(source)}, "
        f"`{writer.copy.name}` makes {count(supply)} for `{fifo.label}`, "
        f"but `{reader.copy.name}` reads {count(read)}, so it waits for ever"
    )
    involved = (
        Involved(reader.end.calls[0].span, f"`{reader.copy.name}` reads {count(read)}"),
        Involved(writer.end.calls[0].span, f"`{writer.copy.name}` writes {count(supply)}"),
        Involved(source.end.calls[0].span, f"`{source.copy.name}` writes {count(written)}"),
    )
    remedy = f"read fewer, or let `{source.copy.name}` write more"
    return Judgement(
        fifo, "deadlock", summary, remedy, "likely" if confidence == "sure" else "possible", involved=involved
    )


def _supposing(writer: NetworkEnd) -> str:
    names = quoted(sorted(writer.end.unbound))
    return names and f" if both get {names} = {writer.copy.sites.inputs.nominal}"


def _comparable(writer: NetworkEnd, reader: NetworkEnd) -> Confidence | None:
    """Whether a difference in counts means anything. Arguments of one name are likely to get one value."""
    ends = writer.end, reader.end
    if any(not end.traced or end.endless for end in ends) or writer.end.unbound != reader.end.unbound:
        return None
    if all(map(_is_sized_for_all, (writer, reader))):
        return None
    if not writer.end.unbound:
        return "likely" if writer.copy.rests_on_defaults or reader.copy.rests_on_defaults else "sure"
    for terminal in (writer, reader):
        sites = terminal.copy.sites
        nodes = (node for call in terminal.end.calls for node in sites.origin(call).nodes)
        if any(n.op in _ROUNDING and n.type.bits > 1 and sites.inputs.origin(n).unbound for n in nodes):
            return None
    return "likely" if len(writer.end.unbound) == 1 else "possible"


def _is_sized_for_all(terminal: NetworkEnd) -> bool:
    """Whether its NDRange is not from the host code, but the one that the user gave for every kernel."""
    run = terminal.copy.run
    kernel, inputs = run.estimate.kernel, run.counts.inputs
    return kernel.kind == "ndrange" and not (
        inputs.size_is_bound and inputs.bindings.global_size == kernel.global_size
    )

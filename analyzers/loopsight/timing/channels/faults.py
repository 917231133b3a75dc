"""Channels that the compiler refuses, and those that hang on a board."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from loopsight.dataflow.graph import ChannelCall
from loopsight.source.figures import count, listing
from loopsight.timing.channels.copies import Copy
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Fifo, Network, Terminal
from loopsight.timing.channels.replay import Replay, Wait, whole_run, window
from loopsight.timing.channels.sites import loops_around
from loopsight.timing.channels.sizing import least
from loopsight.timing.results import Confidence, Involved

_ROUNDING = ("div", "rem", "shr", "and", "select", "min", "max")


def shared_ends(fifo: Fifo) -> Judgement | None:
    for verb, terminals in (("written", fifo.writers), ("read", fifo.readers)):
        certain = [terminal for terminal in terminals if terminal.end.certain]
        if len(certain) > 1:
            names = list(dict.fromkeys(f"`{terminal.copy.name}`" for terminal in certain))
            who = listing(names) if len(names) > 1 else f"all {len(certain)} compute units of {names[0]}"
            own = "kernel its own channel" if len(names) > 1 else "copy its own element of an array"
            other_end = "merge" if verb == "written" else "split"
            return Judgement(
                fifo,
                "call-sites",
                f"`{fifo.label}` is {verb} by {who}, but a channel has one writing and one reading kernel",
                f"give each {own}, and let the other end {other_end} the tokens",
                involved=tuple(
                    Involved(t.end.calls[0].span, f"{verb} by `{t.copy.name}`")
                    for t in certain[1:] + certain[:1]
                ),
            )
    return None


def unequal_counts(network: Network, fifo: Fifo) -> Judgement | None:
    writer, reader = network.pairs[fifo]
    if not (confidence := _comparable(writer, reader)):
        return None
    written, read = round(writer.end.tokens or 0), round(reader.end.tokens or 0)
    depth = network.built[fifo.channel]
    if read <= written <= read + depth:
        return None
    more, fewer = (writer, reader) if written > read else (reader, writer)
    launches, rest = divmod(max(written, read), min(written, read))
    given = "".join(
        f" if both get `{name}` = {writer.copy.sites.inputs.nominal}"
        for name in sorted(writer.end.unbound)[:1]
    )
    summary = (
        f"`{writer.copy.name}` writes {count(written, 'token')} to `{fifo.label}` and `{reader.copy.name}` "
        f"reads {count(read)}{given}, so `{more.copy.name}` waits for ever"
    )
    if written > read:
        summary += f" once the {count(depth, 'place')} in the FIFO are full" if depth > 1 else ""
    if not rest:
        summary += f", unless the host launches `{fewer.copy.name}` {count(launches)} times"
        confidence = "likely" if confidence == "sure" and min(written, read) > 1 else "possible"
    involved = tuple(
        Involved(own.end.calls[0].span, f"`{own.copy.name}` {own.port.op}s {count(own.end.tokens or 0)}")
        for own in (more, fewer)
    )
    return Judgement(fifo, "deadlock", summary, "make the two counts equal", confidence, involved=involved)


def _comparable(writer: Terminal, reader: Terminal) -> Confidence | None:
    """Whether a difference in counts means anything. Arguments of one name are likely to get one value."""
    ends = writer.end, reader.end
    if any(not end.traced or end.endless for end in ends) or writer.end.unbound != reader.end.unbound:
        return None
    if not writer.end.unbound:
        return "sure"
    for terminal in (writer, reader):
        sites = terminal.copy.sites
        nodes = (node for call in terminal.end.calls for node in sites.origin(call).nodes)
        if any(n.op in _ROUNDING and n.type.bits > 1 and sites.inputs.origin(n).unbound for n in nodes):
            return None
    return "likely" if len(writer.end.unbound) == 1 else "possible"


def circular_wait(network: Network) -> Judgement | None:
    if network.is_tree or not network.links:
        return None
    fifos, links = list(network.links), list(network.links.values())
    start = window(network.traces, links)
    replay = Replay(network.traces, links, whole_run(links, start), aligned=False)
    circle = replay.run([network.built[fifo.channel] for fifo in fifos]).hang
    if not circle:
        return None
    waiting = [network.pairs[fifos[wait.link]][not wait.writing] for wait in circle]
    if not all(_is_firm(waiting[at].copy, circle[at], circle[at - 1]) for at in range(len(circle))):
        return None
    full = [fifos[wait.link] for wait in circle if wait.writing]
    fifo, needed, remedy = _cure(network, replay, full, start.stride)
    ends = [terminal for wait in circle for terminal in network.pairs[fifos[wait.link]]]
    unbound = sorted({name for terminal in ends for name in terminal.end.unbound})
    at_once = all(wait.token == 0 for wait in circle) and not any(own.end.shape_lacks for own in ends)
    steps = list(_steps(network, circle, fifos, waiting))
    summary = f"the design hangs: {', while '.join(step.text for step in steps)}"
    if unbound and not at_once:
        summary = f"with a large {listing([f'`{name}`' for name in unbound])}, {summary}"
    confidence: Confidence = "sure" if at_once or not unbound else "possible"
    fifo = fifo or fifos[circle[0].link]
    return Judgement(fifo, "deadlock", summary, remedy, confidence, needed, involved=tuple(steps))


def _cure(
    network: Network, replay: Replay, full: Sequence[Fifo], stride: int
) -> tuple[Fifo | None, int | None, str]:
    """The FIFO to blame, the depth at which it ends every hang if there is one, and the advice."""

    def runs_with(channel: str, depth: int | None) -> bool:
        depths = network.built | {channel: depth}
        return not replay.run([depths[fifo.channel] for fifo in network.links]).hang

    most = max(link.tokens for link in network.links.values())
    for fifo in full:
        if runs_with(name := fifo.channel, None):
            needed = least(partial(runs_with, name), network.built[name] + 1, most)
            needed = min(most, needed + stride - 1)
            return (
                fifo,
                needed,
                f"give `{name}` a depth of at least {count(needed)}, or read in the order of the writes",
            )
    if full and not replay.run([None] * len(network.links)).hang:
        return full[0], None, "read in the order of the writes; otherwise several channels need more depth"
    return next(iter(full), None), None, "reorder the calls, so that one kernel can go on; no depth helps"


def _steps(
    network: Network, circle: Sequence[Wait], fifos: Sequence[Fifo], waiting: Sequence[Terminal]
) -> Iterator[Involved]:
    for wait, terminal in sorted(zip(circle, waiting, strict=True), key=lambda pair: not pair[0].writing):
        fifo = fifos[wait.link]
        text = f"`{terminal.copy.name}` waits to {terminal.port.op} `{fifo.label}`"
        if wait.writing:
            depth = network.built[fifo.channel]
            text += f", which is full at {count(depth, 'token')}" if depth else ", which has no depth"
        yield Involved(terminal.copy.sites.calls[wait.site].span, text)


def _is_firm(copy: Copy, own: Wait, behind: Wait) -> bool:
    """Whether the call that `behind` waits for cannot get past this copy's blocked call.

    The compiler may reorder independent calls, and a pipeline lets later iterations run ahead.
    """
    blocked, wanted = copy.sites.calls[own.site], copy.sites.calls[behind.wanted_site]
    loops = [loop for loop in copy.run.estimate.loops if loop.region]
    if any(loop.status == "fused" for loop in loops):
        return False
    if wanted is blocked or copy.sites.follows(wanted, blocked):
        return True
    return _is_out_of_reach(copy, blocked, wanted, behind.wanted_cycle - own.cycle)


def _is_out_of_reach(copy: Copy, blocked: ChannelCall, wanted: ChannelCall, cycles: float) -> bool:
    """Whether more iterations lie between the two calls than their loop's pipeline holds."""
    if blocked.region is not wanted.region or blocked.region.loops or not loops_around(blocked):
        return False
    paces = copy.run.pipeline.paces.items()
    return all(
        pace.loop and cycles > 2 * (pace.loop.latency + (pace.loop.ii or 1))
        for region, pace in paces
        if region.source is blocked.region.source
    )

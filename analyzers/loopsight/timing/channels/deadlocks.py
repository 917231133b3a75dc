"""Deadlock detection: a cycle in the wait-for graph of a replay."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from loopsight.dataflow.graph import ChannelCall
from loopsight.source.figures import count, listing
from loopsight.timing.channels.copies import Copy
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Fifo, Network, NetworkEnd
from loopsight.timing.channels.replay import Replay, Wait, whole_run, window
from loopsight.timing.channels.sites import loops_around
from loopsight.timing.channels.sizing import least
from loopsight.timing.results import Confidence, Involved

_SLIGHT = 16
"""Tokens that any pipeline may take up by running ahead."""


def circular_wait(network: Network) -> Judgement | None:
    if network.is_tree or not network.links:
        return None
    fifos, links = list(network.links), list(network.links.values())
    start = window(network.traces, links)
    replay = Replay(network.traces, links, whole_run(links, start), aligned=False)
    waits = replay.run([network.built[fifo.channel] for fifo in fifos]).hang
    if not waits:
        return None
    waiting = [network.pairs[fifos[wait.link]][not wait.writing] for wait in waits]
    ends = [terminal for wait in waits for terminal in network.pairs[fifos[wait.link]]]
    if len({name for own in ends for name in own.end.shape_lacks}) > 1:
        return None  # The host gives these names values that fit together; nominal ones need not.
    is_firm = all(_is_firm(waiting[at].copy, waits[at], waits[at - 1]) for at in range(len(waits)))
    firmness = "sure" if is_firm else _firmness_with_slack(network, replay, waits, waiting)
    if not firmness:
        return None
    full = [fifos[wait.link] for wait in waits if wait.writing]
    fifo, needed, remedy = _remedy(network, replay, full, start.stride)
    unbound = sorted({name for terminal in ends for name in terminal.end.unbound})
    at_once = all(wait.token == 0 for wait in waits) and not any(own.end.shape_lacks for own in ends)
    steps = list(_steps(network, waits, fifos, waiting))
    outcome = "hangs" if firmness == "sure" else "hangs unless the compiler adds depth"
    summary = f"the design {outcome}: {', while '.join(step.text for step in steps)}"
    if unbound and not at_once:
        summary = f"with a large {listing([f'`{name}`' for name in unbound])}, {summary}"
    confidence: Confidence = firmness if at_once or not unbound else "possible"
    fifo = fifo or fifos[waits[0].link]
    return Judgement(fifo, "deadlock", summary, remedy, confidence, needed, involved=tuple(steps))


def _firmness_with_slack(
    network: Network, replay: Replay, waits: Sequence[Wait], waiting: Sequence[NetworkEnd]
) -> Confidence | None:
    """Without feedback, calls that run ahead, or depth that the compiler adds to balance two paths, are
    worth at most the length of the pipelines. A hang that so much more depth leaves is real.
    """
    estimates = [terminal.copy.run.estimate for terminal in waiting]
    if network.has_feedback or any(loop.status == "fused" for own in estimates for loop in own.loops):
        return None
    if not all(terminal.copy.rigid for terminal in waiting):
        return None
    links = list(network.links.values())
    fewest = min(links[wait.link].tokens for wait in waits)

    def hangs_with(slack: int) -> bool:
        depths = [network.built[own.write.channel] + slack * -(-own.tokens // fewest) for own in links]
        return bool(replay.run(depths).hang)

    length = sum(own.latency + sum(loop.latency for loop in own.loops) for own in estimates)
    if hangs_with(_SLIGHT + 2 * length):
        return "sure"
    return "possible" if hangs_with(_SLIGHT) else None


def _remedy(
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
    network: Network, waits: Sequence[Wait], fifos: Sequence[Fifo], waiting: Sequence[NetworkEnd]
) -> Iterator[Involved]:
    for wait, terminal in sorted(zip(waits, waiting, strict=True), key=lambda pair: not pair[0].writing):
        fifo = fifos[wait.link]
        text = f"`{terminal.copy.name}` waits to {terminal.port.op} `{fifo.label}`"
        if wait.writing:
            depth = network.built[fifo.channel]
            text += (
                f", which is full at {network.depth_text(fifo.channel)}" if depth else ", which has no depth"
            )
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

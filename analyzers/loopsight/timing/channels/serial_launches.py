"""Hangs that the host causes, by letting one end of a channel start only when the other has ended."""

from __future__ import annotations

from loopsight.source.figures import count
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Fifo, Network
from loopsight.timing.program.order import LaunchOrder
from loopsight.timing.results import Confidence, Involved


def serial_launches(network: Network, fifo: Fifo, order: LaunchOrder) -> Judgement | None:
    writer, reader = network.pairs[fifo]
    for first, second, room in ((writer, reader, network.built[fifo.channel]), (reader, writer, 0)):
        names = first.copy.run.estimate.kernel.name, second.copy.run.estimate.kernel.name
        found = next((each for each in order.precedences if (each.earlier, each.later) == names), None)
        if not found or not first.end.traced or not first.end.tokens:
            continue
        tokens = first.end.tokens * (found.times if order.times(names[0]) else 1)
        is_known = not first.end.unbound
        if is_known and tokens <= room:
            continue
        confidence: Confidence = "sure" if is_known and not first.copy.rests_on_defaults else "likely"
        amount = count(tokens, "token") if is_known and not first.end.endless else "its tokens"
        if first is reader:
            stuck = f"`{names[0]}` waits for ever to read `{fifo.label}`"
        elif is_known:
            full = f"`{fifo.label}`, at {network.depth_text(fifo.channel)}"
            stuck = f"`{names[0]}` cannot write {amount} to {full}, and never ends"
        else:
            stuck = f"`{names[0]}` never ends if it writes more than {count(room, 'token')} to `{fifo.label}`"
        involved = tuple(
            Involved(own.end.calls[0].span, f"`{own.copy.name}` {own.port.op}s it") for own in (first, second)
        )
        remedy = "launch both before waiting for either, on two queues, with no event or buffer between them"
        return Judgement(
            fifo, "deadlock", f"{found.reason}, so {stuck}", remedy, confidence, involved=involved
        )
    return None

"""Channels with more writers or readers than the compiler allows."""

from __future__ import annotations

from loopsight.source.figures import listing
from loopsight.timing.channels.judgement import Judgement
from loopsight.timing.channels.network import Fifo
from loopsight.timing.results import Involved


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

"""The least depth of each channel at which a network runs as fast as it can."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from loopsight.timing.channels.replay import Replay, ReplayedFifo, window
from loopsight.timing.channels.trace import Trace

_HALF_CYCLE = 0.5
_SAMPLED_TOLERANCE = 0.005


class Size(NamedTuple):
    needed: int
    slowdown: float
    """At the built depth, if the channels that lack depth too had it."""


class Sizing(NamedTuple):
    sizes: dict[str, Size]
    slowdown: float
    """Of the whole network, as built."""


def size_channels(traces: Sequence[Trace], links: Sequence[ReplayedFifo], built: Mapping[str, int]) -> Sizing:
    """Channels earlier in `built` are kept shallow first, where depth in one can stand in for another's."""
    start = window(traces, links)
    replay = Replay(traces, links, start.tokens, aligned=True)
    depths: dict[str, int | None] = dict.fromkeys(built)

    def finish(trial: Mapping[str, int | None]) -> float:
        outcome = replay.run([(depths | dict(trial))[link.write.channel] for link in links])
        return float("inf") if outcome.hang else max(outcome.finish, 1)

    best = finish({})
    allowed = best + _HALF_CYCLE + (_SAMPLED_TOLERANCE * best if start.stride > 1 else 0)
    if finish(dict.fromkeys(built, 0)) <= allowed:
        return Sizing(dict.fromkeys(built, Size(0, 1)), 1)
    whole = finish(built) / best

    def suffices(name: str, depth: int) -> bool:
        return finish({name: depth}) <= allowed

    sizes = {}
    for name, depth in built.items():
        own = (tokens for tokens, link in zip(start.tokens, links, strict=True) if link.write.channel == name)
        most = max(int(tokens[-1]) + 1 for tokens in own)
        slowdown = finish({name: depth}) / best if whole * best > allowed else 1
        if slowdown * best > allowed:
            # Skipped tokens can hide up to a stride of the longest queue.
            needed = least(partial(suffices, name), depth + 1, most) + start.stride - 1
        else:
            needed = least(partial(suffices, name), 0, min(depth, most))
        sizes[name] = Size(needed, slowdown)
        depths[name] = max(depth, needed)
    return Sizing(sizes, whole)


def least(suffices: Callable[[int], bool], low: int, high: int) -> int:
    """The least number from `low` that suffices; `high` does."""
    if low >= high or suffices(low):
        return min(low, high)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high

"""A kernel's channel calls over time, if nothing made it wait. Repetition stays folded.

Each call has a place in program order, which decides what can hang, and a cycle, which decides what stalls.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from loopsight.dataflow.graph import ChannelOp
from loopsight.timing.evaluation.operators import Values

_LISTED = 1024
_MOST = 0.9
"""A part with this share of the tokens and the time stands for the whole."""
_FEW = 4


class FifoPort(NamedTuple):
    """One side of a channel, or of one element of an array."""

    channel: str
    element: tuple[int, ...]
    op: ChannelOp


class Moments(NamedTuple):
    """When tokens pass a port, and at which call site."""

    order: Values
    cycles: Values
    sites: Values


class Trace:
    steps: int
    cycles: float
    tokens: Mapping[FifoPort, int]

    def __init__(self) -> None:
        self._listed: dict[FifoPort, Moments] = {}

    def at(self, port: FifoPort, tokens: Values) -> Moments:
        """`tokens` count from 0, and never fall."""
        if self.tokens[port] > _LISTED:
            return self._find(port, tokens)
        if port not in self._listed:
            self._listed[port] = self._find(port, np.arange(self.tokens[port]))
        return Moments(*(column[tokens] for column in self._listed[port]))

    def rhythm(self, port: FifoPort, *, repeated: bool = False) -> tuple[int, int]:
        """The tokens that pass before the port settles into a period, and those of one period."""
        return 0, self.tokens[port]

    def _find(self, port: FifoPort, tokens: Values) -> Moments:
        raise NotImplementedError


class TraceStep(Trace):
    """Calls that are made together, each with the number of its site, and the time that then passes."""

    def __init__(self, calls: Mapping[FifoPort, int], cycles: float = 0) -> None:
        super().__init__()
        self._sites = calls
        self.steps, self.cycles, self.tokens = int(bool(calls)), cycles, dict.fromkeys(calls, 1)

    def _find(self, port: FifoPort, tokens: Values) -> Moments:
        return Moments(tokens * 0, tokens * 0.0, tokens * 0 + self._sites[port])


class _Chain(Trace):
    def __init__(self, parts: Iterable[Trace]) -> None:
        super().__init__()
        self._parts: list[tuple[Trace, int, float]] = []
        self.steps, self.cycles = 0, 0.0
        self.tokens = tokens = Counter[FifoPort]()
        for part in parts:
            self._parts.append((part, self.steps, self.cycles))
            self.steps += part.steps
            self.cycles += part.cycles
            tokens.update(part.tokens)

    def rhythm(self, port: FifoPort, *, repeated: bool = False) -> tuple[int, int]:
        before = 0
        for part, _, _ in self._parts:
            own = part.tokens.get(port, 0)
            if own >= _MOST * self.tokens[port] and (not repeated or part.cycles >= _MOST * self.cycles):
                lead, period = part.rhythm(port, repeated=repeated)
                return before + lead, period
            before += own
        return 0, self.tokens[port]

    def _find(self, port: FifoPort, tokens: Values) -> Moments:
        pieces, before, first = [], 0, 0
        for part, order, cycles in self._parts:
            if own := part.tokens.get(port):
                end = int(tokens.searchsorted(before + own))
                if end > first:
                    within = part.at(port, tokens[first:end] - before)
                    pieces.append(Moments(within.order + order, within.cycles + cycles, within.sites))
                before, first = before + own, end
        return Moments(*map(np.concatenate, zip(*pieces, strict=True))) if len(pieces) > 1 else pieces[0]


class _Repeat(Trace):
    def __init__(self, body: Trace, times: int) -> None:
        super().__init__()
        self.body, self.times = body, times
        self.steps, self.cycles = body.steps * times, body.cycles * times
        self.tokens = {port: own * times for port, own in body.tokens.items()}

    def rhythm(self, port: FifoPort, *, repeated: bool = False) -> tuple[int, int]:
        lead, period = self.body.rhythm(port, repeated=True)
        return (lead, period) if _FEW * period <= self.tokens[port] else (0, self.tokens[port])

    def _find(self, port: FifoPort, tokens: Values) -> Moments:
        rounds, rest = np.divmod(tokens, self.body.tokens[port])
        if self.body.tokens[port] <= _LISTED:
            within = self.body.at(port, rest)
        else:
            rising, back = np.unique(rest, return_inverse=True)
            within = Moments(*(column[back] for column in self.body.at(port, rising)))
        return Moments(
            within.order + rounds * self.body.steps, within.cycles + rounds * self.body.cycles, within.sites
        )


def chain(parts: Sequence[Trace]) -> Trace:
    kept = [part for part in parts if part.steps or part.cycles]
    return kept[0] if len(kept) == 1 else _Chain(kept)


def repeat(body: Trace, times: int) -> Trace:
    if isinstance(body, _Repeat):
        return _Repeat(body.body, body.times * times)
    return body if times == 1 else _Repeat(body, times)

"""A kernel's channel calls over time, if nothing made it wait. Repetition stays folded.

Each call has a place in program order, which decides what can hang, and a cycle, which decides what stalls.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from loopsight.timing.evaluation.operators import Values

_LISTED = 4096
_MOST = 0.9
"""A part with this share of the tokens and the time stands for the whole."""
_FEW = 4


class Port(NamedTuple):
    """One side of a channel, or of one element of an array."""

    channel: str
    element: tuple[int, ...]
    op: str


class Moments(NamedTuple):
    """When tokens pass a port, and at which call site."""

    order: Values
    cycles: Values
    sites: Values


class Trace:
    steps: int
    cycles: float
    tokens: Mapping[Port, int]

    def __init__(self) -> None:
        self._listed: dict[Port, Moments] = {}

    def at(self, port: Port, tokens: Values) -> Moments:
        """`tokens` count from 0."""
        if self.tokens[port] > _LISTED:
            return self._find(port, tokens)
        if port not in self._listed:
            self._listed[port] = self._find(port, np.arange(self.tokens[port]))
        return Moments(*(column[tokens] for column in self._listed[port]))

    def rhythm(self, port: Port, *, repeated: bool = False) -> tuple[int, int]:
        """The tokens that pass before the port settles into a period, and those of one period."""
        return 0, self.tokens[port]

    def _find(self, port: Port, tokens: Values) -> Moments:
        raise NotImplementedError


class Step(Trace):
    """Calls that are made together, each with the number of its site, and the time that then passes."""

    def __init__(self, calls: Mapping[Port, int], cycles: float = 0) -> None:
        super().__init__()
        self._sites = calls
        self.steps, self.cycles, self.tokens = int(bool(calls)), cycles, dict.fromkeys(calls, 1)

    def _find(self, port: Port, tokens: Values) -> Moments:
        return Moments(tokens * 0, tokens * 0.0, tokens * 0 + self._sites[port])


class Chain(Trace):
    def __init__(self, parts: Iterable[Trace]) -> None:
        super().__init__()
        self._parts: list[tuple[Trace, int, float]] = []
        self.steps, self.cycles = 0, 0.0
        self.tokens = tokens = Counter[Port]()
        for part in parts:
            self._parts.append((part, self.steps, self.cycles))
            self.steps += part.steps
            self.cycles += part.cycles
            tokens.update(part.tokens)

    def rhythm(self, port: Port, *, repeated: bool = False) -> tuple[int, int]:
        before = 0
        for part, _, _ in self._parts:
            own = part.tokens.get(port, 0)
            if own >= _MOST * self.tokens[port] and (not repeated or part.cycles >= _MOST * self.cycles):
                lead, period = part.rhythm(port, repeated=repeated)
                return before + lead, period
            before += own
        return 0, self.tokens[port]

    def _find(self, port: Port, tokens: Values) -> Moments:
        found = Moments(tokens * 0, tokens * 0.0, tokens * 0)
        before = 0
        for part, order, cycles in self._parts:
            if own := part.tokens.get(port):
                chosen = np.flatnonzero((tokens >= before) & (tokens < before + own))
                if len(chosen):
                    within = part.at(port, tokens[chosen] - before)
                    found.order[chosen] = within.order + order
                    found.cycles[chosen] = within.cycles + cycles
                    found.sites[chosen] = within.sites
                before += own
        return found


class Repeat(Trace):
    def __init__(self, body: Trace, times: int) -> None:
        super().__init__()
        self._body, self._times = body, times
        self.steps, self.cycles = body.steps * times, body.cycles * times
        self.tokens = {port: own * times for port, own in body.tokens.items()}

    def rhythm(self, port: Port, *, repeated: bool = False) -> tuple[int, int]:
        lead, period = self._body.rhythm(port, repeated=repeated or self._times > 1)
        return (lead, period) if _FEW * period <= self.tokens[port] else (0, self.tokens[port])

    def _find(self, port: Port, tokens: Values) -> Moments:
        rounds, rest = np.divmod(tokens, self._body.tokens[port])
        within = self._body.at(port, rest)
        return Moments(
            within.order + rounds * self._body.steps, within.cycles + rounds * self._body.cycles, within.sites
        )

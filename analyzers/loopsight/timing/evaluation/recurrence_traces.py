"""Follows carried values that have no closed form, such as `i *= 2` or a counter that wraps."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from loopsight.timing.evaluation.operators import Values

Step = Callable[[Values, Values], Values]
"""From iteration numbers, and a row of carried values for each, to the rows that follow."""

_MOST_RUNS = 300
_LONGEST_PROBE = 1 << 15


class TooIrregular(Exception):
    """The values cannot be followed far enough."""


class RecurrenceTrace:
    """The state as runs of iterations in which it moves by a fixed step, until it repeats."""

    def __init__(self, first: Values, step: Step, *, can_repeat: bool) -> None:
        self._step = step
        self._can_repeat = can_repeat
        self._runs: list[tuple[int, Values, Values]] = []
        self._state, self._end, self._probe = first, 0, 64
        self._seen: dict[bytes, int] = {}
        self._cycle: tuple[int, int] | None = None

    def at(self, iterations: Values) -> Values:
        last = int(iterations.max())
        while self._end <= last and not self._cycle:
            self._extend()
        if self._cycle:
            start, period = self._cycle
            iterations = np.where(iterations < start, iterations, start + (iterations - start) % period)
        starts, states, slopes = map(np.array, zip(*self._runs, strict=True))
        run = np.searchsorted(starts, iterations, side="right") - 1
        return np.asarray(states[run] + slopes[run] * (iterations - starts[run])[:, None])

    def cycle(self) -> tuple[int, int]:
        """The iteration from which it repeats, and the period."""
        if not self._can_repeat:
            raise TooIrregular
        while not self._cycle:
            self._extend()
        return self._cycle

    def _extend(self) -> None:
        state, start = self._state, self._end
        if self._can_repeat and (earlier := self._seen.setdefault(state.tobytes(), start)) != start:
            self._cycle = earlier, start - earlier
            return
        if len(self._runs) >= _MOST_RUNS:
            raise TooIrregular
        slope = self._step(np.array([start]), state[None])[0] - state
        ahead = np.arange(self._probe)
        guessed = state + slope * ahead[:, None]
        following = self._step(start + ahead, guessed)
        wrong = np.flatnonzero((following != guessed + slope).any(axis=1))
        length = int(wrong[0]) + 1 if len(wrong) else self._probe
        self._runs.append((start, state, slope))
        self._state, self._end = following[length - 1], start + length
        self._probe = min(max(64, 4 * length), _LONGEST_PROBE)

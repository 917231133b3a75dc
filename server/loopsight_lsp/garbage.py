"""Frees the graphs of replaced analyses. They are cyclic, and Python alone lets hundreds of MB pile up."""

import gc
import time

_WORTH_A_PAUSE = 20  # analyses
_MOST_KEPT = 100
_IDLE_SECONDS = 3


class Garbage:
    def __init__(self) -> None:
        self._analyses = 0
        self._latest = 0.0

    def after_analysis(self) -> None:
        """Collects the young objects now, so that the next keystroke need not."""
        self._analyses += 1
        self._latest = time.monotonic()
        gc.collect(1)

    def collect_if_due(self) -> None:
        """A full collection stops the server for up to a second, so it waits for a lull if it can."""
        is_idle = time.monotonic() - self._latest > _IDLE_SECONDS
        if self._analyses >= (_WORTH_A_PAUSE if is_idle else _MOST_KEPT):
            self._analyses = 0
            gc.collect()

"""Estimates points in other processes before the search asks for them, which changes none of its results."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from itertools import count
from multiprocessing import connection
from typing import NamedTuple

from loopsight.analysis import analyse
from loopsight.errors import RefusedInput
from loopsight.fixes.tuning.points import Choice, Evaluator, Key, Measure
from loopsight.settings.schema import Settings
from loopsight.source.files import reader_of

_FORK_SECONDS, _SPAWN_SECONDS = 0.3, 1.5
"""The work, done and ahead, from which it pays to start processes, as copies of this one or afresh."""
_POLL_SECONDS = 0.05
_serials = count()
_evaluators: dict[int, Evaluator] = {}
"""The one in use. A forked worker inherits it, and any other makes its own."""


class _Subject(NamedTuple):
    """What makes an evaluator."""

    serial: int
    paths: tuple[str, ...]
    settings: Settings
    texts: dict[str, str]
    kernel: int
    macros: tuple[tuple[str, str], ...]
    work: float


_Portable = tuple[Choice, dict[int, int]]
"""A choice without its loops, and their factors by position."""


class Workers:
    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._pool: ProcessPoolExecutor | None = None
        self._serials: dict[Evaluator, int] = {}
        self._since = time.monotonic()
        self._ended, self._end = multiprocessing.Pipe(duplex=False)

    def close(self) -> None:
        if self._pool:
            self._end.send(None)
            self._pool.shutdown()
        for serial in self._serials.values():
            _evaluators.pop(serial, None)

    def prepare(self, evaluator: Evaluator, chains: Sequence[Sequence[Choice]]) -> None:
        """Each chain is followed as far as `Evaluator.rising` would."""
        chains = [chain for chain in chains if not all(map(evaluator.knows, chain))]
        if self._cores < 2 or len(chains) < 2:
            return
        subject = self._subject(evaluator)
        if not (pool := self._pool or self._start(subject, evaluator, sum(map(len, chains)))):
            return
        position = {loop: at for at, loop in enumerate(evaluator.factors)}

        def portable(choice: Choice) -> _Portable:
            return replace(choice, unrolls={}), {position[loop]: n for loop, n in choice.unrolls.items()}

        # What is missing afterwards, the search estimates itself, and so meets any refusal in its own turn.
        with suppress(BrokenProcessPool, OSError):
            tasks = [pool.submit(_follow, subject, [*map(portable, chain)]) for chain in reversed(chains)]
            while wait(tasks, _POLL_SECONDS).not_done:
                evaluator.checkpoint()
            for task in tasks:
                evaluator.measures |= task.result()

    def _subject(self, evaluator: Evaluator) -> _Subject:
        analysis, serial = evaluator.analysis, self._serials.setdefault(evaluator, next(_serials))
        kernel, texts = analysis.estimate.kernels.index(evaluator.estimate), analysis.design.sources.texts
        return _Subject(
            serial, analysis.paths, analysis.settings, texts, kernel, evaluator.macros, evaluator.work
        )

    def _start(self, subject: _Subject, evaluator: Evaluator, points: int) -> ProcessPoolExecutor | None:
        # A copy of a process with other threads may inherit a lock that nobody will release.
        forks = sys.platform == "linux" and threading.active_count() == 1
        seconds = time.monotonic() - self._since + points * evaluator.seconds_a_point
        if seconds >= (_FORK_SECONDS if forks else _SPAWN_SECONDS):
            _evaluators[subject.serial] = evaluator
            context = multiprocessing.get_context("fork" if forks else "spawn")
            with suppress(OSError, NotImplementedError):  # Some sandboxes have no semaphores.
                self._pool = ProcessPoolExecutor(
                    self._cores, context, _begin, (self._ended, gc.get_threshold()[0])
                )
        return self._pool


def _begin(ended: connection.Connection[None, None], threshold: int) -> None:
    """A worker ends at once with the search, or with the process that started it. Ctrl-C is left to that."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            connection.wait([parent.sentinel, ended])
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(threshold)
    threading.Thread(target=watch, daemon=True).start()


def _follow(subject: _Subject, chain: list[_Portable]) -> dict[Key, Measure]:
    found: dict[Key, Measure] = {}
    with suppress(RefusedInput):
        if subject.serial not in _evaluators:
            analysis = analyse(subject.paths, subject.settings, reader_of(subject.texts))
            _evaluators.clear()
            estimate = analysis.estimate.kernels[subject.kernel]
            _evaluators[subject.serial] = Evaluator(analysis, estimate, lambda: None, subject.macros)
        evaluator = _evaluators[subject.serial]
        evaluator.work, evaluator.checkpoint = subject.work, lambda: None
        loops, known = list(evaluator.factors), set(evaluator.measures)
        choices = (replace(each, unrolls={loops[at]: n for at, n in own.items()}) for each, own in chain)
        list(evaluator.rising(choices))
        found = {key: measure for key, measure in evaluator.measures.items() if key not in known}
    return found

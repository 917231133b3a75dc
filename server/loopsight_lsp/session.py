"""The open documents and their results. Decides what to analyse next: always the newest text first.

All of it runs on the message thread, and hands the work itself to other threads.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import TypeVar

from loopsight.errors import Cancelled
from loopsight_lsp.designs import Designs, Outcome, Snapshot
from loopsight_lsp.files import Stamp, has_changed
from loopsight_lsp.garbage import Garbage
from loopsight_lsp.includers import Includers, included_names
from loopsight_lsp.options import WorkspaceOptions

Result = TypeVar("Result")
Checkpoint = Callable[[], None]
_DISK_POLL_SECONDS = 0.5
PATIENCE_SECONDS = 1
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Document:
    uri: str
    path: str
    text: str
    version: int
    tried: list[Outcome] = field(default_factory=list)
    """The designs that it was looked for in; the last holds it."""
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while `tried` is up to date, and once the document is closed."""
    awaited: asyncio.Event = field(default_factory=asyncio.Event)
    """Set with `settled`, or earlier if the analysis is overdue."""
    timer: asyncio.TimerHandle | None = None
    """Runs from the first edit that has not been analysed, however many follow it."""
    profile_stamp: Stamp = None
    profiled_text: str = ""
    """The text when that profile was first seen. A profile has line numbers, but no source."""

    @property
    def outcome(self) -> Outcome | None:
        return self.tried[-1] if self.tried else None

    def settle(self, tried: list[Outcome]) -> None:
        self.tried = tried
        self.settled.set()
        self.awaited.set()
        if self.timer:
            self.timer.cancel()
            self.timer = None
        if tried and (stamp := tried[-1].profile_stamp) != self.profile_stamp:
            self.profile_stamp, self.profiled_text = stamp, self.text


class Session:
    def __init__(
        self, on_analysed: Callable[[Document], None], on_overdue: Callable[[Document], None]
    ) -> None:
        self.documents: dict[str, Document] = {}
        self.options = WorkspaceOptions()
        self._on_analysed, self._on_overdue = on_analysed, on_overdue
        self._designs = Designs()
        self._garbage = Garbage()
        self._includers = Includers()
        self._stale: list[Document] = []  # the most urgent last
        self._revision = 0
        self._has_work = asyncio.Event()
        self._analysis_thread = ThreadPoolExecutor(1, "analysis")
        self._side_threads = ThreadPoolExecutor(4, "side")
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self._tasks = [asyncio.create_task(self._analyse_stale()), asyncio.create_task(self._watch_disk())]

    def stop(self) -> None:
        self._revision += 1
        for threads in (self._analysis_thread, self._side_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    def open(self, document: Document) -> None:
        self.close(document.path)
        self.documents[document.path] = document
        self._invalidate([document])

    def close(self, path: str) -> None:
        if document := self.documents.pop(path, None):
            self._stale = [each for each in self._stale if each is not document]
            document.settle([])
        self._includers = Includers()
        self._invalidate(self.documents.values())

    def change(self, document: Document, text: str, version: int) -> None:
        regrouped = included_names(text) != included_names(document.text)
        document.text, document.version = text, version
        users = [
            each
            for each in self.documents.values()
            if regrouped or any(document.path in outcome.stamps for outcome in each.tried)
        ]
        self._invalidate([*users, document])

    def configure(self, options: WorkspaceOptions) -> None:
        if options != self.options:
            self.options = options
            self._invalidate(self.documents.values())

    def open_texts(self) -> dict[str, str]:
        return {path: document.text for path, document in self.documents.items()}

    async def outcome(self, document: Document) -> Outcome | None:
        """Waits for the analysis of the present text. Raises `Cancelled` if an edit comes first."""
        await self._until(document.settled, document)
        return document.outcome

    async def is_overdue(self, document: Document) -> bool:
        """Waits as `outcome` does, but only until the analysis counts as long."""
        await self._until(document.awaited, document)
        return not document.settled.is_set()

    async def _until(self, event: asyncio.Event, document: Document) -> None:
        version = document.version
        if document in self._stale:
            self._stale.remove(document)
            self._stale.append(document)
        while not event.is_set():
            await event.wait()
        if document.version != version:
            raise Cancelled

    async def reanalyse(self, work: Callable[[Checkpoint], Result]) -> Result:
        """Runs work that uses a design's cache. Any edit cancels it, as the edit needs the same thread."""
        revision = self._revision
        return await _run(self._analysis_thread, work, lambda: self._revision == revision)

    async def aside(self, document: Document, work: Callable[[Checkpoint], Result]) -> Result:
        """Runs work that only reads the document's outcome, for as long as that stays the latest."""
        outcome, version = document.outcome, document.version
        return await _run(
            self._side_threads, work, lambda: document.outcome is outcome and document.version == version
        )

    def _invalidate(self, documents: Iterable[Document]) -> None:
        self._revision += 1
        for document in list(documents):
            document.settled.clear()
            if not document.timer:
                document.awaited.clear()
                document.timer = asyncio.get_running_loop().call_later(
                    PATIENCE_SECONDS, self._overdue, document
                )
            if document in self._stale:
                self._stale.remove(document)
            self._stale.append(document)
        self._has_work.set()

    def _overdue(self, document: Document) -> None:
        document.awaited.set()
        self._on_overdue(document)

    async def _analyse_stale(self) -> None:
        while await self._has_work.wait():
            try:
                if self._stale:
                    await self._analyse(self._stale[-1])
                else:
                    self._has_work.clear()
                    in_use = {outcome.source for each in self.documents.values() for outcome in each.tried}
                    self._analysis_thread.submit(self._designs.keep_only, in_use)
            except Cancelled:
                continue
            except Exception:
                _log.exception("an analysis was lost")

    async def _analyse(self, document: Document) -> None:
        snapshot = Snapshot(self.open_texts(), self.options, self._includers)
        try:
            tried = await self.reanalyse(partial(self._designs.outcomes_for, document.path, snapshot))
        except Cancelled:
            raise
        except Exception:
            _log.exception("%s could not be analysed", document.path)
            tried = []
        if document in self._stale:
            self._stale.remove(document)
            document.settle(tried)
            self._on_analysed(document)
            asyncio.get_running_loop().call_soon(self._garbage.after_analysis)

    async def _watch_disk(self) -> None:
        """Polls, because not every editor can watch files, and none watches outside its workspace."""
        while True:
            await asyncio.sleep(_DISK_POLL_SECONDS)
            self._garbage.collect_if_due()
            if not self._stale:
                open_texts = self.open_texts()
                stamps = {
                    path: stamp
                    for document in self.documents.values()
                    for outcome in document.tried
                    for path, stamp in outcome.stamps.items()
                }
                if await asyncio.to_thread(has_changed, stamps, open_texts) and not self._stale:
                    self._invalidate(self.documents.values())


async def _run(
    threads: Executor, work: Callable[[Checkpoint], Result], is_wanted: Callable[[], bool]
) -> Result:
    withdrawn = Event()

    def checkpoint() -> None:
        if withdrawn.is_set() or not is_wanted():
            raise Cancelled

    def begin() -> Result:
        checkpoint()
        return work(checkpoint)

    try:
        result = await asyncio.wrap_future(threads.submit(begin))
        checkpoint()
        return result
    finally:
        withdrawn.set()

"""Tells the editor what an analysis found, without being asked."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types as lsp

from loopsight.output.assumptions import given_settings
from loopsight.source.files import printable
from loopsight.targets.board import board_names
from loopsight_lsp.designs import Outcome
from loopsight_lsp.diagnostics import Diagnostic, diagnostics_of
from loopsight_lsp.progress import progress_bar
from loopsight_lsp.session import Document

if TYPE_CHECKING:
    from loopsight_lsp.server import Server

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Shown:
    """What the editor was last told about an open document."""

    version: int
    outcome: Outcome | None
    elsewhere: dict[str, list[Diagnostic]]
    """In other files: headers, and the settings."""


class Publisher:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._shown: dict[Document, _Shown] = {}
        self._closed_files: dict[str, list[Diagnostic]] = {}
        self._complaints: set[str] = set()
        self._waits: set[asyncio.Task[None]] = set()

    def publish(self, document: Document) -> None:
        outcome, last = document.outcome, self._shown.get(document)
        if last and last.version == document.version and last.outcome is outcome:
            return
        found = diagnostics_of(outcome, self._server) if outcome else {}
        self._send(document.uri, found.pop(document.path, []), document.version)
        self._shown[document] = _Shown(document.version, outcome, found)
        self._publish_closed_files()
        if outcome:
            self._announce(document, outcome, last.outcome if last else None)
            self._complain()
        if last and last.version == document.version:
            self._refresh()

    def show_wait(self, document: Document) -> None:
        """For a long analysis: a progress bar, and the last figures marked until the new ones are there."""
        task = asyncio.create_task(self._wait_for(document))
        self._waits.add(task)
        task.add_done_callback(self._waits.discard)

    async def _wait_for(self, document: Document) -> None:
        self._refresh()
        title = f"Analysing {printable(Path(document.path).name)}"
        note = "the figures shown are from before the edit" if document.outcome else None
        async with progress_bar(self._server, lsp.WorkDoneProgressBegin(title, message=note)):
            await document.settled.wait()
        self._refresh()

    def withdraw(self, document: Document) -> None:
        self._shown.pop(document, None)
        self._send(document.uri, [])
        self._publish_closed_files()

    def _publish_closed_files(self) -> None:
        """A closed header shows what every open design finds in it; an open one, what its own does."""
        opened = self._server.session.documents
        self._shown = {each: shown for each, shown in self._shown.items() if opened.get(each.path) is each}
        now: dict[str, list[Diagnostic]] = {}
        for shown in self._shown.values():
            for path, diagnostics in shown.elsewhere.items():
                if path not in opened:
                    merged = now.setdefault(path, [])
                    merged += [each for each in diagnostics if each not in merged]
        for path in (now.keys() | self._closed_files.keys()) - opened.keys():
            if now.get(path) != self._closed_files.get(path):
                self._send(self._server.uri_of(path), now.get(path, []))
        self._closed_files = now

    def _announce(self, document: Document, outcome: Outcome, last: Outcome | None) -> None:
        if last and (last.source, last.resolved.settings, _target(last)) == (
            outcome.source,
            outcome.resolved.settings,
            _target(outcome),
        ):
            return
        if outcome.analysis:
            within = "" if outcome.source == document.path else f" as part of {outcome.source}"
            _log.info(
                "%s is analysed%s with %s",
                document.path,
                within,
                "; ".join(map(str, given_settings(outcome.resolved))),
            )
        if self._server.has_extension:
            includer = None if outcome.source == document.path else Path(outcome.source).name
            target = {"uri": document.uri, "boards": board_names(), "partOf": includer, **_target(outcome)}
            self._server.protocol.notify("loopsight/target", target)

    def _complain(self) -> None:
        """Mistakes in the editor's own settings have no file to be shown in, so each is said once."""
        complaints = set(self._mistakes())
        for message in sorted(complaints - self._complaints):
            self._server.tell(f"loopsight's settings: {message}", lsp.MessageType.Warning)
        self._complaints = complaints

    def _mistakes(self) -> Iterator[str]:
        for shown in self._shown.values():
            if outcome := shown.outcome:
                yield from outcome.options.mistakes
                yield from (each.message for each in outcome.resolved.mistakes if each.path is None)

    def _refresh(self) -> None:
        """Editors ask again after an edit of the document itself, but cannot know of other causes."""
        if self._server.supports("workspace.inlay_hint.refresh_support"):
            self._server.workspace_inlay_hint_refresh(None)
        if self._server.supports("workspace.code_lens.refresh_support"):
            self._server.workspace_code_lens_refresh(None)

    def _send(self, uri: str, diagnostics: list[Diagnostic], version: int | None = None) -> None:
        params = {"uri": uri, "diagnostics": diagnostics} | ({} if version is None else {"version": version})
        self._server.protocol.notify_in_json(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


def _target(outcome: Outcome) -> dict[str, str | None]:
    if outcome.analysis:
        return {
            "board": outcome.analysis.estimate.target.board.name,
            "compiler": outcome.analysis.design.compiler,
        }
    return {"board": outcome.resolved.settings.board if outcome.refusal else None, "compiler": None}

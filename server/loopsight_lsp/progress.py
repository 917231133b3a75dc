"""Progress bars. Long work that the user asked for is also ended by its bar's cancel button."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeVar

from lsprotocol import types as lsp

from loopsight_lsp.session import Checkpoint, Document

if TYPE_CHECKING:
    from loopsight_lsp.server import Server

Result = TypeVar("Result")
Report = Callable[[int, int], None]
"""Takes the steps done, and the steps in all, or 0 if that is not known."""
_UPDATE_SECONDS = 0.1


@asynccontextmanager
async def progress_bar(server: Server, begin: lsp.WorkDoneProgressBegin) -> AsyncIterator[str | None]:
    """Gives its token, or None in an editor that shows no progress."""
    if not server.supports("window.work_done_progress"):
        yield None
        return
    bar, token = server.work_done_progress, str(uuid.uuid4())
    await bar.create_async(token)
    bar.begin(token, begin)
    try:
        yield token
    finally:
        bar.end(token, lsp.WorkDoneProgressEnd())
        bar.tokens.pop(token, None)


async def with_progress(
    server: Server, document: Document, title: str, work: Callable[[Report, Checkpoint], Result]
) -> Result:
    steps = [0, 0]

    def report(done: int, total: int) -> None:
        steps[:] = done, total

    async with progress_bar(
        server, lsp.WorkDoneProgressBegin(title, cancellable=True, percentage=0)
    ) as token:
        working = server.session.aside(document, lambda checkpoint: work(report, checkpoint))
        if token is None:
            return await working
        bar, task = server.work_done_progress, asyncio.create_task(working)
        bar.tokens[token].add_done_callback(lambda _: task.cancel())
        try:
            while not (await asyncio.wait([task], timeout=_UPDATE_SECONDS))[0]:
                done, total = steps
                if done and not total:
                    bar.report(token, lsp.WorkDoneProgressReport(message=f"{done} tried"))
                elif total:
                    share = 100 * done // total
                    bar.report(
                        token, lsp.WorkDoneProgressReport(message=f"{done} of {total}", percentage=share)
                    )
            return task.result()
        finally:
            task.cancel()

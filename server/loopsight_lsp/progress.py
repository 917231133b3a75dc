"""Long work that the user asked for: shown with a progress bar, and ended by its cancel button."""

import asyncio
import uuid
from collections.abc import Callable
from typing import TypeVar

from lsprotocol import types as lsp

from loopsight_lsp.server import Server
from loopsight_lsp.session import Checkpoint, Document

Result = TypeVar("Result")
Report = Callable[[int, int], None]
"""Takes the steps done, and the steps in all, or 0 if that is not known."""
_UPDATE_SECONDS = 0.1


async def with_progress(
    server: Server, document: Document, title: str, work: Callable[[Report, Checkpoint], Result]
) -> Result:
    steps = [0, 0]

    def report(done: int, total: int) -> None:
        steps[:] = done, total

    if not server.supports("window.work_done_progress"):
        return await server.session.aside(document, lambda checkpoint: work(report, checkpoint))
    bar, token = server.work_done_progress, str(uuid.uuid4())
    await bar.create_async(token)
    bar.begin(token, lsp.WorkDoneProgressBegin(title, cancellable=True, percentage=0))
    task = asyncio.create_task(server.session.aside(document, lambda checkpoint: work(report, checkpoint)))
    bar.tokens[token].add_done_callback(lambda _: task.cancel())
    try:
        while not (await asyncio.wait([task], timeout=_UPDATE_SECONDS))[0]:
            done, total = steps
            if done and not total:
                bar.report(token, lsp.WorkDoneProgressReport(message=f"{done} tried"))
            elif total:
                bar.report(
                    token,
                    lsp.WorkDoneProgressReport(message=f"{done} of {total}", percentage=100 * done // total),
                )
        return task.result()
    finally:
        task.cancel()
        bar.end(token, lsp.WorkDoneProgressEnd())

"""The HTML report of an open file, unsaved edits included."""

from typing import Protocol

from lsprotocol import types as lsp

from loopsight.errors import RefusedInput
from loopsight.source.files import printable
from loopsight_lsp.server import Server, request

OPEN_REPORT = "loopsight.openReport"


class PageParams(Protocol):
    uri: str


def register(server: Server) -> None:
    server.command(OPEN_REPORT)(open_report)
    server.feature("loopsight/reportPage")(send_page)


@request
async def send_page(ls: Server, params: PageParams) -> str:
    """For a client that shows the page itself."""
    return await _page(ls, params.uri)


@request
async def open_report(ls: Server, uri: str) -> None:
    file = ls.scratch / "report.html"
    file.write_text(await _page(ls, uri), encoding="utf-8")
    if ls.supports("window.show_document.support"):
        shown = await ls.window_show_document_async(lsp.ShowDocumentParams(file.as_uri(), external=True))
        if shown.success:
            return
    ls.tell(f"The report is in {file} until the editor closes.")


async def _page(ls: Server, uri: str) -> str:
    from loopsight.output.html.pages import report_page  # slow to import, and seldom wanted

    found = await ls.analysed(uri)
    if not found or not (analysis := found[1].analysis):
        raise RefusedInput((found and found[1].refusal) or "this file has no kernels to report on")
    return printable(await ls.session.aside(found[0], lambda _: report_page(analysis)))

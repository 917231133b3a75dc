"""The HTML report of an open file, unsaved edits included."""

from typing import Protocol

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
    """For a client that shows the page itself, and follows its links to the source."""
    return await _page(ls, params.uri, is_in_editor=True)


@request
async def open_report(ls: Server, uri: str) -> None:
    file = ls.scratch / "report.html"
    file.write_text(await _page(ls, uri, is_in_editor=False), encoding="utf-8")
    if not await ls.show(file, external=True):
        ls.tell(f"The report is in {file} until the editor closes.")


async def _page(ls: Server, uri: str, *, is_in_editor: bool) -> str:
    from loopsight.output.html.pages import report_page  # slow to import, and seldom wanted
    from loopsight.output.html.render import Editor

    document, _, analysis = await ls.with_kernels(uri)
    editor = Editor(ls.uri_of) if is_in_editor else None
    return printable(await ls.session.aside(document, lambda _: report_page(analysis, editor)))

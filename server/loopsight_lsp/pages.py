"""Shows a result that is too long for a notification, and asks what to do with it."""

from collections.abc import Sequence

from loopsight.output.document import Diff, Section
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.source.files import printable
from loopsight_lsp.server import Server


async def show_page(
    server: Server, title: str, sections: Sequence[Section], answers: Sequence[str]
) -> int | None:
    """The index of the user's answer, or None if they give none."""
    if server.has_extension:
        from loopsight.output.html.render import Editor, to_html  # slow to import, and seldom wanted

        html = to_html(title, (), sections, Editor(server.uri_of, answers))
        answer = await server.protocol.send_request_async(
            "loopsight/showPage", {"title": printable(title), "html": html}
        )
        return answer if answer in range(len(answers)) else None
    blocks = [block for section in sections for block in section.blocks]
    has_diff = any(isinstance(block, Diff) for block in blocks)
    file = server.scratch / ("change.diff" if has_diff else "estimate.txt")
    file.write_text(printable(f"{title}\n\n{to_text(blocks, Terminal())}\n"), encoding="utf-8")
    if not await server.show(file):
        prose = to_text([block for block in blocks if not isinstance(block, Diff)], Terminal())
        server.tell(prose + f"\nThe diff is in {file}." * has_diff)
    return await server.choose(title, answers) if answers else None

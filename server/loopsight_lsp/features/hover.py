"""Hover, in Markdown or plain text as the editor prefers."""

from lsprotocol import types as lsp

from loopsight.ir.declarations import Directive
from loopsight.output.hover.markup import Block, to_markdown, to_plain_text
from loopsight.output.hover.page import hover_page
from loopsight.output.hover.places import places_at
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Checkpoint


def register(server: Server) -> None:
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(hover)


@request
async def hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (found := await ls.analysed(params.text_document.uri)):
        return None
    document, outcome = found
    if not (analysis := outcome.analysis):
        return None
    places = places_at(
        analysis, document.path, params.position.line + 1, ls.codec.offset(document.text, params.position)
    )
    if not places:
        return None

    def page(checkpoint: Checkpoint) -> list[Block]:
        return hover_page(
            analysis, outcome.resolved, places, cache=outcome.trial_cache, checkpoint=checkpoint
        )

    if any(isinstance(place.subject, Directive) for place in places):
        blocks = await ls.session.reanalyse(page)
    else:
        blocks = await ls.session.aside(document, page)
    formats = ls.supports("text_document.hover.content_format") or [lsp.MarkupKind.PlainText]
    text = to_markdown(blocks) if formats[0] == lsp.MarkupKind.Markdown else to_plain_text(blocks)
    return lsp.Hover(lsp.MarkupContent(formats[0], text), ls.codec.range(document.text, places[0].location))

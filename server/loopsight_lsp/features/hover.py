"""Hover, in Markdown or plain text as the editor prefers."""

import sys

from lsprotocol import types as lsp

from loopsight.ir.declarations import Directive
from loopsight.output.document import Block, Strong, paragraph
from loopsight.output.hover.page import hover_page
from loopsight.output.hover.places import places_at
from loopsight.output.markdown import to_markdown
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight_lsp.features.completion import directive_at
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Checkpoint


def register(server: Server) -> None:
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(hover)


@request
async def hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (found := await ls.analysed(params.text_document.uri)):
        return None
    document, outcome = found
    analysis, offset = outcome.analysis, ls.codec.offset(document.text, params.position)
    places = places_at(analysis, document.path, params.position.line + 1, offset) if analysis else []
    if not analysis or not places:
        # Such as a channel's depth, or a pragma in code that no kernel calls yet.
        known = directive_at(document, offset)
        return (
            lsp.Hover(_markup(ls, [paragraph(Strong(f"`{known.name}`")), paragraph(known.help)]))
            if known
            else None
        )

    def page(checkpoint: Checkpoint) -> list[Block]:
        return hover_page(
            analysis,
            outcome.resolved,
            places,
            profiled_text=document.profiled_text,
            cache=outcome.trial_cache,
            checkpoint=checkpoint,
        )

    if any(isinstance(place.subject, Directive) for place in places):
        blocks = await ls.session.reanalyse(page)
    else:
        blocks = await ls.session.aside(document, page)
    return lsp.Hover(_markup(ls, blocks), ls.codec.range(document.text, places[0].location))


def _markup(ls: Server, blocks: list[Block]) -> lsp.MarkupContent:
    kind = (ls.supports("text_document.hover.content_format") or [lsp.MarkupKind.PlainText])[0]
    return lsp.MarkupContent(
        kind,
        to_markdown(blocks)
        if kind == lsp.MarkupKind.Markdown
        else to_text(blocks, Terminal(width=sys.maxsize)),
    )

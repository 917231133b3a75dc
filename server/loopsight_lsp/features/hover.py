"""Hover, in Markdown or plain text as the editor prefers."""

import sys
from collections.abc import Sequence

from lsprotocol import types as lsp

from loopsight.ir.declarations import Directive
from loopsight.output.document import Block, Strong, paragraph
from loopsight.output.hover.page import hover_page
from loopsight.output.hover.places import HoverTarget, places_at
from loopsight.output.markdown import to_markdown
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight_lsp.designs import Outcome
from loopsight_lsp.features.completion import directive_at
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Checkpoint, Document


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

    page = await page_on(ls, document, outcome, places, offset)
    return lsp.Hover(page, ls.codec.range(document.text, places[0].location))


async def page_on(
    ls: Server, document: Document, outcome: Outcome, places: Sequence[HoverTarget], pointer: int
) -> lsp.MarkupContent:
    analysis = outcome.analysis
    assert analysis
    # VS Code puts the findings at the pointer above the page.
    above = [
        each
        for each in (analysis.findings if ls.has_extension else ())
        if each.location.path == document.path and each.location.start <= pointer <= each.location.end
    ]

    def page(checkpoint: Checkpoint) -> list[Block]:
        return hover_page(
            analysis,
            outcome.resolved,
            places,
            profiled_text=document.profiled_text,
            cache=outcome.trial_cache,
            checkpoint=checkpoint,
            above=above,
        )

    if any(isinstance(place.subject, Directive) for place in places):
        blocks = await ls.session.reanalyse(page)
    else:
        blocks = await ls.session.aside(document, page)
    return _markup(ls, blocks)


def _markup(ls: Server, blocks: list[Block]) -> lsp.MarkupContent:
    kind = (ls.supports("text_document.hover.content_format") or [lsp.MarkupKind.PlainText])[0]
    return lsp.MarkupContent(
        kind,
        to_markdown(blocks, ls.uri_of)
        if kind == lsp.MarkupKind.Markdown
        else to_text(blocks, Terminal(width=sys.maxsize)),
    )

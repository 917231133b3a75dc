"""Inlay hints at the ends of lines, where they move no code, and a lens above each kernel."""

from contextlib import suppress
from itertools import groupby

from lsprotocol import types as lsp

from loopsight.errors import RefusedInput
from loopsight.output.hover.evidence import measured_now
from loopsight.output.hover.labels import access_labels, kernel_labels, loop_labels
from loopsight.output.hover.places import places_on
from loopsight.source.files import printable
from loopsight_lsp.features.report import OPEN_REPORT
from loopsight_lsp.figures import figures_for
from loopsight_lsp.positions import lines_of
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Document


def register(server: Server) -> None:
    server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)(inlay_hints)
    server.feature(lsp.TEXT_DOCUMENT_CODE_LENS)(code_lenses)


@request
async def inlay_hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    refreshes = ls.supports("workspace.inlay_hint.refresh_support")
    if not (figures := await figures_for(ls, params.text_document.uri, refreshes=refreshes)):
        return []
    document, analysis = figures.document, figures.analysis
    text, hidden = document.text, ls.session.options.of(document.path).hidden
    lines = range(params.range.start.line + 1, min(params.range.end.line + 1, len(lines_of(text))) + 1)
    places = list(places_on(analysis, document.path, figures.lines_then(lines)))
    hints = [
        (now, figures.marked(", ".join(dict.fromkeys(label.text for label in on_line))))
        for switch, labels in (("loopHints", loop_labels), ("accessHints", access_labels))
        if switch not in hidden
        for line, on_line in groupby(labels(places), lambda label: label.location.end_line)
        if (now := figures.line_now(line)) and now in lines
    ]
    if (profile := analysis.settings.profile) and "measuredHints" not in hidden:
        measured = await ls.session.aside(document, lambda _: _measured(profile, document))
        hints += [(line, hint) for line, hint in measured.items() if line in lines]
    return [
        lsp.InlayHint(ls.codec.position(text, _end_of(line, text)), printable(label), padding_left=True)
        for line, label in sorted(hints, key=lambda hint: hint[0])
    ]


@request
async def code_lenses(ls: Server, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
    refreshes = ls.supports("workspace.code_lens.refresh_support")
    figures = await figures_for(ls, params.text_document.uri, refreshes=refreshes)
    if not figures or "kernelLenses" in ls.session.options.of(figures.document.path).hidden:
        return []
    lenses = []
    for location, label in kernel_labels(figures.analysis, figures.document.path):
        if line := figures.line_now(location.line):
            place = ls.codec.range(figures.text, location)
            for end in (place.start, place.end):
                end.line += line - location.line
            command = lsp.Command(
                printable(figures.marked(label)), OPEN_REPORT, arguments=[figures.document.uri]
            )
            lenses.append(lsp.CodeLens(place, command))
    return lenses


def _end_of(line: int, text: str) -> int:
    lines = lines_of(text)
    return lines.offset(line) + len(lines.line(line))


def _measured(profile: str, document: Document) -> dict[int, str]:
    with suppress(RefusedInput, OSError):  # hover says what is wrong with the profile
        lines = measured_now(profile, document.path, document.profiled_text, document.text)
        return {line: measured.hint for line, measured in lines.items()}
    return {}

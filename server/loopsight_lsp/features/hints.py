"""Inlay hints at the ends of lines, where they move no code, and a lens above each kernel."""

from collections import defaultdict
from contextlib import suppress

from lsprotocol import types as lsp

from loopsight.errors import RefusedInput
from loopsight.model.estimates import LoopEstimate, Lsu
from loopsight.output.hover.evidence import measured_now
from loopsight.output.hover.labels import CUT, STATE_SIZES_LABEL, access_hint, kernel_labels, loop_hint
from loopsight.output.hover.places import HoverTarget, places_on
from loopsight.source.files import printable
from loopsight.source.kinds import OPENCL_SUFFIXES
from loopsight_lsp.features.hover import page_on
from loopsight_lsp.features.report import OPEN_REPORT
from loopsight_lsp.features.supply import STATE_SIZES
from loopsight_lsp.figures import figures_for
from loopsight_lsp.includers import suffix_of
from loopsight_lsp.positions import lines_of
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Document

_ROOM, _ROOM_IN_OPENCL = 43, 80
"""Characters for all hints of a line. VS Code cuts them at 43, and we raise that only for OpenCL."""
_LEAST_ROOM = 12
_KINDS = {"loopHints": (LoopEstimate, loop_hint), "accessHints": (Lsu, access_hint)}


def register(server: Server) -> None:
    server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)(inlay_hints)
    server.feature(lsp.INLAY_HINT_RESOLVE)(with_tooltip)
    server.feature(lsp.TEXT_DOCUMENT_CODE_LENS)(code_lenses)


@request
async def inlay_hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    refreshes = ls.supports("workspace.inlay_hint.refresh_support")
    if not (figures := await figures_for(ls, params.text_document.uri, refreshes=refreshes)):
        return []
    document, analysis = figures.document, figures.analysis
    text, hidden = document.text, ls.session.options.of(document.path).hidden
    lines = range(params.range.start.line + 1, min(params.range.end.line + 1, len(lines_of(text))) + 1)
    places: defaultdict[int, list[HoverTarget]] = defaultdict(list)
    for place in places_on(analysis, document.path, figures.lines_then(lines)):
        places[figures.line_now(place.location.end_line) or 0].append(place)
    measured, room = {}, _ROOM_IN_OPENCL if suffix_of(document.path) in OPENCL_SUFFIXES else _ROOM
    if (profile := analysis.settings.profile) and "measuredHints" not in hidden:
        measured = await ls.session.aside(document, lambda _: _measured(profile, document, room))
    hints: list[lsp.InlayHint] = []
    for line in sorted(each for each in {*places, *measured} if each in lines):
        labels: list[tuple[str, str | None]] = [(measured[line], None)] if line in measured else []
        for switch, (_, hint) in _KINDS.items():
            left = room - sum(len(label) for label, _ in labels) - len(figures.marked(""))
            if switch not in hidden and left >= _LEAST_ROOM and (label := hint(places[line], left)):
                labels += [(figures.marked(label), switch)] * (line not in measured or CUT not in label)
        end = ls.codec.position(text, _end_of(line, text))
        hints += (
            lsp.InlayHint(end, printable(label), padding_left=True, data=switch and [document.uri, switch])
            for label, switch in labels
        )
    return hints


@request
async def with_tooltip(ls: Server, hint: lsp.InlayHint) -> lsp.InlayHint:
    """The whole page on all that the hint speaks for."""
    if not hint.data:
        return hint
    (uri, switch), line = hint.data, hint.position.line + 1
    document, outcome = await ls.opened(uri)
    near = places_on(outcome.analysis, document.path, range(line, line + 1)) if outcome.analysis else ()
    if places := [
        each
        for each in near
        if isinstance(each.subject, _KINDS[switch][0]) and each.location.end_line == line
    ]:
        hint.tooltip = await page_on(ls, document, outcome, places, _end_of(line, document.text))
    return hint


@request
async def code_lenses(ls: Server, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
    refreshes = ls.supports("workspace.code_lens.refresh_support")
    figures = await figures_for(ls, params.text_document.uri, refreshes=refreshes)
    if not figures or "kernelLenses" in ls.session.options.of(figures.document.path).hidden:
        return []
    lenses: list[lsp.CodeLens] = []
    uri = figures.document.uri
    for location, label, lacks_sizes in kernel_labels(figures.analysis, figures.document.path):
        if line := figures.line_now(location.line):
            place = ls.codec.range(figures.text, location)
            for end in (place.start, place.end):
                end.line += line - location.line
            commands = [lsp.Command(printable(figures.marked(label)), OPEN_REPORT, arguments=[uri])]
            commands += [lsp.Command(STATE_SIZES_LABEL, STATE_SIZES, arguments=[uri])] * lacks_sizes
            lenses += (lsp.CodeLens(place, command) for command in commands)
    return lenses


def _end_of(line: int, text: str) -> int:
    lines = lines_of(text)
    return lines.offset(line) + len(lines.line(line))


def _measured(profile: str, document: Document, room: int) -> dict[int, str]:
    with suppress(RefusedInput, OSError):  # hover says what is wrong with the profile
        lines = measured_now(profile, document.path, document.profiled_text, document.text)
        return {line: measured.hint(room) for line, measured in lines.items()}
    return {}

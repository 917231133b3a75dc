"""The code action on a host loop: would it gain on an accelerator, and if so, port it."""

import re
from itertools import count

from lsprotocol import types as lsp

from loopsight.fixes.supplying import sizes_comment
from loopsight.output.document import Section
from loopsight.output.hover.evidence import kept_lines
from loopsight.output.pages.change import caveats
from loopsight.source.kinds import OPENCL_SUFFIXES
from loopsight_lsp.changes import Change, make, repeatable, review
from loopsight_lsp.designs import Outcome
from loopsight_lsp.features.supply import EXAMPLE_SIZES
from loopsight_lsp.files import Files
from loopsight_lsp.includers import suffix_of
from loopsight_lsp.pages import show_page
from loopsight_lsp.positions import lines_of
from loopsight_lsp.progress import Report, with_progress
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Checkpoint, Document

OFFLOAD = "loopsight.offload"
_LOOP = re.compile(r"\s*(?:for|while)\s*\(")


def register(server: Server) -> None:
    server.command(OFFLOAD)(offload_loop)


def offload_actions(document: Document, outcome: Outcome, line: int) -> list[lsp.CodeAction]:
    """Offered by the look of the line alone, as host code is not analysed until the user asks."""
    lines = lines_of(document.text)
    if suffix_of(outcome.source) in OPENCL_SUFFIXES or line > len(lines) or not _LOOP.match(lines.line(line)):
        return []
    if analysis := outcome.analysis:
        locate = analysis.design.sources.locate
        in_kernels = (
            locate(loop.source.header) for kernel in analysis.estimate.kernels for loop in kernel.loops
        )
        if any((header.path, header.line) == (document.path, line) for header in in_kernels):
            return []
    title = "Estimate offloading this loop"
    command = lsp.Command(title, OFFLOAD, arguments=[document.uri, line])
    return [lsp.CodeAction(title, lsp.CodeActionKind.RefactorRewrite, command=command)]


@request
async def offload_loop(ls: Server, uri: str, line: int) -> None:
    await _offload(ls, uri, (await ls.opened(uri))[0].text, line)


@repeatable
async def _offload(ls: Server, uri: str, text: str, line: int) -> None:
    """`line` is one of `text`, which may have been edited since."""
    from loopsight.offload.actions import LoopOffer, offload_at  # slow to import, and seldom wanted
    from loopsight.output.pages.offload import candidate_summary, offer_blocks

    document, outcome = await ls.opened(uri)
    line = kept_lines(text, document.text).get(line, line)
    files = Files(ls.session.open_texts())
    texts: dict[str, str] = {}

    def read(path: str) -> str:
        return texts.setdefault(path, files.read(path))

    def estimate(report: Report, checkpoint: Checkpoint) -> LoopOffer | None:
        tried, settings = count(1), outcome.resolved.settings
        return offload_at(
            document.path,
            line,
            settings,
            read,
            checkpoint=checkpoint,
            on_estimate=lambda: report(next(tried), 0),
        )

    offer = await with_progress(ls, document, "Estimating the offload", estimate)
    if offer is None:
        ls.tell(f"Line {line} is not in a loop of host code that can be read.")
        return
    if not ls.has_extension:
        ls.tell(candidate_summary(offer.candidate))
    sizes = sizes_comment(texts, offer.candidate.location, dict(offer.candidate.assumed_sizes))
    answers = [port.title for port in offer.ports] + ["State the sizes in a comment"] * bool(sizes)
    chosen = await show_page(
        ls, f"Offload the loop at line {line}", [Section("Summary", offer_blocks(offer))], answers
    )
    if sizes and chosen == len(offer.ports):
        await make(ls, Change(answers[-1], [sizes], outcome, texts, files.stamps), [EXAMPLE_SIZES])
    elif chosen is not None:
        port = offer.ports[chosen]
        await review(ls, Change(port.title, port.edits, outcome, texts, files.stamps), [caveats(port.notes)])

"""The code action that restructures a kernel: each way is shown with its gain and price."""

from collections.abc import Iterable
from itertools import count

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.fixes.optimizing.result import Optimized, Taken, route
from loopsight.fixes.optimizing.search import optimize
from loopsight.fixes.optimizing.version import Version
from loopsight.output.document import Section
from loopsight.output.optimized import route_blocks
from loopsight.source.figures import duration, factor, percent
from loopsight_lsp.changes import Change, repeatable, review
from loopsight_lsp.features.tune import kernel_actions
from loopsight_lsp.pages import show_page
from loopsight_lsp.progress import Report, with_progress
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Checkpoint, Document

OPTIMIZE = "loopsight.optimize"


def register(server: Server) -> None:
    server.command(OPTIMIZE)(optimize_kernel)


def optimize_actions(document: Document, analysis: Analysis, line: int) -> list[lsp.CodeAction]:
    return kernel_actions(document, analysis, line, OPTIMIZE, "Optimize {}: restructure it for this board")


@request
@repeatable
async def optimize_kernel(ls: Server, uri: str, name: str) -> None:
    document, outcome, analysis = await ls.with_kernels(uri)

    def search(report: Report, checkpoint: Checkpoint) -> Optimized:
        tried = count(1)
        found = optimize(analysis, name, checkpoint=checkpoint, on_estimate=lambda: report(next(tried), 0))
        _ = found.route  # Its proof for other builds is too slow for the thread that serves messages.
        return found

    result = await with_progress(ls, document, f"Optimizing {name}", search)
    if not result.route.steps:
        await show_page(ls, f"Optimize {name}", [Section("Summary", route_blocks(result, result.route))], [])
        return
    answers = [_answer(result, result.after, result.route.steps)]
    answers += (_answer(result, other, other.history) for other in result.others)
    question = f"How should {name} be restructured?"
    if (chosen := await ls.choose(question, answers) if result.others or not ls.has_extension else 0) is None:
        return
    taken = result.route
    if chosen:
        taken = await ls.session.aside(document, lambda _: route(result.start, result.others[chosen - 1]))
    change = Change(f"Optimize {name}", taken.edits, outcome, outcome.texts, outcome.stamps)
    await review(ls, change, route_blocks(result, taken))


def _answer(result: Optimized, end: Taken | Version, steps: Iterable[Taken | Version]) -> str:
    time = "" if result.nominal_sizes else f"{duration(end.seconds)}, "
    price = (
        f"{time}{factor(result.before.seconds / end.seconds)} the speed, {percent(end.share)} of the device"
    )
    return f"{price}: {'; '.join(each.action for each in steps)}".replace("`", "")

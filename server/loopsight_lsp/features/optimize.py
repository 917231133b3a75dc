"""The code action that restructures a kernel: each way is shown with its gain and price."""

from itertools import count

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.errors import RefusedInput
from loopsight.fixes.optimizing.result import Optimized, Taken, route
from loopsight.fixes.optimizing.search import optimize
from loopsight.source.figures import duration, factor, listing, percent
from loopsight_lsp.edits import apply, workspace_edit
from loopsight_lsp.features.tune import kernel_actions
from loopsight_lsp.progress import Report, with_progress
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Checkpoint, Document

OPTIMIZE = "loopsight.optimize"


def register(server: Server) -> None:
    server.command(OPTIMIZE)(optimize_kernel)


def optimize_actions(document: Document, analysis: Analysis, line: int) -> list[lsp.CodeAction]:
    return kernel_actions(document, analysis, line, OPTIMIZE, "Optimize {}: restructure it for this board")


@request
async def optimize_kernel(ls: Server, uri: str, name: str) -> None:
    found = await ls.analysed(uri)
    if not found or not (analysis := found[1].analysis):
        raise RefusedInput("open the kernel's file first")
    document, outcome = found

    def search(report: Report, checkpoint: Checkpoint) -> Optimized:
        tried = count(1)
        found = optimize(analysis, name, checkpoint=checkpoint, on_estimate=lambda: report(next(tried), 0))
        _ = found.route  # Its proof for other builds is too slow for the thread that serves messages.
        return found

    result = await with_progress(ls, document, f"Optimizing {name}", search)
    if not result.route.steps:
        ls.tell("; ".join([f"Nothing that was tried beats {name} as it is", *result.refusals]) + ".")
        return
    ways = [(result.after, result.route.steps)]
    for other in result.others:
        steps = tuple(Taken(each.action, other.seconds, other.share) for each in other.history)
        ways.append((steps[-1], steps))
    chosen = await ls.choose(f"How should {name} be restructured?", [_answer(result, *each) for each in ways])
    if chosen is None:
        return
    taken = result.route
    if chosen:
        taken = await ls.session.aside(document, lambda _: route(result.start, result.others[chosen - 1]))
    notes = [f"This assumes that {'; '.join(taken.assumptions)}."] if taken.assumptions else []
    notes += [f"The host program must change: {listing(taken.host)}"] if taken.host else []
    await apply(ls, f"Optimize {name}", workspace_edit(ls, taken.edits, outcome.texts, outcome.stamps), notes)


def _answer(result: Optimized, end: Taken, steps: tuple[Taken, ...]) -> str:
    time = "" if result.nominal_sizes else f"{duration(end.seconds)}, "
    price = (
        f"{time}{factor(result.before.seconds / end.seconds)} the speed, {percent(end.share)} of the device"
    )
    return f"{price}: {'; '.join(each.action for each in steps)}".replace("`", "")

"""The code action that searches a kernel's factors, shows the best for each area, and applies a choice."""

from functools import partial

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.cores import available_cores
from loopsight.errors import Cancelled, RefusedInput
from loopsight.fixes.fix import Refusal
from loopsight.fixes.tuning.apply import fix_of
from loopsight.fixes.tuning.points import Point
from loopsight.fixes.tuning.search import carried_over, tune
from loopsight.source.figures import count, duration, factor, percent
from loopsight_lsp.changes import is_current, make_fix, repeatable
from loopsight_lsp.progress import with_progress
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Document

TUNE = "loopsight.tune"


def register(server: Server) -> None:
    server.command(TUNE)(tune_kernel)


def tune_actions(document: Document, analysis: Analysis, line: int) -> list[lsp.CodeAction]:
    return kernel_actions(document, analysis, line, TUNE, "Tune {}: find the fastest factors that fit")


def kernel_actions(
    document: Document, analysis: Analysis, line: int, name: str, shape: str
) -> list[lsp.CodeAction]:
    """The command `name` for each kernel that is named on the line. `shape` is the title, with a `{}`."""
    actions = []
    for kernel in analysis.design.kernels:
        place = analysis.design.sources.locate(kernel.name_span)
        if (place.path, place.line) == (document.path, line) and kernel.complete:
            title = shape.format(kernel.name)
            command = lsp.Command(title, name, arguments=[document.uri, kernel.name])
            actions.append(lsp.CodeAction(title, lsp.CodeActionKind.RefactorRewrite, command=command))
    return actions


@request
@repeatable
async def tune_kernel(ls: Server, uri: str, name: str) -> None:
    document, outcome, analysis = await ls.with_kernels(uri)
    tuning = await with_progress(
        ls,
        document,
        f"Tuning {name}",
        lambda report, checkpoint: tune(
            analysis, name, progress=report, checkpoint=checkpoint, cores=available_cores()
        ),
    )
    tried = count(tuning.tried, "design")
    if tuning.best is None:
        ls.tell(f"None of {tried} that were tried for {name} fits and is faster than the present one.")
        return
    is_timed = all(each.seconds for each in analysis.timing.kernels if each.estimate.kernel.name == name)
    changed = (point for point in tuning.front if point.changes)
    points = sorted(changed, key=lambda point: (point is not tuning.best, -point.speedup))
    chosen = await ls.choose(
        f"The best of {tried} for {name}, by time against area", [_answer(each, is_timed) for each in points]
    )
    if chosen is None:
        return
    point = points[chosen]
    if not is_current(ls, outcome):
        document, outcome, now = await ls.with_kernels(uri)
        if not (again := await ls.session.aside(document, partial(carried_over, point, now))):
            raise Cancelled
        point = again
    fix = await ls.session.aside(
        document, lambda checkpoint: fix_of(point.evaluator.analysis, point, checkpoint=checkpoint)
    )
    if isinstance(fix, Refusal):
        raise RefusedInput(f"{fix.action}: {fix.reason}")
    await make_fix(ls, fix, outcome, show=not fix.safe)


def _answer(point: Point, is_timed: bool) -> str:
    time = f"{duration(point.seconds)}, " if is_timed else ""
    return f"{point.label}: {time}{factor(point.speedup)} the speed, {percent(point.share)} of the device"

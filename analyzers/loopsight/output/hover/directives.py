"""The page on a pragma or attribute: what it means, and what half and twice its number would give."""

from loopsight.analysis import Analysis
from loopsight.fixes.draft import Refuse
from loopsight.fixes.fix import Edit, apply_edits, moved
from loopsight.fixes.trial import reanalyse
from loopsight.ir.declarations import Directive
from loopsight.lowering.vendor_directives import DIRECTIVES
from loopsight.output.document import Block, Row, Section, paragraph, table
from loopsight.output.hover.context import HoverContext
from loopsight.output.wording import RESOURCE_HEADINGS, amounts, optional
from loopsight.source.figures import count, duration, factor, percent
from loopsight.timing.results import KernelTiming

_FACTORS = frozenset(
    {
        *("unroll", "ii", "max_concurrency", "max_interleaving", "speculated_iterations"),
        *("numbanks", "bankwidth", "max_replicates", "private_copies"),
        *("num_simd_work_items", "num_compute_units"),
    }
)

_FITS = {True: "yes", False: "no", None: "unknown"}


def describe_directive(context: HoverContext, directive: Directive, kernel: KernelTiming) -> Section:
    blocks: list[Block] = [paragraph(known.help)] if (known := DIRECTIVES.get(directive.name)) else []
    if rows := _variants(context, directive, kernel):
        time = "relative time" if kernel.seconds is None else "time"
        blocks.insert(
            0, table(("With", ">II", f">{time}", *RESOURCE_HEADINGS, ">device", ">fits"), map(Row, rows))
        )
    return Section(f"`{directive.name}`", tuple(blocks), optional(count, directive.number))


def _variants(context: HoverContext, directive: Directive, kernel: KernelTiming) -> list[tuple[str, ...]]:
    present = directive.number
    if directive.name not in _FACTORS or not present or not directive.argument_spans:
        return []
    analysis = context.analysis
    written = analysis.design.sources.editable(directive.argument_spans[0])
    if written is None:
        return []
    rows = []
    for value in filter(None, (present // 2, present, present * 2)):
        edit = Edit(written.path, written.start, written.end, str(value))
        try:
            rows.append(
                _row(context, edit, kernel) if value != present else _present_row(context, edit, kernel)
            )
        except Refuse:
            continue
    return rows


def _present_row(context: HoverContext, edit: Edit, kernel: KernelTiming) -> tuple[str, ...]:
    ii = _ii_under(context.analysis, kernel, edit.path, range(edit.start, edit.end))
    return (f"{edit.text} (now)", ii, *_figures(context.analysis, kernel, kernel))


def _row(context: HoverContext, edit: Edit, present: KernelTiming) -> tuple[str, ...]:
    before = context.analysis
    texts = apply_edits(before.design.sources.texts, [edit])
    after = reanalyse(before, texts, before.settings, context.cache, context.checkpoint)
    kernel = after.timing.kernels[before.timing.kernels.index(present)]
    ii = _ii_under(after, kernel, edit.path, moved(edit.path, edit.start, [edit]))
    return (edit.text, ii, *_figures(after, kernel, present))


def _ii_under(analysis: Analysis, kernel: KernelTiming, path: str, number_at: range) -> str:
    """Of the loop that has the directive; blank if it is not a loop's."""
    for loop in kernel.estimate.loops:
        for directive in loop.source.directives:
            where = analysis.design.sources.locate(directive.span)
            if where.path == path and where.start <= number_at.start < where.end and loop.ii:
                return count(loop.ii)
    return ""


def _figures(analysis: Analysis, kernel: KernelTiming, present: KernelTiming) -> tuple[str, ...]:
    share = percent(analysis.estimate.fill)
    return (_time(kernel, present), *amounts(kernel.estimate.area), share, _FITS[analysis.fits])


def _time(kernel: KernelTiming, present: KernelTiming) -> str:
    if kernel.seconds is not None:
        return duration(kernel.seconds)
    return factor(kernel.nominal_seconds / present.nominal_seconds) if present.nominal_seconds else ""

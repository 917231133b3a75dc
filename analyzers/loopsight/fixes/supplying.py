"""Writes into the source what an analysis lacks: the sizes of a run, or a default for a macro."""

from collections.abc import Mapping

from loopsight.analysis import Analysis
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.fix import Edit, Fix
from loopsight.fixes.sizes import dimensions_of, nominal_size
from loopsight.settings.comments import GLOBAL_SIZE
from loopsight.source.figures import listing
from loopsight.source.positions import Location
from loopsight.timing.results import KernelTiming


def state_sizes(analysis: Analysis) -> Fix | None:
    """Comments for all that the kernels' times lack, with example values for the user to correct.

    A comment also holds for kernels that have none of their own, so each kernel gets one.
    """
    sources, names = analysis.design.sources, list[str]()
    edits: dict[tuple[str, int], Edit] = {}
    for kernel in (each for each in analysis.timing.kernels if each.lacks_sizes):
        comments = [(kernel.estimate.kernel.span, _examples(analysis, kernel))]
        comments += (
            (each.loop.source.header, {"trips": str(round(each.mean_trips * each.loop.unroll))})
            for each in kernel.loops
            if each.is_unknown
        )
        for span, values in comments:
            if edit := sizes_comment(sources.texts, sources.locate(span), values):
                edits[edit.path, edit.start] = edit
                names += values
    action = f"State the sizes in a comment: {listing(list(dict.fromkeys(names)))}"
    return Fix("sizes", action, tuple(sorted(edits.values()))) if edits else None


def _examples(analysis: Analysis, kernel: KernelTiming) -> dict[str, str]:
    """A name that the host gives another kernel keeps that value, as the comment would override it."""
    size, dimensions = nominal_size(kernel.estimate, kernel.bindings), dimensions_of(kernel.estimate)
    known = {GLOBAL_SIZE: ",".join([str(size)] * dimensions)}
    for other in (each.bindings for each in analysis.timing.kernels):
        known |= {name: str(int(value)) for name, value in other.values}
        if len(other.global_size) >= dimensions > 0 and all(other.global_size):
            known[GLOBAL_SIZE] = ",".join(map(str, other.global_size))
    return {name: known.get(name, str(size)) for name in kernel.unbound_names}


def sizes_comment(texts: Mapping[str, str], at: Location, values: Mapping[str, object]) -> Edit | None:
    stated = " ".join(f"{name}={value}" for name, value in values.items())
    above = stated and Layout(texts[at.path]).comment_above(at.start, f"loopsight: {stated}")
    return Edit(at.path, above[0], *above) if above else None


def macro_default(path: str, text: str, name: str, value: str) -> Edit:
    """At the top of the file. A value that the build gives still wins."""
    layout = Layout(text)
    start, lines = layout.line_start(0), (f"#ifndef {name}", f"#define {name} {value}", "#endif", "")
    return Edit(path, start, start, layout.newline(0).join(lines))

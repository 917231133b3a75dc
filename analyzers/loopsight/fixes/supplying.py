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


def state_sizes(analysis: Analysis, kernel: KernelTiming) -> Fix | None:
    """Comments for all that the kernel's time lacks, with large values for the user to correct."""
    if not kernel.lacks_sizes:
        return None
    sources, estimate = analysis.design.sources, kernel.estimate
    size = nominal_size(analysis, estimate)
    extents = ",".join([str(size)] * dimensions_of(estimate))
    values = {name: extents if name == GLOBAL_SIZE else str(size) for name in kernel.unbound_names}
    edits = [sizes_comment(sources.texts, sources.locate(estimate.kernel.span), values)]
    loops = {each.loop.source: each for each in kernel.loops if each.is_unknown}
    for loop, timing in loops.items():
        trips = {"trips": str(round(timing.mean_trips * timing.loop.unroll))}
        edits.append(sizes_comment(sources.texts, sources.locate(loop.header), trips))
    names = listing([*values, *["trips"] * bool(loops)])
    made = tuple(sorted({each.start: each for each in edits if each}.values()))
    return (
        Fix("sizes", f"State the sizes of {estimate.kernel.name} in a comment: {names}", made)
        if made
        else None
    )


def sizes_comment(texts: Mapping[str, str], at: Location, values: Mapping[str, object]) -> Edit | None:
    stated = " ".join(f"{name}={value}" for name, value in values.items())
    above = stated and Layout(texts[at.path]).comment_above(at.start, f"loopsight: {stated}")
    return Edit(at.path, above[0], *above) if above else None


def macro_default(path: str, text: str, name: str, value: str) -> Edit:
    """At the top of the file. A value that the build gives still wins."""
    layout = Layout(text)
    start, lines = layout.line_start(0), (f"#ifndef {name}", f"#define {name} {value}", "#endif", "")
    return Edit(path, start, start, layout.newline(0).join(lines))

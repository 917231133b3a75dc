"""What the vendor's report and profiler say of a line, apart from our estimates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import TYPE_CHECKING

from loopsight.errors import RefusedInput
from loopsight.model.estimates import KernelEstimate
from loopsight.output.document import Block, Divider, paragraph
from loopsight.output.hover.context import HoverContext, listed
from loopsight.output.hover.places import HoverTarget
from loopsight.source.figures import number
from loopsight.source.lines import LineIndex

if TYPE_CHECKING:
    from loopsight.vendor.profile.lines import MeasuredLine


def evidence(context: HoverContext, places: Sequence[HoverTarget]) -> Iterator[Block]:
    settings = context.analysis.settings
    for path, describe in ((settings.report, _reported), (settings.profile, _measured)):
        try:
            blocks = describe(context, path, places) if path else []
        except (RefusedInput, OSError) as refusal:
            blocks = [paragraph(f"{path} cannot be used: {refusal}")]
        if blocks:
            yield from (*blocks, Divider())


def measured_now(profile: str, path: str, profiled_text: str, text: str) -> dict[int, MeasuredLine]:
    """By line of `text`. A figure moves with its line, and goes when that line is changed."""
    from loopsight.vendor.profile.lines import measured_lines  # slow to import, and seldom wanted

    measured = measured_lines(profile, path)
    moved = kept_lines(profiled_text, text) if measured else {}
    return {moved[line]: figures for line, figures in measured.items() if line in moved}


@lru_cache(maxsize=4)
def kept_lines(before: str, after: str) -> dict[int, int]:
    old, new = (
        [lines.line(each).strip() for each in range(1, len(lines) + 1)]
        for lines in map(LineIndex, (before, after))
    )
    return {
        block.a + step: block.b + step
        for block in SequenceMatcher(None, old, new).get_matching_blocks()
        for step in range(1, block.size + 1)
    }


def _reported(context: HoverContext, report: str, places: Sequence[HoverTarget]) -> list[Block]:
    from loopsight.vendor.unchanged import vendor_figures  # slow to import, and seldom wanted

    figures = vendor_figures(report, context.analysis)
    said, compiler = [], ""
    for location, subject, kernel in places:
        if kernel and (reported := figures.get(kernel.estimate.kernel.name)):
            compiler = reported.compiler
            said += reported.lines.get((location.path, location.line), [])
            if isinstance(subject, KernelEstimate) and reported.clock:
                said.append(f"an fMAX of {number(reported.clock)} MHz")
    return listed(f"In the vendor's report ({compiler}):", ((text,) for text in said))


def _measured(context: HoverContext, profile: str, places: Sequence[HoverTarget]) -> list[Block]:
    text = context.analysis.design.sources.texts[context.path]
    lines = measured_now(profile, context.path, context.profiled_text or text, text)
    details = measured.details if (measured := lines.get(places[0].location.line)) else ()
    return listed("Measured by the vendor's profiler:", ((each,) for each in details))

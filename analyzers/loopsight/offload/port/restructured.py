"""Lets a rewrite of kernels work on a port, and keeps the launch that it leaves."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from loopsight.analysis import Analysis, analyse
from loopsight.fixes.builds.configurations import taken_arms
from loopsight.fixes.builds.outline import Outline
from loopsight.fixes.draft import OTHER_ROUNDING
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.fix import apply_edits, lines_of
from loopsight.fixes.restructuring.step import Step
from loopsight.ir.design import Design
from loopsight.lowering.core.source_map import chunk_map
from loopsight.model.estimates import KernelEstimate
from loopsight.offload.nests import Nest
from loopsight.offload.port.everywhere import for_this_build
from loopsight.offload.port.plans import Plan, Restructured, meaning_of
from loopsight.offload.port.source import CannotPort
from loopsight.rules.checks.size_over_limit import LIMIT
from loopsight.settings.schema import Settings
from loopsight.source.files import reader_of

# The port tests these, or its buffers and its other notes see to them.
_SETTLED = re.compile(
    rf"{OTHER_ROUNDING}|sizes are not negative|`\w+` is at most `.*|.* never overlap"
    r"|.* (?:exists even if the loop does not reach it|exists if the loop runs)"
    r"|.* holds every element that its subscript can name"
    r"|(?:nothing that the kernel writes|no other array) overlaps .*"
)
_OF_VALUES = re.compile(r"no value is NaN|no divisor is .*")
_WHOLE_ROWS = re.compile(r"`(\w+)` holds the whole grid")


class DraftPort:
    """The file with one nest ported, as a design whose kernel has the nest's sizes. Raises `CannotPort`."""

    def __init__(
        self, design: Design, nest: Nest, plan: Plan, settings: Settings, checkpoint: Callable[[], None]
    ) -> None:
        self.nest, self.path = nest, nest.location.path
        ported = for_this_build(design, nest.location, plan, checkpoint)
        texts = apply_edits(_of_one_build(design), (*ported.include, *ported.edits))
        shift = sum(len(each.text) for each in ported.include)
        text = texts[self.path]
        start = text.index(ported.launch[0], ported.edits[0].start + shift)
        first, lines = len(lines_of(text[: start + 1])) - 1, lines_of(text)
        self._before, self._after = "".join(lines[:first]), "".join(lines[first + len(ported.launch) :])
        self.analysis = analyse([self.path], sized(settings, nest), reader_of(texts), checkpoint=checkpoint)
        self.kernel = self.kernel_in(self.analysis)

    def kernel_in(self, analysis: Analysis) -> KernelEstimate:
        sources, end = (
            analysis.design.sources,
            len(analysis.design.sources.texts[self.path]) - len(self._after),
        )
        places = {each: sources.locate(each.kernel.span) for each in analysis.estimate.kernels}
        found = [
            each
            for each, at in places.items()
            if at.path == self.path and len(self._before) <= at.start < end
        ]
        if len(found) != 1 or not found[0].kernel.complete:
            raise CannotPort("its port could not be read as one kernel")
        return found[0]

    def restructured(self, text: str, steps: Sequence[Step], actions: Iterable[str]) -> Restructured:
        """From the file as these steps have left it."""
        if not (text.startswith(self._before) and text.endswith(self._after)) or any(
            each.host for each in steps
        ):
            raise CannotPort("the better version changes code outside its kernel")
        launch = text[len(self._before) : len(text) - len(self._after)]
        limits = tuple((name, int(most)) for _, most, name in LIMIT.findall(launch))
        assert self.nest.outlined
        if unnamed := {name for name, _ in limits} - {each.name for each in self.nest.outlined.free}:
            raise CannotPort(
                f"the better version has a limit on `{min(unnamed)}`, which the host could not test"
            )
        assumptions = dict.fromkeys(each for step in steps for each in step.assumptions)
        grids = {each: found[1] for each in assumptions if (found := _WHOLE_ROWS.match(each))}
        left = tuple(each for each in assumptions if not _SETTLED.fullmatch(each) and each not in grids)
        if untested := [each for each in left if not _OF_VALUES.fullmatch(each)]:
            raise CannotPort(f"the better version assumes that {untested[0]}, which the port could not test")
        return Restructured(
            _dedented(launch),
            meaning_of(self.nest.outlined.site),
            tuple(actions),
            limits,
            frozenset(grids.values()),
            left,
        )


def _of_one_build(design: Design) -> dict[str, str]:
    """With blanks for each `#if` and the arms that it leaves out. The rewrites then try no other build."""
    sources = chunk_map(design)
    texts, groups = dict(sources.texts), Outline(sources.texts).groups
    taken, layouts = taken_arms(sources.preprocessed, groups), {path: Layout(texts[path]) for path in texts}
    for group in groups:
        layout, (path, _, end) = layouts[group.path], group.stretch
        gone = [(arm.line.start, arm.line.end if arm in taken else arm.end) for arm in group.arms]
        for low, high in (*gone, (end, next(each.end for each in layout.directives if each.end > end))):
            texts[path] = (
                texts[path][:low] + re.sub(r"[^\r\n]", " ", texts[path][low:high]) + texts[path][high:]
            )
    return texts


def sized(settings: Settings, nest: Nest) -> Settings:
    """With the nest's values for the kernel's arguments."""
    values = {name.replace(".size()", "_range0"): value for name, value in nest.present.items()}
    return replace(
        settings, params=tuple((dict(settings.params) | values).items()), global_size=(), local_size=()
    )


def _dedented(launch: str) -> tuple[str, ...]:
    """A pragma at the margin takes the indentation of the code that follows it."""
    indented = re.sub(r"(?m)^(#.*\n)(?=(?:#.*\n)*([ \t]*))", r"\2\1", launch)
    return tuple(line.rstrip() for line in lines_of(textwrap.dedent(indented)))

"""Proves a draft for every build, by making it again in each of them.

The rewrite is run on every arm of the `#if`s that reach its code, on other types for the macros that name
one, and with symbols for the numbers that a command line can change. Where it writes the same, its own
checks have held. Where it refuses another arm, so does the gate. What is left is named as an assumption,
which an `#error` enforces.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from loopsight.errors import RefusedInput
from loopsight.fixes.builds.build import Build, Reach, family_of
from loopsight.fixes.builds.callers import other_callers
from loopsight.fixes.builds.configurations import Changes
from loopsight.fixes.builds.outline import Outline
from loopsight.fixes.builds.parameters import BuildMacro, describe
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.fix import Edit, apply_edits, coalesced
from loopsight.fixes.trial import new_fault
from loopsight.ir.design import Design, Kernel
from loopsight.lowering.core.source_map import chunk_map
from loopsight.settings.schema import Settings
from loopsight.source.figures import listing

Redo = Callable[[Build], Iterable[Draft]]
"""Runs the rewrite on `build.design` or `build.analysis`, at the same offsets. It may raise `Refuse`."""


def every_build(
    design: Design,
    paths: Sequence[str],
    settings: Settings,
    draft: Draft,
    redo: Redo,
    checkpoint: Callable[[], None] = lambda: None,
) -> Draft:
    """The draft, with the edits that other arms need, and with what it must assume. Raises `Refuse`."""
    family = family_of(tuple(paths), settings, design)
    family.checkpoint = checkpoint
    reach = Reach(family, [(edit.path, edit.start, edit.end) for edit in draft.edits])
    proof = _Proof(reach, draft, redo)
    if draft.basis != "hardware":
        proof.try_all()
    if draft.basis in ("text", "hardware"):
        proof.try_compiling()
    return proof.result()


class _Proof:
    def __init__(self, reach: Reach, draft: Draft, redo: Redo) -> None:
        self.reach, self.family, self.draft, self.redo = reach, reach.family, draft, redo
        self.edits = set(draft.edits)
        self.assumed: dict[str, str] = {}
        """Each further assumption, as it is worded for the first build that needs it."""
        self.held: set[str] = set()
        """The macros that must stay as they are."""
        self.held.update(*map(reach.macros_in, draft.relies_on))

    def try_all(self) -> None:
        present = self.family.present
        arms, missed = self.reach.other_arms(combined=True, numbers_apart=self.draft.is_symbolic)
        self.held |= missed
        self._try_within(present, self.draft)
        is_typed = self.draft.basis != "text"
        written: dict[Build, set[Edit]] = {}
        for build in self._builds([*arms, *(self.reach.other_types() if is_typed else ())]):
            if not _compiled(build, self.draft.edits):
                written[build] = set()
                continue
            try:
                again = self._again(build, self.draft) if not is_typed or self._is_read(build) else None
            except Refuse as reason:
                if any(build.changes[: len(each)] == each for each in arms):
                    raise Refuse(f"{build.label}, {reason}") from reason
                again = None
            if again is None:
                self._hold(build.changes)
                continue
            written[build] = _compiled(build, again.edits)
            self.edits |= written[build]
            if again.assumption and again.assumption != self.draft.assumption:
                self.assumed.setdefault(again.assumption, f"{build.label}, {again.assumption}")
            self._try_within(build, again)
        for build, edits in written.items():
            if _compiled(build, self.edits) != edits:
                self._hold(build.changes)

    def try_compiling(self) -> None:
        """A directive changes no result, but it may clash with one that only another build has."""
        texts = self.family.design.sources.texts
        for build in self._builds(self.reach.other_arms(combined=False)[0]):
            if _compiled(build, self.draft.edits):
                edited = apply_edits(self.reach.known.blanked(texts, build.changes), self.edits)
                after = self.family.with_texts(build.changes, edited)
                # Another build's size and speed are not the rewrite's to promise.
                fault = new_fault(build.analysis, after.analysis, ignored=["does-not-fit"])
                if fault and fault.severity == "error":
                    raise Refuse(f"{build.label}, it would cause an error: {fault.message}")

    def _builds(self, settings: Iterable[Changes]) -> Iterator[Build]:
        """Without those that are ruled out already, or that the compiler would refuse as they are."""
        present = self.family.present
        for changes in settings:
            if self._is_ruled_out(changes):
                continue
            try:
                build = self.family.completed(changes)
            except RefusedInput:
                self._hold(changes)
                continue
            stops = any(
                each.kind == "error-directive" for each in chunk_map(build.design).preprocessed.problems
            )
            adds_code = not set(present.left_out) <= set(build.left_out)
            if not stops and (adds_code or self._is_read(build)):
                yield build

    def _is_read(self, build: Build) -> bool:
        """Whether all is known of the code that runs the edits, and of the `#if`s in its headers."""
        sources, before = build.design.sources, self.family.design.sources.texts
        roots = build.roots_at(self.reach.edited) or list(build.design.kernels)
        fresh = Outline({path: text for path, text in sources.texts.items() if path not in before})
        is_whole = all(root.complete for root in roots if isinstance(root, Kernel))
        return is_whole and not fresh.groups

    def _again(self, build: Build, like: Draft) -> Draft | None:
        """The draft for this build that differs only in what the present one does not compile."""
        wanted = _compiled(build, like.edits)
        for draft in self.redo(build):
            own = _compiled(build, draft.edits)
            if own >= wanted and not _compiled(self.family.present, own - wanted):
                return draft
        return None

    def _try_within(self, build: Build, draft: Draft) -> None:
        """What may still differ once the arms are chosen: the callers, and the macros' values."""
        if draft.basis == "text":
            return
        self.assumed |= {each: each for each in other_callers(self.reach, build, draft)}
        values, shaping = self.reach.varying(build)
        self.held |= shaping | self.reach.opaque(build)
        if draft.basis == "values" and build is self.family.present:
            self.held |= self.reach.unexplained(build, self.held)
        unsure = values - self.held if draft.basis == "values" else set()

        def holds_for_all(macros: Collection[str]) -> bool:
            try:
                again = self._again(self.reach.generalised(build, macros), draft)
            except Refuse:
                return False
            return again is not None and (again.edits, again.assumption) == (draft.edits, draft.assumption)

        if unsure and not holds_for_all(unsure):
            free: list[str] = []
            for name in sorted(unsure):
                if len(free) + 1 < len(unsure) and holds_for_all([*free, name]):
                    free.append(name)
            self.held |= unsure.difference(free)

    def _is_ruled_out(self, changes: Changes) -> bool:
        return any(macros <= self.held for macros in self.reach.alternatives(changes))

    def _hold(self, changes: Changes) -> None:
        if not self._is_ruled_out(changes):
            self.held.update(*self.reach.alternatives(changes))

    def result(self) -> Draft:
        macros = [describe(name, self.reach.known.table) for name in sorted(self.held)]
        clauses = listing([each.clause for each in macros]) if macros else None
        enforced = [each for each in macros if each.violation]
        edits = self.edits | ({self._guard(enforced)} if enforced else set())
        return replace(
            self.draft,
            edits=joined(edits),
            assumption=" and ".join(filter(None, [self.draft.assumption, clauses, *self.assumed.values()]))
            or None,
        )

    def _guard(self, macros: list[BuildMacro]) -> Edit:
        """Above the declaration that is edited, or at the end of the design if the macros come later."""
        outline, first = self.reach.known.outline, self.draft.edits[0]
        # A declaration takes in the pragmas before it, and with them any `#include` between the two.
        around = (each for each in outline.at([(first.path, first.start, first.end)]) if not each.is_macro)
        starts = (each.stretch[2] - len(re.sub(r"\A(?:\s*#.*)*\s*", "", each.code)) for each in around)
        path, start = first.path, min([first.start, *starts])
        layout = Layout(self.family.design.sources.texts[path])
        start = layout.with_comments(start) if layout.starts_line(start) else start
        names = self.reach.known.closure({each.name for each in macros})
        defined = (
            item.stretch for name in names for item in outline.declarers.get(name, ()) if item.is_macro
        )
        if any(own == path and at > start for own, at, _ in defined) or not self.family.present.compiles(
            path, start
        ):
            start = len(layout.text)
        what = listing([each.clause for each in macros]).replace("`", "")
        lines = [
            f"#if {' || '.join(each.violation or '' for each in macros)}",
            f'#error "This code assumes that {what}"',
            "#endif",
            "",
        ]
        if layout.starts_line(start):
            start = layout.line_start(start)
        else:
            lines.insert(0, "")
        return Edit(path, start, start, layout.newline(start).join(lines))


def joined(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Sorted, with neighbours as one. Of two insertions at one place, a guard comes first."""
    return coalesced(
        sorted(edits, key=lambda each: (each.path, each.start, each.end, "#error" not in each.text))
    )


def _compiled(build: Build, edits: Iterable[Edit]) -> set[Edit]:
    return {edit for edit in edits if build.compiles(edit.path, edit.start)}

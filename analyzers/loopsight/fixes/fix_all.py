"""Applies fixes one at a time or in batches, analysing again after each, until none is left."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.batches import Batch, groups_of, joined, try_together
from loopsight.fixes.fix import Edit, Fix, Offers, Refusal, apply_edits, differences, moved
from loopsight.fixes.offers import fixes_for, offers_on_line, ranked, rewrites_for
from loopsight.fixes.registry import Rewrite
from loopsight.fixes.trial import NOTICEABLE, reanalyse
from loopsight.rules.finding import Finding


@dataclass(frozen=True, slots=True)
class AppliedFixes:
    edits: tuple[Edit, ...]
    """Against the original text. Those of each applied fix are against the text of its own turn."""
    applied: tuple[Fix, ...]
    withheld: tuple[Fix, ...]
    """Unsafe, or in a file that was not to be edited."""
    refusals: tuple[Refusal, ...]
    """For the findings that are left with no fix."""
    analysis: Analysis


def fix_all(
    analysis: Analysis,
    *,
    unsafe: bool = False,
    select: Collection[str] = (),
    paths: Collection[str] | None = None,
    cache: Cache | None = None,
    lists_withheld: bool = True,
    checkpoint: Callable[[], None] = lambda: None,
) -> AppliedFixes:
    """`select` holds the codes of findings or the names of rewrites; `paths` the files that may be edited.

    Without `lists_withheld`, no time is spent on trying fixes that would not be applied.
    """
    editable = analysis.paths if paths is None else paths
    original, cache = analysis.design.sources.texts, cache or Cache()
    applied: list[Fix] = []
    seen = [original]
    passed_over: set[tuple[str, str, int]] = set()

    while True:
        texts = analysis.design.sources.texts
        withheld: dict[tuple[Edit, ...], Fix] = {}
        refusals: list[Refusal] = []
        search = _Search(analysis, select, unsafe or lists_withheld, cache, checkpoint)
        # What had no fix before the last one seldom has one after it, so it waits until the others are done.
        for finding in sorted(analysis.findings, key=lambda each: _place(each) in passed_over):
            choices, refused = search.choices(finding)
            fresh = [each for each in choices if apply_edits(texts, joined(each)) not in seen]
            allowed = (each for each in fresh if all(_is_allowed(fix, unsafe, editable) for fix in each))
            if chosen := next(allowed, None):
                break
            passed_over.add(_place(finding))
            for fix in fresh[0] if fresh else ():
                withheld.setdefault(fix.edits, fix)
            refusals += () if fresh else refused
        else:
            edits = differences(original, texts)
            return AppliedFixes(edits, tuple(applied), tuple(withheld.values()), tuple(refusals), analysis)
        applied += chosen
        edits = joined(chosen)
        passed_over = {(code, path, moved(path, at, edits).start) for code, path, at in passed_over}
        seen.append(apply_edits(texts, edits))
        analysis = reanalyse(analysis, seen[-1], analysis.settings, cache, checkpoint)


def _place(finding: Finding) -> tuple[str, str, int]:
    return finding.code, finding.location.path, finding.location.start


@dataclass(eq=False)
class _Search:
    """For the fixes of one version of the text."""

    analysis: Analysis
    select: Collection[str]
    unsafe: bool
    cache: Cache
    checkpoint: Callable[[], None]
    _batches: dict[tuple[Finding, str, bool], Batch] = field(default_factory=dict)

    @cached_property
    def _groups(self) -> dict[Finding, list[Finding]]:
        return groups_of(self.analysis)

    def choices(self, finding: Finding) -> tuple[list[Sequence[Fix]], list[Refusal]]:
        """Each is one fix, or several that were tried together. The best comes first."""
        together: dict[Fix, Sequence[Fix]] = {}
        refusals: list[Refusal] = []
        alone = []
        for rewrite in rewrites_for(finding, self.select):
            is_settled = False
            for fixes, refused in self._batches_for(finding, rewrite):
                own = {fix: fixes for fix in fixes if fix.finding is finding}
                # It would gain too little by itself.
                hopeless = [each for each in refused if each.finding is finding and _is_slight(finding)]
                together, refusals = together | own, refusals + hopeless
                is_settled |= bool(own or hopeless)
            alone += [] if is_settled else [rewrite.name]
        offers = Offers()
        if alone:
            offers = fixes_for(
                self.analysis,
                finding,
                select=alone,
                unsafe=self.unsafe,
                cache=self.cache,
                checkpoint=self.checkpoint,
            )
        choices = [together.get(fix, [fix]) for fix in ranked([*together, *offers.fixes])]
        return choices, [*refusals, *offers.refusals]

    def _batches_for(self, finding: Finding, rewrite: Rewrite) -> Iterator[Batch]:
        if not (group := self._groups.get(finding)):
            return
        for safe in (True, False) if self.unsafe else (True,):
            key = group[0], rewrite.name, safe
            if key not in self._batches:
                self._batches[key] = try_together(
                    self.analysis, group, rewrite, safe=safe, cache=self.cache, checkpoint=self.checkpoint
                )
            yield self._batches[key]


def _is_slight(finding: Finding) -> bool:
    return finding.severity == "info" and finding.share is not None and finding.share < 1 - 1 / NOTICEABLE


def fix_line(
    analysis: Analysis,
    line: int,
    *,
    unsafe: bool = False,
    select: Collection[str] = (),
    paths: Collection[str] | None = None,
) -> AppliedFixes:
    """Applies one fix: the best for a line of the design's first file."""
    offers, texts = (
        offers_on_line(analysis, analysis.paths[0], line, select=select),
        analysis.design.sources.texts,
    )
    for fix in offers.fixes:
        if _is_allowed(fix, unsafe, analysis.paths if paths is None else paths):
            after = reanalyse(
                analysis, apply_edits(texts, fix.edits), analysis.settings, Cache(), lambda: None
            )
            return AppliedFixes(fix.edits, (fix,), (), (), after)
    return AppliedFixes((), (), offers.fixes, offers.refusals, analysis)


def _is_allowed(fix: Fix, unsafe: bool, paths: Collection[str]) -> bool:
    return (unsafe or fix.safe) and all(edit.path in paths for edit in fix.edits)

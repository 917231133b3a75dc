"""Applies fixes one at a time, analysing again after each, until none is left."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.fix import Edit, Fix, Refusal, apply_edits, differences
from loopsight.fixes.offers import fixes_for, offers_on_line
from loopsight.fixes.trial import reanalyse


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

    while True:
        texts = analysis.design.sources.texts
        withheld: dict[tuple[Edit, ...], Fix] = {}
        refusals: list[Refusal] = []
        for finding in analysis.findings:
            offers = fixes_for(
                analysis,
                finding,
                select=select,
                unsafe=unsafe or lists_withheld,
                cache=cache,
                checkpoint=checkpoint,
            )
            fresh = [fix for fix in offers.fixes if apply_edits(texts, fix.edits) not in seen]
            if fix := next((each for each in fresh if _is_allowed(each, unsafe, editable)), None):
                break
            if fresh:
                withheld.setdefault(fresh[0].edits, fresh[0])
            else:
                refusals += offers.refusals
        else:
            edits = differences(original, texts)
            return AppliedFixes(edits, tuple(applied), tuple(withheld.values()), tuple(refusals), analysis)
        applied.append(fix)
        seen.append(apply_edits(texts, fix.edits))
        analysis = reanalyse(analysis, seen[-1], analysis.settings, cache, checkpoint)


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

"""Applies fixes one at a time, analysing again after each, until none is left."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.fix import Edit, Fix, Refusal, apply_edits
from loopsight.fixes.offers import fixes_for
from loopsight.fixes.trial import reanalyse


@dataclass(frozen=True, slots=True)
class Outcome:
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
    checkpoint: Callable[[], None] = lambda: None,
) -> Outcome:
    """`select` holds the codes of findings or the names of rewrites; `paths` the files that may be edited."""
    editable = set(analysis.paths if paths is None else paths)
    original, cache = analysis.design.sources.texts, Cache()
    applied: list[Fix] = []
    seen = [original]

    def is_allowed(fix: Fix) -> bool:
        return (unsafe or fix.safe) and {edit.path for edit in fix.edits} <= editable

    while True:
        texts = analysis.design.sources.texts
        withheld: dict[tuple[Edit, ...], Fix] = {}
        refusals: list[Refusal] = []
        for finding in analysis.findings:
            offers = fixes_for(analysis, finding, select=select, cache=cache, checkpoint=checkpoint)
            fresh = [fix for fix in offers.fixes if apply_edits(texts, fix.edits) not in seen]
            if fix := next(filter(is_allowed, fresh), None):
                break
            if fresh:
                withheld.setdefault(fresh[0].edits, fresh[0])
            else:
                refusals += offers.refusals
        else:
            edits = tuple(_differences(original, texts))
            return Outcome(edits, tuple(applied), tuple(withheld.values()), tuple(refusals), analysis)
        applied.append(fix)
        seen.append(apply_edits(texts, fix.edits))
        analysis = reanalyse(analysis, seen[-1], analysis.settings, cache, checkpoint)


def _differences(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Edit]:
    for path in sorted(after):
        if before[path] != after[path]:
            old, new = lines_of(before[path]), lines_of(after[path])
            starts = [0, *accumulate(map(len, old))]
            for change, low, high, new_low, new_high in SequenceMatcher(None, old, new).get_opcodes():
                if change != "equal":
                    yield Edit(path, starts[low], starts[high], "".join(new[new_low:new_high]))


def lines_of(text: str) -> list[str]:
    """With their line ends. Unlike `splitlines`, it does not cut at form feeds."""
    return io.StringIO(text, newline="").readlines()

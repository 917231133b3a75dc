"""Asks for every fix and refactoring on the public designs, and checks each result with a fresh analysis.

    python benchmarks/fixes_offered.py CLONES

`vendor_designs.py` lists the repositories that CLONES must hold.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from vendor_designs import load_designs

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.fix import Fix, Offers, apply_edits
from loopsight.fixes.offers import fixes_for, refactoring_places, refactors_at
from loopsight.fixes.trial import reanalyse
from loopsight.rules.finding import SEVERITIES


def offers_in(analysis: Analysis, with_refactorings: bool) -> Iterator[Offers]:
    cache = Cache()
    for finding in analysis.findings:
        yield fixes_for(analysis, finding, cache=cache)
    for place in refactoring_places(analysis) if with_refactorings else ():
        yield refactors_at(analysis, place.path, place.start, cache=cache)


def holds(analysis: Analysis, fix: Fix) -> bool:
    """Whether the result is read as completely, with one such finding fewer if it says so."""
    texts = apply_edits(analysis.design.sources.texts, fix.edits)
    after = reanalyse(analysis, texts, analysis.settings, Cache(), lambda: None)
    is_read = len(after.design.gaps) <= len(analysis.design.gaps) and all(
        new.complete or not old.complete
        for old, new in zip(analysis.design.kernels, after.design.kernels, strict=True)
    )
    if fix.finding is None:
        return is_read
    code, grave = fix.finding.code, SEVERITIES[: SEVERITIES.index(fix.finding.severity) + 1]
    earlier, now = (
        sum(f.code == code and f.severity in grave for f in a.findings) for a in (analysis, after)
    )
    return is_read and (now < earlier or (now == earlier and not fix.clears))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", default="", help="Designs whose id contains this.")
    parser.add_argument("--refactorings", action="store_true", help="Also those that no finding asks for.")
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    designs = 0
    for design in load_designs(arguments.clones, arguments.only):
        analysis, designs = design.analyse(), designs + 1
        for offers in offers_in(analysis, arguments.refactorings):
            counts.update((refusal.rewrite, "refused") for refusal in offers.refusals)
            for fix in offers.fixes:
                counts[fix.rewrite, "offered"] += 1
                counts[fix.rewrite, "hold"] += (is_sound := holds(analysis, fix))
                if not is_sound:
                    print(f"{design.id}: does not hold: {fix.title}")
    columns = ("offered", "hold", "refused")
    print(f"{designs} designs\n{'':20}", *(f"{column:>8}" for column in columns))
    for rewrite in sorted({rewrite for rewrite, _ in counts}):
        print(f"{rewrite:20}", *(f"{counts[rewrite, column]:8}" for column in columns))
    print(
        f"{'all':20}", *(f"{sum(n for (_, c), n in counts.items() if c == column):8}" for column in columns)
    )


if __name__ == "__main__":
    main()

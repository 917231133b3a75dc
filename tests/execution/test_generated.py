"""Generated kernels compute the same after each offered rewrite, and after all fixes in turn."""

import os
from collections import Counter

import pytest

from execution.harness.compare import Variant, compare_all
from fixing import all_offers, analysed, applied
from loopsight.fixes.draft import OTHER_ROUNDING
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.fix_all import fix_all
from slow_kernels import generate

# For a longer hunt, set LOOPSIGHT_SEEDS to a range such as 100:300.
SEEDS = {"opencl": range(42), "sycl": range(21)}
if hunt := os.environ.get("LOOPSIGHT_SEEDS"):
    SEEDS = dict.fromkeys(SEEDS, range(*map(int, hunt.split(":"))))


def variants_of(source):
    """With the rewrites that each went through."""
    analysis = analysed(source)
    outcome = fix_all(analysis, unsafe=True)
    steps = {applied(analysis, fix): [fix] for offers in all_offers(analysis) for fix in offers.fixes}
    if outcome.applied:
        steps[apply_edits(analysis.design.sources.texts, outcome.edits)[analysis.paths[0]]] = outcome.applied
    return {
        Variant(text, any(OTHER_ROUNDING in (fix.assumption or "") for fix in fixes)): [
            fix.rewrite for fix in fixes
        ]
        for text, fixes in steps.items()
    }


@pytest.mark.parametrize("dialect", SEEDS)
def test_output_is_unchanged(dialect, tmp_path):
    sources = (generate(seed, dialect) for seed in SEEDS[dialect])
    originals = {source: variants for source in sources if (variants := variants_of(source))}
    verdicts = compare_all(originals, tmp_path)
    wrong = [
        f"{verdict}\n{source}\n{variant.source}" for (source, variant), verdict in verdicts.items() if verdict
    ]
    assert not wrong, "\n".join(wrong)
    used = Counter(name for variants in originals.values() for names in variants.values() for name in names)
    print(f"{len(verdicts)} variants of {len(originals)} kernels: {dict(used)}")
    assert len(used) >= 7

"""On awkward code, whatever a rewrite would write computes what the original does."""

from execution.harness.compare import Variant, compare_all
from fixing import drafts_by, is_sycl
from loopsight.fixes.draft import OTHER_ROUNDING
from loopsight.fixes.registry import all_rewrites
from traps import REFUSED, REWRITTEN

TRAPS = REFUSED | REWRITTEN
# These suit nearly every kernel, and only add directives.
EVERYWHERE = {"unroll-factor", "coalesce", "simd-width"}


def variants_of(trap):
    """OpenCL builds are quick, so there the other rewrites have their turn too."""
    rewrites = [trap.rewrite, *(() if is_sycl(trap.source) else sorted(all_rewrites().keys() - EVERYWHERE))]
    drafts = {text: draft for name in rewrites for text, draft in drafts_by(name, trap.source)[0].items()}
    return [Variant(text, OTHER_ROUNDING in (draft.assumption or "")) for text, draft in drafts.items()]


def test_output_is_unchanged(tmp_path):
    names = {trap.source: name for name, trap in TRAPS.items()}
    originals = {trap.source: variants for trap in TRAPS.values() if (variants := variants_of(trap))}
    verdicts = compare_all(originals, tmp_path)
    wrong = [
        f"{names[source]}: {why}\n{variant.source}" for (source, variant), why in verdicts.items() if why
    ]
    assert not wrong, "\n".join(wrong)
    assert len(verdicts) >= len(REWRITTEN)

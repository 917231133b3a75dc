"""`compile-error` agrees with Intel's emulator."""

import random
from pathlib import Path

from checking.snippets import program, snippets
from execution.harness import slips
from execution.harness.verdicts import refusals

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


def test_the_verdicts_of_the_snippets_are_the_emulators():
    rng = random.Random(0)
    for verdict in ("accepted", "refused"):
        sample = rng.sample(snippets(verdict), 30)
        found = refusals([(program(each), []) for each in sample])
        wrong = [
            each for each, errors in zip(sample, found, strict=True) if bool(errors) != (verdict == "refused")
        ]
        assert wrong == []


def test_one_token_slips_in_the_examples():
    files = [slips.load(path) for path in sorted(EXAMPLES.rglob("*.cl"))]
    sound = [each for each, errors in zip(files, slips.verdicts(files), strict=True) if errors == []]
    rng = random.Random(0)
    outcomes = list(slips.judged([slips.slipped(rng.choice(sound), rng) for _ in range(80)] + sound, sound))
    refused = [each for each in outcomes if each.refusal]
    assert [each.program.slip for each in outcomes if each.refusal == [] and each.errors] == []
    assert len(refused) >= 50
    assert sum(each.fails for each in refused) >= 0.95 * len(refused)
    assert sum(bool(each.errors) for each in refused) >= 0.8 * len(refused)

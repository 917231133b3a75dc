"""Every example of every rewrite computes what its original does."""

from dataclasses import replace

import pytest

from execution.harness.compare import Variant, compare_all
from fixing import examples, fix_by
from loopsight.fixes.draft import OTHER_ROUNDING

EXAMPLES = {example.name: example for example in examples()}
# Slips that a rewrite could make. The last two show only at size 0, and only past a whole block.
BROKEN = {
    "partial-sums-opencl": ("sum_parts[0] += ", "sum_parts[0] = "),
    "forwarding-cache-opencl": (
        "votes_last_value[3] = votes_value;",
        "votes_last_value[3] = votes_value - 1;",
    ),
    "interchange-opencl": ("y < height", "y < height +"),
    "local-sum-sycl": ("sum += sum_local;", "sum = sum_local;"),
    "accumulator-sycl": ("total += total_local;", "total = n ? total + total_local : 0.0f;"),
    "unrolled-terms-opencl": ("if (i < n)", "if (i < n || i > 7)"),
}


def variant_of(example):
    fix, text = fix_by(example.rewrite, example.before, **example.settings)
    return Variant(text, OTHER_ROUNDING in (fix.assumption or ""))


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    variants = {name: [variant_of(example)] for name, example in EXAMPLES.items()}
    for name, (right, wrong) in BROKEN.items():
        (sound,) = variants[name]
        assert right in sound.source
        variants[name].append(replace(sound, source=sound.source.replace(right, wrong)))
    originals = {EXAMPLES[name].before: own for name, own in variants.items()}
    found = compare_all(originals, tmp_path_factory.mktemp("rewrites"))
    return {name: [found[EXAMPLES[name].before, each] for each in own] for name, own in variants.items()}


@pytest.mark.parametrize("name", EXAMPLES)
def test_output_is_unchanged(verdicts, name):
    assert verdicts[name][0] is None


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_rewrite_is_caught(verdicts, name):
    assert verdicts[name][1] is not None

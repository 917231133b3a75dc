"""Each example in a rewrite's page is what the rewrite does."""

import re

import pytest

from fixing import examples, fix_by
from loopsight.fixes.registry import all_rewrites
from loopsight.rules.registry import all_rules

EXAMPLES = {example.name: example for example in examples()}
NO_SUCH_CODE = {"constant-channel-index-sycl"}
# Latencies and the best factor have tests of their own.
SIZED_BY_THE_MODEL = {
    *("partial-sums", "unrolled-terms", "forwarding-cache", "on-chip-array"),
    *("unroll-factor", "simd-width", "channel-depth", "higher-ii"),
}


def without_sizes(example, text):
    return re.sub(r"\b\d+\b", "N", text) if example.rewrite in SIZED_BY_THE_MODEL else text


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    example = EXAMPLES[name]
    fix, text = fix_by(example.rewrite, example.before, **example.settings)
    assert without_sizes(example, text) == without_sizes(example, example.after)
    assert re.search(r"(ALUT|RAM|DSP|same area)$", fix.effect)


@pytest.mark.parametrize("name", all_rewrites())
def test_a_rewrite_has_an_example_in_each_dialect_and_answers_real_findings(name):
    assert {f"{name}-opencl", f"{name}-sycl"} <= EXAMPLES.keys() | NO_SUCH_CODE
    assert set(all_rewrites()[name].codes) <= all_rules().keys()

"""Whatever a recipe of `optimize` makes of a kernel computes what the kernel does, at awkward sizes too."""

from dataclasses import replace

import pytest

from execution.harness.compare import Variant, compare_all
from fixing import SYCL_HEADERS, is_sycl
from loopsight.fixes.draft import OTHER_ROUNDING
from naive_kernels import KERNELS, actions_of, text_of, versions_of, with_other_factors

# Slips that a step could make. They show only in the last lanes of a row, and only in a second block of rows.
BROKEN = {"clamped-image": ("if (x < w)", "if (x <= w)"), "table": ("const int i = i0,", "const int i = 1,")}


def variants_of(naive):
    versions = list(versions_of(naive.source))
    own = next(each for each in versions if any(naive.step in action for action in actions_of(each)))
    # Building SYCL takes seconds for each version.
    chosen = [own] if is_sycl(naive.source) else [own, *with_other_factors(own), *versions]
    texts = {text_of(each): each for each in chosen}
    return [
        Variant(text, any(OTHER_ROUNDING in each.step.assumptions for each in version.history))
        for text, version in texts.items()
    ]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    variants = {name: variants_of(naive) for name, naive in KERNELS.items()}
    for name, (right, wrong) in BROKEN.items():
        sound = variants[name][0]
        assert right in sound.source
        variants[name].append(replace(sound, source=sound.source.replace(right, wrong)))
    sources = {name: SYCL_HEADERS * is_sycl(naive.source) + naive.source for name, naive in KERNELS.items()}
    found = compare_all(
        {sources[name]: own for name, own in variants.items()}, tmp_path_factory.mktemp("steps")
    )
    return {
        name: [(found[sources[name], each], each.source) for each in own] for name, own in variants.items()
    }


@pytest.mark.parametrize("name", KERNELS)
def test_output_is_unchanged(verdicts, name):
    for verdict, source in verdicts[name][: -1 if name in BROKEN else None]:
        assert verdict is None, source


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_step_is_caught(verdicts, name):
    assert verdicts[name][-1][0] is not None

"""Runs originals beside their rewrites, and says where the outputs differ."""

from dataclasses import dataclass

import numpy as np

from execution.harness import opencl, sycl
from execution.harness.inputs import SIZES
from fixing import is_sycl

# For another order of at most some ten thousand terms, all of one sign.
TOLERANCES = {4: 2e-5, 8: 1e-12}


@dataclass(frozen=True)
class Variant:
    source: str
    rounds: bool = False
    """Whether floats may differ in their last digits."""


def compare_all(originals, folder):
    """`originals` maps a source to its variants. Gives, for each variant, what differs or None."""
    verdicts = {}
    for runner in (opencl, sycl):
        own = [source for source in originals if is_sycl(source) == (runner is sycl)]
        families = [[source, *(each.source for each in originals[source])] for source in own]
        for source, (expected, *found) in zip(
            own, runner.run_all(families, folder) if own else (), strict=True
        ):
            assert not isinstance(expected, str), f"the original does not run: {expected}\n{source}"
            for variant, runs in zip(originals[source], found, strict=True):
                verdicts[source, variant] = _difference(expected, runs, variant.rounds)
    return verdicts


def _difference(expected, found, rounds):
    if isinstance(found, str):
        return found
    for size, wanted, got in zip(SIZES, expected, found, strict=True):
        for name in wanted:
            for part, left, right in _fields(name, wanted[name], got[name]):
                if (wrong := np.flatnonzero(~_agree(left, right, rounds))).size:
                    at = wrong[0]
                    return f"at size {size}, {part}[{at}] is {right.flat[at]} instead of {left.flat[at]}"
    return None


def _fields(name, left, right):
    if not left.dtype.names:
        yield name, left, right
    for field in left.dtype.names or ():
        # These hold addresses, which differ from run to run.
        if left.dtype[field] != np.dtype("u8"):
            yield from _fields(f"{name}.{field}", left[field], right[field])


def _agree(left, right, rounds):
    if left.dtype.kind != "f":
        return left == right
    tolerance = TOLERANCES[left.dtype.itemsize] if rounds else 0
    return np.isclose(right, left, rtol=tolerance, atol=tolerance, equal_nan=True)

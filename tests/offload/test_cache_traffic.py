"""The closed-form traffic model, against a plain simulation of a least-recently-used cache."""

import itertools
import random
from collections import OrderedDict

import pytest

from loopsight.offload.caches.footprint import Geometry, footprints
from loopsight.offload.caches.references import Level, Reference, moved_inside, tiled
from loopsight.offload.caches.traffic import misses

LINE = 64


def nest(trips, *references):
    levels = [Level(f"i{depth}", count) for depth, count in enumerate(trips)]
    return [
        Reference(array, offset, 8, array.isupper(), tuple(zip(levels, strides, strict=True)))
        for array, offset, strides in references
    ]


def trace(references):
    for point in itertools.product(*(range(int(level.trips)) for level, _ in references[0].strides)):
        for each in references:
            address = each.offset + sum(
                at * stride for at, (_, stride) in zip(point, each.strides, strict=True)
            )
            yield each.array, int(address // LINE)


def simulate(references, capacity, sets=1):
    ways = [OrderedDict() for _ in range(sets)]
    fetched = 0
    for key in trace(references):
        held = ways[key[1] % sets]
        fetched += key not in held
        held[key] = held.pop(key, None)
        if len(held) > capacity // LINE // sets:
            held.popitem(last=False)
    return fetched * LINE


def fetched(references, capacity, conflict_bytes=0):
    return sum(misses(references, capacity, Geometry(LINE, conflict_bytes)).fetched.values())


def product(n):
    row = 8 * n
    return nest([n, n, n], ("a", 0, (row, 0, 8)), ("b", 0, (0, 8, row)), ("C", 0, (row, 8, 0)))


NESTS = {
    "stream": nest([4000], ("a", 0, (8,)), ("B", 0, (8,))),
    "backwards": nest([4000], ("a", 32000, (-8,))),
    "one line each": nest([1000], ("a", 0, (192,))),
    "far apart": nest([4000], ("a", 0, (8,)), ("a", 16000, (8,))),
    "repeated": nest([10, 1000], ("a", 0, (0, 8))),
    "transpose": nest([120, 120], ("a", 0, (960, 8)), ("B", 0, (8, 960))),
    "stencil": nest([40, 198], *[("a", 1608 + step, (1600, 8)) for step in (-1600, -8, 8, 1600)]),
    "sliding window": nest([1000, 16], ("a", 0, (8, 8)), ("w", 0, (0, 8))),
    "product": product(32),
}


@pytest.mark.parametrize("capacity", [1024, 4096 + 1536, 65536])
@pytest.mark.parametrize("name", NESTS)
def test_fetches_what_a_simulated_cache_does(name, capacity):
    assert fetched(NESTS[name], capacity) == pytest.approx(simulate(NESTS[name], capacity), rel=0.25)


@pytest.mark.parametrize("row", [1024, 1088])
def test_a_power_of_two_stride_crowds_few_sets(row):
    columns = nest([64, 64], ("a", 0, (8, row)))
    assert fetched(columns, 8192, 2048) == pytest.approx(simulate(columns, 8192, sets=32), rel=0.15)


def test_footprints_of_random_stencils_match_a_count():
    generator = random.Random(8)
    for _ in range(100):
        width = generator.randrange(20, 60)
        row = 8 * (width + generator.choice([4, 40]))
        points = {generator.randrange(4) * row + 8 * generator.randrange(4) for _ in range(4)}
        references = nest([generator.randrange(2, 12), width], *[("a", at, (row, 8)) for at in points])
        counted = len(set(trace(references)))
        assert footprints(references, Geometry(LINE))["a"].lines == pytest.approx(counted, rel=0.15)


def test_jumps_miss_in_proportion_to_what_does_not_fit():
    gather = [Reference("a", 0, 8, False, ((Level("i", 1e7), None),), array_bytes=4 * 65536)]
    assert fetched(gather, 65536) == pytest.approx(0.75 * 1e7 * LINE, rel=0.01)


def test_only_written_arrays_go_back():
    assert misses(NESTS["stream"], 1024, Geometry(LINE)).written_back == pytest.approx(32000, rel=0.01)


def test_blocking_divides_the_traffic_of_a_product_by_its_tile():
    whole = product(2**20)
    blocked, tiling = tiled(whole, {level: 32 for level, _ in whole[0].strides})
    blocked = moved_inside(blocked, [within for _, within in tiling.values()])
    assert fetched(blocked, 32768) == pytest.approx(2 * 8 * 2**60 / 32, rel=0.01)

import random

import pytest

from loopsight.model.cycle_ratio import Edge, slowest_cycles


def every_ratio(edges, start, at, visited, delay=0, distance=0):
    for edge in edges:
        if edge.source == at and edge.user == start:
            yield (delay + edge.delay) / (distance + edge.distance)
        elif edge.source == at and edge.user not in visited:
            yield from every_ratio(
                edges, start, edge.user, visited | {edge.user}, delay + edge.delay, distance + edge.distance
            )


def test_the_slowest_cycle_is_that_of_exhaustive_search():
    for seed in range(300):
        rng = random.Random(seed)
        size = rng.randint(1, 7)
        ends = [(rng.randrange(size), rng.randrange(size)) for _ in range(rng.randint(1, 14))]
        edges = [Edge(u, s, rng.randint(-1, 9), 0 if s < u else rng.randint(1, 4)) for u, s in ends]
        worst = max((ratio for v in range(size) for ratio in every_ratio(edges, v, v, {v})), default=0)
        cycles = slowest_cycles(size, edges)
        found = [edges[at] for at in cycles[0]] if cycles else []
        assert all(a.user == b.source for a, b in zip(found, found[1:] + found[:1], strict=True))
        ratio = sum(edge.delay for edge in found) / (sum(edge.distance for edge in found) or 1)
        assert ratio == pytest.approx(max(worst, 0)), seed

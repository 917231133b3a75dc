"""The slowest cycles of a graph, by Howard's policy iteration on numpy arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_TOLERANCE = 1e-7
_MOST_ROUNDS = 200


class Edge(NamedTuple):
    """`user` waits `delay` cycles for what `source` gave `distance` iterations earlier."""

    user: int
    source: int
    delay: float
    distance: int


def slowest_cycles(size: int, edges: Sequence[Edge]) -> list[list[int]]:
    """Cycles of greatest delay per distance, as indices into `edges` in the order that data flows.

    The slowest comes first. Every cycle of the graph must have a positive distance.
    """
    # An idle loop on each vertex gives it a cycle to reach.
    table = np.array([*edges, *((vertex, vertex, 0, 1) for vertex in range(size))], dtype=float)
    users, sources = table[:, 0].astype(np.intp), table[:, 1].astype(np.intp)
    delays, distances = table[:, 2], table[:, 3]
    policy = _best_edges(users, size, delays, np.asarray(users != sources, dtype=float) + (delays > 0))
    for _ in range(_MOST_ROUNDS):
        roots, ratios, values = _evaluate(sources[policy], delays[policy], distances[policy])
        offered = delays - ratios[sources] * distances + values[sources]
        best = _best_edges(users, size, offered, np.round(ratios[sources], 7))
        gain = ratios[sources[best]] - ratios
        better = (gain > _TOLERANCE) | ((gain > -_TOLERANCE) & (offered[best] > values + _TOLERANCE))
        if not better.any():
            break
        policy = np.where(better, best, policy)
    cycles = []
    for root in sorted(np.unique(roots[ratios > 0]), key=lambda root: -ratios[root]):
        cycle = [int(policy[root])]
        while sources[cycle[-1]] != root and len(cycle) <= size:
            cycle.append(int(policy[sources[cycle[-1]]]))
        cycles.append(cycle[::-1])
    return cycles


def _best_edges(
    users: NDArray[np.intp], size: int, second: NDArray[np.float64], first: NDArray[np.float64]
) -> NDArray[np.intp]:
    """For each vertex, its edge that is greatest by `first` and then by `second`."""
    order = np.lexsort((second, first, users))
    return order[np.searchsorted(users[order], np.arange(size), side="right") - 1]


def _evaluate(
    following: NDArray[np.intp], delays: NDArray[np.float64], distances: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """With one edge a vertex: the cycle that each reaches, its ratio, and the gain on the way there.

    Paths are followed by pointer doubling, so a chain of n vertices takes log n array steps.
    """
    vertices = np.arange(len(following))
    doublings = range(len(following).bit_length())
    least, far = vertices, following
    for _ in doublings:
        least, far = np.minimum(least, least[far]), far[far]
    roots = least[far]
    is_root = roots == vertices
    far, delay, distance = np.where(is_root, vertices, following), delays * ~is_root, distances * ~is_root
    for _ in doublings:
        delay, distance, far = delay + delay[far], distance + distance[far], far[far]
    after = following[roots]
    ratios = (delays[roots] + delay[after]) / (distances[roots] + distance[after])
    return roots, ratios, delay - ratios * distance

"""What each load-store unit asks of DDR, from the addresses of its first executions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import fmean
from typing import Literal

import numpy as np

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Node, Region
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.targets.board import Board
from loopsight.targets.target import Target
from loopsight.timing.counts import Counts
from loopsight.timing.evaluation.operators import Values
from loopsight.timing.evaluation.samples import IterationSample

Hindrance = Literal["wide", "misaligned", "scattered"]

_WINDOW = 256
_ANY_INDEX = 1 << 23
"""Half the range of the noise that stands in for data."""
_MOST_GUARDS = 32


@dataclass(eq=False, frozen=True, slots=True)
class Traffic:
    """Totals for one run of the kernel. A word is as wide as the board's memory port."""

    unit: Lsu
    executions: float
    bytes: float
    from_ddr: float
    """Those of them that no cache or earlier request supplies."""
    words: float
    jumps: float
    """Words that lie far from the one before."""
    cycles: float
    """That the unit needs, for each iteration of its loop."""
    hindrance: Hindrance
    """Why that is more than one, if it is."""
    streams: int
    """Copies of the unit that compete."""
    note: str


def kernel_traffic(
    estimate: KernelEstimate, counts: Counts, target: Target, turns: Mapping[Region, float] | None = None
) -> list[Traffic]:
    """`turns` has the outer iterations that each loop interleaves, if any do."""
    windows = _Windows(estimate, counts, turns or {}, target.compiler.items_in_flight)
    found = []
    for unit in estimate.units:
        if unit.memory.space in ("global", "constant"):
            found.append(_traffic(unit, estimate, counts, windows.of(unit.region), target))
    return found


class _Windows:
    """Executions of each region in a row, in the order in which hardware issues them."""

    def __init__(
        self, estimate: KernelEstimate, counts: Counts, turns: Mapping[Region, float], in_flight: int
    ) -> None:
        self._counts, self._simd, self._turns, self._in_flight = counts, estimate.simd, turns, in_flight
        self._items = -(-counts.inputs.work_items // estimate.simd)
        self._found: dict[Region, IterationSample] = {}

    def of(self, region: Region) -> IterationSample:
        if region not in self._found:
            first_items = np.arange(min(self._items, _WINDOW)) * self._simd
            self._found[region] = (
                self._within(self.of(region.parent), region)
                if region.parent
                else IterationSample.of_kernel(self._counts.inputs, first_items)
            )
        return self._found[region]

    def _within(self, around: IterationSample, loop: Region) -> IterationSample:
        """Work-items pass a loop side by side, and so do the outer iterations that it interleaves."""
        items = min(self._items, math.ceil(self._counts.of[loop].starts) or self._items)
        abreast = min(max(items, int(self._turns.get(loop, 1))), self._in_flight, len(around))
        leaders = np.arange(0, len(around) - abreast + 1, abreast)
        size = _WINDOW if abreast == 1 else 16 * abreast
        lengths = np.minimum(around.each(self._counts.trips(around, loop).values)[leaders], size)
        # The first rows of a triangle are too short to stand for the rest.
        typical = np.argmax(lengths >= min(lengths.max(), self._counts.of[loop].mean_trips))
        leaders, lengths = leaders[typical:], lengths[typical:]
        ends = np.cumsum(lengths)
        rounds, lanes = np.divmod(np.arange(min(size, int(ends[-1]) * abreast)), abreast)
        starts = np.searchsorted(ends, rounds, side="right")
        return around.enter(loop, rounds - (ends - lengths)[starts], leaders[starts] + lanes)


def _traffic(
    unit: Lsu, estimate: KernelEstimate, counts: Counts, window: IterationSample, target: Target
) -> Traffic:
    board = target.board
    word, guards = board.port_bits // 8, _guards(unit, counts)
    chances = [counts.chance(guard, unit.region) for guard in guards]
    chance = (
        float(_any_holds(guards, counts.of[unit.region].points, counts).mean()) if guards[1:] else chances[0]
    )
    executions = counts.of[unit.region].iterations * chance / estimate.simd * unit.count
    at = window.addresses(unit.accesses[0], unit.used_bytes)
    if 1 < np.count_nonzero(active := _any_holds(guards, window, counts)) < len(active):
        at = at[active]
    cache = _cache_bytes(unit, target)
    words, bursts, jumps = _words_each(at, unit, board, cached=cache > 0)
    repeats = _repeats(unit, counts, words * word, cache, target.compiler.items_in_flight) if cache else 1
    fetched = executions / repeats
    used = executions * unit.used_bytes * (fmean(chances) / chance if chance else 0)
    straddling = np.count_nonzero(at % word + unit.used_bytes > word * math.ceil(unit.used_bytes / word))
    needs: dict[Hindrance, float] = {
        "wide": max(1, unit.used_bytes / word),
        "misaligned": 1 + int(straddling) / len(at),
        "scattered": 1 + bursts / repeats * board.ddr.burst_cycles,
    }
    hindrance = max(needs, key=needs.__getitem__)
    return Traffic(
        unit=unit,
        executions=executions,
        bytes=used,
        from_ddr=min(used, fetched * words * word),
        words=fetched * words,
        jumps=fetched * jumps,
        cycles=needs[hindrance] * chance,
        hindrance=hindrance,
        streams=unit.count * estimate.compute_units,
        note=_note(unit, words * word / repeats, word, misaligned=hindrance == "misaligned"),
    )


def _guards(unit: Lsu, counts: Counts) -> list[Node]:
    """Of its lanes, or of some of many. It makes a request if any lane does."""
    guards = list(dict.fromkeys(access.guard for access in unit.accesses))
    if all(counts.chance(guard, unit.region) == 1 for guard in (guards[0], guards[-1])):
        return guards[:1]
    stride = math.ceil(len(guards) / _MOST_GUARDS) | 1  # Odd, so that it meets lanes of every kind.
    return guards[::stride]


def _any_holds(guards: Sequence[Node], points: IterationSample, counts: Counts) -> Values:
    return reduce(np.logical_or, (counts.holds(guard, points) for guard in guards))


def _words_each(at: Values, unit: Lsu, board: Board, *, cached: bool) -> tuple[float, float, float]:
    """On average, the words that an execution moves, the bursts that it breaks off, and its far jumps."""
    word = board.port_bits // 8
    first, last = at // word, (at + unit.used_bytes - 1) // word
    if len(at) == 1:
        return float(last[0] - first[0] + 1), 0, 1
    if unit.op == "atomic":
        return 2, 0, 2
    if unit.style == "pipelined":
        fresh = (last - first + 1)[1:]
    else:
        # Neighbouring requests for one word are merged at run time.
        shared = np.minimum(last[1:], last[:-1]) - np.maximum(first[1:], first[:-1]) + 1
        fresh = (last - first + 1)[1:] - np.maximum(shared, 0)
    if cached:
        is_new = np.zeros(len(at), bool)
        is_new[np.unique(last, return_index=True)[1]] = True
        fresh = fresh * is_new[1:]
    # The first execution's own word counts too, so that whole words give an exact share.
    start = float(last[0] - first[0] + 1) if unit.used_bytes >= word or at[0] % word == 0 else 0.0
    distances = np.abs(first[1:] - last[:-1])[fresh > 0]
    bursts, jumps = (int(np.count_nonzero(distances >= far)) for far in (2, board.burst_words))
    return (float(fresh.sum()) + start) / len(at), bursts / len(at), jumps / len(at)


def _cache_bytes(unit: Lsu, target: Target) -> int:
    if unit.style == "constant":
        return target.constant_cache_bytes
    request = unit.accesses[0].request
    return (
        ((request and request.cache_bytes) or target.compiler.cache_bytes)
        if "cached" in unit.modifiers
        else 0
    )


def _repeats(unit: Lsu, counts: Counts, bytes_each: float, cache: int, in_flight: int) -> float:
    """Outer loops that come back to the same addresses hit, while all that lies between fits the cache."""
    count = counts.of[unit.region]
    origin = counts.inputs.origin_of_all(unit.pattern.address.symbols)
    if (unit.style == "constant" or origin.data) and _fits(unit, counts, cache):
        return max(1, count.iterations * bytes_each / cache)
    repeats, touched = 1.0, bytes_each * count.mean_trips
    region = unit.region.parent
    while region and touched <= cache:
        trips = counts.of[region].mean_trips
        if _moves_with(unit.pattern.address, region, counts):
            touched *= trips
        elif region.parent:
            repeats *= trips
        else:
            repeats *= max(1, trips / in_flight)
        region = region.parent
    return repeats


def _fits(unit: Lsu, counts: Counts, cache: int) -> bool:
    """Whether the buffer, or the range of an index that was read, is within the cache."""
    for parameter in counts.inputs.graph.kernel.parameters:
        if parameter.variable is unit.memory.variable and parameter.elements:
            return parameter.elements * unit.memory.type.size <= cache
    reach = int(np.ptp(counts.of[unit.region].points.addresses(unit.accesses[0], unit.used_bytes)))
    # Of a `__constant` table whose index is any number that was read, the user's word is taken.
    return reach <= cache or (
        unit.style == "constant" and unit.pattern.kind == "random" and reach > _ANY_INDEX
    )


def _moves_with(address: Polynomial, region: Region, counts: Counts) -> bool:
    def moves(node: Node) -> bool:
        if counts.inputs.operands(node) is None:
            return node.region.depth >= region.depth
        return node.region is region and node.op in ("iteration", "phi", "global_id", "local_id", "group_id")

    return any(map(moves, counts.inputs.origin_of_all(address.symbols).nodes))


def _note(unit: Lsu, moved: float, word: int, *, misaligned: bool) -> str:
    if moved < 0.9 * unit.used_bytes:
        return "repeated addresses are served without DDR"
    if moved > 1.1 * unit.used_bytes:
        return f"DDR moves {math.ceil(moved)} bytes for each {unit.used_bytes} used"
    return f"misalignment costs a cycle for each {word} bytes" if misaligned else "every byte moved is used"

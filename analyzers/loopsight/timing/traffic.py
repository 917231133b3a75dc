"""What each load-store unit asks of DDR, from the addresses of its first executions."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Node, Region
from loopsight.ir.types import next_power_of_two
from loopsight.model.board import Board
from loopsight.model.estimates import KernelEstimate, Unit
from loopsight.model.tables import table
from loopsight.timing.counts import Counts
from loopsight.timing.evaluation.operators import Values
from loopsight.timing.evaluation.orbits import TooIrregular
from loopsight.timing.evaluation.points import Points

_WINDOW = 256
_ITEMS_IN_FLIGHT = 64
"""Work-items that pass through one iteration of a loop before the first of them starts the next."""


@dataclass(eq=False, frozen=True, slots=True)
class Traffic:
    """Totals for one run of the kernel. A word is as wide as the board's memory port."""

    unit: Unit
    executions: float
    bytes: float
    words: float
    jumps: float
    """Words that lie far from the one before."""
    cycles: float
    """That the unit needs, for each iteration of its loop."""
    streams: int
    """Copies of the unit that compete."""
    note: str
    misaligned: bool = False
    repeats: float = 1
    """How often a cache serves each word that it fetched."""


def kernel_traffic(estimate: KernelEstimate, counts: Counts, board: Board) -> list[Traffic]:
    windows: dict[Region, Points] = {}
    found = []
    for unit in estimate.units:
        if unit.memory.space in ("global", "constant"):
            if unit.region not in windows:
                windows[unit.region] = _first_executions(unit.region, counts, estimate.simd)
            found.append(_traffic(unit, estimate, counts, windows[unit.region], board))
    return found


def addresses(unit: Unit, points: Points) -> Values:
    address = unit.pattern.address
    if not any(points.inputs.origin(symbol).oversized for symbol in address.symbols):
        try:
            return points.each(points.polynomial(address))
        except TooIrregular:
            pass
    return points.noise(unit.accesses[0].id) * unit.used_bytes


def _first_executions(region: Region, counts: Counts, simd: int) -> Points:
    """In the order in which hardware issues them, for work-items that pass a loop together too."""
    items = counts.inputs.work_items
    if region.parent is None:
        return Points.of_kernel(counts.inputs, np.arange(0, min(items, _WINDOW * simd), simd))
    around = _first_executions(region.parent, counts, simd)
    abreast = min(-(-items // simd), _ITEMS_IN_FLIGHT, len(around))
    leaders = np.arange(0, len(around) - abreast + 1, abreast)
    size = _WINDOW if abreast == 1 else 16 * abreast
    lengths = np.minimum(around.each(counts.trips(around, region).values)[leaders], size)
    ends = np.cumsum(lengths)
    rounds, lanes = np.divmod(np.arange(min(size, int(ends[-1]) * abreast)), abreast)
    starts = np.searchsorted(ends, rounds, side="right")
    return around.enter(region, rounds - (ends - lengths)[starts], leaders[starts] + lanes)


def _traffic(unit: Unit, estimate: KernelEstimate, counts: Counts, window: Points, board: Board) -> Traffic:
    word, guard = board.port_bits // 8, unit.accesses[0].guard
    chance = counts.chance(guard, unit.region)
    executions = counts.of[unit.region].iterations * chance / estimate.simd * unit.count
    at = addresses(unit, window)
    if 1 < np.count_nonzero(active := counts.holds(guard, window)) < len(active):
        at = at[active]
    cache = _cache_bytes(unit)
    words, jumps = _words_each(at, unit, board, cached=cache > 0)
    misaligned = _is_misaligned(unit, at, word, counts)
    cycles = max(1, unit.used_bytes / word)
    if misaligned:
        cycles = max(cycles, 1 + min(1, unit.used_bytes / word))
    repeats = _repeats(unit, counts, words * word, cache) if cache else 1
    fetched = executions / repeats
    return Traffic(
        unit=unit,
        executions=executions,
        bytes=executions * unit.used_bytes,
        words=fetched * words,
        jumps=fetched * jumps,
        cycles=cycles * chance,
        streams=unit.count * estimate.compute_units,
        note=_note(unit, words * word / repeats, word, misaligned=misaligned),
        misaligned=misaligned,
        repeats=repeats,
    )


def _words_each(at: Values, unit: Unit, board: Board, *, cached: bool) -> tuple[float, float]:
    """The words that an execution moves on average, and how many of them start a new DDR row."""
    word = board.port_bits // 8
    first, last = at // word, (at + unit.used_bytes - 1) // word
    if len(at) == 1:
        return float(last[0] - first[0] + 1), 1
    if unit.op == "atomic":
        return 2, 2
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
    distance = np.minimum(np.abs(first[1:] - last[:-1]) // board.burst_words, 1)
    return (float(fresh.sum()) + start) / len(at), float((distance * (fresh > 0)).sum()) / len(at)


def _is_misaligned(unit: Unit, at: Values, word: int, counts: Counts) -> bool:
    """Whether a wide access straddles its own width. Offsets that nothing binds are taken to be aligned."""
    width = min(next_power_of_two(unit.used_bytes), word)
    if unit.used_bytes <= unit.accesses[0].element.align:
        return False
    return bool(2 * np.count_nonzero(at % width) >= len(at))


def _cache_bytes(unit: Unit) -> int:
    caches = table("timing")["caches"]
    if unit.memory.space == "constant":
        return int(caches["constant"])
    request = unit.accesses[0].request
    return int((request and request.cache_bytes) or caches["load"]) if "cached" in unit.modifiers else 0


def _repeats(unit: Unit, counts: Counts, bytes_each: float, cache: int) -> float:
    """Outer loops that come back to the same addresses hit, while all that lies between fits the cache."""
    count = counts.of[unit.region]
    origin = counts.inputs.origin_of_all(unit.pattern.address.symbols)
    if unit.memory.space == "constant" or (origin.data and _fits(unit, counts, cache)):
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
            repeats *= max(1, trips / _ITEMS_IN_FLIGHT)
        region = region.parent
    return repeats


def _fits(unit: Unit, counts: Counts, cache: int) -> bool:
    """Whether the buffer, or the range of an index that was read, is within the cache."""
    for parameter in counts.inputs.graph.kernel.parameters:
        if parameter.variable is unit.memory.variable and parameter.elements:
            return parameter.elements * unit.memory.type.size <= cache
    return bool(np.ptp(addresses(unit, counts.of[unit.region].points)) <= cache)


def _moves_with(address: Polynomial, region: Region, counts: Counts) -> bool:
    def moves(node: Node) -> bool:
        if counts.inputs.operands(node) is None:
            return node.region.depth >= region.depth
        return node.region is region and node.op in ("iteration", "phi", "global_id", "local_id", "group_id")

    return any(map(moves, counts.inputs.origin_of_all(address.symbols).nodes))


def _note(unit: Unit, moved: float, word: int, *, misaligned: bool) -> str:
    if moved < 0.9 * unit.used_bytes:
        return "repeated addresses are served without DDR"
    if moved > 1.1 * unit.used_bytes:
        return f"DDR moves {math.ceil(moved)} bytes for each {unit.used_bytes} used"
    return f"misalignment costs a cycle for each {word} bytes" if misaligned else "every byte moved is used"

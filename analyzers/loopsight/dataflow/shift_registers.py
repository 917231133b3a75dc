"""Shifts a long register array in one step.

Only its taps, the cells that anything else touches, are kept. A `delay` stands for the cells between
two taps, so a line buffer of a million entries costs what its window does.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Node
from loopsight.dataflow.values import Slot
from loopsight.ir.statements import Loop
from loopsight.ir.types import Scalar

SHORTEST = 32


class Count(NamedTuple):
    """A counter whose every value is known."""

    slot: Slot
    type: Scalar
    first: int
    step: int
    trips: int


class _Move(NamedTuple):
    slot: Slot
    target: int
    source: int


def shift_at_once(b: Builder, loop: Loop, count: Count) -> bool:
    """If the unrolled loop only moves cells along their arrays, do so and say so."""
    if count.trips < SHORTEST or b.probing or not b.facts.shapes.of(loop).only_copies:
        return False
    first, second, last = (_probe(b, loop, count, lane) for lane in (0, 1, count.trips - 1))
    if not first or len(first) != len(second):
        return False
    strides = [later.target - move.target for move, later in zip(first, second, strict=True)]

    def in_lane(lane: int) -> list[_Move]:
        steps = zip(first, strides, strict=True)
        return [_Move(m.slot, m.target + lane * stride, m.source + lane * stride) for m, stride in steps]

    reads_ahead = all(
        (move.source - move.target) * stride > 0 and (move.source - move.target) % stride == 0
        for move, stride in zip(first, strides, strict=True)
    )
    if not (reads_ahead and second == in_lane(1) and last == in_lane(count.trips - 1)):
        return False
    for move, stride in zip(first, strides, strict=True):
        _shift(b, move, stride, count.trips, loop)
    _set_counter(b, count, count.trips)
    return True


def _set_counter(b: Builder, count: Count, lane: int) -> None:
    b.registers.write(count.slot, 0, b.ops.constant(count.first + lane * count.step, count.type))


def _probe(b: Builder, loop: Loop, count: Count, lane: int) -> list[_Move]:
    """Try one lane with each array cell holding its own name, then undo it. Empty unless it only moves."""
    start, effects, unrolled = b.registers.mark(), len(b.region.body), len(b.graph.unrolled)
    _set_counter(b, count, lane)
    b.probing = b.registers.mark()
    b.execute(loop.body)
    changes, b.probing = b.registers.changes(b.probing), None
    b.registers.undo(start)
    if lane:
        del b.graph.unrolled[unrolled:]
    if len(b.region.body) > effects:
        del b.region.body[effects:]
        b.forwarding.forget_all()
        return []
    moves = []
    for (slot, target), leaf in changes.items():
        serial, _, source = str(
            leaf.value if isinstance(leaf, Node) and leaf.op == "probe" else ""
        ).partition(" ")
        if serial != str(slot.serial):
            return []
        moves.append(_Move(slot, target, int(source)))
    return moves


def _shift(b: Builder, move: _Move, stride: int, lanes: int, loop: Loop) -> None:
    slot, hop = move.slot, move.source - move.target
    assert slot.variable
    taps = b.facts.taps.setdefault(slot.variable, {})
    # Positions along each chain of cells, rising in the direction that values come from.
    chains: defaultdict[int, list[int]] = defaultdict(list)
    for tap in taps:
        if (tap - move.target) % stride == 0:
            chains[tap % hop].append(tap // hop)
    shifted = {}
    for residue, positions in chains.items():
        positions.sort()
        for position in positions:
            tap = position * hop + residue
            lane, upstream = (tap - move.target) // stride, bisect_right(positions, position)
            if not 0 <= lane < lanes or upstream == len(positions):
                continue
            hops = positions[upstream] - position
            if lane + (hops - 1) * (hop // stride) < lanes:
                value = b.registers.read(slot, tap + hops * hop, taps[tap + hops * hop])
                if hops > 1 and isinstance(value, Node):
                    value = b.ops.make("delay", value.type, (value,), loop.header, hops - 1, b.region)
                    value.name = slot.variable.name
                shifted[tap] = value
    for tap, value in shifted.items():
        b.registers.write(slot, tap, value)


def learn_taps(b: Builder) -> None:
    for slot in b.arrays:
        taps = b.facts.taps.get(slot.variable) if slot.variable else None
        if taps is not None and not slot.touched.keys() <= taps.keys():
            taps |= slot.touched
            b.facts.learned = True

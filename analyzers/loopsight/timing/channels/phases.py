"""Splits a loop's iterations into phases in which its conditions repeat exactly.

Counters, and what is added to, scaled or divided from them, gain a fixed amount each period. Remainders
and masks of those repeat. A comparison repeats for as long as its sides do not cross.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from loopsight.dataflow.graph import Node, Phi, Region
from loopsight.ir.arithmetic import COMPARISONS
from loopsight.timing.evaluation.operators import Values
from loopsight.timing.evaluation.recurrence_traces import TooIrregular
from loopsight.timing.evaluation.samples import IterationSample

_LONGEST_PERIOD = 1 << 16
_MOST_PHASES = 24
_SHORT_LOOP = 64
_UNLIMITED = 1 << 62
_BYTE = 8


class Phase(NamedTuple):
    period: IterationSample
    """The iterations of its first period."""
    times: int


class _Motion(NamedTuple):
    """After `period` iterations, a value has gained `slope * period`."""

    period: int
    slope: Fraction


def phases(around: IterationSample, loop: Region, watched: Sequence[Node], trips: int) -> Iterator[Phase]:
    """Raises `TooIrregular` if the `watched` nodes have no short period."""
    motions = _Motions(around.enter(loop, np.zeros(1, np.int64), 0))
    try:
        moving = [motions.of(node) for node in watched]
        if any(motion.slope for motion in moving):
            raise TooIrregular
        period = math.lcm(*(motion.period for motion in motions.found.values()))
    except TooIrregular:
        if trips > _SHORT_LOOP and (motions.drifts_plainly(watched) or trips > _LONGEST_PERIOD):
            raise
        period = trips
    start = 0
    for _ in range(_MOST_PHASES):
        if (length := min(period, trips - start)) > _LONGEST_PERIOD:
            break
        points = around.enter(loop, np.arange(start, start + length), 0)
        times = (trips - start) // length
        if times > 1:
            times = min(times, motions.horizon(points, period)) if start >= motions.settled else 1
        yield Phase(points, times)
        start += length * times
        if start == trips:
            return
    raise TooIrregular


class _Motions:
    def __init__(self, first: IterationSample) -> None:
        self._first = first
        self.found: dict[Node, _Motion] = {}
        self.settled = 0
        """The iteration by which every carried value has entered its cycle."""

    def of(self, node: Node) -> _Motion:
        if not self._varies(node):
            return _Motion(1, Fraction(0))
        if node not in self.found:
            motion = self._derive(node)
            if node.type.bits <= _BYTE:
                motion = _Motion(_period_modulo(motion, 1 << node.type.bits), Fraction(0))
            self.found[node] = motion
        return self.found[node]

    def drifts_plainly(self, watched: Sequence[Node]) -> bool:
        """Whether each iteration differs from all others, so that listing them would gain nothing."""
        return any(node in self.found and self.found[node].slope for node in watched)

    def horizon(self, points: IterationSample, period: int) -> int:
        """For how many periods no comparison flips, and nothing changes its sign or wraps."""
        periods = _UNLIMITED
        for node, motion in self.found.items():
            if gain := int(motion.slope * period):
                values = points.of(node)
                top = min(_UNLIMITED, 1 << (node.type.bits - (node.type.kind == "int")))
                if node.type.kind == "int" and node.type.bits >= 32:
                    top = _UNLIMITED
                ahead = np.where(values >= 0, top, 0) if gain > 0 else np.where(values >= 0, -1, -top - 1)
                periods = min(periods, _periods_until(values - ahead, gain))
            elif node.op in COMPARISONS:
                left, right = node.args
                if gain := int((self.of(left).slope - self.of(right).slope) * period):
                    periods = min(periods, _periods_until(points.of(left) - points.of(right), gain))
        return periods

    def _varies(self, node: Node) -> bool:
        return node.region is self._first.region

    def _fixed(self, node: Node) -> int:
        if self._varies(node):
            raise TooIrregular
        return int(self._first.of(node)[0])

    def _derive(self, node: Node) -> _Motion:
        first = self._first
        if node.op == "iteration":
            return _Motion(1, Fraction(1))
        if (form := first.inputs.closed_form(node)) is not None:
            slope, rest = form.split(first.region.iteration)
            if any(map(self._varies, slope.symbols | rest.symbols)):
                raise TooIrregular
            return _Motion(1, Fraction(int(first.polynomial(slope)[0])))
        if isinstance(node, Phi):
            start, period = first.trace(node).cycle()
            self.settled = max(self.settled, start)
            return _Motion(period, Fraction(0))
        operands = [self.of(operand) for operand in node.args]
        period = math.lcm(*(operand.period for operand in operands))
        slopes = [operand.slope for operand in operands]
        if not any(slopes) or node.op in COMPARISONS:
            return _Motion(period, Fraction(0))
        if node.type.kind == "float":
            raise TooIrregular
        return self._of_drifting(node, period, slopes)

    def _of_drifting(self, node: Node, period: int, slopes: list[Fraction]) -> _Motion:
        match node.op:
            case "convert" | "fpga_reg":
                return _Motion(period, slopes[0])
            case "neg" | "not":
                return _Motion(period, -slopes[0])
            case "add" | "sub":
                return _Motion(period, slopes[0] + (slopes[1] if node.op == "add" else -slopes[1]))
            case "select" if slopes[1] == slopes[2]:
                return _Motion(period, slopes[1])
            case "shl":
                return _Motion(period, slopes[0] * (1 << self._fixed(node.args[1]) % 64))
            case "mul":
                return _Motion(period, (slopes[0] or slopes[1]) * self._fixed(node.args[bool(slopes[0])]))
            case "and":
                mask = self._fixed(node.args[bool(slopes[0])])
                motion = _Motion(period, slopes[0] or slopes[1])
                kept = Fraction(0) if mask >= 0 else motion.slope
                return _Motion(_period_modulo(motion, 1 << max(mask, ~mask).bit_length()), kept)
            case "div" | "rem" | "shr" if (operand := self._fixed(node.args[1])) > 0:
                divisor = 1 << operand % 64 if node.op == "shr" else operand
                kept = Fraction(0) if node.op == "rem" else slopes[0] / divisor
                return _Motion(_period_modulo(_Motion(period, slopes[0]), divisor), kept)
        raise TooIrregular


def _period_modulo(motion: _Motion, modulus: int) -> int:
    return motion.period * (motion.slope * motion.period / modulus).denominator


def _periods_until(gaps: Values, gain: int) -> int:
    """How many times `gain` can be added, the first time none, before any gap changes its sign."""
    closing = gaps * (1 if gain > 0 else -1)
    closing = closing[closing <= 0]
    return max(1, -(int(closing.max()) // abs(gain))) if len(closing) else _UNLIMITED

"""Induction variables, with which many iterations of a loop are run as one.

A comparison has the value that it has in the first of them, and cuts their number to those that agree.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from loopsight.host.values import Known
from loopsight.ir import arithmetic, builtins
from loopsight.ir.types import Scalar

ENDLESS = 1 << 62


@dataclass(eq=False, slots=True)
class Phase:
    """Repetitions that all take the same path."""

    count: int = ENDLESS


@dataclass(frozen=True, slots=True, kw_only=True)
class Progression(Known):
    """`number` at first, and `step` more in each repetition."""

    step: int
    phase: Phase

    def at(self, repetition: int) -> Known:
        return Known(self.number + repetition * self.step, self.assumptions)


@dataclass(frozen=True, slots=True, kw_only=True)
class Residue(Known):
    """`of % modulus`. With `equals`, whether it is that; or with `is_negated` too, whether it is not."""

    of: Progression
    modulus: int
    equals: int | None = None
    is_negated: bool = False

    def share(self, truth: bool) -> Fraction:
        """Of the repetitions, once their number is settled."""
        count, divisor = self.of.phase.count, math.gcd(self.of.step, self.modulus)
        period, (gap, rest) = (
            self.modulus // divisor,
            divmod((self.equals or 0) - int(self.of.number), divisor),
        )
        first = gap * pow(self.of.step // divisor, -1, period) % period
        can_equal = not rest and 0 <= (self.equals or 0) < self.modulus
        share = Fraction(len(range(first, count, period)) if can_equal else 0, count)
        return share if truth != self.is_negated else 1 - share


def progression(first: Known, step: int, phase: Phase) -> Known:
    if not step:
        return Known(first.number, first.assumptions)
    return Progression(first.number, first.assumptions, sampled=True, step=step, phase=phase)


def converted(value: Known, to: Scalar) -> Known | None:
    if to.kind == "bool":
        return (
            value
            if isinstance(value, Residue) and value.equals is not None
            else binary("ne", value, Known(0), to)
        )
    if to.kind == "float" or arithmetic.convert(value.number, to) != value.number:
        return None
    if isinstance(value, Progression):
        end = builtins.limits(to)[value.step > 0]
        value.phase.count = min(value.phase.count, (end - int(value.number)) // value.step + 1)
    return value


def binary(operator: str, left: Known, right: Known, of: Scalar) -> Known | None:
    """One of them at least is `sampled`."""
    if isinstance(left, Residue) and left.equals is None and not right.sampled and operator in ("eq", "ne"):
        return replace(left, equals=int(right.number), is_negated=operator == "ne")
    moving = [each for each in (left, right) if isinstance(each, Progression)]
    first = left.derived(arithmetic.binary(operator, left.number, right.number, of), right)
    if first is None or len(moving) < left.sampled + right.sampled or moving[0].phase is not moving[-1].phase:
        return None
    a, b = (each.step if isinstance(each, Progression) else 0 for each in (left, right))
    x, y, phase = int(left.number), int(right.number), moving[0].phase
    if operator in arithmetic.COMPARISONS:
        crossing = (y - x) // (a - b) if a != b else 0
        test = arithmetic.COMPARISONS[operator]
        changes = (
            k for k in (crossing, crossing + 1) if k > 0 and test(x + k * a, y + k * b) != first.number
        )
        phase.count = min([phase.count, *changes, *([1] if test(x + a, y + b) != first.number else [])])
        return progression(first, 0, phase)
    if operator in ("shl", "shr") and not b:
        operator, y = "mul" if operator == "shl" else "div", 1 << y
    elif operator == "and" and not y & (y + 1):
        operator, y = "rem", y + 1
    if operator in ("add", "sub") or (operator == "mul" and not (a and b)):
        step = {"add": a + b, "sub": a - b, "mul": a * y + b * x}[operator]
        return converted(progression(first, step, phase), of)
    if operator not in ("div", "rem") or b or y <= 0 or x < 0:
        return None
    binary("ge", left, Known(0), of)  # Below zero these would round the other way.
    if a % y == 0:
        return progression(first, a // y if operator == "div" else 0, phase)
    if operator == "rem":
        return Residue(first.number, first.assumptions, sampled=True, of=moving[0], modulus=y)
    return None

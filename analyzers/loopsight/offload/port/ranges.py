"""Reads a counted `for` header as a dimension of an NDRange."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import unconverted
from loopsight.offload.port.source import LoopSource, operand

_TESTS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}


@dataclass(frozen=True, slots=True)
class Dimension:
    """All its figures are the user's own expressions."""

    loop: s.Loop
    counter: Variable
    first: str
    test: str
    bound: str
    step: str
    is_constant: bool

    @property
    def is_entered(self) -> str:
        mirrored = self.test.translate(str.maketrans("<>", "><"))
        return f"{self.bound} {mirrored} {self.first}"

    @property
    def count(self) -> str:
        high, low = (self.bound, self.first) if "<" in self.test else (self.first, self.bound)
        distance = high if low == "0" else f"{high} - {operand(low)}"
        if self.step == "1":
            return f"{distance} + 1" if "=" in self.test else distance
        last = distance if "=" in self.test else f"{distance} - 1"
        return f"{operand(last)} / {operand(self.step)} + 1"

    def value(self, index: str) -> str:
        moved = index if self.step == "1" else f"{index} * {operand(self.step)}"
        if "<" in self.test:
            return moved if self.first == "0" else f"{self.first} + {moved}"
        return f"{self.first} - {moved}"


def dimension_of(loop: s.Loop, source: LoopSource) -> Dimension | None:
    """None unless the loop has the form `for (i = first; i < bound; i += step)`, up or down."""
    count = counted_loop(loop)
    if not (count and count.is_plain and count.first and count.comparison in _TESTS):
        return None
    if count.ascends != (count.sign > 0):
        return None
    step = source.text(count.step)
    step = "1" if step.strip("+- ") in (count.counter.name, "") else step
    is_constant = all(isinstance(unconverted(end), e.Constant) for end in (count.first, count.bound))
    ends = (_summand(source.text(count.first)), _TESTS[count.comparison], _summand(source.text(count.bound)))
    return Dimension(loop, count.counter, *ends, step, is_constant)


def _summand(text: str) -> str:
    return f"({text})" if any(sign in text.replace("->", "") for sign in "<>?&|^=") else text

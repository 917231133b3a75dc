"""Reads a counted `for` header as a dimension of an NDRange."""

from __future__ import annotations

import re
from dataclasses import dataclass

from loopsight.ir import statements as s
from loopsight.ir.counted_loops import CountedLoop, counted_loop
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import bare, variables_in
from loopsight.ir.types import INT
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
    type: str
    """Of the counter."""

    @property
    def is_constant(self) -> bool:
        return self.first.isdigit() and self.bound.isdigit()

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
    first, kind = _summand(source.text(count.first)), _counter_type(count, source)
    given, own = bare(count.first).type, count.counter.type
    if given != own and not first.isdigit():
        first = f"static_cast<{kind}>({source.text(count.first)})"
    if count.counter in variables_in(count.first):
        return None
    return Dimension(
        loop, count.counter, first, _TESTS[count.comparison], _summand(source.text(count.bound)), step, kind
    )


def _counter_type(count: CountedLoop, source: LoopSource) -> str:
    assert count.first
    if not count.declares:
        return declared_type(count.counter)
    words = [
        word
        for word in re.split(r"[(;]", source.declaration(count.counter))[-1].split()
        if word != "register"
    ]
    return " ".join(words) if "auto" not in words else f"std::decay_t<decltype({source.text(count.first)})>"


def declared_type(variable: Variable) -> str:
    return "int" if variable.type == INT else f"decltype({variable.name})"


def _summand(text: str) -> str:
    return f"({text})" if any(sign in text.replace("->", "") for sign in "<>?&|^=") else text

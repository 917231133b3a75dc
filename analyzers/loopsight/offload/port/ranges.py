"""Reads a counted `for` header as a dimension of an NDRange."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Scalar
from loopsight.ir.walk import walk
from loopsight.offload.port.source import LoopSource, operand
from loopsight.offload.program.outline import root_variable, without_conversions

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
    match loop.start:
        case [s.Declare(variable=counter, initial=e.Expression() as first)]:
            pass
        case [s.Evaluate(expression=e.Assign(target=e.Name(variable=counter), value=first))]:
            pass
        case _:
            return None
    test = loop.condition and without_conversions(loop.condition)
    if not (isinstance(test, e.Binary) and test.operator in _TESTS and _is(counter, test.left)):
        return None
    step = _step(loop.step, counter, "add" if test.operator in ("lt", "le") else "sub")
    moved_within = any(
        isinstance(n, e.Assign) and root_variable(n.target) is counter for n in walk(loop.body)
    )
    acts = any(isinstance(n, e.Assign) for part in (first, test, step or first) for n in walk(part))
    if step is None or moved_within or acts or not isinstance(counter.type, Scalar):
        return None
    step_text = "1" if source.text(step).strip("+- ") in (counter.name, "") else source.text(step)
    is_constant = all(isinstance(without_conversions(end), e.Constant) for end in (first, test.right))
    ends = (_summand(source.text(first)), _TESTS[test.operator], _summand(source.text(test.right)))
    return Dimension(loop, counter, *ends, step_text, is_constant)


def _summand(text: str) -> str:
    return f"({text})" if any(sign in text.replace("->", "") for sign in "<>?&|^=") else text


def _is(counter: Variable, expression: e.Expression) -> bool:
    inner = without_conversions(expression)
    return isinstance(inner, e.Name) and inner.variable is counter


def _step(update: e.Expression | None, counter: Variable, operator: str) -> e.Expression | None:
    if isinstance(update, e.Assign) and _is(counter, update.target):
        change = without_conversions(update.value)
        if isinstance(change, e.Binary) and change.operator == operator:
            old = without_conversions(change.left)
            return change.right if isinstance(old, e.Current) or _is(counter, old) else None
    return None

"""What is known of the host program's variables at one point."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from loopsight.ir.declarations import Variable

ELEMENT = "[]"
"""The step from an array to its elements, which all share one value."""


class Known(NamedTuple):
    number: int | float
    assumptions: frozenset[str] = frozenset()
    nominal: bool = False
    """Whether it rests on a size that nothing gave."""


@dataclass(eq=False, frozen=True, slots=True)
class Allocation:
    bytes: Known | None


class Place(NamedTuple):
    """A variable or allocation, or a member of one. As a value, it is a pointer to there."""

    root: Variable | Allocation
    steps: tuple[str, ...] = ()

    def within(self, step: str) -> Place:
        return Place(self.root, (*self.steps, step))

    @property
    def array(self) -> Place:
        """The array that it is an element of, or else itself."""
        return Place(self.root, self.steps[:-1]) if self.steps[-1:] == (ELEMENT,) else self


Value = Known | Place | dict[str, "Value"] | None


@dataclass(slots=True)
class Store:
    roots: dict[Variable | Allocation, Value] = field(default_factory=dict)

    def copy(self) -> Store:
        return Store(dict(self.roots))

    def read(self, place: Place) -> Value:
        value = self.roots.get(place.root)
        for step in place.steps:
            value = value.get(step) if isinstance(value, dict) else None
        return value

    def write(self, place: Place, value: Value) -> None:
        if ELEMENT in place.steps and not isinstance(value, Place):
            return  # Of an array's contents, only the rows that it points to matter.
        self.roots[place.root] = _replaced(self.roots.get(place.root), place.steps, value)


def _replaced(whole: Value, steps: tuple[str, ...], value: Value) -> Value:
    if not steps:
        return value
    members = whole if isinstance(whole, dict) else {}
    return members | {steps[0]: _replaced(members.get(steps[0]), steps[1:], value)}


def either(first: Value, second: Value, line: int) -> Value:
    """After a branch on what is unknown. A default wins over what the input may put in its place."""
    if first == second:
        return first
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: either(first.get(name), second.get(name), line) for name in first | second}
    if first is not None and second is not None:
        return None
    known = second if first is None else first
    if isinstance(known, Known):
        doubt = f"the default of {known.number:,} at line {line} holds"
        return known._replace(assumptions=known.assumptions | {doubt}) if known.number else None
    return known

"""The abstract domain of host code: a number is sure, a default that may change, or unknown (None)."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from loopsight.ir.declarations import Variable
from loopsight.ir.types import Pointer, Struct, Type
from loopsight.source.positions import Span

ELEMENT = "[]"
"""The step from an array to its elements, which all share one value."""


class Assumption(NamedTuple):
    text: str
    is_default: bool = False
    """Whether it is that a number keeps a value that the program's user may change."""


@dataclass(frozen=True, slots=True)
class Known:
    number: int | float
    assumptions: frozenset[Assumption] = frozenset()
    nominal: bool = False
    """Whether it rests on a size that nothing gave."""
    sampled: bool = False
    """Whether it rests on one value taken from many, such as a loop counter's."""
    constant: Span | None = field(default=None, compare=False)
    """The one constant expression that it is a copy of."""

    @property
    def is_sure(self) -> bool:
        return not (self.assumptions or self.nominal or self.sampled)

    def doubted(self, text: str, *, is_default: bool = False) -> Known:
        return replace(self, assumptions=self.assumptions | {Assumption(text, is_default)})

    def derived(self, number: int | float | None, other: Known) -> Known | None:
        """A number that is computed from both."""
        if number is None:
            return None
        return Known(
            number,
            self.assumptions | other.assumptions,
            self.nominal or other.nominal,
            self.sampled or other.sampled,
        )


@dataclass(eq=False, frozen=True, slots=True)
class Allocation:
    count: Known | None
    element_bytes: int = 1

    @property
    def bytes(self) -> int | float | None:
        return self.count.number * self.element_bytes if self.count else None


@dataclass(frozen=True, slots=True)
class Outside:
    """Whatever a pointer leads to that the program was not seen to set."""

    pointer: Place


class Resource:
    """What a handle of the runtime leads to, such as a queue or a buffer."""

    __slots__ = ()


Root = Variable | Allocation | Outside | Resource


class Place(NamedTuple):
    """A variable or allocation, or a member of one. As a value, it is a pointer to there."""

    root: Root
    steps: tuple[str, ...] = ()
    shift: Known | None = Known(0)
    """Bytes from the start of the root."""
    others: frozenset[Root] = frozenset()
    """Where it may lie instead."""

    def within(self, step: str) -> Place:
        return self._replace(steps=(*self.steps, step))

    @property
    def element(self) -> Place:
        """As a pointer that is indexed."""
        return self if self.steps[-1:] == (ELEMENT,) else self.within(ELEMENT)

    @property
    def roots(self) -> frozenset[Root]:
        return self.others | {self.root}


Value = Known | Place | dict[str, "Value"] | None


@dataclass(slots=True)
class Store:
    roots: dict[Root, Value] = field(default_factory=dict)

    def copy(self) -> Store:
        return Store(dict(self.roots))

    def read(self, place: Place) -> Value:
        value = self.roots.get(place.root)
        for step in place.steps:
            value = value.get(step) if isinstance(value, dict) else None
        return value

    def read_as(self, place: Place, type: Type) -> Value:
        """Every pointer has a target here, so that its copies are seen to share it."""
        value = self.read(place)
        if isinstance(type, Pointer) and value is None:
            return Place(Outside(Place(place.root, place.steps)))
        if isinstance(type, Struct):
            return {each.name: self.read_as(place.within(each.name), each.type) for each in type.fields}
        return value

    def write(self, place: Place, value: Value) -> None:
        if ELEMENT in place.steps:
            if not isinstance(value, Place):
                return  # Of an array's contents, only the rows that it points to matter.
            if isinstance(other_row := self.read(place), Place):
                value = one_of(value, other_row)
        self.roots[place.root] = _replaced(self.roots.get(place.root), place.steps, value)


def _replaced(whole: Value, steps: tuple[str, ...], value: Value) -> Value:
    if not steps:
        return value
    members = whole if isinstance(whole, dict) else {}
    return members | {steps[0]: _replaced(members.get(steps[0]), steps[1:], value)}


def one_of(first: Place, second: Place) -> Place:
    shift = first.shift if first.shift == second.shift else None
    return first._replace(shift=shift, others=(first.roots | second.roots) - {first.root})


def either(first: Value, second: Value, line: int) -> Value:
    """After a branch on what is unknown. A default wins over what the input may put in its place."""
    if first is second:
        return first
    if isinstance(first, Known) and isinstance(second, Known) and first.number == second.number:
        return (
            first
            if first == second and first.constant == second.constant
            else first.derived(first.number, second)
        )
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: either(first.get(name), second.get(name), line) for name in first | second}
    if isinstance(first, Place) and isinstance(second, Place):
        return one_of(first, second)
    if first is not None and second is not None:
        return None
    known = second if first is None else first
    if isinstance(known, Known):
        text = f"the default of {known.number:,} at line {line} holds"
        return known.doubted(text, is_default=True) if known.number else None
    return known

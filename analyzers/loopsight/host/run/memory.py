"""The host's memory in one run: each number or pointer that is known, by its address."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from loopsight.host.evaluation import moved
from loopsight.host.values import ELEMENT, Known, Place, Resource, Root, Value, one_of
from loopsight.ir import arithmetic
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Array, Pointer, Scalar, Struct, Type, Vector

MOST_ELEMENTS = 64
"""Longer arrays are data: what they are filled with is not kept, but for the start of a text."""
NULL = Known(0)
NOWHERE = Resource()
"""Among the `others` of a pointer that may be null."""


class Cell(NamedTuple):
    value: Value
    size: int = 8
    is_float: bool = False
    member: str = ""
    """A store at an unknown index reaches only the cells of its own member."""


Cells = dict[int, Cell]
"""By offset; never changed in place. Negative offsets hold facts about the whole, such as its length."""


def exact(value: Value) -> int | None:
    return int(value.number) if isinstance(value, Known) and not value.sampled else None


def only(value: Value) -> Root | None:
    """What a pointer or a handle leads to. One that may also be null is not, where it is used."""
    return value.root if isinstance(value, Place) and not value.others - {NOWHERE} else None


def address(place: Place) -> int | None:
    return None if place.others and place.others != {NOWHERE} else exact(place.shift)


def parts_of(type: Type) -> Iterator[tuple[str, str, int, Type]]:
    """Each one's key in a value, its step in a place, its offset and its type."""
    if isinstance(type, Struct):
        yield from ((each.name, each.name, each.offset, each.type) for each in type.fields)
    elif isinstance(type, Array | Vector):
        length = type.lanes if isinstance(type, Vector) else type.length or 0
        is_text = type.element == Scalar("int", 8)
        for at in range(min(length, MOST_ELEMENTS) if length <= MOST_ELEMENTS or is_text else 0):
            yield str(at), ELEMENT, at * type.element.size, type.element


def _member(place: Place) -> str:
    return next((step for step in reversed(place.steps) if step != ELEMENT and not step.isdigit()), "")


@dataclass(slots=True)
class Memory:
    initial: dict[Root, Cells] = field(default_factory=dict)
    """Of globals, filled in as they are first used, and shared by all copies."""
    roots: dict[Root, Cells] = field(default_factory=dict)

    def copy(self) -> Memory:
        return Memory(self.initial, dict(self.roots))

    def __contains__(self, root: Root) -> bool:
        return root in self.roots or root in self.initial

    def cells(self, root: Root) -> Cells:
        own = self.roots.get(root)
        return self.initial.get(root, {}) if own is None else own

    def fact(self, root: Root, slot: int) -> Value:
        cell = self.cells(root).get(slot)
        return cell and cell.value

    def note(self, root: Root, slot: int, value: Value) -> None:
        self.roots[root] = self.cells(root) | {slot: Cell(value)}

    def read(self, place: Place, type: Type) -> Value:
        if not isinstance(type, Scalar | Pointer):
            return {key: self.read(part, of) for key, part, of in _places(place, type)}
        at = address(place)
        cell = None if at is None or at < 0 else self.cells(place.root).get(at)
        if cell is None or (cell.size, cell.is_float) != (type.size, is_float(type)):
            return None
        if isinstance(type, Scalar) and isinstance(value := cell.value, Known):
            return value if arithmetic.convert(value.number, type) == value.number else None
        return cell.value

    def write(self, place: Place, value: Value, type: Type) -> None:
        at, member = address(place), _member(place) if place.steps else ""
        is_whole = not isinstance(type, (Scalar, Pointer))
        if at is None or at < 0:
            for root in place.roots:
                self._keep(root, lambda offset, cell: offset < 0 or not (is_whole or cell.member == member))
            return
        end = at + type.size
        cells = {
            offset: cell
            for offset, cell in self.cells(place.root).items()
            if offset < 0 or offset >= end or offset + cell.size <= at
        }
        if not is_whole and value is not None:
            cells[at] = Cell(value, type.size, is_float(type), member)
        self.roots[place.root] = cells
        for key, part, of in _places(place, type) if isinstance(value, dict) else ():
            if isinstance(value, dict) and value.get(key) is not None:
                self.write(part, value[key], of)

    def define(self, variable: Variable, value: Value) -> None:
        of = variable.type
        if isinstance(of, (Scalar, Pointer)):
            self.roots[variable] = {} if value is None else {0: Cell(value, of.size, is_float(of))}
        else:
            self.roots[variable] = {}
            self.write(Place(variable), value, of)

    def _keep(self, root: Root, is_kept: Callable[[int, Cell], bool]) -> None:
        cells = self.cells(root)
        if len(kept := {at: cell for at, cell in cells.items() if is_kept(at, cell)}) < len(cells):
            self.roots[root] = kept

    def bytes_at(self, place: Place, size: int) -> Value:
        """What lies there, whatever its type: by offset and size, as in `0:4`, and `0:4f` for a float.

        The first bytes of a longer integer are its low ones.
        """
        start = address(place)
        if start is None:
            return None
        cells = self.cells(place.root).items()
        return {
            bytes_key(
                at - start, cell.size if cell.is_float else min(cell.size, start + size - at), cell.is_float
            ): cell.value
            for at, cell in cells
            if start <= at < start + size
        }

    def forget(self, place: Place, size: int | None = None) -> Iterator[Place]:
        """From there on, but for facts about the whole. Gives the pointers that were lost."""
        start = max(address(place) or 0, 0)
        is_sized = size is not None and address(place) is not None
        for root in place.roots:
            before = self.cells(root)
            self._keep(root, lambda at, _: at < start or (is_sized and at >= start + (size or 0)))
            lost = (cell.value for at, cell in before.items() if at not in self.cells(root))
            yield from (each for each in lost if isinstance(each, Place))

    def differences(self, other: Memory) -> Iterator[tuple[Root, int, Cell, Value]]:
        """Its cells for which the other has something else. What only one has is no difference."""
        own, get = self.roots, other.roots.get
        changed = [root for root, cells in own.items() if get(root) is not cells]
        for root in changed + [root for root in self.initial if root not in own and get(root) is not None]:
            mine, theirs = self.cells(root), other.cells(root)
            for at, cell in mine.items() if mine is not theirs and root in other else ():
                if (twin := theirs.get(at)) is not cell and twin != cell:
                    yield root, at, cell, twin.value if twin and twin[1:3] == cell[1:3] else None

    def change(self, root: Root, at: int, value: Value) -> None:
        cells = self.cells(root)
        self.roots[root] = cells | {at: cells[at]._replace(value=value)}

    def join(self, other: Memory) -> None:
        """Keeps what both agree on."""
        for root, at, cell, theirs in list(self.differences(other)):
            self.change(root, at, joined(cell.value, theirs))
        self.roots = (
            other.roots
            | {root: self.cells(root) for root in self.initial if root in other.roots}
            | self.roots
        )


def bytes_key(offset: int, size: int, is_float: bool = False) -> str:
    return f"{offset}:{size}{'f' * is_float}"


def is_float(type: Type) -> bool:
    return isinstance(type, Scalar) and type.kind == "float"


def _places(place: Place, type: Type) -> Iterator[tuple[str, Place, Type]]:
    for key, step, offset, of in parts_of(type):
        yield key, moved(place.within(step), Known(1), offset), of


def joined(first: Value, second: Value) -> Value:
    match first, second:
        case Known(), Known():
            both = first.assumptions | second.assumptions
            first, second = replace(first, assumptions=both), replace(second, assumptions=both)
            return first if first == second else None
        case Place(), Place():
            return one_of(first, second)
        case (Place() as place, Known(number=0)) | (Known(number=0), Place() as place):
            return place._replace(others=place.others | {NOWHERE})
        case dict(), dict():
            return {key: joined(first[key], second.get(key)) for key in first}
    return None

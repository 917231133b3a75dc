"""Types, with the sizes and alignments that the device gives them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from loopsight.source.positions import NO_SPAN, Span

if TYPE_CHECKING:
    from loopsight.ir.declarations import Directive

Space = Literal["private", "local", "global", "constant"]
POINTER_BYTES = 8


def next_power_of_two(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


class Scalar(NamedTuple):
    """Integers may have any width, as `ac_int` has. A bool has one bit."""

    kind: Literal["bool", "int", "uint", "float"]
    bits: int

    @property
    def size(self) -> int:
        return 1 << (self.bits - 1 >> 3).bit_length() if self.bits else 1

    @property
    def align(self) -> int:
        return self.size


@dataclass(frozen=True, slots=True)
class Vector:
    element: Scalar
    lanes: int

    @property
    def size(self) -> int:
        return self.element.size * next_power_of_two(self.lanes)

    @property
    def align(self) -> int:
        return self.size


@dataclass(frozen=True, slots=True)
class Array:
    element: Type
    length: int | None
    """None where the length is not known."""

    @property
    def size(self) -> int:
        return self.element.size * (self.length or 0)

    @property
    def align(self) -> int:
        return self.element.align


class BitField(NamedTuple):
    shift: int
    width: int
    declared: Scalar


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: Type
    offset: int
    span: Span = field(default=NO_SPAN, compare=False)
    bits: BitField | None = None
    """If so, `type` and `offset` are those of its storage unit, which neighbours may share. A `Member` is
    then the whole unit, with shifts and masks around it, though its text names the bit-field alone."""
    directives: tuple[Directive, ...] = field(default=(), compare=False)
    """Its memory attributes."""

    @property
    def declared(self) -> Type:
        return self.bits.declared if self.bits else self.type


@dataclass(frozen=True, slots=True)
class Struct:
    """A struct, class or union. The fields of an anonymous member are listed among its owner's."""

    name: str
    fields: tuple[Field, ...] = field(hash=False)
    size: int
    align: int
    is_union: bool = False
    span: Span = field(default=NO_SPAN, compare=False)
    """From the keyword to the closing brace."""


@dataclass(frozen=True, slots=True)
class Pointer:
    pointee: Type
    space: Space | None = None
    """None for a generic pointer, whose space follows from what it is given."""
    restrict: bool = False
    const: bool = False
    volatile: bool = False
    """`const` and `volatile` describe the pointee."""
    location: int | None = field(default=None, compare=False)
    """The `buffer_location` that an annotated pointer names."""
    size = POINTER_BYTES
    align = POINTER_BYTES


class Container(Pointer):
    """A `std::vector`, or an array whose length is known only at run time: a pointer to its elements."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Void:
    size = 1
    align = 1


Type = Scalar | Vector | Array | Struct | Pointer | Void

VOID = Void()
BOOL = Scalar("bool", 1)
INT = Scalar("int", 32)
UINT = Scalar("uint", 32)
LONG = Scalar("int", 64)
ULONG = Scalar("uint", 64)
HALF = Scalar("float", 16)
FLOAT = Scalar("float", 32)
DOUBLE = Scalar("float", 64)

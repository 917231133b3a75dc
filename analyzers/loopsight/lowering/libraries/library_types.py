"""The types of the C++, SYCL and vendor headers, which are never read.

A name is recognised by its last component, since every release moves it to another namespace.
"""

import re
from dataclasses import replace
from itertools import compress

from loopsight.ir.expressions import Constant
from loopsight.ir.types import (
    BOOL,
    INT,
    ULONG,
    Array,
    Container,
    Field,
    Pointer,
    Scalar,
    Space,
    Struct,
    Type,
    Vector,
)
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Accessor,
    Arguments,
    Buffer,
    Complex,
    Entity,
    Enumeration,
    ExactInteger,
    FixedPoint,
    Handle,
    Item,
    LibraryName,
    Record,
    Unreadable,
    ValueArray,
    View,
    unknown,
    unwrapped,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, layout, templates
from loopsight.source.positions import Span

POINTERS: dict[str, Space | None] = {
    **dict.fromkeys(["device_ptr", "host_ptr", "global_ptr", "raw_global_ptr", "annotated_ptr"], "global"),
    **dict.fromkeys(["multi_ptr", "private_ptr", "unique_ptr", "shared_ptr"], None),
    "local_ptr": "local",
    "constant_ptr": "constant",
}
_FIXED_MODES = {"AC_RND": "AC_TRN", "AC_SAT": "AC_WRAP"}
_WRAPPERS = ("annotated_arg", "device_global")


def named(name: str, arguments: Arguments, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
    if owner is not None and (member := _member(owner, name, span)) is not None:
        return member
    if name == "monostate":
        return Struct(name, (), 1, 1)
    return _type(name, arguments, span, scope) if arguments else None


def library(name: str, *arguments: Entity) -> LibraryName:
    return LibraryName(name, arguments, templates.spelt(name, arguments))


def _member(owner: Entity, name: str, span: Span) -> Entity | None:
    if isinstance(owner, Enumeration) and name in owner.enumerators:
        return Constant(Scalar(*owner), span, owner.enumerators[name])
    if isinstance(owner, Scalar) and name in ("width", "sign"):
        return Constant(INT, span, owner.bits if name == "width" else int(owner.kind == "int"))
    if isinstance(owner, FixedPoint) and name == "i_width":
        return Constant(INT, span, owner.bits - owner.fraction)
    if isinstance(owner, Array | Vector) and name in ("value_type", "element_type"):
        return owner.element
    if isinstance(owner, Container) and name in ("iterator", "const_iterator", "value_type", "size_type"):
        return {"value_type": owner.pointee, "size_type": ULONG}.get(name, Pointer(owner.pointee))
    if isinstance(owner, Struct) and name in ("first_type", "second_type") and len(owner.fields) == 2:
        return owner.fields[name == "second_type"].type
    if isinstance(owner, Vector | ValueArray) and name == "size":
        return LibraryName("size", owner=library("sized", owner))
    if not isinstance(owner, LibraryName):
        return None
    match owner.name, name, owner.arguments:
        case "integral_constant", "value", (_, Constant() as value):
            return Constant(value.type, span, value.value)
        case "integral_constant", "type", _:
            return owner
        case ("type_identity", "type", (of,)) | ("pipe", "value_type", (_, of, *_)):
            return of
        case "accessor" | "local_accessor" | "buffer", "value_type", (of, *_):
            return of
        case "ac_intN", _, _ if width := re.fullmatch(r"(u?int)([1-9]\d?)", name):
            return ExactInteger("uint" if width[1] == "uint" else "int", int(width[2]))
        case "nbits" | "log2_floor" | "log2_ceil", "val", _:
            number = integer_at(owner.arguments, 0, span) - (owner.name == "log2_ceil")
            return Constant(INT, span, number.bit_length() - (owner.name == "log2_floor"))
        case "numeric_limits", "digits", (Scalar() as of,):
            digits = {16: 11, 32: 24, 64: 53}[of.bits] if of.kind == "float" else of.bits - (of.kind == "int")
            return Constant(INT, span, digits)
        case "numeric_limits", "is_signed" | "is_integer", (Scalar() as of,):
            kinds = ("int", "float") if name == "is_signed" else ("bool", "int", "uint")
            return Constant(BOOL, span, int(of.kind in kinds))
    return None


def integer_at(arguments: Arguments, position: int, span: Span, default: int | None = None) -> int:
    if position >= len(arguments) and default is not None:
        return default
    argument = unwrapped(arguments[position]) if position < len(arguments) else None
    if isinstance(argument, Constant) and isinstance(argument.value, int):
        return argument.value
    if isinstance(argument, LibraryName):
        raise unknown(argument, span)
    raise Unreadable(span, "a constant is needed among these template arguments")


def index_type(dimensions: int) -> Scalar | Vector:
    """`id` and `range`."""
    return Vector(ULONG, dimensions) if dimensions > 1 else ULONG


def tuple_type(name: str, parts: list[Type]) -> Struct:
    labels = ["first", "second"] if name == "pair" else map(str, range(len(parts)))
    return _struct(templates.spelt(name, parts), dict(zip(labels, parts, strict=False)))


def _struct(name: str, members: dict[str, Type]) -> Struct:
    fields, size, align = [], 0, max((of.align for of in members.values()), default=1)
    for label, of in members.items():
        fields.append(Field(label, of, layout.rounded_up(size, of.align)))
        size = fields[-1].offset + of.size
    return Struct(name, tuple(fields), layout.rounded_up(size, align), align)


def _type(name: str, arguments: Arguments, span: Span, scope: Scope) -> Entity | None:
    def element() -> Type:
        return declarators.storable(arguments[0], span, scope)

    def positive(position: int) -> int:
        return max(integer_at(arguments, position, span), 1)

    if (
        name in (*declarators.SMART_POINTERS, "array")
        and isinstance(arguments[0], Record | LibraryName)
        and not scope.unit.frame.kernel
    ):
        return None
    if name in POINTERS:
        of = element()
        return Pointer(
            of.element if isinstance(of, Array) and name in ("unique_ptr", "shared_ptr") else of,
            POINTERS[name],
            location=_buffer_location(arguments[1:], span),
        )
    match name:
        case "id" | "range":
            return index_type(min(positive(0), 3))
        case "vec" | "marray" if isinstance(lane := element(), Scalar):
            return Vector(lane, positive(1)) if positive(1) > 1 else lane
        case "complex" | "ac_complex" if isinstance(lane := element(), Scalar):
            return Complex(lane, 2)
        case "pair" | "tuple":
            parts = [declarators.storable(each, span, scope) for each in arguments]
            return tuple_type(name, parts)
        case "StreamingBeat":
            wanted = [True, *[integer_at(arguments, 1, span, 0)] * 2, integer_at(arguments, 2, span, 0)]
            every: dict[str, Type] = {"data": element(), "sop": BOOL, "eop": BOOL, "empty": INT}
            return _struct(templates.spelt(name, arguments), dict(compress(every.items(), wanted)))
        case "array":
            return ValueArray(element(), positive(1))
        case "vector" | "valarray" if isinstance(arguments[0], IR_TYPES) and arguments[0] != BOOL:
            return Container(arguments[0])
    if name == "annotated_arg" and isinstance(arguments[0], Pointer):
        return replace(arguments[0], location=_buffer_location(arguments[1:], span))
    return arguments[0] if name in _WRAPPERS else None


def _buffer_location(properties: Arguments, span: Span) -> int | None:
    for each in properties:
        listed = each.of if isinstance(each, Handle) else each
        if isinstance(listed, LibraryName):
            if listed.name == "buffer_location":
                return integer_at(listed.arguments, 0, span)
            if (found := _buffer_location(listed.arguments, span)) is not None:
                return found
    return None


def decomposed(of: Entity) -> tuple[str, Arguments]:
    """The library template that gives a type, and its arguments."""

    def number(value: int | None) -> Constant:
        return Constant(ULONG, Span(0, 0, 0), value or 0)

    match of:
        case LibraryName(name="index_sequence"):
            return "integer_sequence", (ULONG,)
        case LibraryName():
            return of.name, of.arguments
        case Container():
            return "vector", (of.pointee,)
        case ValueArray():
            return "array", (of.element, number(of.length))
        case Vector():
            return "vec", (of.element, number(of.lanes))
        case FixedPoint():
            modes = (LibraryName(each if each in of.modes else other) for each, other in _FIXED_MODES.items())
            return "ac_fixed", (*map(number, (of.bits, of.bits - of.fraction, of.kind == "int")), *modes)
        case ExactInteger():
            return "ac_int", (number(of.bits), number(of.kind == "int"))
        case Buffer() | Accessor():
            return type(of).__name__.lower(), (of.element, number(len(of.extents)))
        case Item():
            return of.kind, (number(of.dimensions),)
        case View(fields=(Field(type=Pointer(pointee=Array() as whole)), *_)):
            return "span", (whole.element, number(whole.length))
        case Struct(name=name) if name.startswith(("tuple<", "pair<")):
            return name.partition("<")[0], tuple(field.type for field in of.fields)
        case Pointer():
            return "", (of.pointee,)
    return "", ()

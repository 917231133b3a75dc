"""The types and type traits of the C++, SYCL and vendor headers, which are never read.

A name is recognised by its last component, since every release moves it to another namespace.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import compress

from loopsight.errors import RefusedInput
from loopsight.ir.expressions import Constant
from loopsight.ir.types import (
    BOOL,
    INT,
    ULONG,
    VOID,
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
from loopsight.limits import MAX_INSTANTIATIONS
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
    Unreadable,
    ValueArray,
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
_WRAPPERS = ("annotated_arg", "device_global")
_UNCHANGED = re.compile(
    r"remove_(?:const|volatile|cv|reference|cvref)|add_const|decay|type_identity|underlying_type"
)


def _has_kind(*kinds: str) -> Callable[[Arguments], bool]:
    return lambda given: isinstance(given[0], Scalar) and given[0].kind in kinds


_PREDICATES: dict[str, Callable[[Arguments], bool]] = {
    "is_same": lambda given: len({templates.identity(each) for each in given}) == 1,
    "is_integral": _has_kind("bool", "int", "uint"),
    "is_floating_point": _has_kind("float"),
    "is_arithmetic": _has_kind("bool", "int", "uint", "float"),
    "is_signed": _has_kind("int", "float"),
    "is_unsigned": _has_kind("bool", "uint"),
    "is_pointer": lambda given: isinstance(given[0], Pointer),
    "is_array": lambda given: isinstance(given[0], Array),
    "is_class": lambda given: isinstance(given[0], Struct),
    "is_void": lambda given: given[0] == VOID,
    **dict.fromkeys(
        ["is_invocable", "is_invocable_r", "is_convertible", "is_trivially_copyable"], lambda _: True
    ),
}


def named(name: str, arguments: Arguments, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
    if owner is not None and (member := _member(owner, name, span)) is not None:
        return member
    if name in ("true_type", "false_type"):
        return _boolean(name == "true_type", span)
    return _type(name, arguments, span, scope) or _trait(name, arguments, span) if arguments else None


def _library(name: str, *arguments: Entity) -> LibraryName:
    return LibraryName(name, arguments, templates.spelt(name, arguments))


def _boolean(truth: bool, span: Span) -> LibraryName:
    return _library("integral_constant", BOOL, Constant(BOOL, span, int(truth)))


def _member(owner: Entity, name: str, span: Span) -> Entity | None:
    if isinstance(owner, Enumeration) and name in owner.enumerators:
        return Constant(Scalar(*owner), span, owner.enumerators[name])
    if isinstance(owner, Scalar) and name in ("width", "sign"):
        return Constant(INT, span, owner.bits if name == "width" else int(owner.kind == "int"))
    if isinstance(owner, FixedPoint) and name == "i_width":
        return Constant(INT, span, owner.bits - owner.fraction)
    if isinstance(owner, Array | Vector) and name in ("value_type", "element_type"):
        return owner.element
    if isinstance(owner, Vector | ValueArray) and name == "size":
        return LibraryName("size", owner=_library("sized", owner))
    if not isinstance(owner, LibraryName):
        return None
    match owner.name, name, owner.arguments:
        case "integral_constant", "value", (_, Constant() as value):
            return Constant(value.type, span, value.value)
        case "integral_constant", "type", _:
            return owner
        case ("type_identity", "type", (of,)) | ("pipe", "value_type", (_, of, *_)):
            return of
        case "ac_intN", _, _ if width := re.fullmatch(r"(u?int)([1-9]\d?)", name):
            return ExactInteger("uint" if width[1] == "uint" else "int", int(width[2]))
        case "nbits" | "log2_floor" | "log2_ceil", "val", _:
            number = integer_at(owner.arguments, 0, span) - (owner.name == "log2_ceil")
            return Constant(INT, span, number.bit_length() - (owner.name == "log2_floor"))
        case "numeric_limits", "digits", (Scalar() as of,):
            digits = {16: 11, 32: 24, 64: 53}[of.bits] if of.kind == "float" else of.bits - (of.kind == "int")
            return Constant(INT, span, digits)
        case "enable_if", "type", _:
            raise Unreadable(span, "this `enable_if` does not hold")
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

    if name in POINTERS:
        of = element()
        return Pointer(
            of.element if isinstance(of, Array) and "_ptr" in name else of,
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


def _trait(name: str, arguments: Arguments, span: Span) -> Entity | None:
    stem = name.removesuffix("_v").removesuffix("_t")
    if stem in _PREDICATES:
        truth = _boolean(_PREDICATES[stem](arguments), span)
        return truth.arguments[1] if name.endswith("_v") else truth
    if (result := _transformed(stem, arguments, span)) is not None:
        return result if name.endswith("_t") else _library("type_identity", result)
    match name, arguments:
        case "enable_if_t", _:
            raise Unreadable(span, "this `enable_if` does not hold")
        case "bool_constant", _:
            return _boolean(bool(integer_at(arguments, 0, span)), span)
        case "integral_constant", (Scalar() as of, _):
            return _library(name, of, Constant(of, span, integer_at(arguments, 1, span)))
        case "integral_constant", _:
            raise Unreadable(span, "this `integral_constant` is not understood")
        case "index_sequence", _:
            return _library("integer_sequence", ULONG, *arguments)
        case "make_index_sequence" | "make_integer_sequence", _:
            of = arguments[0] if isinstance(arguments[0], Scalar) else ULONG
            count = integer_at(arguments, len(arguments) - 1, span)
            if count > MAX_INSTANTIATIONS:
                raise RefusedInput(
                    f"a sequence of {count} would need more than {MAX_INSTANTIATIONS} instantiations"
                )
            return _library("integer_sequence", of, *(Constant(of, span, at) for at in range(count)))
    return None


def _transformed(stem: str, arguments: Arguments, span: Span) -> Entity | None:
    first = arguments[0]
    match stem:
        case "conditional" if len(arguments) == 3:
            return arguments[1 if integer_at(arguments, 0, span) else 2]
        case "enable_if" if integer_at(arguments, 0, span):
            return arguments[1] if arguments[1:] else VOID
        case "void":
            return VOID
        case "remove_pointer":
            return first.pointee if isinstance(first, Pointer) else first
        case "make_signed" | "make_unsigned" if isinstance(first, Scalar):
            return Scalar("int" if stem == "make_signed" else "uint", first.bits)
    return first if _UNCHANGED.fullmatch(stem) else None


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
            return "ac_fixed", (number(of.bits), number(of.bits - of.fraction), number(of.kind == "int"))
        case ExactInteger():
            return "ac_int", (number(of.bits), number(of.kind == "int"))
        case Buffer() | Accessor():
            return type(of).__name__.lower(), (of.element, number(len(of.extents)))
        case Item():
            return of.kind, (number(of.dimensions),)
        case Pointer():
            return "", (of.pointee,)
    return "", ()

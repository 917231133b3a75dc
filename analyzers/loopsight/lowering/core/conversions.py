"""C's implicit conversions, made explicit."""

from loopsight.ir.expressions import (
    AddressOf,
    Binary,
    Builtin,
    Compose,
    Constant,
    Convert,
    Dereference,
    Expression,
    Index,
    Member,
    Name,
    Opaque,
    Reinterpret,
    Swizzle,
)
from loopsight.ir.types import BOOL, INT, Array, Pointer, Scalar, Space, Struct, Type, Vector, Void
from loopsight.lowering.core.entities import Complex, ExactInteger, Unreadable, ValueArray
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.core.wide_arithmetic import is_rescaled, rescaled
from loopsight.source.positions import Span


def is_place(value: Expression) -> bool:
    while isinstance(value, Index | Member | Swizzle):
        value = value.base
    return isinstance(value, Name | Dereference)


def address_of(place: Expression, span: Span, pointee: Type | None = None) -> Expression:
    root = place
    while isinstance(root, Index | Member | Swizzle):
        root = root.base
    space: Space | None = None
    const = volatile = False
    if isinstance(root, Name):
        space, volatile = root.variable.space, root.variable.volatile
    elif isinstance(root, Dereference) and isinstance(through := root.pointer.type, Pointer):
        space, const, volatile = through.space, through.const, through.volatile
    return AddressOf(Pointer(pointee or place.type, space, const=const, volatile=volatile), span, place)


def decayed(value: Expression) -> Expression:
    if isinstance(value.type, Array) and not isinstance(value.type, ValueArray):
        return address_of(value, value.span, value.type.element)
    return value


def convert(value: Expression, to: Type, cast: Span | None = None) -> Expression:
    """`cast` is the span of the cast, where the user wrote one."""
    source = value.type
    if source is to and cast is None:
        return value
    if isinstance(source, Scalar) and isinstance(to, Scalar) and is_rescaled(source, to):
        return rescaled(value, source, to, cast or value.span)
    if source == to and cast is None:
        return value
    span = cast or value.span
    if isinstance(value, Opaque):
        return Opaque(to, span, value.what, value.operands)
    if isinstance(to, Void):
        return value
    if isinstance(source, Array) and not isinstance(to, Array):
        return convert(address_of(value, value.span, source.element), to, cast)
    match source, to:
        case Scalar(), Scalar():
            return Convert(to, span, value, cast is None)
        case Scalar(), Complex():
            return Compose(to, span, ((0, convert(value, to.element)),))
        case Scalar(), Vector():
            return Convert(to, span, convert(value, to.element), cast is None)
        case Vector(), Vector() if source.lanes == to.lanes:
            return Convert(to, span, value, cast is None)
        case Pointer(), Pointer():
            same = cast is None and source.pointee == to.pointee
            return value if same else Convert(to, span, value, cast is None)
        case Pointer(), Scalar(kind="bool"):
            return Binary(BOOL, span, "ne", value, Constant(source, span, 0))
        case Scalar(), Pointer() if isinstance(value, Constant) and value.value == 0:
            return Constant(to, span, 0)
        case Scalar(), Pointer():
            return Reinterpret(to, span, convert(value, Scalar("uint", 8 * to.size)))
        case Pointer(), Scalar():
            return convert(Reinterpret(Scalar("uint", 8 * source.size), span, value), to)
        case Vector(), Scalar(kind="bool") if isinstance(value, Binary) and value.operator in ("eq", "ne"):
            return Builtin(BOOL, span, "all" if value.operator == "eq" else "any", (value,))  # Of SYCL's ids.
        case Vector(), Vector() | Scalar() if source.size == to.size:
            return Reinterpret(to, span, value)
        case Struct() | Array(), _ if source == to:
            return value
    raise Unreadable(span, f"`{describe(source)}` does not convert to `{describe(to)}`")


def promoted(of: Type) -> Type:
    narrow = isinstance(of, Scalar) and of.kind != "float" and of.bits < INT.bits
    return INT if narrow and not isinstance(of, ExactInteger) else of


def common_type(left: Type, right: Type, span: Span) -> Scalar | Vector:
    """The usual arithmetic conversions. A scalar takes the type of a vector that it meets."""
    if left is right and type(left) is Scalar and left.bits >= INT.bits:
        return left
    if isinstance(left, Vector) and isinstance(right, Vector | Scalar):
        return left
    if isinstance(right, Vector) and isinstance(left, Scalar):
        return right
    left, right = promoted(left), promoted(right)
    if not isinstance(left, Scalar) or not isinstance(right, Scalar):
        raise Unreadable(span, f"no arithmetic is known on `{describe(left)}` and `{describe(right)}`")
    return max(left, right, key=lambda of: (of.kind == "float", of.bits, of.kind == "uint"))


def element_of(of: Scalar | Vector) -> Scalar:
    return of.element if isinstance(of, Vector) else of


def shaped_like(shape: Type, element: Scalar) -> Scalar | Vector:
    return Vector(element, shape.lanes) if isinstance(shape, Vector) else element


def mask_type(of: Type) -> Scalar | Vector:
    """The result of a comparison."""
    return Vector(Scalar("int", 8 * of.element.size), of.lanes) if isinstance(of, Vector) else BOOL

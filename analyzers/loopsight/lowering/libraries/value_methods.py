"""Member functions of the library's classes that the IR holds as plain values."""

from loopsight.ir import expressions as ex
from loopsight.ir.types import INT, ULONG, Array, Container, Pointer, Scalar, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import address_of, convert, is_place, shaped_like
from loopsight.lowering.core.entities import IR_TYPES, Complex, LibraryName
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import library_types, mathematics
from loopsight.source.positions import Span


def call(value: ex.Expression, called: LibraryName, site: CallSite) -> ex.Expression | None:
    of = value.type
    if called.name in ("get", "get_raw", "get_decorated") and not site.arguments:
        return value
    if called.name in ("at", "get") and site.arguments:
        return value if of == ULONG else operators.subscript(value, site.value(0), site.span)
    if isinstance(of, Array | Container):
        return _of_sequence(value, of, called.name, site)
    if isinstance(of, Vector):
        return _of_vector(value, of, called, site)
    return value if isinstance(of, Scalar) and called.name == "size" else None


def length(value: ex.Expression, span: Span) -> ex.Expression:
    known = value.type.length if isinstance(value.type, Array) else None
    return ex.Opaque(ULONG, span, "size", (value,)) if known is None else ex.Constant(ULONG, span, known)


def _of_sequence(
    value: ex.Expression, of: Array | Container, name: str, site: CallSite
) -> ex.Expression | None:
    span = site.span
    first = (
        address_of(value, span, of.element)
        if isinstance(of, Array)
        else ex.Convert(Pointer(of.pointee), value.span, value, implicit=True)
    )
    match name:
        case "front" | "back":
            last = operators.binary("-", length(value, span), ex.Constant(ULONG, span, 1), span)
            return operators.subscript(value, last if name == "back" else ex.Constant(INT, span, 0), span)
        case "resize" | "assign" if isinstance(of, Container):
            return operators.assign("", value, ex.Opaque(of, span, "vector", tuple(site.values())), span)
        case (
            "push_back" | "emplace_back" | "pop_back" | "insert" | "erase" | "clear" | "swap" | "emplace"
        ) if is_place(value):
            given = [each for each in site.arguments if isinstance(each, ex.Expression)]
            given = [address_of(each, span) for each in given if is_place(each)] if name == "swap" else given
            return ex.Opaque(INT, span, name, (address_of(value, span), *given))
        case "fill" if isinstance(of, Array) and (of.length or 0) <= 4096:
            element = site.value(0, of.element)
            parts = tuple((at * of.element.size, element) for at in range(of.length or 0))
            return operators.assign("", value, ex.Compose(of, span, parts), span)
    return of_range(first, length(value, span), name, span)


def of_range(first: ex.Expression, count: ex.Expression, name: str, span: Span) -> ex.Expression | None:
    """What all sequences have in common."""
    match name:
        case "size" | "max_size":
            return count
        case "empty":
            return operators.unary("!", count, span)
        case "data" | "begin" | "cbegin":
            return first
        case "end" | "cend":
            return operators.binary("+", first, count, span)
        case "front":
            return operators.dereference(first, span)
        case "back":
            return operators.subscript(
                first, operators.binary("-", count, ex.Constant(ULONG, span, 1), span), span
            )
    return None


def _of_vector(value: ex.Expression, of: Vector, called: LibraryName, site: CallSite) -> ex.Expression | None:
    name, span, arguments = called.name, site.span, called.arguments
    if isinstance(of, Complex):
        return _of_complex(value, of, name, site)
    match name, arguments:
        case "size", _ if of.element == ULONG and of.lanes <= 3:
            return operators.reduced(
                "*", [operators.element(value, at, span) for at in range(of.lanes)], span
            )
        case "size" | "get_count", _:
            return ex.Constant(ULONG, span, of.lanes)
        case "convert", (Scalar() as to, *mode):
            rounding = next((each.name for each in mode if isinstance(each, LibraryName)), None)
            return mathematics.converted(value, shaped_like(of, to), span, rounding)
        case "as", (whole,) if isinstance(whole, IR_TYPES):
            return ex.Reinterpret(whole, span, value)
        case "swizzle", _:
            lanes = tuple(library_types.integer_at(arguments, at, span) for at in range(len(arguments)))
            return operators.lanes_of(value, lanes, span)
        case "load" | "store", _:
            pointer, through = site.pointer(1)
            cast = convert(pointer, Pointer(of, through.space, through.restrict))
            place = operators.subscript(cast, site.value(0), span)
            return operators.assign("", *((value, place) if name == "load" else (place, value)), span)
    return operators.swizzle(value, name, span)


def _of_complex(value: ex.Expression, of: Complex, name: str, site: CallSite) -> ex.Expression | None:
    span = site.span
    real, imaginary = (ex.Swizzle(of.element, span, value, (lane,)) for lane in (0, 1))
    part = {"real": real, "r": real, "imag": imaginary, "i": imaginary}.get(name.removeprefix("set_"))
    if part is not None:
        return operators.assign("", part, site.value(0), span) if site.arguments else part
    if name == "conj":
        return ex.Compose(
            of, span, ((0, real), (of.element.size, ex.Unary(of.element, span, "neg", imaginary)))
        )
    if name in ("mag_sqr", "norm", "abs"):
        squares = [operators.binary("*", each, each, span) for each in (real, imaginary)]
        norm = operators.binary("+", squares[0], squares[1], span)
        return ex.Builtin(norm.type, span, "sqrt", (norm,)) if name == "abs" else norm
    return None

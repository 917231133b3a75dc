"""Member functions of the library's classes that the IR holds as plain values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopsight.ir import expressions as ex
from loopsight.ir.arithmetic import wrap
from loopsight.ir.types import BOOL, INT, ULONG, Array, Pointer, Scalar, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import address_of, convert, shaped_like
from loopsight.lowering.core.entities import IR_TYPES, Complex, Container, ExactInteger, Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.core.type_names import builtin_type
from loopsight.lowering.hosts import captures
from loopsight.lowering.libraries import library_types
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite

_CONVERSIONS = {"to_int64": "long", "to_uint64": "ulong", "to_ullong": "ulong", "to_ac_int": "int"}


def call(value: ex.Expression, called: Library, site: CallSite) -> ex.Expression | None:
    of = value.type
    if called.name in ("get", "get_raw", "get_decorated") and not site.arguments:
        return value
    if called.name in ("at", "get") and site.arguments:
        return subscript(value, site.value(0), site.span)
    if isinstance(of, Array | Container):
        return _of_sequence(value, of, called.name, site)
    if isinstance(of, Vector):
        return _of_vector(value, of, called, site)
    return _of_scalar(value, of, called, site) if isinstance(of, Scalar) else None


def subscript(base: ex.Expression, index: ex.Expression, span: Span) -> ex.Expression:
    """Also of an `id<1>`, and for a bit of an `ac_int`."""
    if isinstance(base.type, ExactInteger):
        return convert(_bits(base, index, ExactInteger("uint", 1), span), BOOL)
    if base.type == ULONG and isinstance(index, ex.Constant) and index.value == 0:
        return base
    return operators.subscript(base, index, span)


def _bits(value: ex.Expression, lowest: ex.Expression, to: Scalar, span: Span) -> ex.Expression:
    raw = _raw(value)
    return ex.Convert(to, span, ex.Binary(raw.type, span, "shr", raw, convert(lowest, raw.type)))


def _raw(value: ex.Expression) -> ex.Expression:
    assert isinstance(value.type, Scalar)
    return ex.Convert(
        Scalar(value.type.kind, max(value.type.bits, INT.bits)), value.span, value, implicit=True
    )


def set_bits(target: ex.Expression, lowest: ex.Expression, bits: ex.Expression, span: Span) -> ex.Expression:
    assert isinstance(bits.type, Scalar)
    old = _raw(ex.Current(target.type, target.span))
    of = old.type
    assert isinstance(of, Scalar)
    unsigned = ex.Convert(Scalar("uint", bits.type.bits), span, bits, implicit=True)
    mask = operators.binary(
        "<<", convert(ex.Constant(unsigned.type, span, (1 << bits.type.bits) - 1), of), lowest, span
    )
    kept = operators.binary("&", old, operators.unary("~", mask, span), span)
    merged = operators.binary("|", kept, operators.binary("<<", convert(unsigned, of), lowest, span), span)
    return ex.Assign(target.type, span, target, ex.Convert(target.type, span, merged, implicit=True))


def length(value: ex.Expression, span: Span, scope: Scope) -> ex.Expression:
    known = captures.length_of(value, scope)
    return ex.Opaque(ULONG, span, "size", (value,)) if known is None else ex.Constant(ULONG, span, known)


def _of_sequence(
    value: ex.Expression, of: Array | Container, name: str, site: CallSite
) -> ex.Expression | None:
    span = site.span
    first = (
        address_of(value, span, of.element) if isinstance(of, Array) else convert(value, Pointer(of.pointee))
    )
    match name:
        case "size":
            return length(value, span, site.scope)
        case "empty":
            return operators.unary("!", length(value, span, site.scope), span)
        case "data" | "begin" | "cbegin":
            return first
        case "end" | "cend":
            return operators.binary("+", first, length(value, span, site.scope), span)
        case "front" | "back":
            last = operators.binary("-", length(value, span, site.scope), ex.Constant(ULONG, span, 1), span)
            return operators.subscript(value, last if name == "back" else ex.Constant(INT, span, 0), span)
        case "resize" | "assign" if isinstance(of, Container):
            return operators.assign("", value, ex.Opaque(of, span, "vector", tuple(site.values())), span)
        case "fill" if isinstance(of, Array) and (of.length or 0) <= 4096:
            element = site.value(0, of.element)
            parts = tuple((at * of.element.size, element) for at in range(of.length or 0))
            return operators.assign("", value, ex.Compose(of, span, parts), span)
    return None


def _of_vector(value: ex.Expression, of: Vector, called: Library, site: CallSite) -> ex.Expression | None:
    name, span, arguments = called.name, site.span, called.arguments
    if isinstance(of, Complex):
        return _of_complex(value, of, name, site)
    match name, arguments:
        case "size", _ if of.element == ULONG and of.lanes <= 3:
            total = operators.subscript(value, ex.Constant(INT, span, 0), span)
            for lane in range(1, of.lanes):
                total = operators.binary(
                    "*", total, operators.subscript(value, ex.Constant(INT, span, lane), span), span
                )
            return total
        case "size" | "get_count", _:
            return ex.Constant(ULONG, span, of.lanes)
        case "convert", (Scalar() as to, *_):
            return convert(value, shaped_like(of, to), span)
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


def _of_scalar(value: ex.Expression, of: Scalar, called: Library, site: CallSite) -> ex.Expression | None:
    name, span = called.name, site.span
    if name.startswith("to_") and (to := builtin_type(_CONVERSIONS.get(name, name[3:]))):
        return convert(value, to, span)
    match name:
        case "size":
            return value
        case "length":
            return ex.Constant(INT, span, of.bits)
        case "or_reduce" | "any":
            return convert(value, BOOL)
        case "and_reduce" | "all" if of.kind != "float":
            return operators.binary("==", value, ex.Constant(of, span, wrap(-1, of)), span)
        case "xor_reduce" if of.kind != "float":
            ones = ex.Builtin(
                Scalar("uint", of.bits), span, "popcount", (convert(value, Scalar("uint", of.bits)),)
            )
            return convert(operators.binary("&", ones, ex.Constant(INT, span, 1), span), BOOL)
        case "bit_complement" if of.kind != "float":
            return ex.Unary(of, span, "not", value)
        case "slc" if of.kind != "float":
            width = max(library_types.integer_at(called.arguments, 0, span), 1)
            return _bits(value, site.value(0), ExactInteger(of.kind, width), span)
        case "set_slc" if isinstance(site.value(1).type, Scalar):
            return set_bits(value, site.value(0), site.value(1), span)
    return None

"""The types of Intel's algorithmic C headers, and the member functions of the scalar ones."""

from loopsight.ir import expressions as ex
from loopsight.ir.arithmetic import wrap
from loopsight.ir.builtins import limits
from loopsight.ir.types import BOOL, INT, ULONG, Scalar
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import Entity, ExactInteger, FixedPoint, LibraryName
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.core.type_names import builtin_type
from loopsight.lowering.cxx import templates
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries.library_types import integer_at
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

_CONVERSIONS = {"to_int64": "long", "to_uint64": "ulong", "to_ullong": "ulong"}


class AcTypes(Library):
    def named(self, name: LibraryName, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
        def at(position: int, default: int | None = None) -> int:
            return integer_at(name.arguments, position, span, default)

        match name.name if name.arguments else None:
            case "ac_int" | "ap_int" | "ap_uint" | "bitset":
                return ExactInteger("int" if at(1, name.name.endswith("_int")) else "uint", max(at(0), 1))
            case "ac_fixed":
                given = [each.name for each in name.arguments[3:] if isinstance(each, LibraryName)]
                modes = tuple(mode for mode in ("AC_RND", "AC_SAT") if any(mode in each for each in given))
                return FixedPoint.of(bool(at(2, 1)), max(at(0), 1), max(at(0), 1) - at(1), modes)
            case "ap_float":
                bits = 1 + at(0) + at(1)
                return Scalar("float", 16 if bits <= 16 else 32 if bits <= 32 else 64)
        return super().named(name, owner, span, scope)

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        if isinstance(receiver, ex.Expression) and isinstance(receiver.type, Scalar):
            return _of_scalar(receiver, receiver.type, called, site) or super().method(
                receiver, called, name, site
            )
        return super().method(receiver, called, name, site)

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        whole = site.entity(0)
        if (
            "[" not in symbol
            or not isinstance(whole, ex.Expression)
            or not isinstance(whole.type, ExactInteger)
        ):
            return super().operator(symbol, site)
        if symbol == "[]":
            return convert(_bits(whole, site.scalar(1), ExactInteger("uint", 1), site.span), BOOL)
        return _set_bits(whole, site.scalar(1), convert(site.scalar(2), BOOL), site.span)


def _bits(value: ex.Expression, lowest: ex.Expression, to: Scalar, span: Span) -> ex.Expression:
    raw = _raw(value)
    return ex.Convert(to, span, ex.Binary(raw.type, span, "shr", raw, convert(lowest, raw.type)))


def _raw(value: ex.Expression) -> ex.Expression:
    assert isinstance(value.type, Scalar)
    return ex.Convert(
        Scalar(value.type.kind, max(value.type.bits, INT.bits)), value.span, value, implicit=True
    )


def _set_bits(target: ex.Expression, lowest: ex.Expression, bits: ex.Expression, span: Span) -> ex.Expression:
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


def _of_scalar(value: ex.Expression, of: Scalar, called: LibraryName, site: CallSite) -> ex.Expression | None:
    name, span = called.name, site.span
    if name == "to_ac_int" and isinstance(of, FixedPoint):
        return convert(value, ExactInteger(of.kind, max(of.bits - of.fraction, 1)), span)
    if name.startswith("to_") and (to := builtin_type(_CONVERSIONS.get(name, name[3:]))):
        return convert(value, to, span)
    match name:
        case "test" if of.kind != "float":
            return convert(_bits(value, site.value(0), ExactInteger("uint", 1), span), BOOL)
        case "set" | "reset" if site.arguments and of.kind != "float":
            bit = site.value(1, BOOL) if len(site) > 1 else ex.Constant(BOOL, span, int(name == "set"))
            return _set_bits(value, site.value(0), bit, span)
        case "count" if of.kind == "uint":
            return convert(ex.Builtin(of, span, "popcount", (value,)), ULONG)
        case "none":
            return operators.unary("!", value, span)
        case "set_val" if called.arguments and of.kind != "float":
            least, most = limits(of)
            special = {"AC_VAL_MIN": least, "AC_VAL_MAX": most, "AC_VAL_QUANTUM": 1}
            return ex.Assign(
                of,
                span,
                value,
                ex.Constant(of, span, special.get(templates.spelling(called.arguments[0]), 0)),
            )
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
            width = max(integer_at(called.arguments, 0, span), 1)
            return _bits(value, site.value(0), ExactInteger(of.kind, width), span)
        case "set_slc" if isinstance(site.value(1).type, Scalar):
            return _set_bits(value, site.value(0), site.value(1), span)
    return None

"""Arithmetic on `ac_int`, `ac_fixed` and complex numbers, in terms of the IR's own."""

from loopsight.ir.expressions import Binary, Builtin, Compose, Constant, Convert, Expression, Swizzle
from loopsight.ir.types import DOUBLE, Scalar, Type
from loopsight.lowering.core.entities import Complex, ExactInteger, FixedPoint
from loopsight.source.positions import Span


def fraction_of(of: Type) -> int:
    return of.fraction if isinstance(of, FixedPoint) else 0


def exact_types(symbol: str, left: Type, right: Type) -> tuple[Scalar, Scalar, Scalar] | None:
    """What the operands are converted to and what results, all wide enough that nothing overflows."""
    if not isinstance(left, Scalar) or not isinstance(right, Scalar) or "float" in (left.kind, right.kind):
        return None
    signed = "int" in (left.kind, right.kind)
    own = fraction_of(left), fraction_of(right)
    if symbol == "*":
        bits, fractions = left.bits + right.bits, (*own, sum(own))
    elif symbol == "/":
        bits, fractions = max(left.bits + abs(own[1]), right.bits) + signed, (sum(own), own[1], own[0])
    else:
        whole = max(of.bits - fraction_of(of) + (signed and of.kind != "int") for of in (left, right))
        bits, fractions = whole + max(own) + (symbol in "+-"), (max(own),) * 3
    signed = signed or symbol == "-"
    first, second, result = (
        FixedPoint.of(signed, bits, fraction) if any(own) else ExactInteger("int" if signed else "uint", bits)
        for fraction in fractions
    )
    return first, second, result


def _modes(of: Type) -> tuple[str, ...]:
    return of.modes if isinstance(of, FixedPoint) else ()


def is_rescaled(source: Scalar, to: Scalar) -> bool:
    return fraction_of(source) != fraction_of(to) or ("AC_SAT" in _modes(to) and source != to)


def rescaled(value: Expression, source: Scalar, to: Scalar, span: Span) -> Expression:
    """Converts between types whose binary points differ. Every mode of rounding is taken for `AC_RND`."""
    shift, rounds = fraction_of(to) - fraction_of(source), "AC_RND" in _modes(to)

    def narrowed(scaled: Expression) -> Expression:
        saturates = "AC_SAT" in _modes(to)
        return Builtin(to, span, "convert_sat", (scaled,)) if saturates else Convert(to, span, scaled, True)

    if source.kind == "float":
        if isinstance(value, Constant):
            exact = value.value * 2.0**shift
            return narrowed(Constant(DOUBLE, span, (exact + 0.5) // 1 if rounds else exact))
        return narrowed(Binary(source, span, "mul", value, Constant(source, span, 2.0**shift)))
    if to.kind == "float":
        return Binary(
            to, span, "mul", Convert(to, span, value, implicit=True), Constant(to, span, 2.0**shift)
        )
    wide = Scalar(
        "int" if source.kind == "int" else "uint", max(source.bits + max(shift, rounds), abs(shift) + 1, 8)
    )
    widened: Expression = Convert(wide, span, value, implicit=True)
    if rounds and shift < 0:
        widened = Binary(wide, span, "add", widened, Constant(wide, span, 1 << -shift - 1))
    shifted = Binary(wide, span, "shl" if shift > 0 else "shr", widened, Constant(wide, span, abs(shift)))
    return narrowed(shifted)


def complex_product(left: Expression, right: Expression, of: Complex, span: Span) -> Expression:
    lane = of.element

    def product(first: int, second: int) -> Expression:
        return Binary(
            lane, span, "mul", Swizzle(lane, span, left, (first,)), Swizzle(lane, span, right, (second,))
        )

    real = Binary(lane, span, "sub", product(0, 0), product(1, 1))
    imaginary = Binary(lane, span, "add", product(0, 1), product(1, 0))
    return Compose(of, span, ((0, real), (lane.size, imaginary)))

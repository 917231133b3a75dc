"""The pure functions that OpenCL, SYCL and C share, under their OpenCL names."""

from functools import reduce

from loopsight.ir.expressions import Builtin, Comma, Constant, Convert, Expression, Unary
from loopsight.ir.types import DOUBLE, FLOAT, INT, Scalar, Type, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import common_type, convert, element_of, mask_type, shaped_like
from loopsight.lowering.core.entities import Unreadable
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.source.positions import Span

_FLOAT_ARITY = {
    name: arity
    for arity, names in {
        1: "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp "
        "exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi "
        "sqrt tan tanh tanpi tgamma trunc degrees radians sign recip normalize fast_normalize ilogb "
        "length fast_length isfinite isinf isnan isnormal signbit",
        2: "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder step "
        "divide cross dot distance fast_distance ldexp pown rootn isordered isunordered islessgreater",
        3: "fma mad mix smoothstep",
    }.items()
    for name in names.split()
}
_ARITY = _FLOAT_ARITY | {
    name: arity
    for arity, names in {
        1: "abs clz ctz popcount any all",
        2: "min max abs_diff add_sat sub_sat hadd rhadd mul_hi mul24 rotate upsample shuffle",
        3: "clamp mad_hi mad_sat mad24 bitselect select shuffle2",
    }.items()
    for name in names.split()
}
_REDUCING = {"dot", "length", "distance", "fast_length", "fast_distance"}
_LAST_KEEPS_ITS_TYPE = {"ldexp", "pown", "rootn", "select", "shuffle", "shuffle2"}
_RELATIONS = {
    "isequal": "==",
    "isnotequal": "!=",
    "isgreater": ">",
    "isgreaterequal": ">=",
    "isless": "<",
    "islessequal": "<=",
}
_SECOND_RESULT = {
    "sincos": ("sin", "cos"),
    "fract": ("fract", "floor"),
    "modf": ("fract", "trunc"),
    "frexp": ("logb", "ilogb"),
    "lgamma_r": ("lgamma", "sign"),
    "remquo": ("remainder", "divide"),
}
_ROUNDINGS = {"rte": "rint", "rtp": "ceil", "rtn": "floor"}
_C_NAMES = {
    "labs": "abs",
    "reciprocal": "recip",
    "lround": "round",
    "lrint": "rint",
    "llabs": "abs",
    "nearbyint": "rint",
    "scalbn": "ldexp",
    "countl_zero": "clz",
    "countr_zero": "ctz",
    "popcountl": "popcount",
    "popcountll": "popcount",
}


def call(name: str, site: CallSite) -> Expression | None:
    """None if there is no such function."""
    name = name.removeprefix("__builtin_").removeprefix("ihc_")
    if name.endswith("_fixed") and name.removesuffix("_fixed") in _FLOAT_ARITY:
        name = name.removesuffix("_fixed")  # Priced as the `float` function, for want of figures.
        return convert(_builtin(name, name, site, FLOAT), site.value(0).type)
    name = _C_NAMES.get(name, name)
    plain = name.removeprefix("native_").removeprefix("half_")
    if plain in _ARITY:
        return _builtin(name, plain, site, None)
    if name in _RELATIONS:
        return operators.binary(_RELATIONS[name], site.value(0), site.value(1), site.span)
    if name in _SECOND_RESULT:
        return _two_results(name, site)
    if name[:-1] in _FLOAT_ARITY and name[-1] in "fl":
        return _builtin(name[:-1], name[:-1], site, FLOAT if name[-1] == "f" else DOUBLE)
    return None


def converted(
    value: Expression, to: Type, span: Span, rounding: str | None, *, saturates: bool = False
) -> Expression:
    """`convert_T_sat_rte` and its kin. How a result in floating point is rounded changes no figure."""
    if not isinstance(to, Scalar | Vector) or element_of(to).kind == "float":
        return convert(value, to, span)
    if (
        rounding in _ROUNDINGS
        and isinstance(value.type, Scalar | Vector)
        and element_of(value.type).kind == "float"
    ):
        value = Builtin(value.type, span, _ROUNDINGS[rounding], (value,))
    return Builtin(to, span, "convert_sat", (value,)) if saturates else convert(value, to, span)


def _builtin(name: str, plain: str, site: CallSite, forced: Scalar | None) -> Expression:
    values = site.values()
    if len(values) != _ARITY[plain]:
        raise Unreadable(site.span, f"`{name}` takes {_ARITY[plain]} arguments")
    alike = values[:-1] if plain in _LAST_KEEPS_ITS_TYPE else values
    of = forced or _operand_type(alike, plain in _FLOAT_ARITY, site)
    arguments = (*(convert(value, of) for value in alike), *values[len(alike) :])
    element, result = element_of(of), of
    if plain in _REDUCING:
        result = element
    elif plain.startswith("is") or plain == "signbit":
        result = mask_type(of) if isinstance(of, Vector) else INT
    elif plain in ("ilogb", "any", "all"):
        result = shaped_like(of, INT) if plain == "ilogb" else INT
    elif plain == "upsample":
        result = shaped_like(of, Scalar(element.kind, 2 * element.bits))
    elif plain.startswith("shuffle"):
        result = shaped_like(values[-1].type, element)
    elif plain == "abs" and element.kind == "float":
        name = "fabs"
    return Builtin(result, site.span, name, arguments)


def _operand_type(values: list[Expression], floating: bool, site: CallSite) -> Scalar | Vector:
    opencl = site.scope.unit.dialect == "opencl"
    if opencl and floating:
        # OpenCL has no overload of mixed types, so it is the literal that gives way.
        values = [value for value in values if not _is_literal(value)] or values
    first = values[0].type
    if isinstance(first, Scalar | Vector) and all(value.type == first for value in values):
        of = first
    else:
        of = reduce(
            lambda a, b: common_type(a, b.type, site.span), values, common_type(first, first, site.span)
        )
    if floating and element_of(of).kind != "float":
        return shaped_like(of, FLOAT if opencl else DOUBLE)
    return of


def _is_literal(value: Expression) -> bool:
    return isinstance(value, Constant) or (
        isinstance(value, Unary | Convert) and isinstance(value.operand, Constant)
    )


def _two_results(name: str, site: CallSite) -> Expression:
    returned, stored = _SECOND_RESULT[name]
    count = _FLOAT_ARITY.get(returned, 1)
    of, (pointer, _) = site.value(0).type, site.pointer(count)
    arguments = tuple(site.value(position, of) for position in range(count))
    second = Builtin(shaped_like(of, INT) if stored == "ilogb" else of, site.span, stored, arguments)
    store = operators.assign("", operators.dereference(pointer, pointer.span), second, site.span)
    return Comma(of, site.span, (store, Builtin(of, site.span, returned, arguments)))

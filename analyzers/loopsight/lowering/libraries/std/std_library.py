"""The functions and classes of the C++ library, by the last component of their names."""

import math
from collections.abc import Callable
from dataclasses import replace

from loopsight.ir import expressions as ex
from loopsight.ir.statements import Evaluate
from loopsight.ir.types import BOOL, ULONG, VOID, Pointer, Scalar, Vector, next_power_of_two
from loopsight.lowering.core import operators
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.conversions import address_of, convert, is_place
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Arguments,
    Braces,
    Complex,
    Entity,
    Handle,
    LibraryName,
    Pack,
    Unreadable,
    ValueArray,
    View,
)
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.predefined import FLOAT_LIMITS
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import (
    calls,
    constraints,
    declarators,
    expressions,
    initialisers,
    objects,
    variables,
)
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import algorithms, function_objects, library_types, value_methods
from loopsight.lowering.libraries.function_objects import SYMBOLS
from loopsight.lowering.libraries.opencl import opencl_library
from loopsight.lowering.libraries.std import spans, traits, tuples
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

_ALLOCATORS = {
    f"{stem}{place}": position
    for position, stem in enumerate(["malloc", "aligned_alloc"])
    for place in ("", "_device", "_shared", "_host")
}
_RANGE_FUNCTIONS = ("size", "data", "begin", "end", "cbegin", "cend", "empty")
_ENUMERATIONS = ("mode", "access_mode", "target", "alloc", "address_space", "memory_order", "memory_scope")
_TAGS = ("integral_constant", "integer_sequence", "index_sequence")


class Std(Library):
    def named(self, name: LibraryName, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
        match name.name, name.arguments:
            case "span", (element, *extent) if isinstance(element, IR_TYPES):
                fixed = int(extent[0].value) if extent and isinstance(extent[0], ex.Constant) else None
                return spans.view_type(element, fixed)
            case "known_identity_v", (LibraryName() as operation, Scalar() | Vector() as of):
                return function_objects.known_identity(operation, of, span)
            case "value", () if name.owner and name.owner.name == "known_identity":
                return self.named(replace(name.owner, name="known_identity_v"), None, span, scope)
        known = library_types.named(name.name, name.arguments, owner, span, scope)
        return known or traits.named(name, span, scope) or super().named(name, owner, span, scope)

    def decomposed(self, of: Entity) -> tuple[str, Arguments]:
        return library_types.decomposed(of)

    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        if callee.owner and (result := _static_member(callee.owner, callee, site)):
            return result
        if not _is_one_assignment(callee.name, site) and (result := algorithms.call(callee.name, site)):
            return result
        if callee.name in _FUNCTIONS:
            return _FUNCTIONS[callee.name](callee, site)
        if site.arguments and (result := _as_method(callee, site)):
            return result
        extreme = _extreme(callee, site) if callee.name in ("min", "max") else None
        return extreme or super().function(callee, site)

    def construct(self, of: LibraryName, site: CallSite) -> Entity | None:
        if of.name in _TAGS or (of.name in SYMBOLS and not site.arguments):
            return of
        if of.name in SYMBOLS and len(site) == 2:
            overloaded = calls.operator(SYMBOLS[of.name], site.entity(0), site.rest())
            stated = next((each for each in of.arguments if isinstance(each, Scalar)), None)
            return overloaded or function_objects.applied(
                SYMBOLS[of.name], site.value(0, stated), site.value(1, stated), site.span
            )
        if of.name == "span" and site.arguments and all(isinstance(each, View) for each in of.arguments):
            return spans.construct(
                next((each for each in of.arguments if isinstance(each, View)), None), site
            )
        if site.arguments and of.name in library_types.POINTERS:
            return site.pointer(0)[0]
        is_deduced = not of.arguments and all(isinstance(each, ex.Expression) for each in site.arguments)
        if of.name in ("pair", "tuple") and is_deduced and len(site) > 1:
            return tuples.make(of, site)
        if of.name == "array" and site.arguments and not of.arguments:
            if len(site) == 1 and isinstance(site.value(0).type, ValueArray):
                return site.value(0)
            return initialisers.aggregate(site, ValueArray(site.value(0).type, len(site)))
        return super().construct(of, site)

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        if isinstance(receiver, ex.Expression) and isinstance(receiver.type, View):
            return spans.method(receiver, receiver.type, called, site)
        if isinstance(receiver, ex.Expression):
            return value_methods.call(receiver, called, site)
        return _static_member(receiver, called, site) if isinstance(receiver, LibraryName) else None

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        if symbol == "=" and isinstance(tied := site.entity(0), Pack):
            return tuples.assign_tied(tied, site.value(1), site.span, site.scope)
        if (
            symbol == "[]"
            and isinstance(view := site.entity(0), ex.Expression)
            and isinstance(view.type, View)
        ):
            return spans.method(view, view.type, LibraryName(symbol), site.rest())
        if symbol in ("==", "!=") and len(sides := _enumerators(site)) == 2:
            return ex.Constant(BOOL, site.span, int((sides[0] == sides[1]) == (symbol == "==")))
        if (
            symbol == ">>"
            and not site.scope.unit.frame.kernel
            and isinstance(site.entity(0), Handle | LibraryName)
        ):
            target = site.entity(1)  # It is read from a stream.
            if isinstance(target, ex.Expression) and is_place(target):
                read = ex.Opaque(VOID, site.span, ">>", (address_of(target, site.span),))
                site.scope.unit.frame.prelude.append(Evaluate(site.span, read))
            return Handle(LibraryName("istream"))
        return super().operator(symbol, site)


def _is_one_assignment(name: str, site: CallSite) -> bool:
    """A `memcpy`, or a `memset` to zero, of a constant size."""
    if name not in ("memcpy", "memset") or len(site) != 3 or site.scope.unit.frame.on_host:
        return False
    is_copy = name == "memcpy" or fold_integer(site.value(1), site.scope.unit) == 0
    return is_copy and fold_integer(site.value(2), site.scope.unit) is not None


def _enumerators(site: CallSite) -> list[str]:
    """Those of the libraries are known only by name."""
    named = (each for each in site.arguments if isinstance(each, LibraryName))
    return [each.name for each in named if each.owner and each.owner.name in _ENUMERATIONS]


def _static_member(owner: LibraryName, callee: LibraryName, site: CallSite) -> Entity | None:
    match owner.name, callee.name, owner.arguments:
        case "numeric_limits", _, (Scalar() as of,):
            return _limit(of, callee.name, site)
        case "integer_sequence", "size", _:
            return ex.Constant(ULONG, site.span, len(owner.arguments) - 1)
        case "sized", "size", (sized,):
            return library_types.decomposed(sized)[1][1]
    return None


def _limit(of: Scalar, name: str, site: CallSite) -> ex.Expression | None:
    limits: dict[str, int | float]
    if of in FLOAT_LIMITS:
        limits = {
            **FLOAT_LIMITS[of],
            "lowest": -FLOAT_LIMITS[of]["max"],
            "infinity": math.inf,
            "quiet_NaN": math.nan,
        }
    else:
        lowest = -(1 << (of.bits - 1)) if of.kind == "int" else 0
        limits = {"min": lowest, "lowest": lowest, "max": lowest + (1 << of.bits) - 1}
    return ex.Constant(of, site.span, limits[name]) if name in limits else None


def _allocation(callee: LibraryName, site: CallSite) -> Entity:
    size = site.value(_ALLOCATORS[callee.name])
    if not callee.arguments:
        return ex.Opaque(Pointer(VOID), site.span, "malloc", (size,))
    return ex.Opaque(
        Pointer(declarators.storable(callee.arguments[0], site.span, site.scope)), site.span, "new", (size,)
    )


def _target(callee: LibraryName, site: CallSite) -> Entity:
    if not callee.arguments:
        raise Unreadable(site.span, f"`{callee.name}` needs a type")
    return callee.arguments[0]


def _cast(callee: LibraryName, site: CallSite) -> Entity:
    to, given = _target(callee, site), site.entity(0)
    if isinstance(given, ex.Expression) and given.type == to and not isinstance(to, Scalar):
        return given
    return objects.construct(to, site)


def _reinterpreted(callee: LibraryName, site: CallSite) -> Entity:
    to, value = declarators.storable(_target(callee, site), site.span, site.scope), site.value(0)
    if isinstance(to, Pointer) or isinstance(value.type, Pointer):
        return convert(value, to, site.span)
    return ex.Reinterpret(to, site.span, value)


def _declval(callee: LibraryName, site: CallSite) -> Entity:
    return constraints.stand_in(_target(callee, site), site.span)


def _swap(_: LibraryName, site: CallSite) -> Entity:
    first, second = (expressions.as_value(site.entity(at), site.span, site.scope) for at in (0, 1))
    kept = variables.temporary(first.type, site.span, site.scope)
    pairs = ((kept, first), (first, second), (second, kept))
    return ex.Comma(VOID, site.span, tuple(operators.assign("", a, b, site.span) for a, b in pairs))


def _of_bits(callee: LibraryName, site: CallSite) -> Entity:
    number = site.integer(0)
    return ex.Constant(
        ULONG, site.span, number.bit_length() if callee.name == "bit_width" else next_power_of_two(number)
    )


def _as_method(callee: LibraryName, site: CallSite) -> Entity | None:
    """Such as `std::size(a)` and `std::conj(z)`, which are members as well."""
    first, rest = site.entity(0), site.rest()
    if callee.name in _RANGE_FUNCTIONS and len(site) == 1 and not isinstance(first, Handle | LibraryName):
        return calls.value_of_method(first, callee.name, rest)
    if isinstance(first, ex.Expression) and isinstance(first.type, Complex):
        return value_methods.call(first, callee, rest)
    return None


def _extreme(callee: LibraryName, site: CallSite) -> Entity | None:
    """`min` and `max`, which may be given a type, or a list in braces."""
    if len(site) == 1 and isinstance(listed := site.entity(0), Braces):
        site = CallSite.of(listed.node.children, site.span, listed.scope)
    elif len(site) == 3:
        pair = [site.value(0), site.value(1)][:: -1 if callee.name == "min" else 1]
        before = calls.invoke(
            site.entity(2), replace(site, arguments=[*pair], spans=site.spans[:2]), site.span
        )
        chooses = expressions.scalar(before, site.span, site.scope)
        return operators.conditional(chooses, site.value(1), site.value(0), site.span)
    elif len(site) != 2:
        return None
    of = callee.arguments[0] if callee.arguments and isinstance(callee.arguments[0], Scalar) else None
    result = site.value(0, of)
    for position in range(1, len(site)):
        both = replace(site, arguments=[result, site.value(position, of)], spans=[site.span] * 2)
        result = opencl_library.call(callee.name, both) or result
    return result


_FUNCTIONS: dict[str, Callable[[LibraryName, CallSite], Entity]] = {
    **dict.fromkeys(["static_cast", "const_cast", "dynamic_cast"], _cast),
    **dict.fromkeys(["reinterpret_cast", "bit_cast"], _reinterpreted),
    **dict.fromkeys(["forward", "move", "ref", "cref", "as_const"], lambda _, site: site.entity(0)),
    **dict.fromkeys(_ALLOCATORS, _allocation),
    "declval": _declval,
    "addressof": lambda _, site: address_of(
        expressions.as_value(site.entity(0), site.span, site.scope), site.span
    ),
    "invoke": lambda _, site: calls.invoke(site.entity(0), site.rest(), site.span),
    "apply": lambda _, site: tuples.apply(site),
    "swap": _swap,
    "get": lambda callee, site: tuples.get(callee, site),
    "tie": lambda _, site: Pack(tuple(site.arguments)),
    **dict.fromkeys(["bit_width", "bit_ceil"], _of_bits),
    **dict.fromkeys(["make_pair", "make_tuple"], lambda callee, site: tuples.make(callee, site)),
}

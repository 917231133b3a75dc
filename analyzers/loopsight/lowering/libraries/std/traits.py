"""`<type_traits>`, `<concepts>` and the sequences of `<utility>`."""

import re
from collections.abc import Callable
from functools import reduce

from loopsight.errors import RefusedInput
from loopsight.ir.expressions import Constant
from loopsight.ir.types import BOOL, ULONG, VOID, Array, Pointer, Scalar, Struct, Vector
from loopsight.limits import MAX_INSTANTIATIONS
from loopsight.lowering.core.conversions import common_type
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Arguments,
    Entity,
    Enumeration,
    ExactInteger,
    LibraryName,
    Record,
    Unreadable,
    ValueArray,
    unknown,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, constraints, objects, records, templates
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries.library_types import decomposed, integer_at, library
from loopsight.source.positions import Span

_UNCHANGED = re.compile(
    r"(?:remove|add)_(?:const|volatile|cv|(?:[lr]value_)?reference|cvref)|decay|type_identity"
)
_TAKEN_TO_HOLD = re.compile(
    r"is_(?:nothrow_)?invocable(?:_r)?|is_trivial(?:ly_\w+)?|is_standard_layout|is_device_copyable"
    r"|is_(?:default_|copy_|move_)?(?:constructible|assignable)"
)
"""Code mostly asks these to refuse other types, and it is taken to compile."""
_CONCEPTS = {
    "same_as": "is_same",
    "integral": "is_integral",
    "floating_point": "is_floating_point",
    "signed_integral": "is_signed_integral",
    "unsigned_integral": "is_unsigned_integral",
    "convertible_to": "is_convertible",
    **dict.fromkeys(
        ["semiregular", "regular", "copyable", "movable", "constructible_from"], "is_constructible"
    ),
}


def _has_kind(*kinds: str) -> Callable[[Entity], bool]:
    """An `ac_int` is a class, though the IR holds it as a number."""
    return lambda of: isinstance(of, Scalar) and type(of) is Scalar and of.kind in kinds


_OF_ONE_TYPE: dict[str, Callable[[Entity], bool]] = {
    "is_integral": _has_kind("bool", "int", "uint"),
    "is_signed_integral": _has_kind("int"),
    "is_floating_point": _has_kind("float"),
    **dict.fromkeys(["is_arithmetic", "is_fundamental"], _has_kind("bool", "int", "uint", "float")),
    "is_signed": _has_kind("int", "float"),
    **dict.fromkeys(["is_unsigned", "is_unsigned_integral"], _has_kind("bool", "uint")),
    "is_scalar": lambda of: isinstance(of, Scalar | Pointer) and not isinstance(of, ExactInteger),
    "is_enum": lambda of: isinstance(of, Enumeration),
    "is_pointer": lambda of: type(of) is Pointer,
    "is_array": lambda of: type(of) is Array,
    "is_class": lambda of: isinstance(of, Struct | Record | ValueArray | Vector | ExactInteger),
    "is_empty": lambda of: isinstance(of, Struct) and not of.fields,
    "is_void": lambda of: of == VOID,
}


def named(name: LibraryName, span: Span, scope: Scope) -> Entity | None:
    arguments = name.arguments
    if name.name in ("true_type", "false_type"):
        return _constant(BOOL, name.name == "true_type", span)
    is_disabled = name.name == "enable_if_t" and arguments and not integer_at(arguments, 0, span)
    if is_disabled or (name.name == "type" and name.owner and name.owner.name == "enable_if"):
        raise Unreadable(span, "this `enable_if` does not hold", is_ill_formed=True)
    if not arguments:
        return VOID if name.name == "void_t" else None
    stem = _CONCEPTS.get(name.name) or name.name.removesuffix("_v").removesuffix("_t")
    if (number := _number(stem, arguments, span, scope)) is not None:
        wrapped = _constant(BOOL if isinstance(number, bool) else ULONG, number, span)
        return wrapped if stem == name.name else wrapped.arguments[1]
    if (result := _transformed(stem, arguments, span, scope)) is not None:
        return result if name.name.endswith("_t") else library("type_identity", result)
    return _sequence(name.name, arguments, span)


def _constant(of: Scalar, value: int, span: Span) -> LibraryName:
    return library("integral_constant", of, Constant(of, span, int(value)))


def _number(stem: str, arguments: Arguments, span: Span, scope: Scope) -> int | None:
    first = arguments[0]

    def truth(trait: Entity) -> bool:
        value = objects.converted_by_class(trait, None, span, scope) or trait
        return bool(integer_at((value,), 0, span))

    if stem in _OF_ONE_TYPE:
        return _OF_ONE_TYPE[stem](first)
    match stem, arguments:
        case "is_same", _:
            return len(set(templates.identities(arguments))) == 1
        case ("is_base_of", (base, derived)) | ("is_convertible", (derived, base)):
            own, wanted = records.record_of(derived, scope), records.record_of(base, scope)
            if own and wanted in (own, *own.bases):
                return True
            may_convert = (own.scope.member("operator") if own else not wanted) or (
                wanted and wanted.constructors
            )
            return stem == "is_convertible" and bool(may_convert)
        case "conjunction", _:
            return all(map(truth, arguments))
        case "disjunction", _:
            return any(map(truth, arguments))
        case "negation" | "bool_constant", _:
            return truth(first) != (stem == "negation")
        case "tuple_size", (ValueArray(length=length),):
            return length
        case "tuple_size", (Struct(fields=fields),):
            return len(fields)
        case "rank", _:
            return len(_extents(first))
        case "extent", _:
            return next(iter(_extents(first)[integer_at(arguments, 1, span, 0) :]), 0)
        case "alignment_of", _ if isinstance(first, IR_TYPES):
            return first.align
    return True if _TAKEN_TO_HOLD.fullmatch(stem) else None


def _extents(of: Entity) -> list[int]:
    return [of.length or 0, *_extents(of.element)] if isinstance(of, Array) and type(of) is Array else []


def _transformed(stem: str, arguments: Arguments, span: Span, scope: Scope) -> Entity | None:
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
        case "add_pointer" if isinstance(first, IR_TYPES):
            return Pointer(first)
        case "remove_extent" | "remove_all_extents":
            for _ in _extents(first)[: 1 if stem == "remove_extent" else None]:
                first = first.element if isinstance(first, Array) else first
            return first
        case "make_signed" | "make_unsigned" if isinstance(first, Scalar):
            return Scalar("int" if stem == "make_signed" else "uint", first.bits)
        case "underlying_type" if isinstance(first, Scalar):
            return Scalar(*first)
        case "common_type" if len(types := [e for e in arguments if isinstance(e, IR_TYPES)]) == len(
            arguments
        ):
            return reduce(lambda a, b: a if a == b else common_type(a, b, span), types)
        case "tuple_element" if len(arguments) == 2:
            kind, parts = decomposed(arguments[1])
            position = 0 if kind == "array" else integer_at(arguments, 0, span)
            return parts[position] if position < len(parts) else None
        case "invoke_result":
            given = [constraints.stand_in(each, span) for each in arguments]
            site = CallSite(given[1:], [span] * len(given[1:]), span, scope)
            return templates.type_of_operand(lambda: calls.invoke(given[0], site, span), scope)
    return first if _UNCHANGED.fullmatch(stem) else None


def _sequence(name: str, arguments: Arguments, span: Span) -> Entity | None:
    match name, arguments:
        case "integral_constant", (Scalar() as of, _):
            return _constant(of, integer_at(arguments, 1, span), span)
        case "integral_constant", (of, *_):
            why = Unreadable(span, "this `integral_constant` is not understood")
            raise unknown(of, span) if isinstance(of, LibraryName) else why
        case "index_sequence", _:
            return library("integer_sequence", ULONG, *arguments)
        case "make_index_sequence" | "make_integer_sequence" | "index_sequence_for", _:
            is_for = name.endswith("_for")
            of = arguments[0] if isinstance(arguments[0], Scalar) and not is_for else ULONG
            count = len(arguments) if is_for else integer_at(arguments, len(arguments) - 1, span)
            if count > MAX_INSTANTIATIONS:
                raise RefusedInput(
                    f"a sequence of {count} would need more than {MAX_INSTANTIATIONS} instantiations"
                )
            return library("integer_sequence", of, *(Constant(of, span, at) for at in range(count)))
    return None

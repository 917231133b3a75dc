"""`span`, which the IR holds as a struct of a pointer and a length."""

from loopsight.ir import expressions as ex
from loopsight.ir.types import POINTER_BYTES, ULONG, Array, Field, Pointer, Type
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import Entity, LibraryName, View
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.cxx import calls
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import value_methods
from loopsight.source.positions import Span


def view_type(element: Type, extent: int | None = None) -> View:
    """With an `extent`, the length is that of the array which the pointer leads to."""
    fields = (Field("data", Pointer(Array(element, extent)), 0), Field("size", ULONG, POINTER_BYTES))
    name = f"span<{describe(element)}{'' if extent is None else f', {extent}'}>"
    return View(name, fields[: 1 if extent else 2], POINTER_BYTES * (1 if extent else 2), POINTER_BYTES)


def _whole(of: View) -> Array:
    pointer = of.fields[0].type
    assert isinstance(pointer, Pointer)
    assert isinstance(pointer.pointee, Array)
    return pointer.pointee


def _made(of: View, data: ex.Expression, length: ex.Expression, span: Span) -> ex.Expression:
    parts = (0, convert(data, of.fields[0].type)), (POINTER_BYTES, convert(length, ULONG))
    return ex.Compose(of, span, parts[: len(of.fields)])


def construct(of: View | None, site: CallSite) -> ex.Expression:
    """`of` is None where it is to be deduced."""
    span, first = site.span, site.entity(0)
    if len(site) == 1:
        nothing = site.rest()
        data, length = (calls.value_of_method(first, name, nothing) for name in ("begin", "size"))
    else:
        data, length = site.value(0), site.value(1)
        if isinstance(length.type, Pointer):
            length = operators.binary("-", length, data, span)
    extent = int(length.value) if len(site) == 1 and isinstance(length, ex.Constant) else None
    return _made(of or view_type(operators.dereference(data, span).type, extent), data, length, span)


def method(view: ex.Expression, of: View, called: LibraryName, site: CallSite) -> Entity | None:
    span, whole = site.span, _whole(of)
    data = convert(operators.element(view, 0, view.span), Pointer(whole.element))
    length = ex.Constant(ULONG, span, whole.length) if whole.length else operators.element(view, 1, span)
    given = [*(each for each in called.arguments if isinstance(each, ex.Constant)), *site.values()]

    def rest(skipped: ex.Expression) -> ex.Expression:
        return operators.binary("-", length, skipped, span)

    def part(start: ex.Expression, count: ex.Expression) -> ex.Expression:
        return _made(view_type(whole.element), operators.binary("+", data, start, span), count, span)

    match called.name, given:
        case "size_bytes", _:
            return operators.binary("*", length, ex.Constant(ULONG, span, whole.element.size), span)
        case "first", [count]:
            return part(ex.Constant(ULONG, span, 0), count)
        case "last", [count]:
            return part(rest(count), count)
        case "subspan", [start, *count]:
            return part(start, count[0] if count else rest(start))
        case "at" | "[]", [index]:
            return operators.subscript(data, index, span)
    return value_methods.of_range(data, length, called.name, span)

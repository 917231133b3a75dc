"""SYCL's group algorithms, and its sub-groups."""

from contextlib import suppress
from dataclasses import replace

from loopsight.ir import expressions as ex
from loopsight.ir.declarations import Variable
from loopsight.ir.design import HostFact, Parameter
from loopsight.ir.types import BOOL, INT, UINT, ULONG, VOID, Type
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import Entity, Item, LibraryName, Unreadable
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, expressions
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import function_objects
from loopsight.lowering.libraries.collectives import Combine, Group, capacity
from loopsight.lowering.libraries.sycl import sycl_work_items
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_fragment
from loopsight.syntax.tree import Node

_SIZE = "sub_group_size"
_SHUFFLES = {
    **dict.fromkeys(["shift_group_left", "shuffle_down"], "+"),
    **dict.fromkeys(["shift_group_right", "shuffle_up"], "-"),
    **dict.fromkeys(["permute_group_by_xor", "shuffle_xor"], "^"),
    **dict.fromkeys(["select_from_group", "shuffle", "group_broadcast", "broadcast"], ""),
}


def group_of(item: Item, span: Span, scope: Scope) -> Group:
    whole = Group.whole(item.dimensions, capacity(scope.unit.kernel_directives), span)
    if item.kind != "sub_group":
        return whole
    span, size = whole.span, _sub_group_size(span, scope)
    first = operators.binary("&", whole.own, operators.unary("-", size, span), span)
    return replace(whole, first=first, size=size, waits_at="fence")


def required_size(kernel: Node, scope: Scope) -> int | None:
    for each in kernel.chunk.annotations_at(kernel.start, kernel["body"].start):
        if each.name.endswith("reqd_sub_group_size") and each.arguments:
            argument = parse_fragment(kernel.chunk, *each.arguments[0])
            with suppress(Unreadable):
                return expressions.integer(argument, scope) if argument else None
    return None


def _sub_group_size(span: Span, scope: Scope) -> ex.Expression:
    """A default that no proof may use: the emulator's are larger. Assumed: a pipeline takes one work-item."""
    kernel = scope.unit.frame.kernel
    if kernel is None:
        return ex.Opaque(INT, span, _SIZE)
    if kernel.sub_group_size:
        return ex.Constant(INT, span.implied, kernel.sub_group_size)
    if _SIZE not in kernel.parameters:
        kernel.parameters[_SIZE] = Parameter(
            Variable(_SIZE, INT, span.implied), span.implied, HostFact(span, 1)
        )
    return ex.Name(INT, span.implied, kernel.parameters[_SIZE].variable)


def sub_group_method(item: Item, name: str, site: CallSite) -> Entity | None:
    group = group_of(item, site.span, site.scope)
    span, all_items = group.span, Group.whole(item.dimensions, 0, site.span).size
    position = operators.binary("-", group.own, group.first, span)

    def in_groups(items: ex.Expression) -> ex.Expression:
        """Its size is a power of two."""
        return operators.binary(">>", items, ex.Builtin(INT, span, "ctz", (group.size,)), span)

    of = UINT if "linear_" in name else ULONG
    match name.replace("linear_", ""):
        case "get_local_id":
            return convert(position, of, site.span)
        case "get_local_range" | "get_max_local_range":
            return convert(group.size, of, site.span)
        case "get_group_id":
            return convert(in_groups(group.own), of, site.span)
        case "get_group_range":
            return convert(in_groups(all_items), of, site.span)
        case "leader":
            return group.leads
        case "barrier":
            return ex.Synchronise(VOID, site.span, "fence")
        case "load" | "store":
            place = operators.subscript(site.pointer(0)[0], position, span)
            return place if name == "load" else operators.assign("", place, site.value(1), span)
    return function(name, item, site)


def function(name: str, item: Item, site: CallSite) -> ex.Expression | None:
    """`site` has the arguments after the group."""
    name = name.removesuffix("_over_group")
    if name not in (*_SHUFFLES, "reduce", "inclusive_scan", "exclusive_scan") and not name.endswith(
        "_of_group"
    ):
        return None
    group = group_of(item, site.span, site.scope)
    span, value = group.span, site.value(0)
    if name in _SHUFFLES:
        return group.exchanged(value, _source(_SHUFFLES[name], item, group, site))
    if name.endswith("_of_group"):
        if len(site) > 1:
            value = _called(site.entity(1), [value], span, site.scope)
        combine = combining(LibraryName("bit_and" if name.startswith("all") else "bit_or"), span, site.scope)
        found = convert(group.combined("reduce", convert(convert(value, BOOL), INT), combine), BOOL)
        return operators.unary("!", found, site.span) if name.startswith("none") else found
    # The operation comes last, but before the initial value of an inclusive scan.
    at = 1 if name == "inclusive_scan" else len(site) - 1
    operation, initial = site.entity(at), site.value(3 - at) if len(site) > 2 else None
    if name == "exclusive_scan" and not initial:
        initial = identity_of(operation, value.type, span)
    return group.combined(name.removesuffix("_scan"), value, combining(operation, span, site.scope), initial)


def _source(symbol: str, item: Item, group: Group, site: CallSite) -> ex.Expression:
    """The position in the group whose value this work-item gets."""
    span = group.span
    if symbol:
        by = site.value(1) if len(site) > 1 else ex.Constant(INT, span, 1)
        moved = operators.binary(symbol, operators.binary("-", group.own, group.first, span), by, span)
        return operators.binary(
            "&", moved, operators.binary("-", group.size, ex.Constant(INT, span, 1), span), span
        )
    if len(site) == 1:
        return ex.Constant(INT, span, 0)
    ids = sycl_work_items.components(sycl_work_items.index(site, 1))
    sizes = sycl_work_items.components(sycl_work_items.whole("local_size", item.dimensions, span))
    return sycl_work_items.row_major(ids, sizes[1 : len(ids)], span)


def _called(function: Entity, arguments: list[Entity], span: Span, scope: Scope) -> ex.Expression:
    site = CallSite(arguments, [span] * len(arguments), span, scope)
    return expressions.as_value(calls.invoke(function, site, span), span, scope)


def combining(operation: Entity, span: Span, scope: Scope) -> Combine:
    return lambda left, right: _called(operation, [left, right], span, scope)


def identity_of(operation: Entity, of: Type, span: Span) -> ex.Expression:
    if known := function_objects.known_identity(operation, of, span):
        return known
    raise Unreadable(span, "the identity of this operation is not known")

"""OpenCL's built-in functions and constants, with Intel's extensions."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from loopsight.ir import expressions as ex
from loopsight.ir.types import BOOL, FLOAT, HALF, INT, UINT, ULONG, VOID, Array, Pointer, Scalar, Type, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.conversions import address_of, convert, shaped_like
from loopsight.lowering.core.entities import ChannelName, Entity, LibraryName, Unreadable, undefined
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.type_names import builtin_type
from loopsight.lowering.cxx import initialisers, templates, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import collectives, function_objects, mathematics
from loopsight.source.positions import Span

_QUERIES = ("global_id", "local_id", "group_id", "global_size", "local_size", "num_groups", "compute_id")
_ATOMICS = "add sub xchg inc dec cmpxchg min max and or xor exchange store"


class OpenCL(Library):
    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        return super().function(callee, site) or call(callee.name, site)


def call(name: str, site: CallSite) -> ex.Expression | None:
    """None if there is no such function."""
    if builtin := mathematics.call(name, site):
        return builtin
    for pattern, lower in _FUNCTIONS:
        if match := pattern.fullmatch(name):
            return lower(match, site)
    return None


def _work_item(match: re.Match[str], site: CallSite) -> ex.Expression:
    query, axis, span = cast(ex.WorkItemQuery, match[1]), site.value(0), site.span
    if (known := fold_integer(axis, site.scope.unit)) is not None:
        return (
            ex.WorkItem(ULONG, span, query, known)
            if 0 <= known < 3
            else ex.Constant(ULONG, span, int("id" not in query))
        )
    chosen: ex.Expression = ex.WorkItem(ULONG, span, query, 2)
    for each in (1, 0):
        is_this = operators.binary("==", axis, ex.Constant(INT, span, each), span)
        chosen = operators.conditional(is_this, ex.WorkItem(ULONG, span, query, each), chosen, span)
    return chosen


def _channel(site: CallSite) -> ChannelName:
    end = site.entity(0)
    if isinstance(end, LibraryName):
        raise undefined(end.name, site.spans[0])
    if isinstance(end, ex.Opaque):
        raise undefined(end.what, end.span)
    if not isinstance(end, ChannelName) or len(end.indices) != len(end.channel.dimensions):
        raise Unreadable(site.spans[0], "a channel is needed here")
    return end


def _read_channel(match: re.Match[str], site: CallSite) -> ex.Expression:
    end = _channel(site)
    success = site.pointer(1)[0] if match[1] else None
    return ex.ChannelRead(end.channel.element, site.span, end.channel, end.indices, success)


def _write_channel(match: re.Match[str], site: CallSite) -> ex.Expression:
    end, blocking = _channel(site), not match[1]
    value = site.value(1, end.channel.element)
    return ex.ChannelWrite(VOID if blocking else BOOL, site.span, end.channel, value, end.indices, blocking)


def _pipe(match: re.Match[str], site: CallSite) -> ex.Expression:
    """These give 0 on success."""
    end, span = _channel(site), site.span
    place = operators.dereference(site.pointer(1)[0], site.spans[1])
    succeeded: ex.Expression = ex.Constant(BOOL, span, 1)
    if match[1] == "write":
        value = convert(place, end.channel.element)
        transfer: ex.Expression = ex.ChannelWrite(
            VOID if end.blocking else BOOL, span, end.channel, value, (), end.blocking
        )
        succeeded = ex.Comma(BOOL, span, (transfer, succeeded)) if end.blocking else transfer
    else:
        read = ex.ChannelRead(end.channel.element, span, end.channel)
        if not end.blocking:
            succeeded = variables.temporary(BOOL, span, site.scope)
            read.success = address_of(succeeded, span)
        succeeded = ex.Comma(BOOL, span, (operators.assign("", place, read, span), succeeded))
    return ex.Conditional(INT, span, succeeded, ex.Constant(INT, span, 0), ex.Constant(INT, span, -1))


def _atomic(match: re.Match[str], site: CallSite) -> ex.Expression:
    pointer, of = site.pointer(0)
    count = {"inc": 0, "dec": 0, "cmpxchg": 2}.get(match[1], 1)
    operands = tuple(site.value(1 + position, of.pointee) for position in range(count))
    return ex.Atomic(
        of.pointee, site.span, "xchg" if match[1] in ("exchange", "store") else match[1], pointer, operands
    )


def _conversion(match: re.Match[str], site: CallSite) -> ex.Expression | None:
    to = builtin_type(match[2])
    if to is None:
        return None
    if match[1] == "as":
        return ex.Reinterpret(to, site.span, site.value(0))
    return mathematics.converted(site.value(0), to, site.span, match[4], saturates=bool(match[3]))


def _vector_access(match: re.Match[str], site: CallSite) -> ex.Expression:
    loads, lanes, span = match[1] == "load", int(match[3] or 1), site.span
    pointer, of = site.pointer(1 if loads else 2)
    element = HALF if match[2] else of.pointee
    if not isinstance(element, Scalar):
        raise Unreadable(pointer.span, "a pointer to scalars is needed here")
    whole = Vector(element, lanes) if lanes > 1 else element
    step = 4 if lanes == 3 and "a_half" in match[0] else lanes
    offset = operators.binary("*", site.value(0 if loads else 1), ex.Constant(INT, span, step), span)
    address = ex.Convert(
        replace(of, pointee=whole), span, ex.Offset(of, span, pointer, offset), implicit=True
    )
    place = ex.Dereference(whole, span, address)
    if loads:
        return convert(place, shaped_like(whole, FLOAT)) if match[2] else place
    return operators.assign("", place, site.value(0), span)


def _requested_unit(match: re.Match[str], site: CallSite) -> ex.Expression:
    pointer, of = site.pointer(0)
    cache_bytes = site.integer(1) if match[2] else 0
    request = ex.UnitRequest(match[1].replace("_", "-"), cache_bytes)  # type: ignore[arg-type]
    place = ex.Dereference(of.pointee, site.span, pointer, request)
    return place if match[3] == "load" else operators.assign("", place, site.value(1), site.span)


def group_copy(site: CallSite, *, is_strided: bool) -> ex.Expression:
    return ex.GroupCopy(INT, site.span, site.pointer(0)[0], site.pointer(1)[0], site.value(2), is_strided)


def register(site: CallSite) -> ex.Expression:
    value = site.value(0)
    return ex.Builtin(value.type, site.span, "fpga_reg", (value,))


def printed(site: CallSite) -> ex.Expression:
    values = [argument for argument in site.arguments if isinstance(argument, ex.Expression)]
    return ex.Print(INT, site.span, tuple(value for value in values if not isinstance(value.type, Array)))


def _number(of: Type, value: int) -> Callable[[re.Match[str], CallSite], ex.Expression]:
    return lambda _, site: ex.Constant(of, site.span, value)


def _vector_step(_: re.Match[str], site: CallSite) -> ex.Expression:
    of = templates.type_of(site.entity(0))
    return ex.Constant(INT, site.span, of.size // of.element.size if isinstance(of, Vector) else 1)


def _whole_bytes(match: re.Match[str], site: CallSite) -> ex.Expression | None:
    """`memcpy`, and `memset` to zero, of a constant size: an assignment of as many elements."""
    if site.scope.unit.frame.on_host or site.scope.unit.dialect == "cpp":
        return None
    (target, of), size, span = site.pointer(0), site.integer(2), site.span
    element = of.pointee if size % max(of.pointee.size, 1) == 0 else Scalar("uint", 8)
    whole = element if size == element.size else Array(element, max(size, 0) // max(element.size, 1))

    def place(pointer: ex.Expression, through: Pointer) -> ex.Expression:
        return ex.Dereference(whole, span, convert(pointer, replace(through, pointee=whole)))

    if match[1] == "set" and site.integer(1) != 0:
        raise Unreadable(span, "`memset` is understood only where it fills with zeros")
    value = place(*site.pointer(1)) if match[1] == "cpy" else initialisers.zero(whole, span)
    return ex.Assign(whole, span, place(target, of), value)


def _work_group(match: re.Match[str], site: CallSite) -> ex.Expression:
    group = collectives.Group.whole(3, collectives.capacity(site.scope.unit.kernel_directives), site.span)
    value, span = site.value(0), group.span
    if match[1] == "broadcast":
        position = site.value(len(site) - 1)
        for axis in reversed(range(len(site) - 2)):
            scaled = operators.binary("*", position, ex.WorkItem(ULONG, span, "local_size", axis), span)
            position = operators.binary("+", scaled, site.value(axis + 1), span)
        return group.exchanged(value, position)
    symbol = {"add": "+", "mul": "*", "all": "&", "any": "|"}.get(match[3] or match[1], match[3])
    value = value if match[3] else convert(convert(value, BOOL), INT)
    initial = function_objects.identity(symbol, value.type, span) if match[2] == "exclusive" else None
    return group.combined(
        match[2] or "reduce", value, partial(function_objects.applied, symbol, span=span), initial
    )


def compare_exchange(
    pointer: ex.Expression, expected: ex.Expression, desired: ex.Expression, span: Span
) -> ex.Expression:
    """Tells whether the old value was the expected one, which it replaces."""
    of = expected.type
    old = ex.Atomic(of, span, "cmpxchg", pointer, (expected, convert(desired, of)))
    return operators.binary("==", expected, operators.assign("", expected, old, span), span)


def _atomic_flag(match: re.Match[str], site: CallSite) -> ex.Expression:
    value = ex.Constant(INT, site.span, int(match[1] != "clear"))
    return convert(ex.Atomic(INT, site.span.implied, "xchg", site.pointer(0)[0], (value,)), BOOL, site.span)


_PATTERNS: dict[str, Callable[[re.Match[str], CallSite], ex.Expression | None]] = {
    rf"get_(?:enqueued_)?({'|'.join(_QUERIES)})": _work_item,
    r"read_channel(_nb)?_(?:intel|altera)": _read_channel,
    r"write_channel(_nb)?_(?:intel|altera)": _write_channel,
    r"(?:work_group_)?barrier": lambda _, site: ex.Synchronise(VOID, site.span, "barrier"),
    r"wait_group_events": lambda _, site: ex.Synchronise(VOID, site.span, "barrier", awaits_copy=True),
    r"(?:read_|write_)?mem_fence|atomic_work_item_fence": lambda _, site: ex.Synchronise(
        VOID, site.span, "fence"
    ),
    r"__fpga_reg": lambda _, site: register(site),
    r"(convert|as)_([a-z]+\d*)(_sat)?(?:_(rt[ezpn]))?": _conversion,
    r"printf": lambda _, site: printed(site),
    rf"atom(?:ic)?_(?:fetch_)?({'|'.join(_ATOMICS.split())})(?:_explicit)?": _atomic,
    r"v(load|store)a?(_half)?(2|3|4|8|16)?(?:_rt[ezpn])?": _vector_access,
    r"__(pipelined|prefetching|burst_coalesced)(_cached)?_(load|store)": _requested_unit,
    r"(read|write)_pipe": _pipe,
    r"async_work_group(_strided)?_copy": lambda match, site: group_copy(site, is_strided=bool(match[1])),
    r"get_(global|local)_linear_id": lambda match, site: collectives.linear_id(match[1], site.span),
    r"work_group_(broadcast|all|any|(?:reduce|scan_(inclusive|exclusive))_(add|mul|min|max))": _work_group,
    r"atomic_compare_exchange_(?:strong|weak)(?:_explicit)?": lambda _, site: compare_exchange(
        site.pointer(0)[0], operators.dereference(site.pointer(1)[0], site.spans[1]), site.value(2), site.span
    ),
    r"atomic_flag_(test_and_set|clear)(?:_explicit)?": _atomic_flag,
    r"atomic_init": lambda _, site: operators.assign(
        "", operators.dereference(site.value(0), site.spans[0]), site.value(1), site.span
    ),
    r"ATOMIC_VAR_INIT": lambda _, site: site.value(0),
    r"get_global_offset": lambda _, site: ex.Builtin(ULONG, site.span, "global_offset", (site.value(0),)),
    r"nan": lambda _, site: ex.Constant(FLOAT, site.span, math.nan),
    r"vec_step": _vector_step,
    r"get_work_dim": lambda _, site: ex.Builtin(UINT, site.span, "work_dim", ()),
    r"prefetch|assert|_Static_assert|__builtin_(?:assume|prefetch|unreachable)": _number(INT, 0),
    r"(?:__builtin_)?mem(cpy|set)": _whole_bytes,
    r"__builtin_expect": lambda _, site: site.value(0),
    r"atomic_load(?:_explicit)?": lambda _, site: operators.dereference(site.value(0), site.span),
    r"to_(?:global|local|private)": lambda _, site: convert(
        site.value(0), Pointer(site.pointer(0)[1].pointee)
    ),
}
_FUNCTIONS = [(re.compile(pattern), lower) for pattern, lower in _PATTERNS.items()]

"""The functions and classes of the C++ and SYCL libraries, by the last component of their names."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from loopsight.ir import expressions as ex
from loopsight.ir.declarations import Directive
from loopsight.ir.types import INT, ULONG, VOID, Pointer, Scalar, Vector, next_power_of_two
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Accessor,
    AtomicReference,
    Braces,
    Buffer,
    Complex,
    Entity,
    Handle,
    Item,
    Library,
    Pack,
    TaskSequence,
    Unreadable,
    ValueArray,
    unknown,
)
from loopsight.lowering.core.predefined import FLOAT_LIMITS
from loopsight.lowering.cxx import (
    call_site,
    calls,
    declarators,
    expressions,
    initialisers,
    objects,
    variables,
)
from loopsight.lowering.hosts import host
from loopsight.lowering.libraries import library_types, value_methods
from loopsight.lowering.libraries.opencl import opencl_library
from loopsight.lowering.libraries.std import tuples
from loopsight.lowering.libraries.sycl import pipes, sycl_kernels, sycl_memory, sycl_work_items
from loopsight.syntax.tree import Node

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite

_ALLOCATORS = {
    "malloc_device": 0,
    "malloc_shared": 0,
    "malloc_host": 0,
    "malloc": 0,
    "aligned_alloc_device": 1,
}
_ALLOCATORS |= {"aligned_alloc_shared": 1, "aligned_alloc_host": 1, "aligned_alloc": 1}
_RANGE_FUNCTIONS = ("size", "data", "begin", "end")
_TAGS = ("integral_constant", "integer_sequence", "index_sequence")
_OPERATOR_OBJECTS = {"plus": "+", "minus": "-", "multiplies": "*", "less": "<", "greater": ">"}


def function(callee: Library, site: CallSite) -> Entity | None:
    """None if there is no such function."""
    if site.scope.unit.dialect == "opencl":
        return opencl_library.call(callee.name, site)
    if callee.owner and (result := _static_member(callee.owner, callee, site)) is not None:
        return result
    if callee.name in _FUNCTIONS:
        return _FUNCTIONS[callee.name](callee, site)
    if callee.name in _ALLOCATORS:
        return _allocation(callee, site)
    if (result := _construct_known(callee, site)) is not None:
        return result
    if site.arguments and (result := _as_method(callee, site)) is not None:
        return result
    if callee.name in ("min", "max") and (result := _extreme(callee, site)) is not None:
        return result
    return opencl_library.call(callee.name, site)


def _static_member(owner: Library, callee: Library, site: CallSite) -> Entity | None:
    if pipes.is_pipe(owner):
        return pipes.transfer(owner, callee.name, site)
    match owner.name, callee.name, owner.arguments:
        case "lsu", "load" | "store", _:
            return sycl_memory.requested(owner, callee.name, site)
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


def construct(of: Library, site: CallSite) -> Entity:
    if (result := _construct_known(of, site)) is not None:
        return result
    unit = site.scope.unit
    if unit.frame.on_host:
        return host.unknown_call(replace(of, arguments=(*of.arguments, *site.arguments)), site)
    if unit.dialect == "cpp" or not unit.frame.evaluated:
        return Handle(of)
    unit.report(unknown(of, site.span))
    return site.value(0) if len(site) == 1 else ex.Opaque(INT, site.span, of.name)


def _construct_known(of: Library, site: CallSite) -> Entity | None:
    if of.name in _TAGS or pipes.is_pipe(of):
        return of
    if of.name in _OPERATOR_OBJECTS:
        return (
            operators.binary(_OPERATOR_OBJECTS[of.name], site.value(0), site.value(1), site.span)
            if site.arguments
            else of
        )
    if site.arguments and (of.name in library_types.POINTERS or of.name == "annotated_arg"):
        return site.entity(0) if of.name == "annotated_arg" else site.pointer(0)[0]
    match of.name:
        case "id" | "range" if site.arguments:
            if len(site) == 1:
                return sycl_work_items.index(site, 0)
            return initialisers.vector(site.values(), Vector(ULONG, len(site)), site.span)
        case "nd_range" if len(site) >= 2:
            return Handle(Library(of.name, (sycl_work_items.index(site, 0), sycl_work_items.index(site, 1))))
        case "array" if site.arguments and not of.arguments:
            if len(site) == 1 and isinstance(site.value(0).type, ValueArray):
                return site.value(0)
            return initialisers.aggregate(site, ValueArray(site.value(0).type, len(site)))
        case "task_sequence" if of.arguments:
            return TaskSequence(of.arguments[0])
        case "buffer":
            return sycl_memory.buffer(of, site)
        case "accessor" | "local_accessor":
            return sycl_memory.accessor(of, None, site)
        case "atomic_ref" | "atomic" if site.scope.unit.frame.kernel and site.arguments:
            return sycl_memory.atomic_reference(of, site)
        case "properties" | "property_list" | "accessor_property_list" | "stream":
            return Handle(replace(of, arguments=tuple(site.arguments)))
    return None


def method(receiver: Entity, called: Library, name: Node, site: CallSite) -> Entity:
    frame = site.scope.unit.frame
    if frame.on_host and called.name in sycl_kernels.LAUNCHES:
        return sycl_kernels.launch(called, name, site)
    result: Entity | None = None
    if isinstance(receiver, ex.Expression):
        result = value_methods.call(receiver, called, site)
    elif isinstance(receiver, Buffer | Accessor | AtomicReference):
        result = sycl_memory.method(receiver, called, site)
    elif isinstance(receiver, TaskSequence):
        result = _task_method(receiver, called.name, site)
    elif isinstance(receiver, Item):
        result = sycl_work_items.method(receiver, called.name, site)
    elif isinstance(receiver, Library):
        result = _static_member(receiver, called, site)
    if result is not None:
        return result
    if frame.on_host:
        return host.unknown_call(called, site)
    if isinstance(receiver, Handle | Library):
        expressions.as_value(receiver, site.span, site.scope)
    elif not (
        isinstance(receiver, ex.Opaque) or any(problem.undefined for problem in site.scope.unit.problems)
    ):
        site.scope.unit.report(Unreadable(name.span, f"the member function `{called.name}` is not known"))
    operands = (receiver, *site.arguments)
    return ex.Opaque(
        INT, site.span, called.name, tuple(each for each in operands if isinstance(each, ex.Expression))
    )


def _allocation(callee: Library, site: CallSite) -> Entity:
    size = site.value(_ALLOCATORS[callee.name])
    if not callee.arguments:
        return ex.Opaque(Pointer(VOID), site.span, "malloc", (size,))
    return ex.Opaque(
        Pointer(declarators.storable(callee.arguments[0], site.span, site.scope)), site.span, "new", (size,)
    )


def _target(callee: Library, site: CallSite) -> Entity:
    if not callee.arguments:
        raise Unreadable(site.span, f"`{callee.name}` needs a type")
    return callee.arguments[0]


def _cast(callee: Library, site: CallSite) -> Entity:
    to, given = _target(callee, site), site.entity(0)
    if isinstance(given, ex.Expression) and given.type == to and not isinstance(to, Scalar):
        return given
    return objects.construct(to, site)


def _reinterpreted(callee: Library, site: CallSite) -> Entity:
    to, value = declarators.storable(_target(callee, site), site.span, site.scope), site.value(0)
    if isinstance(to, Pointer) or isinstance(value.type, Pointer):
        return convert(value, to, site.span)
    return ex.Reinterpret(to, site.span, value)


def _declval(callee: Library, site: CallSite) -> Entity:
    of = _target(callee, site)
    return ex.Opaque(of, site.span, callee.name) if isinstance(of, IR_TYPES) else of


def _swap(_: Library, site: CallSite) -> Entity:
    first, second = (expressions.as_value(site.entity(at), site.span, site.scope) for at in (0, 1))
    kept = variables.temporary(first.type, site.span, site.scope)
    pairs = ((kept, first), (first, second), (second, kept))
    return ex.Comma(VOID, site.span, tuple(operators.assign("", a, b, site.span) for a, b in pairs))


def _run_lambda(callee: Library, site: CallSite) -> Entity:
    result = calls.invoke(site.entity(0), replace(site, arguments=[], spans=[]), site.span)
    if isinstance(result, ex.Call) and callee.name.startswith("fpga_loop_fuse"):
        depth = library_types.integer_at(callee.arguments, 0, site.span, 1)
        result.function.body.directives = (Directive(callee.name.removeprefix("fpga_"), (depth,), site.span),)
    return result


def _of_bits(callee: Library, site: CallSite) -> Entity:
    number = site.integer(0)
    return ex.Constant(
        ULONG, site.span, number.bit_length() if callee.name == "bit_width" else next_power_of_two(number)
    )


def _as_method(callee: Library, site: CallSite) -> Entity | None:
    """Such as `std::size(a)`, `std::conj(z)` and `atomic_fetch_add(a, 1)`, which are members as well."""
    first, rest = site.entity(0), replace(site, arguments=site.arguments[1:], spans=site.spans[1:])
    if isinstance(first, AtomicReference):
        return sycl_memory.method(first, Library(callee.name.removeprefix("atomic_")), rest)
    if isinstance(first, ex.Expression) and (
        isinstance(first.type, Complex) or callee.name in _RANGE_FUNCTIONS
    ):
        return value_methods.call(first, callee, rest)
    return None


def _extreme(callee: Library, site: CallSite) -> Entity | None:
    """`min` and `max`, which may be given a type, or a list in braces."""
    if len(site) == 1 and isinstance(listed := site.entity(0), Braces):
        site = call_site.CallSite.of(listed.node.children, site.span, listed.scope)
    elif len(site) != 2:
        return None
    of = callee.arguments[0] if callee.arguments and isinstance(callee.arguments[0], Scalar) else None
    result = site.value(0, of)
    for position in range(1, len(site)):
        pair = replace(site, arguments=[result, site.value(position, of)], spans=[site.span] * 2)
        result = opencl_library.call(callee.name, pair) or result
    return result


def _task_method(task: TaskSequence, name: str, site: CallSite) -> Entity | None:
    """The function is read as if it were called where it is started."""
    if name != "async":
        return task.result or ex.Comma(VOID, site.span, ()) if name == "get" else None
    if kernel := site.scope.unit.frame.kernel:
        kernel.starts_tasks = True
    result = calls.invoke(task.function, site, site.span)
    if not isinstance(result, ex.Expression) or result.type == VOID:
        return result
    task.result = task.result or variables.temporary(result.type, site.span, site.scope)
    return operators.assign("", task.result, result, site.span)


def _pointer(_: Library, site: CallSite) -> Entity:
    return site.pointer(0)[0]


_FUNCTIONS: dict[str, Callable[[Library, CallSite], Entity]] = {
    **dict.fromkeys(["static_cast", "const_cast", "dynamic_cast"], _cast),
    **dict.fromkeys(["reinterpret_cast", "bit_cast"], _reinterpreted),
    **dict.fromkeys(["forward", "move", "ref", "cref", "as_const"], lambda _, site: site.entity(0)),
    **dict.fromkeys(["make_ptr", "address_space_cast"], _pointer),
    **dict.fromkeys(["fpga_loop_fuse", "fpga_loop_fuse_independent", "math_dsp_control"], _run_lambda),
    "declval": _declval,
    "swap": _swap,
    "get": lambda callee, site: tuples.get(callee, site),
    "tie": lambda _, site: Pack(tuple(site.arguments)),
    **dict.fromkeys(["bit_width", "bit_ceil"], _of_bits),
    **dict.fromkeys(
        ["group_local_memory", "group_local_memory_for_overwrite"],
        lambda callee, site: sycl_memory.group_memory(callee, site),
    ),
    **dict.fromkeys(["make_pair", "make_tuple"], lambda callee, site: tuples.make(callee, site)),
    "fpga_reg": lambda _, site: opencl_library.register(site),
    "group_barrier": lambda _, site: ex.Synchronise(VOID, site.span, "barrier"),
    "atomic_fence": lambda _, site: ex.Synchronise(VOID, site.span, "fence"),
}

"""SYCL's functions and classes, and the host code around its kernels."""

import re
from dataclasses import replace

from loopsight.ir import expressions as ex
from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.types import FLOAT, INT, ULONG, VOID, Type, Vector
from loopsight.lowering.core import entities as en
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import AnyType, Entity, Handle, LibraryName
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, declarators, initialisers, overloads, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import captures, effects, host
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.opencl import opencl_library
from loopsight.lowering.libraries.sycl import (
    groups,
    hierarchy,
    pipes,
    placement,
    reductions,
    sycl_kernels,
    sycl_memory,
    sycl_work_items,
    tasks,
)
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

_OWN_ITEM = re.compile(r"(?:this|get)_(nd_item|item|(?:work_|sub_)?group)")


class Sycl(Library):
    def named(self, name: LibraryName, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
        if name.name in ("fpga_mem", "fpga_datapath") and name.arguments:
            return placement.placed(name, span, scope)
        return pipes.canonical(name) if pipes.is_pipe(name) else super().named(name, owner, span, scope)

    def decomposed(self, of: Entity) -> tuple[str, en.Arguments]:
        is_pipe = isinstance(of, LibraryName) and pipes.is_pipe(of)
        name, arguments = super().decomposed(of)
        return name, (*arguments, *pipes.DEFAULTS[len(arguments) - 2 :]) if is_pipe else arguments

    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        if site.arguments and isinstance(item := site.entity(0), en.Item):
            if callee.name == "group_barrier" and item.kind == "sub_group":
                return ex.Synchronise(VOID, site.span, "fence")
            if collective := groups.function(callee.name, item, site.rest()):
                return collective
        if callee.owner and (result := _static_member(callee.owner, callee.name, site)):
            return result
        match callee.name:
            case "make_ptr" | "address_space_cast":
                return site.pointer(0)[0]
            case "fpga_loop_fuse" | "fpga_loop_fuse_independent" | "math_dsp_control":
                return _run_lambda(callee, site)
            case "group_local_memory" | "group_local_memory_for_overwrite":
                return sycl_memory.group_memory(callee, site)
            case _ if (own := _OWN_ITEM.fullmatch(callee.name)) and not site.arguments:
                dimensions = library_types.integer_at(callee.arguments, 0, site.span, 3)
                return en.Item(own[1].removeprefix("work_"), dimensions)
            case "reduction" if site.scope.unit.frame.on_host:
                return reductions.reduction(site)
            case "fpga_reg":
                return opencl_library.register(site)
            case "group_barrier" | "atomic_fence":
                return ex.Synchronise(VOID, site.span, "fence" if "fence" in callee.name else "barrier")
        result = None
        if site.arguments and isinstance(first := site.entity(0), en.AtomicReference):
            result = sycl_memory.method(first, LibraryName(callee.name.removeprefix("atomic_")), site.rest())
        return result or super().function(callee, site)

    def construct(self, of: LibraryName, site: CallSite) -> Entity | None:
        match of.name:
            case "annotated_arg" if site.arguments:
                return site.entity(0)
            case "id" | "range" if len(site) == 1:
                return sycl_work_items.index(site, 0)
            case "id" | "range" if site.arguments:
                return initialisers.vector(site.values(), Vector(ULONG, len(site)), site.span)
            case "nd_range" if len(site) >= 2:
                ranges = (sycl_work_items.components(sycl_work_items.index(site, at)) for at in (0, 1))
                sides = (en.Pack(tuple(effects.kept(side, site.scope) for side in each)) for each in ranges)
                return Handle(LibraryName(of.name, tuple(sides)))
            case "task_sequence" if of.arguments:
                return tasks.declared(of, site)
            case "private_memory" if of.arguments:
                return hierarchy.private_memory(of.arguments[0], site)
            case "specialization_id":
                return Handle(
                    replace(of, arguments=of.arguments or tuple(each.type for each in site.values()))
                )
            case "buffer":
                return sycl_memory.buffer(of, site)
            case "accessor" | "local_accessor":
                return sycl_memory.accessor(of, None, site)
            case "atomic_ref" | "atomic" if site.scope.unit.frame.kernel and site.arguments:
                return sycl_memory.atomic_reference(of, site)
            case "properties" | "property_list" | "accessor_property_list" | "stream":
                return Handle(replace(of, arguments=tuple(site.arguments)))
        return of if pipes.is_pipe(of) else super().construct(of, site)

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        match receiver:
            case _ if site.scope.unit.frame.on_host and called.name in sycl_kernels.LAUNCHES:
                return sycl_kernels.launch(called, name, site)
            case en.Buffer() | en.Accessor() | en.AtomicReference():
                return sycl_memory.method(receiver, called, site)
            case en.TaskSequence():
                return tasks.method(receiver, called.name, site)
            case reductions.Reducer():
                return reductions.operation(receiver, called.name, site)
            case Handle() if called.name == "get_specialization_constant":
                return _specialization_constant(called, name, site)
            case en.Item(kind="group") if called.name == "parallel_for_work_item":
                return hierarchy.for_work_items(receiver, site)
            case en.Item(kind="sub_group"):
                return groups.sub_group_method(receiver, called.name, site)
            case en.Item():
                return sycl_work_items.method(receiver, called.name, site)
            case LibraryName() if result := _static_member(receiver, called.name, site):
                return result
        return super().method(receiver, called, name, site)

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        match symbol, site.entity(0):
            case _, reductions.Reducer() as reducer:
                return reductions.operation(reducer, symbol, site.rest())
            case "()", hierarchy.PrivateMemory(place=place):
                return replace(place, span=site.span)
            case "++" | "--", en.AtomicReference() as atomic:
                return sycl_memory.atomic_update(atomic, symbol[0], ex.Constant(INT, site.span, 1), site.span)
            case _, en.AtomicReference() as atomic if symbol[-1] == "=" and symbol[:-1] not in (
                "=",
                "!",
                "<",
                ">",
            ):
                return sycl_memory.atomic_update(atomic, symbol[:-1], site.scalar(1), site.span)
            case "[]", (en.Accessor() | en.PartialSubscript()) as base:
                index = (
                    sycl_work_items.index(site, 1)
                    if isinstance(site.entity(1), en.Braces)
                    else site.scalar(1)
                )
                return sycl_memory.subscript(base, index, site.spans[0], site.span, site.scope)
            case "[]", Handle() as unknown if pointer := captures.untyped(
                unknown, site.spans[0], site.scope, FLOAT
            ):
                index = sycl_work_items.components(sycl_work_items.index(site, 1))[-1]
                return operators.subscript(pointer, index, site.span)
            case "=", en.Accessor() as target if isinstance(given := site.entity(1), en.Accessor):
                return sycl_memory.reassigned(target, given)
            case "[]", en.Buffer() as buffer:
                return buffer
            case "[]", en.Item() as item:
                return sycl_work_items.method(item, "get_id", site.rest()) or site.value(0)
            case "[]", ex.Expression() as own if own.type == ULONG and not isinstance(
                own.type, en.ExactInteger
            ):
                if isinstance(axis := site.entity(1), ex.Constant) and axis.value == 0:  # Of an `id<1>`.
                    return own
        return super().operator(symbol, site)

    def value(self, entity: Entity, span: Span, scope: Scope, *, whole: bool = False) -> ex.Expression | None:
        match entity:
            case en.Item():
                return sycl_work_items.own_id(entity, span)
            case en.Accessor():
                return (sycl_memory.storage if whole else sycl_memory.as_value)(entity, span, scope)
            case en.AtomicReference():
                return operators.dereference(entity.pointer, span)
            case Handle():
                return captures.untyped(entity, span, scope)
        return captures.host_value(entity, span, scope) if isinstance(entity, en.HostValue) else None

    def converted(self, unknown: Handle, to: Type, span: Span, scope: Scope) -> ex.Expression | None:
        return captures.captured_as(unknown, to, span, scope)

    def variable(self, what: variables.Declared, given: Entity | None, scope: Scope) -> Entity | None:
        if scope.unit.frame.on_host and "constexpr" not in what.qualified.words:
            return captures.host_variable(what, given, scope)
        if isinstance(given, en.TaskSequence) and not what.qualified.reference:
            given.name, given.starts.span, given.results.span = (
                what.name,
                what.span.implied,
                what.span.implied,
            )
        if isinstance(given, ex.Expression):
            sycl_memory.name_group_memory(given, what.name, what.span)
        return super().variable(what, given, scope)

    def alias(self, of: AnyType, name: str, span: Span, scope: Scope) -> AnyType:
        return pipes.aliased(of, name, span, scope)

    def host_call(
        self, callee: overloads.ResolvedOverload | LibraryName, receiver: Entity | None, site: CallSite
    ) -> Entity | None:
        if not site.scope.unit.frame.on_host:
            return None
        if isinstance(callee, LibraryName):
            return host.unknown_call(callee, site)
        return host.call(callee, receiver, site)

    def host_body(self, routine: en.Routine, scope: Scope) -> None:
        host.run_body(routine, routine.node.span, scope)


def _static_member(owner: LibraryName, name: str, site: CallSite) -> Entity | None:
    if owner.name == "lsu" and name in ("load", "store"):
        return sycl_memory.requested(owner, name, site)
    return pipes.transfer(owner, name, site) if pipes.is_pipe(owner) else None


def _run_lambda(callee: LibraryName, site: CallSite) -> Entity:
    result = calls.invoke(site.entity(0), replace(site, arguments=[], spans=[]), site.span)
    if isinstance(result, ex.Call) and callee.name.startswith("fpga_loop_fuse"):
        depth = library_types.integer_at(callee.arguments, 0, site.span, 1)
        result.function.body.directives = (Directive(callee.name.removeprefix("fpga_"), (depth,), site.span),)
    return result


def _specialization_constant(called: LibraryName, name: Node, site: CallSite) -> Entity | None:
    """A kernel that is compiled ahead of time gets it as an argument."""
    kernel, identifier = site.scope.unit.frame.kernel, next(iter(called.arguments), None)
    if not (kernel and isinstance(identifier, Handle) and identifier.of.arguments):
        return None
    written, span = name.text.rpartition("<")[2].strip("> "), site.span.implied
    variable = Variable(written, declarators.storable(identifier.of.arguments[0], span, site.scope), span)
    given = ex.Opaque(variable.type, span, "input")
    return captures.named(captures.parameter(kernel, identifier, variable, span, given).variable, site.span)

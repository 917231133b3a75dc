"""Pointers and containers that hold a host's objects, buffers and queues.

The thing itself stands for a pointer to it. Where it is not sure which thing is meant, only its type is kept.
"""

from dataclasses import replace

from loopsight.ir.expressions import Constant, Expression, Opaque
from loopsight.ir.types import BOOL, INT, ULONG, Array, Pointer
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Buffer,
    Entity,
    Handle,
    LibraryName,
    Object,
    Record,
)
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, objects, records
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import effects
from loopsight.lowering.libraries.sycl import sycl_memory
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

_ELEMENT_AT = dict.fromkeys(["vector", "array", "deque", "list", "optional"], 0) | {
    "map": 1,
    "unordered_map": 1,
}
"""Which template argument is the type of the elements."""
_GIVE_AN_ELEMENT = ("[]", "*", "at", "front", "back", "value")
_MAKERS = ("make_shared", "make_unique")


class Holders(Library):
    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        match callee.name, site.arguments if site.scope.unit.frame.on_host else None:
            case "swap", [Object() as first, Object() as second]:
                effects.forget([first, second], site.span, site.scope)
                return first
            case name, list() if name in _MAKERS and callee.arguments:
                return _made(callee.arguments[0], site)
        return super().function(callee, site)

    def construct(self, of: LibraryName, site: CallSite) -> Entity | None:
        if of.name == "pointer" and of.arguments:
            return sycl_memory.any_buffer(of.arguments[0], site)
        if (
            of.name in declarators.SMART_POINTERS
            and site.arguments
            and not isinstance(site.entity(0), Expression)
        ):
            return site.entity(0)
        return super().construct(of, site)

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        if not site.scope.unit.frame.on_host:
            return super().method(receiver, called, name, site)
        match receiver, called.name:
            case Buffer() | Object(), "get" if not site.arguments:
                return replace(receiver, kind="pointer") if isinstance(receiver, Object) else receiver
            case Buffer() | Object(), "reset" | "emplace":
                given = [*site.arguments, Constant(Pointer(BOOL), site.span, 0)]
                return self.operator("=", replace(site, arguments=[receiver, given[0]]))
            case Handle(), "emplace_back" | "emplace" if isinstance(of := _element_type(receiver), Record):
                return objects.construct(of, site)  # Its constructor may launch.
            case Handle(), giving if giving in _GIVE_AN_ELEMENT and (
                found := element(receiver, site.span, site.scope)
            ):
                return found
            case Handle(), "get_access" if found := element(receiver, site.span, site.scope):  # Through `->`.
                receiver = found
        return super().method(receiver, called, name, site)

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        match symbol, site.arguments if site.scope.unit.frame.on_host else ():
            case "=", [Object(kind="null" | "pointer") as pointer, given]:
                return _point(pointer, given, site)
            case "=", [Handle(of=LibraryName(name="pointer")) as pointer, Handle() as given]:
                handles = site.scope.unit.host.handles
                pointer.of, handles[pointer] = given.of, handles.setdefault(given, (len(handles), ""))
                return pointer
            case "*", [Buffer() as buffer]:
                return replace(buffer, is_dereferenced=True)
            case "!" | "==" | "!=", [Buffer() | Object(kind="null" | "pointer"), *_]:
                return Opaque(BOOL, site.span, "input")
            case _, [Handle() as holder, *_] if symbol in _GIVE_AN_ELEMENT and (
                found := element(holder, site.span, site.scope)
            ):
                return found
        return super().operator(symbol, site)


def _made(of: Entity, site: CallSite) -> Entity:
    if isinstance(of, IR_TYPES) and not records.record_of(of, site.scope):
        is_array = isinstance(of, Array)
        count = site.value(0, ULONG) if is_array else Constant(INT, site.span, 1)
        return Opaque(Pointer(of.element if isinstance(of, Array) else of), site.span, "new", (count,))
    made = objects.construct(of, site)
    return replace(made, kind="pointer") if isinstance(made, Object) else made


def _point(pointer: Object, given: Entity, site: CallSite) -> Entity:
    """Code that was lowered with its old target may run again with the new one, and the other way round."""
    if pointer.kind == "pointer":
        effects.forget([pointer, given], site.span, site.scope)
    if isinstance(given, Object):
        pointer.record, pointer.fields, pointer.kind = given.record, given.fields, "pointer"
    return pointer


def _element_type(holder: Handle) -> Entity | None:
    at = _ELEMENT_AT.get(holder.of.name, len(holder.of.arguments))
    of = holder.of.arguments[at] if at < len(holder.of.arguments) else None
    is_pointer = isinstance(of, LibraryName) and of.name in declarators.SMART_POINTERS
    return of.arguments[0] if isinstance(of, LibraryName) and is_pointer else of


def element(holder: Handle, span: Span, scope: Scope) -> Entity | None:
    """Any one of them."""
    of = _element_type(holder)
    if isinstance(of, Record):
        return objects.unknown(of, span, scope)
    if isinstance(of, LibraryName) and of.name in _ELEMENT_AT:
        return Handle(of)
    return sycl_memory.any_buffer(of, CallSite([], [], span, scope)) if of else None

"""Queues, command groups, events and copies, as operations of the runtime in the host code's IR."""

import re
from collections.abc import Iterable
from dataclasses import replace

from loopsight.ir import expressions as ex
from loopsight.ir.design import RUNTIME
from loopsight.ir.statements import Evaluate
from loopsight.ir.types import BOOL, INT, ULONG, VOID, Array, Container, Pointer, Struct, Type
from loopsight.lowering.core import entities as en
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert, decayed, is_place
from loopsight.lowering.core.entities import IR_TYPES, Entity, Handle, LibraryName
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, expressions, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import effects
from loopsight.lowering.libraries import value_methods
from loopsight.lowering.libraries.sycl.sycl_kernels import LAUNCHES
from loopsight.lowering.libraries.sycl.sycl_memory import options_of
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

EVENT = Pointer(Struct("event", (), 1, 1))
COMMAND_WORDS = frozenset([*LAUNCHES, "submit", "memcpy", "get_access", "get_host_access", "host_accessor"])
_HANDLER = LibraryName("handler")
_MEMORY = Pointer(VOID)
_ON_DEVICE = re.compile(r"(?:malloc|aligned_alloc)_(?:device|shared)")
_ACTIONS = (*LAUNCHES, "memcpy", "copy", "memset", "fill", "ext_oneapi_submit_barrier", "submit_barrier")
_DISCARDS = {"no_init", "noinit", "discard_write", "discard_read_write"}


class SyclHost(Library):
    def named(self, name: LibraryName, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
        return (
            EVENT if name.name == "event" and not name.arguments else super().named(name, owner, span, scope)
        )

    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        if not site.scope.unit.frame.on_host:
            return super().function(callee, site)
        match callee.name, site.arguments:
            case "wait" | "wait_and_throw", [events]:
                return _emit("wait", site, *_events(events, site))
            case "swap", [en.Buffer() as first, en.Buffer() as second]:
                kept = _copied(first, site.scope)
                return _rebind(first, second, site) and _rebind(second, kept, site)
        made = super().function(callee, site)
        if (
            _ON_DEVICE.fullmatch(callee.name)
            and isinstance(made, ex.Opaque)
            and isinstance(made.type, Pointer)
        ):
            size = _bytes(made.operands[0], made.type.pointee)
            return ex.Opaque(
                made.type, made.span, made.what, (*made.operands, _operation("buffer", site.span, size))
            )
        return made

    def construct(self, of: LibraryName, site: CallSite) -> Entity | None:
        made = super().construct(of, site)
        if not site.scope.unit.frame.on_host:
            return made
        first = site.arguments[0] if site.arguments else None
        if isinstance(made, en.Buffer) and not isinstance(first, en.Buffer):
            made.handle = _managed(made, site)
        elif isinstance(first, en.Buffer) and of.name in ("accessor", "host_accessor"):
            _access(first, made, of, site)
            return made or Handle(of)
        return made

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        if not site.scope.unit.frame.on_host:
            return super().method(receiver, called, name, site)
        match receiver, called.name, site.arguments:
            case en.Buffer(), "get_access" | "get_host_access", _:
                made = super().method(receiver, called, name, site)
                _access(receiver, made, called, site)
                return made or Handle(called)
            case en.Buffer(handle=ex.Expression() as handle), "set_write_back" | "set_final_data", given:
                return _emit(
                    "final",
                    site,
                    handle,
                    site.value(0) if given else _flag(called.name == "set_write_back", site),
                )
            case ex.Expression(), "wait" | "wait_and_throw" | "get_profiling_info", [] if (
                receiver.type == EVENT
            ):
                return _emit("wait", site, receiver)
            case Handle(), "wait" | "wait_and_throw", []:
                return _emit("wait", site, _queue(receiver, site))
            case Handle(), "depends_on", [events]:
                return _emit("depends", site, *_events(events, site))
            case Handle(), "submit", [en.Closure() as group, *_]:
                _emit("submit", site, _queue(receiver, site))
                calls.invoke(group, replace(site, arguments=[Handle(_HANDLER)], spans=[site.span]), site.span)
                return effects.kept(_operation("submitted", site.span, of=EVENT), site.scope)
            case _, action, _ if action in LAUNCHES or (action in _ACTIONS and isinstance(receiver, Handle)):
                return self._shortcut(receiver, called, name, site)
        return super().method(receiver, called, name, site)

    def _shortcut(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity:
        """An action of a handler; or of a queue, which makes a command group for it."""
        is_group = not (isinstance(receiver, Handle) and receiver.of is _HANDLER)
        if is_group:
            _emit("submit", site, _queue(receiver, site))
        for each in site.arguments:
            if _is_events(each, site):
                _emit("depends", site, *_events(each, site))
        if called.name in LAUNCHES:
            super().method(receiver, called, name, site)
        elif "barrier" in called.name:
            _emit("marker", site, _flag(True, site))
        else:
            _emit("copy", site, *_copy(called.name, site))
        return (
            effects.kept(_operation("submitted", site.span, of=EVENT), site.scope) if is_group else receiver
        )

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        match symbol, site.arguments if site.scope.unit.frame.on_host else ():
            case "=", [en.Buffer() as target, given]:
                return _rebind(target, given, site)
            case "[]", [en.Buffer() as any_of_them, _]:
                return replace(any_of_them, handle=None)
            case "[]", [Handle() as unknown, _]:
                return unknown
        return super().operator(symbol, site)

    def unread(self, node: Node, scope: Scope) -> None:
        if scope.unit.frame.on_host:
            effects.may_change([node], node.span, scope)

    def variable(self, what: variables.Declared, given: Entity | None, scope: Scope) -> Entity | None:
        if isinstance(given, en.Buffer) and scope.unit.frame.on_host and not what.qualified.reference:
            given = replace(_copied(given, scope), pointee=given if what.qualified.indirect else None)
            if given.handle and not (what.is_passed or what.qualified.indirect):
                owned = _operation("owned", what.span, given.handle, _text(what.name, what.span))
                effects.emit(Evaluate(what.span, owned), scope)
        made = super().variable(what, given, scope)
        if isinstance(handle := made or given, Handle):
            scope.unit.host.handles.setdefault(handle, (len(scope.unit.host.handles), what.name))
        return made


def _operation(name: str, span: Span, *operands: ex.Expression, of: Type = _MEMORY) -> ex.Expression:
    return ex.Opaque(of, span, RUNTIME + name, operands)


def _emit(name: str, site: CallSite, *operands: ex.Expression) -> Entity:
    effects.emit(Evaluate(site.span, _operation(name, site.span, *operands)), site.scope)
    return Handle(LibraryName(name))


def _flag(truth: bool, site: CallSite) -> ex.Expression:
    return ex.Constant(BOOL, site.span, int(truth))


def _text(text: str, span: Span) -> ex.Expression:
    return ex.Constant(_MEMORY, span, 0, text)


def _unknown(span: Span) -> ex.Expression:
    return ex.Opaque(_MEMORY, span, "input")


def _bytes(count: ex.Expression, element: Entity) -> ex.Expression:
    if not isinstance(element, IR_TYPES):
        return _unknown(count.span)
    return operators.binary(
        "*", convert(count, ULONG), ex.Constant(ULONG, count.span, element.size), count.span
    )


def _queue(queue: Entity, site: CallSite) -> ex.Expression:
    """Queues are told apart while lowering. One that is not seen to be made may be in order or not."""
    if not isinstance(queue, Handle):
        return _unknown(site.span)
    handles = site.scope.unit.host.handles
    key, name = handles.setdefault(queue, (len(handles), ""))
    is_ordered = "in_order" in options_of([queue])
    order = _flag(is_ordered, site) if queue.of.name == "queue" else _unknown(site.span)
    return _operation("queue", site.span, order, ex.Constant(INT, site.span, key), _text(name, site.span))


def _is_events(entity: Entity, site: CallSite) -> bool:
    if isinstance(entity, en.Braces) and entity.node.children:
        entity = CallSite.of(entity.node.children[:1], site.span, entity.scope).entity(0)
    return isinstance(entity, ex.Expression) and entity.type in (EVENT, Container(EVENT))


def _events(entity: Entity, site: CallSite) -> tuple[ex.Expression, ...]:
    """One event, or a pointer to some and their number."""
    if isinstance(entity, en.Braces):
        listed = CallSite.of(entity.node.children, site.span, entity.scope)
        count = ex.Constant(INT, site.span, len(listed))
        return ex.Opaque(Container(EVENT), site.span, "vector", (count, *listed.values())), count
    if not isinstance(entity, ex.Expression):
        return (_unknown(site.span),)
    if isinstance(entity.type, Container | Array):
        return decayed(entity), value_methods.length(entity, site.span)
    return (entity,)


def _managed(buffer: en.Buffer, site: CallSite) -> ex.Expression:
    span, pointers = site.span, [each for each in site.arguments[:2] if _is_memory(each)]
    count = operators.reduced("*", list(buffer.extents), span)
    if len(pointers) == 2:  # Iterators, to which nothing is written back.
        count = operators.binary("-", site.value(1), site.value(0), span)
    first = site.arguments[0] if site.arguments else None
    # What was not understood may be data, or else the range.
    has_data = _unknown(span) if isinstance(first, Handle | en.Object) else _flag(bool(pointers), site)
    host = site.value(0) if pointers else _unknown(span)
    is_const = isinstance(host.type, Pointer) and host.type.const
    writes_back = _flag(False, site) if len(pointers) == 2 or is_const else has_data
    return effects.kept(
        _operation(
            "managed",
            span,
            _bytes(count, buffer.element),
            has_data,
            host,
            writes_back,
            _bank(site.arguments, site),
        ),
        site.scope,
    )


def _bank(properties: Iterable[Entity], site: CallSite) -> ex.Expression:
    """That of `mem_channel`; or 0."""
    pending = list(properties)
    for each in pending:
        if isinstance(each, en.Braces):
            pending += CallSite.of(each.node.children, site.span, each.scope).arguments
        elif isinstance(each, Handle) and each.of.name == "mem_channel" and each.of.arguments:
            return expressions.as_value(each.of.arguments[0], site.span, site.scope)
        elif isinstance(each, Handle):
            pending += each.of.arguments
    return _flag(False, site)


def _is_memory(entity: Entity) -> bool:
    return isinstance(entity, ex.Expression) and isinstance(entity.type, Pointer | Array)


def _copied(buffer: en.Buffer, scope: Scope) -> en.Buffer:
    extents = tuple(effects.kept(each, scope) for each in buffer.extents)
    return en.Buffer(buffer.element, extents, buffer.handle and effects.kept(buffer.handle, scope))


def _rebind(target: en.Buffer, given: Entity, site: CallSite) -> Entity:
    span = site.span
    if target.is_dereferenced:
        effects.forget([target.pointee], span, site.scope)
    if not (isinstance(given, en.Buffer) and len(given.extents) == len(target.extents)):
        effects.forget([target], span, site.scope)
        return target
    for place, value in zip((*target.extents, target.handle), (*given.extents, given.handle), strict=True):
        if place and is_place(place):
            effects.emit(
                Evaluate(span, operators.assign("", place, value or _unknown(span), span)), site.scope
            )
    return target


def _access(buffer: en.Buffer, made: Entity | None, kind: LibraryName, site: CallSite) -> None:
    options = {*options_of(kind.arguments), *options_of(site.arguments)}
    on_host = (
        "host" in kind.name
        or "host_buffer" in options
        or (kind.name == "get_access" and "handler" not in options)
    )
    handle = buffer.handle or _unknown(site.span)
    if isinstance(made, en.Accessor):
        made.buffer = handle
    flags = (
        on_host,
        options.isdisjoint(_DISCARDS),
        options.isdisjoint(["read", "read_only", "read_constant"]),
    )
    _emit("access", site, handle, *(_flag(each, site) for each in flags))


def _copy(action: str, site: CallSite) -> tuple[ex.Expression, ...]:
    """Its target, its source and its bytes."""
    span, first = site.span, site.entity(0)

    def memory(position: int) -> ex.Expression:
        given = site.entity(position)
        if isinstance(given, en.Accessor):
            return given.buffer or _unknown(span)
        return decayed(expressions.as_value(given, span, site.scope))

    if accessor := next((each for each in site.arguments[:2] if isinstance(each, en.Accessor)), None):
        size = _bytes(operators.reduced("*", list(accessor.extents), span), accessor.element)
    elif action.startswith("mem"):
        size = site.value(2)
    else:
        of = decayed(first).type if isinstance(first, ex.Expression) else None
        size = _bytes(site.value(2), of.pointee if isinstance(of, Pointer) else _HANDLER)
    target, source = {"copy": (1, 0), "memcpy": (0, 1)}.get(action, (0, 0))
    return memory(target), memory(source), size

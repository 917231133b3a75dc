"""A `std::vector` of buffers, as a vector of their handles, so that a run can tell which one is used."""

from dataclasses import replace

from loopsight.ir import expressions as ex
from loopsight.ir.statements import Evaluate
from loopsight.ir.types import VOID, Container, Pointer
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import Buffer, Entity, Handle, LibraryName
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import objects, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import effects
from loopsight.lowering.libraries import value_methods
from loopsight.syntax.tree import Node

_HANDLES = Container(Pointer(VOID))


class BufferLists(Library):
    def variable(self, what: variables.Declared, given: Entity | None, scope: Scope) -> Entity | None:
        made = super().variable(what, given, scope)
        match made:
            case Handle(
                of=LibraryName(name="vector", arguments=(LibraryName(name="buffer") as element,))
            ) if given:
                handles = effects.kept(ex.Opaque(_HANDLES, what.span, "vector"), scope)
                made.of = replace(made.of, arguments=(element, handles))
        return made

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        if not (isinstance(receiver, Handle) and (handles := _handles(receiver, site))):
            return super().method(receiver, called, name, site)
        if called.name in ("push_back", "emplace_back"):
            added = objects.construct(receiver.of.arguments[0], site)
            handle = added.handle if isinstance(added, Buffer) else None
            given = replace(site, arguments=[handle or ex.Opaque(_HANDLES.pointee, site.span, "input")])
            effects.emit(
                Evaluate(site.span, value_methods.call(handles, called, given) or handles), site.scope
            )
            return added
        if called.name == "size":
            return value_methods.length(handles, site.span)
        found = super().method(receiver, called, name, site)
        if isinstance(found, Buffer) and called.name in ("at", "front", "back"):
            return replace(found, handle=value_methods.call(handles, called, site))
        if called.name != "reserve":
            effects.forget([handles], site.span, site.scope)
        return found

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        found, handles = super().operator(symbol, site), _handles(site.entity(0), site)
        if handles and symbol == "[]" and isinstance(found, Buffer):
            return replace(found, handle=operators.subscript(handles, site.scalar(1), site.span))
        if handles:
            effects.forget([handles], site.span, site.scope)
        return found


def _handles(holder: Entity, site: CallSite) -> ex.Expression | None:
    last = holder.of.arguments[-1] if isinstance(holder, Handle) and holder.of.arguments else None
    return (
        last
        if isinstance(last, ex.Name) and last.type == _HANDLES and site.scope.unit.frame.on_host
        else None
    )

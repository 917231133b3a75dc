"""Calls in an OpenCL host program that neither it nor the API's description defines."""

import re
from dataclasses import replace

from loopsight.ir import expressions as ex
from loopsight.ir.design import RUNTIME, UNREAD
from loopsight.ir.statements import Evaluate
from loopsight.ir.types import INT, VOID, Container, Pointer, Scalar, Struct
from loopsight.lowering.core.conversions import address_of, decayed, is_place
from loopsight.lowering.core.entities import Closure, Entity, Handle, LibraryName, Object, Overloads, Text
from loopsight.lowering.core.library import Library
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, expressions, members, objects, overloads
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import effects
from loopsight.syntax.tree import Node

_OPERATION = "__runtime_"
_STARTS_A_THREAD = {"thread": 0, "async": 0, "pthread_create": 2}
"""With the position of its function."""
_CREATES = re.compile(r"clCreate\w+|createProgramFromBinary")
_SUCCEEDS = re.compile(r"cl[A-Z]\w+")


class OpenCLHost(Library):
    def __init__(self, *, has_references: bool) -> None:
        self._has_references = has_references

    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        if callee.name.startswith(_OPERATION):
            return ex.Opaque(
                INT, site.span, RUNTIME + callee.name.removeprefix(_OPERATION), tuple(site.values())
            )
        if (
            callee.name in ("make_unique", "make_shared")
            and callee.arguments
            and isinstance(callee.arguments[0], Struct)
        ):
            made = objects.value_as(
                objects.construct(callee.arguments[0], site), callee.arguments[0], site.span, site.scope
            )
            return ex.Opaque(Pointer(made.type), site.span, "new", (ex.Constant(INT, site.span, 1), made))
        return super().function(callee, site)

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        of = receiver.type if isinstance(receiver, ex.Expression) else None
        if isinstance(of, Container) and called.name in ("push_back", "emplace_back") and site.arguments:
            given = site.entity(0) if called.name == "push_back" else objects.construct(of.pointee, site)
            site = replace(
                site,
                arguments=[objects.initialised(given, of.pointee, site.span, site.scope)],
                spans=[site.span],
            )
        if not (isinstance(receiver, ex.Expression) and isinstance(of, Struct)):
            return super().method(receiver, called, name, site)
        is_query = called.name.startswith("get") or called.name in (
            "size",
            "length",
            "empty",
            "find",
            "substr",
        )
        own = address_of(receiver, site.span) if is_place(receiver) and not is_query else receiver
        return ex.Opaque(INT, site.span, called.name, (own, *self._operands(called, site)))

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        first = site.entity(0)
        if symbol == ">>" and not (isinstance(first, ex.Expression) and isinstance(first.type, Scalar)):
            effects.may_change(site.arguments[1:], site.span, site.scope)
            return Handle(LibraryName("istream"))
        return super().operator(symbol, site)

    def unread(self, node: Node, scope: Scope) -> None:
        effects.may_change([node], node.span, scope)

    def host_call(
        self, callee: overloads.ResolvedOverload | LibraryName, receiver: Entity | None, site: CallSite
    ) -> Entity | None:
        if not isinstance(callee, LibraryName) or not site.scope.unit.frame.evaluated:
            return None
        position = _STARTS_A_THREAD.get(callee.name, len(site))
        if position < len(site) and isinstance(started := site.entity(position), Overloads | Closure):
            given = replace(site, arguments=site.arguments[position + 1 :], spans=site.spans[position + 1 :])
            if isinstance(result := calls.invoke(started, given, site.span), ex.Expression):
                effects.emit(Evaluate(site.span, result), site.scope)
            return ex.Constant(INT, site.span, 0) if position else Handle(callee)
        span, operands = site.span, self._operands(callee, site)
        call = ex.Opaque(INT, span, callee.name, operands)
        if _CREATES.fullmatch(callee.name):
            status = operands[-1] if operands and operands[-1].type == Pointer(INT, "private") else None
            succeeded = (
                [ex.Assign(INT, span, ex.Dereference(INT, span, status), ex.Constant(INT, span, 0))]
                if status
                else []
            )
            made = ex.Opaque(Pointer(VOID), span, "malloc", (ex.Constant(INT, span, 1),))
            return ex.Comma(made.type, span, (call, *succeeded, made))
        if _SUCCEEDS.fullmatch(callee.name):
            return ex.Comma(INT, span, (call, ex.Constant(INT, span, 0)))
        if effects.is_plain_function(callee.name):
            return call
        # It may be a class, or give an object of one, of which nothing is known.
        effects.emit(Evaluate(span, call), site.scope)
        return Handle(LibraryName(callee.name))

    def _operands(self, callee: LibraryName, site: CallSite) -> tuple[ex.Expression, ...]:
        by_value = not self._has_references or effects.takes_values(callee)
        found: list[ex.Expression] = []
        pending = list(site.arguments)
        for each in pending:
            if isinstance(each, Overloads):  # It may be called, any number of times.
                found.append(ex.Opaque(VOID, site.span, each.name))
            elif isinstance(each, Closure):
                effects.may_change([each], site.span, site.scope)
                found.append(ex.Opaque(VOID, each.routine.node.span, UNREAD))
            elif isinstance(each, Object):
                pending += [members.field(each, name, site.span, site.scope) for name in each.fields]
            elif isinstance(each, ex.Expression | Text):
                value = decayed(expressions.as_value(each, site.span, site.scope))
                is_copied = by_value or type(value.type) is Pointer or not is_place(value)
                found.append(value if is_copied else address_of(value, site.span))
        return tuple(found)

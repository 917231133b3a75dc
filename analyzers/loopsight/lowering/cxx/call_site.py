"""The arguments of one call."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from loopsight.ir.expressions import Expression
from loopsight.ir.types import Pointer, Type
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.conversions import convert, decayed
from loopsight.lowering.core.entities import Entity, Handle, LibraryName, Unreadable, excerpt
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions, objects, packs
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node


@dataclass(frozen=True, slots=True)
class CallSite:
    arguments: list[Entity]
    spans: list[Span]
    span: Span
    scope: Scope

    @staticmethod
    def of(nodes: Iterable[Node], span: Span, scope: Scope) -> CallSite:
        site = CallSite([], [], span, scope)
        for node, each in packs.expanded(nodes, scope):
            try:
                site.arguments.append(expressions.evaluate(node, each))
            except Unreadable as error:
                if not scope.unit.frame.on_host:
                    raise
                site.arguments.append(Handle(LibraryName(excerpt(node)), error.problem))
            site.spans.append(node.span)
        return site

    def __len__(self) -> int:
        return len(self.arguments)

    def rest(self) -> CallSite:
        return CallSite(self.arguments[1:], self.spans[1:], self.span, self.scope)

    def entity(self, position: int) -> Entity:
        if position >= len(self.arguments):
            raise Unreadable(self.span, "this call has too few arguments")
        return self.arguments[position]

    def value(self, position: int, to: Type | None = None) -> Expression:
        entity, span = self.entity(position), self.spans[position]
        if to is not None:
            return convert(objects.value_as(entity, to, span, self.scope), to)
        return decayed(expressions.as_value(entity, span, self.scope))

    def scalar(self, position: int) -> Expression:
        return expressions.scalar(self.entity(position), self.spans[position], self.scope)

    def values(self) -> list[Expression]:
        return [self.value(position) for position in range(len(self))]

    def pointer(self, position: int) -> tuple[Expression, Pointer]:
        value = self.value(position)
        if not isinstance(value.type, Pointer):
            raise Unreadable(value.span, "a pointer is needed here")
        return value, value.type

    def integer(self, position: int) -> int:
        number = fold_integer(self.value(position), self.scope.unit)
        if number is None:
            raise Unreadable(self.spans[position], "a constant is needed here")
        return number

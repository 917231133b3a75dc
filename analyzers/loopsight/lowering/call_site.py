"""The arguments of one call."""

from dataclasses import dataclass

from loopsight.ir.expressions import Expression
from loopsight.ir.types import Pointer, Type
from loopsight.lowering import expressions, initialisers
from loopsight.lowering.constants import fold_integer
from loopsight.lowering.conversions import decayed
from loopsight.lowering.entities import Entity, Unreadable
from loopsight.lowering.scope import Scope
from loopsight.source.positions import Span


@dataclass(frozen=True, slots=True)
class CallSite:
    arguments: list[Entity]
    spans: list[Span]
    span: Span
    scope: Scope

    def __len__(self) -> int:
        return len(self.arguments)

    def entity(self, position: int) -> Entity:
        if position >= len(self.arguments):
            raise Unreadable(self.span, "this call has too few arguments")
        return self.arguments[position]

    def value(self, position: int, to: Type | None = None) -> Expression:
        entity, span = self.entity(position), self.spans[position]
        if to is not None:
            return initialisers.converted(entity, to, span, self.scope)
        return decayed(expressions.as_value(entity, span, self.scope))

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

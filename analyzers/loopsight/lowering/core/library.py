"""The protocol by which libraries plug into the language: a chain of responsibility."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from loopsight.ir.expressions import Expression
    from loopsight.ir.types import Type
    from loopsight.lowering.core.entities import AnyType, Arguments, Entity, Handle, LibraryName, Routine
    from loopsight.lowering.core.scope import Scope
    from loopsight.lowering.cxx import overloads, variables
    from loopsight.lowering.cxx.call_site import CallSite
    from loopsight.source.positions import Span
    from loopsight.syntax.tree import Node


class Library(Protocol):
    """Each library answers what it knows and hands the rest to `super()`. None means that none knew."""

    def named(self, name: LibraryName, owner: Entity | None, span: Span, scope: Scope) -> Entity | None:
        return None

    def decomposed(self, of: Entity) -> tuple[str, Arguments]:
        """The template that gives a type, and its arguments."""
        return "", ()

    def function(self, callee: LibraryName, site: CallSite) -> Entity | None:
        return self.construct(callee, site)

    def construct(self, of: LibraryName, site: CallSite) -> Entity | None:
        return None

    def method(self, receiver: Entity, called: LibraryName, name: Node, site: CallSite) -> Entity | None:
        return None

    def operator(self, symbol: str, site: CallSite) -> Entity | None:
        """Of the library's classes. `[]=` is a store to an element that has no address."""
        return None

    def value(self, entity: Entity, span: Span, scope: Scope, *, whole: bool = False) -> Expression | None:
        """With `whole`, a memory is not decayed to its first element."""
        return None

    def converted(self, unknown: Handle, to: Type, span: Span, scope: Scope) -> Expression | None:
        """A value whose own type is not known, where one of this type is wanted."""
        return None

    def variable(self, what: variables.Declared, given: Entity | None, scope: Scope) -> Entity | None:
        return None

    def alias(self, of: AnyType, name: str, span: Span, scope: Scope) -> AnyType:
        return of

    def host_call(
        self, callee: overloads.ResolvedOverload | LibraryName, receiver: Entity | None, site: CallSite
    ) -> Entity | None:
        return None

    def unread(self, node: Node, scope: Scope) -> None:
        """Told of a statement or a condition that could not be lowered."""
        return

    def host_body(self, routine: Routine, scope: Scope) -> None:
        return None

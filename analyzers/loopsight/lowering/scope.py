"""Names in scope, and the state that one run of lowering shares."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from loopsight.ir.declarations import Channel, Variable
from loopsight.ir.design import Dialect
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Function, Statement
from loopsight.lowering.entities import AUTO, Entity, Lazy, Problem, Qualified, Static, Unreadable
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.lowering.records import Record


@dataclass(eq=False, slots=True)
class Frame:
    """The function whose body is being lowered."""

    result: Qualified = field(default_factory=lambda: Qualified(AUTO))
    prelude: list[Statement] = field(default_factory=list)
    """Temporaries to declare before the statement at hand."""


@dataclass(eq=False, slots=True)
class Instance:
    """A function lowered for one set of arguments."""

    function: Function
    result: Qualified
    problems: list[Problem] = field(default_factory=list)
    finished: bool = False
    recursive: bool = False


@dataclass(eq=False, slots=True)
class Unit:
    """One design while it is lowered."""

    dialect: Dialect
    compiler: str
    checkpoint: Callable[[], None]
    frame: Frame = field(default_factory=Frame)
    problems: list[Problem] = field(default_factory=list)
    records: dict[tuple[str, Span], Record] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)
    constants: dict[Variable, Expression] = field(default_factory=dict)
    """The initial values of variables that never change."""
    instances: dict[Hashable, Instance] = field(default_factory=dict)
    call_depth: int = 0

    @contextmanager
    def collecting(self) -> Iterator[list[Problem]]:
        """Sets aside the problems met within, as they matter only to the kernels that use the result."""
        outer, self.problems = self.problems, []
        try:
            yield self.problems
        finally:
            self.problems = outer

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[Frame]:
        outer, self.frame = self.frame, frame
        try:
            yield frame
        finally:
            self.frame = outer

    def report(self, error: Unreadable) -> None:
        self.problems.append(error.problem)

    def force(self, lazy: Lazy, name: str, span: Span) -> Entity:
        if lazy.value is None:
            if lazy.running:
                raise Unreadable(span, f"`{name}` is defined in terms of itself")
            lazy.running = True
            try:
                with self.collecting() as lazy.problems, self.inside(Frame()):
                    lazy.value = lazy.compute()
            finally:
                lazy.running = False
        self.problems += lazy.problems
        return lazy.value


class Scope(Static):
    """A block, class or namespace. `also` are its bases, or the namespaces that it uses."""

    __slots__ = ("also", "names", "parent", "unit")

    def __init__(self, unit: Unit, parent: Scope | None = None) -> None:
        self.unit = unit
        self.parent = parent
        self.names: dict[str, Entity] = {}
        self.also: list[Scope] = []

    def child(self) -> Scope:
        return Scope(self.unit, self)

    def member(self, name: str) -> Entity | None:
        found = self.names.get(name)
        if found is not None or not self.also:
            return found
        reached = [self]
        for scope in reached:
            if name in scope.names:
                return scope.names[name]
            reached += [other for other in scope.also if other not in reached]
        return None

    def find(self, name: str) -> Entity | None:
        scope: Scope | None = self
        while scope is not None:
            found = scope.member(name) if scope.also else scope.names.get(name)
            if found is not None:
                return found
            scope = scope.parent
        return None

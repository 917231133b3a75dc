"""Names in scope, and the state that one run of lowering shares."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, TypeVar

from loopsight.errors import RefusedInput
from loopsight.ir.declarations import Channel, Directive, Variable
from loopsight.ir.design import Dialect, HostFact, Parameter
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Function, Statement
from loopsight.ir.types import DOUBLE, Scalar
from loopsight.limits import MAX_INSTANTIATIONS
from loopsight.lowering.core.entities import (
    AUTO,
    Accessor,
    Entity,
    Lazy,
    Lowered,
    LoweringProblem,
    Qualified,
    Record,
    Routine,
    Static,
    TaskSequence,
    Unreadable,
)
from loopsight.lowering.core.instance_pool import InstancePool
from loopsight.lowering.core.library import Library
from loopsight.lowering.spellings import FrontEnd
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

_Value = TypeVar("_Value")


@dataclass(eq=False, slots=True)
class Captures:
    """What a SYCL kernel has been seen to use of the host's."""

    restrict: bool
    parameters: dict[Hashable, Parameter] = field(default_factory=dict)
    locals: dict[Accessor, Variable] = field(default_factory=dict)
    local_lengths: list[tuple[Variable, HostFact]] = field(default_factory=list)
    facts: list[tuple[HostFact, Expression]] = field(default_factory=list)
    tasks: list[TaskSequence] = field(default_factory=list)
    sub_group_size: int | None = None
    transfers: set[tuple[str, bool]] = field(default_factory=set)
    """Each pipe that it uses, as spelt, and whether it writes."""
    position: int = 0
    """Among the launches that have been followed."""
    called: set[Node] = field(default_factory=set)
    """The functions that its body was lowered from."""


@dataclass(eq=False, slots=True)
class Frame:
    """The function whose body is being lowered."""

    result: Qualified = field(default_factory=lambda: Qualified(AUTO))
    prelude: list[Statement] = field(default_factory=list)
    """Statements that go before the one at hand, such as the declarations of its temporaries."""
    kernel: Captures | None = None
    on_host: bool = False
    """Host code is inlined, and what cannot be read in it is no gap."""
    evaluated: bool = False
    """False outside any function, and within `decltype`."""
    types_only: bool = False
    """Within `decltype` or `requires`, where a call needs no more than its function's head."""
    constexpr: bool = False
    recursive: bool = False
    has_goto: bool = False
    returned: Entity | None = None
    """A result that the IR cannot hold, or that of a host function."""
    constructed: Expression | None = None


@dataclass(eq=False, slots=True)
class Instance:
    """A function lowered for one set of arguments."""

    function: Function
    result: Qualified
    problems: list[LoweringProblem] = field(default_factory=list)
    returned: Entity | None = None
    finished: bool = False
    recursive: bool = False


@dataclass(eq=False, slots=True)
class Declarations:
    """What C++ declares outside functions."""

    texts: dict[int, str] = field(default_factory=dict)
    routines: list[Routine] = field(default_factory=list)
    classes: list[tuple[str, Node, Scope]] = field(default_factory=list)
    instantiated: list[tuple[Node, Scope]] = field(default_factory=list)
    """The names in explicit instantiations."""
    objects: list[tuple[Node, Scope]] = field(default_factory=list)
    """The declarations of variables."""
    out_of_line: dict[str, list[tuple[str, Routine]]] = field(default_factory=dict)
    pipe_aliases: dict[str, tuple[str, Span]] = field(default_factory=dict)

    def text_of(self, span: Span) -> str:
        return self.texts.get(span.chunk, "")[span.start : span.end]


@dataclass(eq=False, slots=True)
class HostProgress:
    """How far SYCL's host code has been followed."""

    launchers: set[str] = field(default_factory=set)
    calls: dict[tuple[Routine, Hashable], str] = field(default_factory=dict)
    followed: dict[Node, dict[Function, Span]] = field(default_factory=dict)
    """For each function, a copy of it for each call."""
    launched: list[Span] = field(default_factory=list)
    positions: Iterator[int] = field(default_factory=count)
    decided: list[Span] = field(default_factory=list)
    """Each `if constexpr`, whose other arm launches nothing."""
    lost: list[tuple[Span, LoweringProblem]] = field(default_factory=list)
    unparsed: list[Node] = field(default_factory=list)
    """Host statements with a syntax error, which may have been meant to declare what a kernel uses."""
    kernels: dict[Hashable, Lowered] = field(default_factory=dict)
    transfers: set[tuple[str, bool]] = field(default_factory=set)
    """Those of all kernels' `Captures`."""
    commanders: set[str] = field(default_factory=set)
    """Like `launchers`, for copies and waits."""
    handles: dict[Entity, tuple[int, str]] = field(default_factory=dict)
    """A number for each, and its first name."""


@dataclass(eq=False, slots=True)
class _Swap(Generic[_Value]):
    """Gives an attribute another value within a `with`, at a third of the cost of a generator."""

    owner: object
    name: str
    value: _Value

    def __enter__(self) -> _Value:
        inner, self.value = self.value, getattr(self.owner, self.name)
        setattr(self.owner, self.name, inner)
        return inner

    def __exit__(self, *_: object) -> None:
        setattr(self.owner, self.name, self.value)


@dataclass(eq=False, slots=True)
class TranslationUnit:
    """One design while it is lowered."""

    dialect: Dialect
    compiler: FrontEnd
    library: Library
    checkpoint: Callable[[], None]
    literal_type: Scalar = DOUBLE
    """Of a floating-point literal with no suffix."""
    float_pragmas: Callable[[Span], tuple[Directive, ...]] = lambda _: ()
    """Those in force where a function starts."""
    frame: Frame = field(default_factory=Frame)
    problems: list[LoweringProblem] = field(default_factory=list)
    records: dict[tuple[str, Span], Record] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)
    constants: dict[Variable, Expression] = field(default_factory=dict)
    """The initial values of variables that never change."""
    instances: dict[tuple[Routine, Hashable], Instance] = field(default_factory=dict)
    calling: list[Node] = field(default_factory=list)
    """The functions whose bodies are being lowered."""
    placements: list[tuple[object, tuple[Directive, ...]]] = field(default_factory=list)
    """Types that carry directives for their variables, as `fpga_mem` does. They are told by identity."""
    kernel_directives: tuple[Directive, ...] = ()
    """Those of the kernel that is being lowered."""
    pool: InstancePool | None = None
    template_depth: int = 0
    instantiations: int = 0
    declared: Declarations = field(default_factory=Declarations)
    host: HostProgress = field(default_factory=HostProgress)

    def count_instantiation(self, weight: int = 1) -> None:
        self.checkpoint()
        self.instantiations += weight
        if self.instantiations > MAX_INSTANTIATIONS:
            raise RefusedInput(
                f"the design instantiates more than {MAX_INSTANTIATIONS} functions and classes"
            )

    def collecting(self) -> _Swap[list[LoweringProblem]]:
        """Sets aside the problems met within, as they matter only to the kernels that use the result."""
        return _Swap(self, "problems", [])

    def inside(self, frame: Frame) -> _Swap[Frame]:
        return _Swap(self, "frame", frame)

    def placement(self, of: object) -> tuple[Directive, ...]:
        return next((directives for each, directives in self.placements if each is of), ())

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

    __slots__ = ("also", "arguments", "names", "parent", "prefix", "unit")

    def __init__(self, unit: TranslationUnit, parent: Scope | None = None) -> None:
        self.unit = unit
        self.parent = parent
        self.names: dict[str, Entity] = {}
        self.also: list[Scope] = []
        self.arguments: tuple[Entity, ...] = ()
        """Those of the template that it belongs to."""
        self.prefix: str = parent.prefix if parent else ""
        """What qualifies the name of a class that is declared here."""

    @property
    def root(self) -> Scope:
        return self.parent.root if self.parent else self

    @property
    def is_namespace(self) -> bool:
        own = self.prefix.removesuffix("::").rpartition("::")[2]
        return self.parent is None or self.parent.names.get(own) is self

    @property
    def in_class(self) -> bool:
        return ">::" in self.prefix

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

"""Kernels, and the design that holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from loopsight.ir.declarations import Channel, Directive, Notice, Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Block, Function, Statement
from loopsight.ir.types import Pointer
from loopsight.source.positions import NO_SPAN, Location, SourceMap, Span

Dialect = Literal["opencl", "sycl", "cpp"]
KernelKind = Literal["single-task", "ndrange"]


@dataclass(eq=False, slots=True)
class HostFact:
    """A number that the host gives a kernel. The vendor's compiler does not know it."""

    span: Span = NO_SPAN
    """The user's expression for it, where it is used."""
    number: int | float | None = None
    """For estimates. It is only a default, and must enter no proof, unless it is `certain`."""
    certain: bool = False
    """Whether it is the same in every run of this build, whoever calls."""
    constant: Span | None = None
    """The one constant expression that it is a copy of, such as `BINS`."""

    @property
    def count(self) -> int | None:
        return None if self.number is None else int(self.number)


@dataclass(eq=False, slots=True)
class Launch(Statement):
    """In host code only: each fact of a kernel, with the expression that gives it here."""

    facts: tuple[tuple[HostFact, Expression], ...]


@dataclass(eq=False, slots=True)
class Parameter:
    """A kernel argument, a captured variable or a functor's member."""

    variable: Variable
    span: Span
    """The whole declaration."""
    given: HostFact = field(default_factory=HostFact)
    """A scalar's value, or the number of elements behind a pointer."""
    is_accessor: bool = False
    row_lengths: tuple[Variable, ...] | None = ()
    """The arguments that scale an accessor's subscripts. None once the kernel has taken its pointer."""

    @property
    def value(self) -> int | float | None:
        return None if isinstance(self.variable.type, Pointer) else self.given.number

    @property
    def elements(self) -> int | None:
        return self.given.count if isinstance(self.variable.type, Pointer) else None


@dataclass(eq=False, slots=True)
class Kernel:
    """A kernel, or one instantiation of it. The same object is reused while its text is unchanged."""

    name: str
    span: Span
    """The whole definition."""
    name_span: Span
    kind: KernelKind
    parameters: tuple[Parameter, ...]
    body: Block
    directives: tuple[Directive, ...] = ()
    global_range: tuple[HostFact, ...] = ()
    local_range: tuple[HostFact, ...] = ()
    """Sizes that the host is seen to launch with, fastest dimension first."""
    complete: bool = True
    """False if part of it could not be read, so that its figures are lower bounds and nothing is sure."""
    starts_tasks: bool = False
    """Its `task_sequence` functions are read as calls, though they run beside it."""
    local_lengths: tuple[tuple[Variable, HostFact], ...] = ()
    """The extents of its local accessors."""
    launches: tuple[tuple[Span, ...], ...] = ((),)
    """For each place that launches it, the host's loops around that. Equal ones mean equal counts."""

    @property
    def global_size(self) -> tuple[int | None, ...]:
        return tuple(side.count for side in self.global_range)

    @property
    def local_size(self) -> tuple[int | None, ...]:
        return tuple(side.count for side in self.local_range)


@dataclass(frozen=True, slots=True)
class Gap:
    """One cause of incomplete analysis: a missing header or macro, or code that cannot be read."""

    location: Location
    message: str
    remedy: str = ""
    """How the user can supply what is missing. Empty where it is loopsight that falls short."""
    is_error: bool = False
    """Whether the vendor's front end surely refuses the code."""


@dataclass(frozen=True, slots=True)
class Spelling:
    """A vendor spelling that is misspelt, or that some releases ignore or refuse."""

    span: Span
    written: str
    current: str
    ignored: bool
    """Whether the chosen compiler ignores or refuses it. An ignored directive is not in the IR."""
    dropped_in: str | None = None
    """The first release without it; None if no release has it."""


@dataclass(eq=False, slots=True)
class Design:
    """All that one run of the vendor's compiler would see."""

    dialect: Dialect
    compiler: str
    """The release asked for, or the newest that the spellings allow."""
    sources: SourceMap
    kernels: tuple[Kernel, ...]
    channels: tuple[Channel, ...] = ()
    gaps: tuple[Gap, ...] = ()
    spellings: tuple[Spelling, ...] = ()
    functions: tuple[Function, ...] = ()
    """Host functions, lowered only when asked for: for offload estimates."""
    notices: tuple[Notice, ...] = ()
    """Those that the text alone shows. Others are on their directives."""

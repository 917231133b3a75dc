"""Kernels, and the design that holds them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from loopsight.ir.declarations import Channel, Directive, Notice, Variable, find_directive
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Block, Function, Statement
from loopsight.ir.types import Pointer
from loopsight.source.positions import NO_SPAN, Location, SourceMap, Span

Dialect = Literal["opencl", "sycl", "cpp"]
KernelKind = Literal["single-task", "ndrange"]
ENDS_THE_PROGRAM = {"exit", "_exit", "quick_exit", "abort", "terminate", "throw"}
UNREAD = "code that was not read"
MAY_CHANGE = "may change"
RUNTIME = "runtime "
"""What an `Opaque` of host code is: a statement that was lost, a doubt about what its operands point to,
or, before its name, an operation of `host/run/runtime.py`."""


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
    assumptions: tuple[str, ...] | None = None
    """Of a number from one run of the whole host program."""

    @property
    def is_default(self) -> bool:
        """Whether this host may give another number."""
        return self.number is not None and not self.certain and self.assumptions != ()

    @property
    def count(self) -> int | None:
        return None if self.number is None else int(self.number)


@dataclass(eq=False, slots=True)
class Launch(Statement):
    """In host code only: each fact of a kernel, with the expression that gives it here."""

    kernel: Kernel
    facts: tuple[tuple[HostFact, Expression], ...]


@dataclass(eq=False, frozen=True, slots=True)
class HostCode:
    """A whole host program."""

    entry: Function
    """`main`; or one with no name, which calls each function that nothing else does."""
    sources: SourceMap
    functions: Mapping[str, frozenset[str]]
    """The words in the body of each, from which is told what code that was not followed may do."""
    command_words: frozenset[str]
    """Those that launch or copy."""
    library: frozenset[int] = frozenset()
    """The chunks that describe the API, and are not the user's."""
    assumptions: tuple[str, ...] = ()

    @property
    def has_threads(self) -> bool:
        starts = (
            "thread",
            "jthread",
            "pthread_create",
            "CreateThread",
            "async",
            "sections",
            "omp_get_thread_num",
        )
        return any(not words.isdisjoint(starts) for words in self.functions.values())

    def place(self, span: Span) -> str:
        found = self.sources.locate(span)
        return f"{PurePath(found.path).name}:{found.line}"


@dataclass(eq=False, slots=True)
class Parameter:
    """A kernel argument, a captured variable or a functor's member."""

    variable: Variable
    span: Span
    """The whole declaration."""
    given: HostFact = field(default_factory=HostFact)
    """A scalar's value, or the number of elements behind a pointer."""
    is_accessor: bool = False
    bank: int | None = None
    """The one that the host asks for, counted from 1."""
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
    started_by: str | None = None
    """Of a `task_sequence`, which the host does not launch: the kernel that holds it."""
    local_lengths: tuple[tuple[Variable, HostFact], ...] = ()
    """The extents of its local accessors."""

    @property
    def is_autorun(self) -> bool:
        return find_directive(self.directives, "autorun") is not None

    @property
    def global_size(self) -> tuple[int | None, ...]:
        return tuple(side.count for side in self.global_range)

    @property
    def local_size(self) -> tuple[int | None, ...]:
        return tuple(side.count for side in self.local_range)


class HostTrace:
    """What the host program does with the kernels: ask `run_of` in `host/run/commands.py`."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Gap:
    """One cause of incomplete analysis: a missing header or macro, or code that cannot be read."""

    location: Location
    message: str
    remedy: str = ""
    """How the user can supply what is missing. Empty where it is loopsight that falls short."""
    is_error: bool = False
    """Whether the vendor's front end surely refuses the code."""
    macros: tuple[str, ...] = ()
    """Those that may close it, once they are defined."""
    header: str | None = None
    """As it is included, if it could not be read."""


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
    """The release asked for, or the newest that accepts the design's pragmas and attributes."""
    sources: SourceMap
    kernels: tuple[Kernel, ...]
    channels: tuple[Channel, ...] = ()
    gaps: tuple[Gap, ...] = ()
    spellings: tuple[Spelling, ...] = ()
    functions: tuple[Function, ...] = ()
    """Host functions, lowered only when asked for: for offload estimates."""
    notices: tuple[Notice, ...] = ()
    """Those that the text alone shows. Others are on their directives."""
    run: HostTrace | None = None

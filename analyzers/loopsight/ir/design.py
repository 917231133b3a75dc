"""Kernels, and the design that holds them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from loopsight.ir.declarations import Channel, Directive, Variable
from loopsight.ir.statements import Block, Function
from loopsight.source.positions import Location, SourceMap, Span

Dialect = Literal["opencl", "sycl", "cpp"]
KernelKind = Literal["single-task", "ndrange"]


@dataclass(eq=False, slots=True)
class Parameter:
    """A kernel argument, a captured variable or a functor's member."""

    variable: Variable
    span: Span
    """The whole declaration."""
    value: int | float | None = None
    """What the host is seen to pass. The vendor's compiler does not know it, so it serves run time alone."""
    elements: int | None = None
    """The length of the buffer, where the host code shows it."""
    is_accessor: bool = False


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
    global_size: tuple[int | None, ...] = ()
    local_size: tuple[int | None, ...] = ()
    """Sizes that the host is seen to launch with, fastest dimension first."""
    complete: bool = True
    """False if part of it could not be read, so that its figures are lower bounds and nothing is sure."""
    starts_tasks: bool = False
    """Its `task_sequence` functions are read as calls, though they run beside it."""


@dataclass(frozen=True, slots=True)
class Gap:
    """One cause of incomplete analysis: a missing header or macro, or code that cannot be read."""

    location: Location
    message: str
    remedy: str = ""
    """How the user can supply what is missing. Empty where it is loopsight that falls short."""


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

"""Things with names: variables and channels, and the directives on them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from loopsight.ir.types import Space, Type
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.ir.expressions import Expression


@dataclass(frozen=True, slots=True)
class Notice:
    """A directive that the vendor's compiler refuses or ignores, or that the estimate leaves out."""

    kind: Literal["refused", "ignored", "unmodelled"]
    span: Span
    message: str
    remedy: str = ""
    is_sure: bool = True
    """False where other releases may accept it, or where it may be meant for another compiler."""
    other: Span | None = None
    """The directive that it contradicts."""
    within: Span | None = None
    """If given, it matters only where this code is part of a kernel."""
    unless_kernel: bool = False
    """Whether all is well if `within` is the kernel itself."""


@dataclass(eq=False, slots=True)
class Directive:
    """A pragma or attribute that the chosen compiler obeys, under its OpenCL name.

    So `[[intel::initiation_interval(2)]]` is `ii`, `fpga_register` is `register`, and work-group sizes
    have the fastest dimension first. An argument that is not a constant is None. `ivdep` has
    the arguments (safelen,) or (), and `array` if it names one; `unroll` has none for a full unroll.
    One whose value makes the compiler ignore it is named as in `ignored ivdep`.
    """

    name: str
    arguments: tuple[int | str | None, ...]
    span: Span
    """The whole `#pragma` line, or the attribute's name and arguments."""
    argument_spans: tuple[Span, ...] = ()
    array: Expression | None = None
    notice: Notice | None = None
    """What is wrong with the values of its arguments."""

    @property
    def number(self) -> int | None:
        first = self.arguments[0] if self.arguments else None
        return first if isinstance(first, int) else None


def find_directive(directives: Iterable[Directive], name: str) -> Directive | None:
    for directive in directives:
        if directive.name == name:
            return directive
    return None


def directive_number(directives: Iterable[Directive], name: str) -> int | None:
    directive = find_directive(directives, name)
    return directive.number if directive else None


@dataclass(eq=False, slots=True)
class Variable:
    """Storage with a name. A C++ reference is a pointer variable, and an accessor a pointer parameter."""

    name: str
    type: Type
    span: Span
    """The name, where it is declared."""
    space: Space = "private"
    directives: tuple[Directive, ...] = ()
    volatile: bool = False
    initial: Expression | None = None
    """For a variable at file scope, which no statement declares."""
    is_temporary: bool = False
    """Whether lowering made it to keep a value, so that its name is not the user's."""


@dataclass(eq=False, slots=True)
class Channel:
    """A channel, a pipe, or an array of them. `name` is unique in a design: compare by it."""

    name: str
    element: Type
    span: Span
    dimensions: tuple[int, ...] = ()
    depth: int = 0
    depth_span: Span | None = None
    """The expression that gives the depth, if the user wrote one."""
    external: bool = False
    """An I/O channel or host pipe: its other end is not a kernel."""
    is_argument: bool = False
    """An OpenCL pipe, whose ends are joined by their names."""

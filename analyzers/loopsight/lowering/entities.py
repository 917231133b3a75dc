"""What a name or an expression can stand for: a value of the IR, a type, or a thing known only here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from loopsight.ir.arithmetic import Number
from loopsight.ir.declarations import Channel, Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.types import Array, Pointer, Scalar, Space, Struct, Type, Vector, Void
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

if TYPE_CHECKING:
    from loopsight.lowering.scope import Scope

IR_TYPES = (Scalar, Vector, Array, Struct, Pointer, Void)


class Static:
    """Exists only while lowering, and leaves no trace in the IR."""

    __slots__ = ()


Entity = Expression | Type | Static
AnyType = Type | Static


class Problem(NamedTuple):
    """Why some code was not read. `undefined` is the name at fault, if a header or macro may be missing."""

    span: Span
    message: str
    undefined: str | None = None


class Unreadable(Exception):
    """Abandons the expression or statement at hand."""

    def __init__(self, span: Span, message: str, undefined: str | None = None) -> None:
        super().__init__(message)
        self.problem = Problem(span, message, undefined)


def undefined(name: str, span: Span) -> Unreadable:
    return Unreadable(span, f"`{name}` is not defined", name)


def unsupported(node: Node) -> Unreadable:
    return Unreadable(node.span, f"`{excerpt(node)}` is not understood")


def excerpt(node: Node, length: int = 48) -> str:
    text = " ".join(node.chunk.text[node.start : min(node.end, node.start + 8 * length)].split())
    return text if len(text) <= length else text[: length - 3] + "..."


class ExactInteger(Scalar):
    """An `ac_int` or `ap_int`, whose arithmetic is not promoted to `int`."""

    __slots__ = ()


class ValueArray(Array):
    """A `std::array`, which is copied where a C array would decay."""

    __slots__ = ()


class Auto(Static):
    """The type that is still to be deduced."""


AUTO = Auto()


@dataclass(frozen=True, slots=True)
class Qualified:
    """A type, and what a declaration says around it. `words` are such as `static`, `kernel` and `channel`."""

    type: AnyType
    const: bool = False
    volatile: bool = False
    space: Space | None = None
    reference: bool = False
    words: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Declarator:
    name: Node | None
    qualified: Qualified
    """For a function, its result."""
    function: Node | None = None
    initial: Node | None = None


@dataclass(eq=False, slots=True)
class Stored(Static):
    """The meaning of a variable's name. A reference is stored as a pointer."""

    variable: Variable
    reference: bool = False


@dataclass(eq=False, slots=True)
class Lazy(Static):
    """A declaration outside any function, read when it is first used."""

    compute: Callable[[], Entity]
    value: Entity | None = None
    problems: list[Problem] = field(default_factory=list)
    running: bool = False


@dataclass(frozen=True, slots=True)
class Library(Static):
    """A name that the user's code does not declare, without its namespaces."""

    name: str
    arguments: tuple[Entity, ...] = field(default=(), compare=False)
    spelt: str = ""
    """The name with its arguments, which identifies it."""
    owner: Library | None = None
    """The class or namespace named just before it."""


@dataclass(eq=False, slots=True)
class Routine:
    """A function as written: its declaration, and the template parameters before it."""

    node: Node
    declarator: Node
    scope: Scope
    template: Node | None = None

    @property
    def body(self) -> Node | None:
        return self.node.get("body")


@dataclass(eq=False, slots=True)
class Overloads(Static):
    name: str
    routines: list[Routine]
    arguments: tuple[Entity, ...] = ()
    """The template arguments written after the name."""
    receiver: Entity | None = None


@dataclass(eq=False, slots=True)
class ChannelEnd(Static):
    """A channel's name, with the subscripts applied so far."""

    channel: Channel
    indices: tuple[Expression, ...] = ()
    blocking: bool = True


@dataclass(eq=False, slots=True)
class Braces(Static):
    """An initialiser list, whose meaning depends on the type that it meets."""

    node: Node
    scope: Scope


@dataclass(eq=False, slots=True)
class Text(Static):
    """A string literal."""

    value: str


@dataclass(eq=False, slots=True)
class Pack(Static):
    items: tuple[Entity, ...]


@dataclass(eq=False, slots=True)
class HostValue(Static):
    """A variable of the host program. It becomes a parameter of each kernel that uses it."""

    name: str
    type: Type
    span: Span
    declaration: Span
    value: Number | None = None
    elements: int | None = None

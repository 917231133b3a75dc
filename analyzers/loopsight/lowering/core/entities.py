"""What a name or an expression can stand for: a value of the IR, a type, or a thing known only here."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from loopsight.ir.declarations import Channel, Variable
from loopsight.ir.design import Kernel
from loopsight.ir.expressions import Call, ChannelWrite, Expression
from loopsight.ir.types import Array, Pointer, Scalar, Space, Struct, Type, Vector, Void
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node, per_node

if TYPE_CHECKING:
    from loopsight.lowering.core.scope import Scope

IR_TYPES = (Scalar, Vector, Array, Struct, Pointer, Void)


class Static:
    """Exists only while lowering, and leaves no trace in the IR."""

    __slots__ = ()


Entity = Expression | Type | Static
AnyType = Type | Static
Arguments = tuple[Entity, ...]


class LoweringProblem(NamedTuple):
    """Why some code was not read. `undefined` is the name at fault, if a header or macro may be missing."""

    span: Span
    message: str
    undefined: str | None = None
    is_syntax: bool = False
    is_error: bool = False
    is_ill_formed: bool = False
    """The code itself is at fault, which a constraint may be asking about."""


class Unreadable(Exception):
    """Abandons the expression or statement at hand."""

    def __init__(
        self,
        span: Span,
        message: str,
        undefined: str | None = None,
        is_syntax: bool = False,
        is_error: bool = False,
        is_ill_formed: bool = False,
    ) -> None:
        super().__init__(message)
        self.problem = LoweringProblem(span, message, undefined, is_syntax, is_error, is_ill_formed)


def undefined(name: str, span: Span) -> Unreadable:
    return Unreadable(span, f"`{name}` is not defined", name)


def unknown(what: LibraryName, span: Span) -> Unreadable:
    return Unreadable(*what.problem) if what.problem else undefined(what.name, span)


def unwrapped(entity: Entity) -> Entity:
    """The value of a `std::integral_constant`; anything else as it is."""
    return (
        entity.arguments[1]
        if isinstance(entity, LibraryName) and entity.name == "integral_constant"
        else entity
    )


def unsupported(node: Node) -> Unreadable:
    return Unreadable(node.span, f"`{excerpt(node)}` is not understood")


def excerpt(node: Node, length: int = 48) -> str:
    text = " ".join(node.chunk.text[node.start : min(node.end, node.start + 8 * length)].split())
    return text if len(text) <= length else text[: length - 3] + "..."


class ExactInteger(Scalar):
    """An `ac_int` or `ap_int`, whose arithmetic is not promoted to `int`."""

    __slots__ = ()


class FixedPoint(ExactInteger):
    """An `ac_fixed`: an integer that counts units of 2 to the power of minus `fraction`."""

    fraction: int
    modes: tuple[str, ...]
    """`AC_RND` if it rounds, and `AC_SAT` if it saturates."""

    @classmethod
    def of(cls, signed: bool, bits: int, fraction: int, modes: tuple[str, ...] = ()) -> FixedPoint:
        made = cls("int" if signed else "uint", bits)
        made.fraction, made.modes = fraction, modes
        return made


class Enumeration(Scalar):
    enumerators: dict[str, int]


class ValueArray(Array):
    """A `std::array`, which is copied where a C array would decay."""

    __slots__ = ()


class Complex(Vector):
    __slots__ = ()


class View(Struct):
    """A `span`."""

    __slots__ = ()


class Reference(Pointer):
    """The type of a field that is a reference."""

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
    indirect: bool = False
    """A pointer to a thing that is known only while lowering, which the thing itself stands for."""


@dataclass(frozen=True, slots=True)
class Declarator:
    name: Node | None
    qualified: Qualified
    """For a function, its result."""
    function: Node | None = None
    initial: Node | None = None
    lengths: tuple[Expression, ...] = ()
    """Of an array sized at run time, innermost first."""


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
    problems: list[LoweringProblem] = field(default_factory=list)
    running: bool = False


@dataclass(frozen=True, slots=True)
class LibraryName(Static):
    """A name that the user's code does not declare, without its namespaces."""

    name: str
    arguments: tuple[Entity, ...] = field(default=(), compare=False)
    spelt: str = ""
    """The name with its arguments, which identifies it."""
    owner: LibraryName | None = field(default=None, compare=False)
    """The class or namespace named just before it."""
    problem: LoweringProblem | None = field(default=None, compare=False)
    """Why it was not read, if it stands for the user's own code."""


@dataclass(eq=False, slots=True)
class Routine:
    """A function as written: its declaration, and the template parameters before it."""

    node: Node
    declarator: Node | None
    scope: Scope
    template: Node | None = None
    is_method: bool = False
    """Whether it has a `this`."""
    doubly_templated: bool = False
    name: str = ""
    owner: Record | None = None
    requires: Node | None = None
    """The clause that follows its template parameters."""

    @property
    def body(self) -> Node | None:
        return self.node.get("body")

    @property
    def parameters(self) -> list[Node]:
        return _parameters(self.declarator)

    @property
    def has_ellipsis(self) -> bool:
        """C's `...`, which takes any further arguments."""
        listed = self.declarator and self.declarator.get("parameters")
        return bool(listed and re.search(r"[(,]\s*\.\.\.\s*\)$", listed.text))

    @property
    def is_virtual(self) -> bool:
        head = self.node.chunk.text[self.node.start : self.body.start if self.body else self.node.end]
        return self.is_method and not {"virtual", "override"}.isdisjoint(head.split())

    @property
    def is_lambda(self) -> bool:
        return self.node.kind == "lambda_expression"

    @property
    def is_generic(self) -> bool:
        return bool(self.template and self.template.children) or bool(self.owner and self.owner.template)


@per_node
def _parameters(declarator: Node | None) -> list[Node]:
    listed = declarator and declarator.get("parameters")
    nodes = listed.children if listed else ()
    return [node for node in nodes if "type" in node.fields and node.text != "void"]


@dataclass(eq=False, slots=True)
class Overloads(Static):
    name: str
    routines: list[Routine]
    arguments: tuple[Entity, ...] = ()
    """The template arguments written after the name."""
    receiver: Entity | None = None


@dataclass(eq=False, slots=True)
class ChannelName(Static):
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
    span: Span
    declaration: Span
    place: Expression


@dataclass(eq=False, slots=True)
class Closure(Static):
    routine: Routine
    name: str = "lambda"


class Specialisation(NamedTuple):
    parameters: Node
    node: Node
    patterns: Node
    requires: Node | None


@dataclass(eq=False, slots=True)
class Template(Static):
    """Of a class, an alias or a variable. Or a concept."""

    name: str
    parameters: Node
    node: Node
    scope: Scope
    defaults: Node | None = None
    """The parameters as an earlier declaration gave them."""
    specialisations: list[Specialisation] = field(default_factory=list)
    instances: dict[Hashable, Lazy] = field(default_factory=dict)


class DataMember(NamedTuple):
    name: str
    span: Span
    qualified: Qualified
    node: Node
    default: Node | None
    width: Node | None = None


@dataclass(eq=False, slots=True)
class Record(Static):
    """A struct, union or class. `type` is the record itself if it holds what cannot be stored."""

    name: str
    node: Node
    scope: Scope
    template: Template | None = None
    arguments: tuple[Entity, ...] = ()
    type: AnyType = AUTO
    members: list[DataMember] = field(default_factory=list)
    padding: list[DataMember] = field(default_factory=list)
    """The bit-fields without a name."""
    bases: list[Record] = field(default_factory=list)
    constructors: list[Routine] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class FieldName(Static):
    """The meaning of a data member's name within its class."""

    type: AnyType


@dataclass(eq=False, slots=True)
class Object(Static):
    """An object kept in parts, each field with a meaning of its own."""

    record: Record
    fields: dict[str, Entity] = field(default_factory=dict)
    """A pointer to it shares them."""
    kind: Literal["temporary", "named", "pointer", "null"] = "temporary"


@dataclass(eq=False, slots=True)
class Handle(Static):
    """An object whose inside is of no concern, such as a queue; or one that could not be read."""

    of: LibraryName
    problem: LoweringProblem | None = None
    declared: tuple[str, Span] | None = None
    """The first variable that holds it."""


@dataclass(eq=False, slots=True)
class Buffer(Static):
    element: Entity
    extents: tuple[Expression, ...]
    handle: Expression | None = None
    """The host variable that tells which buffer it is at run time, if that can be followed."""
    pointee: Buffer | None = None
    """The variable that this one, a pointer, was made to point to."""
    is_dereferenced: bool = False


@dataclass(eq=False, slots=True)
class Accessor(Static):
    element: Entity
    extents: tuple[Expression, ...]
    space: Space
    read_only: bool
    no_alias: bool
    atomic: bool
    is_scalar: bool
    """One with no dimensions stands for its element."""
    name: str
    span: Span
    declaration: Span
    buffer: Expression | None = None
    """Its buffer's `handle`."""


@dataclass(eq=False, slots=True)
class PartialSubscript(Static):
    """An accessor with some of its subscripts."""

    accessor: Accessor
    span: Span
    indices: tuple[Expression, ...]


@dataclass(eq=False, slots=True)
class AtomicReference(Static):
    pointer: Expression


@dataclass(eq=False, slots=True)
class TaskSequence(Static):
    function: Overloads
    starts: Channel
    results: Channel
    name: str = "task"
    calls: dict[ChannelWrite, Call] = field(default_factory=dict)
    """What each `async` stands for."""
    is_collected: bool = False


@dataclass(frozen=True, slots=True)
class Item(Static):
    """SYCL's `item`, `nd_item`, `h_item`, `group` or `sub_group`."""

    kind: str
    dimensions: int
    logical: tuple[tuple[Expression, Expression], ...] = ()
    """An `h_item`'s local id and range in each dimension, where they are not those of its work-item."""


@dataclass(frozen=True, slots=True)
class Lowered:
    kernel: Kernel
    problems: tuple[LoweringProblem, ...]
    channels: tuple[Channel, ...] = ()

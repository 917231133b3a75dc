"""Expressions. Every conversion is explicit, so the operands of an operator have one type.

`Name`, `Dereference`, `Index`, `Member` and `Swizzle` denote places, and read them when used as
values. The last three also apply to values that have no address.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from loopsight.ir.declarations import Channel, Variable
from loopsight.ir.types import Field, Type
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.ir.statements import Function

UnaryOperator = Literal["neg", "not"]
BinaryOperator = Literal[
    "add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr", "eq", "ne", "lt", "le", "gt", "ge"
]
WorkItemQuery = Literal[
    "global_id", "local_id", "group_id", "global_size", "local_size", "num_groups", "compute_id"
]
OWN_IDS = ("global_id", "local_id")
"""The queries whose answers differ between the members of a group."""


@dataclass(eq=False, slots=True)
class Expression:
    type: Type
    span: Span


@dataclass(eq=False, slots=True)
class Constant(Expression):
    """A scalar, or a null pointer. So is a string literal, whose `text` only host code reads."""

    value: int | float
    text: str | None = None


@dataclass(eq=False, slots=True)
class Name(Expression):
    variable: Variable


@dataclass(frozen=True, slots=True)
class UnitRequest:
    """The load-store unit that the user asked for, through `lsu<>` or a built-in."""

    style: Literal["pipelined", "prefetching", "burst-coalesced"]
    cache_bytes: int = 0
    coalesce: bool = True


@dataclass(eq=False, slots=True)
class Dereference(Expression):
    """`*p`; `p[i]` is the dereference of an `Offset`, and `vload4` that of a converted pointer."""

    pointer: Expression
    request: UnitRequest | None = None


@dataclass(eq=False, slots=True)
class Index(Expression):
    """An element of an array or a lane of a vector."""

    base: Expression
    index: Expression


@dataclass(eq=False, slots=True)
class Member(Expression):
    base: Expression
    field: Field


@dataclass(eq=False, slots=True)
class Swizzle(Expression):
    """Lanes of a vector; a scalar if there is one."""

    base: Expression
    lanes: tuple[int, ...]


@dataclass(eq=False, slots=True)
class AddressOf(Expression):
    """Also an array's decay, where the type points to the element."""

    place: Expression


@dataclass(eq=False, slots=True)
class Offset(Expression):
    """`pointer + count` elements; `count` has any integer type."""

    pointer: Expression
    count: Expression


@dataclass(eq=False, slots=True)
class Unary(Expression):
    """`not` flips every bit, so on a bool it is `!`."""

    operator: UnaryOperator
    operand: Expression


@dataclass(eq=False, slots=True)
class Binary(Expression):
    """Lane by lane on vectors. Scalars and pointers compare to a bool; `sub` of pointers gives bytes."""

    operator: BinaryOperator
    left: Expression
    right: Expression


@dataclass(eq=False, slots=True)
class Convert(Expression):
    """Keeps the value: between scalars, vectors of equal length or pointers, or a scalar to every lane."""

    operand: Expression
    implicit: bool = False


@dataclass(eq=False, slots=True)
class Reinterpret(Expression):
    """Keeps the bits, as `as_float` does."""

    operand: Expression


@dataclass(eq=False, slots=True)
class Conditional(Expression):
    """`?:`, and with a constant arm `&&` and `||`. A bool condition evaluates one arm; a vector both."""

    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(eq=False, slots=True)
class Compose(Expression):
    """A vector, array or struct from parts, each at its byte offset. What is left out is zero."""

    parts: tuple[tuple[int, Expression], ...]


@dataclass(eq=False, slots=True)
class Assign(Expression):
    """`x += y` is `x = Current + y`. Only `x++` and `x--` yield the old value."""

    target: Expression
    value: Expression
    yields_old: bool = False


@dataclass(eq=False, slots=True)
class Current(Expression):
    """The old value of the innermost `Assign`'s target, whose address is computed only once."""


@dataclass(eq=False, slots=True)
class Comma(Expression):
    parts: tuple[Expression, ...]


@dataclass(eq=False, slots=True)
class Builtin(Expression):
    """A pure library function under its OpenCL name (`sqrt`, `mad`, `dot`, `min`), or `fpga_reg`."""

    name: str
    arguments: tuple[Expression, ...]


@dataclass(eq=False, slots=True)
class WorkItem(Expression):
    """Dimension 0 varies fastest, in every dialect."""

    query: WorkItemQuery
    dimension: int


@dataclass(eq=False, slots=True)
class Call(Expression):
    function: Function
    arguments: tuple[Expression, ...]


@dataclass(eq=False, slots=True)
class ChannelRead(Expression):
    """Non-blocking if it has `success`, a pointer to the bool that tells whether data came."""

    channel: Channel
    indices: tuple[Expression, ...] = ()
    success: Expression | None = None


@dataclass(eq=False, slots=True)
class ChannelWrite(Expression):
    """A non-blocking write yields a bool."""

    channel: Channel
    value: Expression
    indices: tuple[Expression, ...] = ()
    blocking: bool = True


@dataclass(eq=False, slots=True)
class Atomic(Expression):
    """`operation` is OpenCL's name without `atomic_`. Yields the old value."""

    operation: str
    pointer: Expression
    operands: tuple[Expression, ...]


@dataclass(eq=False, slots=True)
class Synchronise(Expression):
    kind: Literal["barrier", "fence"]
    awaits_copy: bool = False
    """Such a wait is built as a barrier, but orders only the copy."""


@dataclass(eq=False, slots=True)
class Print(Expression):
    arguments: tuple[Expression, ...]


@dataclass(eq=False, slots=True)
class GroupCopy(Expression):
    """`async_work_group_copy` and its strided form; `count` is in elements."""

    target: Expression
    source: Expression
    count: Expression
    is_strided: bool = False


@dataclass(eq=False, slots=True)
class Opaque(Expression):
    """What could not be read, or has no source. It may touch whatever `operands` point to."""

    what: str
    operands: tuple[Expression, ...] = ()

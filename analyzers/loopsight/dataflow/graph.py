"""A kernel as hardware sees it: inlined, unrolled, split into scalars, with guards for branches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from loopsight.ir.declarations import Channel, Directive, Variable
from loopsight.ir.design import Kernel
from loopsight.ir.expressions import BinaryOperator, UnaryOperator, UnitRequest, WorkItemQuery
from loopsight.ir.statements import Loop
from loopsight.ir.types import Pointer, Scalar, Space, Struct, Type
from loopsight.source.positions import Span

# fmt: off
LibraryFunction = Literal[
    "sqrt", "rsqrt", "cbrt", "hypot", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "pow",
    "powr", "pown", "rootn", "sin", "cos", "tan", "sinpi", "cospi", "tanpi", "asin", "acos", "atan", "atan2",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "tgamma", "lgamma", "fmod", "remainder",
    "floor", "ceil", "trunc", "round", "rint", "fract", "modf", "ldexp", "frexp", "fabs", "copysign", "fmin",
    "fmax", "step", "sign", "isnan", "isinf", "isfinite", "abs", "rotate", "upsample", "mul_hi", "mad_hi",
    "clz", "ctz", "popcount", "fpga_reg", "work_dim", "global_offset",
]
AccessOp = Literal["load", "store", "atomic"]
ChannelOp = Literal["read", "write"]
Op = Literal[
    UnaryOperator, BinaryOperator, LibraryFunction, WorkItemQuery, AccessOp, ChannelOp, "builtin", "constant",
    "argument", "undefined", "iteration", "select", "mux", "convert", "bits", "phi", "exit", "part", "delay",
    "lanes", "probe", "barrier", "fence", "print", "opaque", "undefined-store",
]
# fmt: on


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """One scalar operation. Equal pure operations are one node, placed in the outermost region possible.

    builtin                         a function that is no `LibraryFunction`; `value` is its name
    constant, argument, undefined   leaves; `value` is the number, or the argument's name
    a work-item query               a leaf; `value` is the dimension
    iteration                       a leaf: its region's count of iterations so far
    select                          (condition, then, otherwise)
    mux                             (index, *choices): a register chosen at run time
    convert, bits                   a change of type that keeps the value, or that only rewires
    phi                             a `Phi`
    exit                            an `Exit`
    part                            (read,): the scalar at byte `value` of what a load or channel read gave
    delay                           (node,): its value `value` iterations ago, in a long shift register
    lanes                           (last, earlier): a chain through unrolled lanes that were not built;
                                    it is longer by `value` times the stretch between its operands
    """

    op: Op
    type: Scalar
    args: tuple[Node, ...]
    region: Region
    span: Span
    id: int
    """Rises with creation, so operands come first."""
    value: int | float | str | None = None
    weight: float = 1
    """How many copies it stands for, where a few lanes of a huge unroll stand for all."""
    name: str | None = None
    """The first variable that held it."""

    def __repr__(self) -> str:
        return f"%{self.id}:{self.name or self.op}{'' if self.value is None else f'={self.value}'}"


@dataclass(eq=False, slots=True, repr=False)
class Phi(Node):
    """A value that a loop carries: `args[0]` at first, then `next` of the iteration before."""

    next: Node | None = None
    variable: Variable | None = None
    zeros: int = 0
    is_natural: bool = False
    """For a counter: its low bits that are always zero, and whether it is never negative."""


@dataclass(eq=False, slots=True, repr=False, kw_only=True)
class Exit(Node):
    """A value after `loop`: `args[0]` of its last iteration, or `args[1]` if it never started."""

    loop: Region


@dataclass(eq=False, slots=True)
class Memory:
    """A buffer or an on-chip array. Private arrays that need RAM have the space `local`."""

    name: str
    space: Space
    type: Type
    """The whole array if on chip, else one element."""
    variable: Variable | None
    region: Region
    """Where it is declared."""
    restrict: bool = False
    read_only: bool = False
    volatile: bool = False
    location: object = None
    """The kind of off-chip memory that it is placed in, if one is named."""
    enclosing_struct: Struct | None = None
    loaded_at: Span | None = None
    """For a pointer that was itself read from memory: the struct that held it, if any, and that read."""
    weight: float = 1

    @property
    def shared(self) -> bool:
        """Whether other work-items see it."""
        variable = self.variable
        return variable is None or variable.space != "private" or isinstance(variable.type, Pointer)

    def may_alias(self, other: Memory) -> bool:
        if self is other:
            return True
        if self.space != "global" or other.space != "global":
            return False
        apart = None not in (self.location, other.location) and self.location != other.location
        return not (self.restrict or other.restrict or apart)


@dataclass(eq=False, slots=True, repr=False, kw_only=True)
class Effect(Node):
    """An operation with a place in program order: barrier, fence, print, opaque, or a subclass.

    `args` holds all that it waits for.
    """

    guard: Node
    """True in the iterations of its region in which it happens."""


@dataclass(eq=False, slots=True, repr=False, kw_only=True)
class Access(Effect):
    """A load, store or atomic at byte `offset + sum(node * scale)` of a memory."""

    op: AccessOp
    memory: Memory
    offset: int
    terms: tuple[tuple[Node, int], ...]
    element: Type
    """What the source reads or writes here."""
    size: int
    data: tuple[Node, ...] = ()
    request: UnitRequest | None = None
    others: tuple[Memory, ...] = ()
    """Further memories that the pointer may lead to."""


@dataclass(eq=False, slots=True, repr=False, kw_only=True)
class ChannelCall(Effect):
    """A `read` or `write`. The node's own value is the success flag of a non-blocking call."""

    op: ChannelOp
    channel: Channel
    indices: tuple[Node, ...]
    blocking: bool


@dataclass(eq=False, slots=True, repr=False)
class Region:
    """A loop that stays a loop, or, with no `source`, the kernel's body.

    Once `guard` lets it start, it runs its body and then goes round again while `proceed` holds.
    """

    source: Loop | None
    parent: Region | None
    depth: int
    guard: Node = field(init=False)
    proceed: Node = field(init=False)
    iteration: Node = field(init=False)
    unroll: int = 1
    """Source iterations in each of its own."""
    weight: float = 1
    ivdeps: list[tuple[Directive, set[Memory] | None]] = field(default_factory=list)
    """Each with the memories that it names, or None if it covers all."""
    body: list[Effect | Region] = field(default_factory=list)
    phis: list[Phi] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    """Every live node that is computed here, by rising id."""

    @property
    def loops(self) -> list[Region]:
        return [item for item in self.body if isinstance(item, Region)]

    def regions(self) -> Iterator[Region]:
        """Itself and all that it holds, outer ones first."""
        yield self
        for loop in self.loops:
            yield from loop.regions()

    def effects(self) -> Iterator[Effect]:
        """All effects within, in program order."""
        for item in self.body:
            if isinstance(item, Region):
                yield from item.effects()
            else:
                yield item

    def holds(self, other: Region) -> bool:
        """Whether `other` is this region or lies within it."""
        while other.depth > self.depth and other.parent:
            other = other.parent
        return other is self


@dataclass(eq=False, slots=True)
class Unrolled:
    """A loop that was unrolled, fully or (with `region`) in part. It made the nodes numbered `ids`."""

    source: Loop
    within: Region
    factor: int
    trips: int | None
    ids: range
    region: Region | None = None
    automatic: bool = False


@dataclass(eq=False, slots=True)
class DynamicRegister:
    """An array in registers that is indexed at run time, by way of `node`."""

    variable: Variable
    elements: int
    node: Node
    is_write: bool


@dataclass(eq=False, slots=True)
class Subscript:
    """An element that is read or written, in an array of known length.

    It lies `offset + sum(node * scale)` from the start, and is `width` wide, in units of which the array
    has `grain` for each element.
    """

    span: Span
    array: Variable | Channel | None
    length: int
    offset: int
    terms: tuple[tuple[Node, int], ...]
    guard: Node
    region: Region
    is_write: bool
    width: int = 1
    grain: int = 1
    is_literal: bool = False
    """Whether the source's index is a constant, and did not only turn out to be one."""


@dataclass(eq=False, slots=True)
class Directed:
    """The nodes of a block that has a directive, such as `loop_fuse` or `fp_reassociate`."""

    directive: Directive
    region: Region
    ids: range


@dataclass(eq=False, slots=True)
class Graph:
    kernel: Kernel
    top: Region
    memories: list[Memory] = field(default_factory=list)
    unrolled: list[Unrolled] = field(default_factory=list)
    not_unrolled: list[Loop] = field(default_factory=list)
    """Loops that ask for a full unroll but have no constant trip count."""
    registers: list[Variable] = field(default_factory=list)
    """Arrays that became registers."""
    dynamic_registers: list[DynamicRegister] = field(default_factory=list)
    directed: list[Directed] = field(default_factory=list)
    """Inner blocks come before those that hold them."""
    subscripts: list[Subscript] = field(default_factory=list)
    """Those outside unrolled loops, dead code included."""
    is_rolled: bool = True
    """Whether no loop was unrolled, not even a dead one."""

    def nodes(self) -> Iterator[Node]:
        for region in self.top.regions():
            yield from region.nodes

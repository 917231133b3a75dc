"""What an expression can evaluate to while a graph is built, and where variables are kept."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from loopsight.dataflow.graph import Memory, Node, Region
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Array, Pointer, Scalar, Struct, Type, Vector

# A larger aggregate is copied by its first scalars alone; no real kernel moves one by value.
MOST_LEAVES = 4096
LEAF_TYPES = Scalar, Pointer


@dataclass(eq=False, slots=True)
class Slot:
    """A variable in registers: its scalars by byte offset."""

    variable: Variable | None
    serial: int
    region: Region | None = None
    weight: float = 1
    replaced_by: Memory | None = None
    """Set if its first access showed that it needs RAM."""
    cells: dict[int, Leaf] = field(default_factory=dict)
    zeroed: bool = False
    """Whether a cell that was never written holds zero."""
    missed: set[int] = field(default_factory=set)
    """Offsets that were read before any write."""
    touched: dict[int, Scalar] = field(default_factory=dict)
    grain: int = 0
    """The size of every cell so far; -1 once sizes differ, so that cells may overlap."""


class Address(NamedTuple):
    """A pointer to byte `offset + sum(node * scale)` of one of `bases`. A null pointer has none."""

    bases: tuple[Slot | Memory, ...]
    offset: int = 0
    terms: tuple[tuple[Node, int], ...] = ()
    extents: tuple[tuple[int, int], ...] = ()
    """For a variable in registers: the scale and length of each dimension that is indexed at run time."""

    def moved(self, by: int) -> Address:
        return Address(self.bases, self.offset + by, self.terms, self.extents) if by else self

    def plus(self, node: Node, scale: int) -> Address:
        terms = dict(self.terms)
        terms[node] = terms.get(node, 0) + scale
        ordered = sorted((term for term in terms.items() if term[1]), key=lambda term: term[0].id)
        return Address(self.bases, self.offset, tuple(ordered))


Leaf = Node | Address
Aggregate = dict[int, Leaf]
Value = Node | Address | Aggregate


def leaves(type: Type) -> tuple[tuple[int, Scalar | Pointer], ...]:
    """The scalars and pointers in a type, by byte offset. Of overlapping fields, the largest counts."""
    return ((0, type),) if isinstance(type, LEAF_TYPES) else _aggregate_leaves(type, id(type))


# Equal types may differ in their spans, so the cache tells them apart by identity too.
@lru_cache(maxsize=1024)
def _aggregate_leaves(type: Type, _identity: int) -> tuple[tuple[int, Scalar | Pointer], ...]:
    match type:
        case Vector(element, lanes):
            return tuple((lane * element.size, element) for lane in range(lanes))
        case Array(element, length):
            inner = leaves(element)
            count = min(length or 0, max(1, MOST_LEAVES // max(1, len(inner))))
            return tuple((i * element.size + at, leaf) for i in range(count) for at, leaf in inner)
        case Struct(fields=fields):
            found: list[tuple[int, Scalar | Pointer]] = []
            end = 0
            for member in sorted(fields, key=lambda member: (member.offset, -member.type.size)):
                if member.offset >= end:
                    found += [(member.offset + at, leaf) for at, leaf in leaves(member.type)]
                    end = member.offset + member.type.size
            return tuple(found[:MOST_LEAVES])
    return ()


def as_aggregate(value: Value) -> Aggregate:
    return value if isinstance(value, dict) else {0: value}


def from_aggregate(parts: Aggregate, type: Type) -> Value:
    return parts[0] if isinstance(type, LEAF_TYPES) else parts


def nodes_in(value: Value) -> tuple[Node, ...]:
    if isinstance(value, Node):
        return (value,)
    if isinstance(value, Address):
        return tuple(node for node, _ in value.terms)
    return tuple(node for leaf in value.values() for node in nodes_in(leaf))


def size_of(leaf: Leaf) -> int:
    return leaf.type.size if isinstance(leaf, Node) else Pointer.size

"""The values of all variables along the path being built, with a journal for going back to a fork."""

from __future__ import annotations

from collections.abc import Sequence

from loopsight.dataflow.graph import Node
from loopsight.dataflow.operations import Operations, number
from loopsight.dataflow.values import Address, Aggregate, Leaf, Slot, nodes_in, size_of
from loopsight.ir.declarations import Variable
from loopsight.ir.types import LONG, Pointer, Scalar
from loopsight.source.positions import NO_SPAN, Span

Changes = dict[tuple[Slot, int], Leaf]
JournalMark = tuple[int, int]
"""The length of the journal, and the number of slots."""
_WIDEST_LEAF = 16


class Registers:
    def __init__(self, ops: Operations) -> None:
        self._ops = ops
        self._journal: list[tuple[Slot, int, Leaf | None]] = []
        self._slots = 0

    def new_slot(self, variable: Variable | None) -> Slot:
        self._slots += 1
        return Slot(variable, self._slots)

    def read(self, slot: Slot, offset: int, type: Scalar | Pointer, span: Span = NO_SPAN) -> Leaf:
        leaf = slot.cells.get(offset)
        if isinstance(leaf, Node) and leaf.type == type:
            return leaf
        if leaf is None:
            slot.missed.add(offset)
            if slot.grain in (0, type.size):
                return self.blank(type, zero=slot.zeroed)
        return self.extract(slot.cells, offset, type, span, zero=slot.zeroed)

    def blank(self, type: Scalar | Pointer, *, zero: bool) -> Leaf:
        if isinstance(type, Pointer):
            return Address(())
        return self._ops.constant(0, type) if zero else self._ops.undefined(type)

    def extract(
        self, cells: Aggregate, offset: int, type: Scalar | Pointer, span: Span, *, zero: bool = False
    ) -> Leaf:
        """The bytes at `offset` as `type`, whatever they were written as."""
        leaf = cells.get(offset)
        if isinstance(type, Pointer):
            return leaf if isinstance(leaf, Address) else Address(())
        if isinstance(leaf, Node) and leaf.type.size == type.size:
            return self._ops.reinterpret(leaf, type, span)
        nearby = ((at, cells.get(at)) for at in range(offset - _WIDEST_LEAF + 1, offset + type.size))
        parts = [(at, part) for at, part in nearby if part is not None and at + size_of(part) > offset]
        if not parts:
            return self.blank(type, zero=zero)
        nodes = tuple(node for _, part in parts for node in nodes_in(part))
        if all(number(node) == 0 for node in nodes):
            return self._ops.constant(0, type)
        return self._ops.make("bits", type, nodes, span, value=offset - parts[0][0])

    def write(self, slot: Slot, offset: int, leaf: Leaf) -> None:
        self._journal.append((slot, offset, slot.cells.get(offset)))
        slot.cells[offset] = leaf

    def write_part(self, slot: Slot, offset: int, leaf: Leaf) -> None:
        """A write into an aggregate, which may cover cells that were written as another type."""
        size = size_of(leaf)
        if slot.grain != size:
            slot.grain = -1 if slot.grain else size
            if slot.cells:
                self._split_around(slot, offset, size)
        self.write(slot, offset, leaf)

    def _split_around(self, slot: Slot, offset: int, size: int) -> None:
        for at in range(offset - _WIDEST_LEAF + 1, offset + size):
            old = slot.cells.get(at)
            if not isinstance(old, Node) or at + old.type.size <= offset:
                continue
            if old.type.size > size:
                piece = Scalar("uint", 8 * size)
                for start in range(0, old.type.size, size):
                    self.write(slot, at + start, self.extract({0: old}, start, piece, old.span))
            elif at > offset:
                self._journal.append((slot, at, slot.cells.pop(at)))

    def mark(self) -> JournalMark:
        return len(self._journal), self._slots

    def changes(self, since: JournalMark) -> Changes:
        """What was written to the variables that already existed at the mark."""
        length, slots = since
        return {
            (slot, offset): slot.cells[offset]
            for slot, offset, _ in self._journal[length:]
            if slot.serial <= slots and offset in slot.cells
        }

    def undo(self, since: JournalMark) -> Changes:
        changes = self.changes(since)
        for slot, offset, old in reversed(self._journal[since[0] :]):
            if old is None:
                slot.cells.pop(offset, None)
            else:
                slot.cells[offset] = old
        del self._journal[since[0] :]
        return changes

    def join(self, paths: Sequence[tuple[Node, Changes]], span: Span) -> None:
        """Apply the changes of the first path whose condition holds, or else of the last."""
        for key, example in {key: leaf for _, changes in paths for key, leaf in changes.items()}.items():
            slot, offset = key
            choices = [
                changes[key] if key in changes else self.read_like(slot, offset, example)
                for _, changes in paths
            ]
            merged = choices[-1]
            for (condition, _), choice in zip(paths[-2::-1], choices[-2::-1], strict=True):
                merged = self.choose(condition, choice, merged, span)
            if slot.variable and isinstance(merged, Node) and merged.args and not merged.name:
                merged.name = slot.variable.name
            self.write(slot, offset, merged)

    def read_like(self, slot: Slot, offset: int, example: Leaf) -> Leaf:
        if isinstance(example, Node):
            return self.read(slot, offset, example.type)
        return self.read(slot, offset, Pointer(LONG))

    def choose(self, condition: Node, a: Leaf, b: Leaf, span: Span) -> Leaf:
        if isinstance(a, Address) and isinstance(b, Address) and a[1:] == b[1:]:
            return a._replace(bases=tuple(dict.fromkeys(a.bases + b.bases)))
        left, right = self.as_node(a, span), self.as_node(b, span)
        chosen = self._ops.select(condition, left, self._ops.reinterpret(right, left.type, span), span)
        if isinstance(a, Address) and isinstance(b, Address):
            return Address(tuple(dict.fromkeys(a.bases + b.bases)), 0, ((chosen, 1),))
        return chosen

    def as_node(self, leaf: Leaf, span: Span) -> Node:
        """A scalar itself, or a pointer's byte offset from its base."""
        if isinstance(leaf, Node):
            return leaf
        ops = self._ops
        total = ops.constant(leaf.offset, LONG)
        for node, scale in leaf.terms:
            scaled = ops.binary("mul", ops.convert(node, LONG, span), ops.constant(scale, LONG), span)
            total = ops.binary("add", scaled, total, span)
        return total

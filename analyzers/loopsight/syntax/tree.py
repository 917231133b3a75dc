"""Syntax trees, under the kind and field names of tree-sitter's C++ grammar."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from loopsight.source.positions import Span
from loopsight.syntax.packing import NATURAL, Packing

_new_tuple = tuple.__new__  # twice as fast as a named tuple's own constructor
per_node = lru_cache(maxsize=256)
"""For what follows from a node's text alone, and is asked again at every instantiation of a template."""


@dataclass(frozen=True, slots=True)
class Annotation:
    """A pragma, or one attribute of a list. Offsets are those of its chunk."""

    form: Literal["pragma", "attribute"]
    name: str
    """With its namespace, as in `intel::ivdep`."""
    start: int
    end: int
    name_range: tuple[int, int]
    arguments: tuple[tuple[int, int], ...]
    """A pragma has one at most: the rest of its line."""
    anchor: int
    """Where the code that follows it starts."""
    brackets: tuple[int, int] = (0, 0)
    """The whole pragma, or the list that holds the attribute."""


@dataclass(eq=False, slots=True)
class Chunk:
    """The text of a top-level declaration. `id` is the `chunk` of its spans."""

    id: int
    text: str
    annotations: tuple[Annotation, ...] = ()
    opencl: bool = False
    packing: Packing = NATURAL
    """As it is where the text starts."""

    def annotations_at(self, first: int, last: int) -> tuple[Annotation, ...]:
        """Those that stand just before any code from offset `first` to `last`."""
        found = self.annotations
        if not found:
            return ()
        return found[bisect_left(found, first, key=_anchor) : bisect_right(found, last, key=_anchor)]


def _anchor(annotation: Annotation) -> int:
    return annotation.anchor


class Unparsed(Exception):
    """A node lacks a part that its kind always has, as happens in half-typed code."""


class Node:
    """`children` are the named ones; `fields` has operators too. `broken` marks a syntax error within."""

    __slots__ = ("broken", "children", "chunk", "end", "fields", "kind", "role", "start")

    def __init__(self, kind: str, chunk: Chunk, start: int, end: int, role: str | None = None) -> None:
        self.kind = kind
        self.chunk = chunk
        self.start = start
        self.end = end
        self.role = role
        self.children: list[Node] = []
        self.fields: dict[str, Node] = {}
        self.broken = False

    @property
    def text(self) -> str:
        return self.chunk.text[self.start : self.end]

    @property
    def span(self) -> Span:
        return _new_tuple(Span, (self.chunk.id, self.start, self.end))

    @property
    def first(self) -> Node:
        if not self.children:
            raise Unparsed
        return self.children[0]

    def __getitem__(self, role: str) -> Node:
        try:
            return self.fields[role]
        except KeyError:
            raise Unparsed from None

    def get(self, role: str) -> Node | None:
        return self.fields.get(role)

    def part(self, role: str) -> Node:
        """The field, or this node if it has none."""
        return self.fields.get(role, self)

    def every(self, role: str) -> list[Node]:
        return [child for child in self.children if child.role == role]

    def child(self, *kinds: str) -> Node | None:
        for child in self.children:
            if child.kind in kinds:
                return child
        return None

    def descendants(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def path_to(self, span: Span) -> list[Node]:
        """The nodes that hold a span, innermost first."""
        inner = next(
            (each for each in self.children if each.start <= span.start <= span.end <= each.end), None
        )
        return [*inner.path_to(span), self] if inner else [self]

    def like(self, kind: str, start: int, end: int, *children: Node, **fields: Node) -> Node:
        """A new node in the same chunk."""
        node = Node(kind, self.chunk, start, end)
        node.children = [*children, *fields.values()]
        node.fields = fields
        return node


@per_node
def words_in(node: Node) -> frozenset[str]:
    return frozenset(re.findall(r"[A-Za-z_]\w*", node.text))

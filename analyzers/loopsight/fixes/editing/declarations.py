"""Finds declarations in the syntax tree."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from loopsight.fixes.site import Site
from loopsight.lowering.cxx.declarators import declared_name
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node


class Declaration(NamedTuple):
    node: Node
    declarators: list[Node]
    """The name, and then the brackets, stars and initialiser around it, innermost first."""

    @property
    def arrays(self) -> list[Node]:
        return [each for each in self.declarators if each.kind == "array_declarator"]


def declaration_at(site: Site, name: Span) -> Declaration:
    first, *outer = site.syntax(name)
    declarators = [first, *takewhile(lambda node: node.kind.endswith("_declarator"), outer)]
    return Declaration([first, *outer][min(len(declarators), len(outer))], declarators)


def declarations_of(site: Site, name: str) -> Iterator[Declaration]:
    """In any scope of the design."""
    for root in site.sources.trees.values():
        for node in root.descendants() if name in root.chunk.text else ():
            if node.kind.endswith("declaration"):
                names = filter(None, map(declared_name, node.every("declarator")))
                yield from (declaration_at(site, each.span) for each in names if each.text == name)


def declarator_end(site: Site, name: Span) -> int:
    """In the user's text, after any lengths."""
    arrays = declaration_at(site, name).arrays
    return site.place(arrays[-1].span if arrays else name).end

"""Generalises the IR: each constant that a command line can change becomes an unknown argument.

What is proven of the result holds for every value of those macros.
"""

from __future__ import annotations

import dataclasses
from bisect import bisect_left
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from loopsight.fixes.builds.outline import Outline, TopLevel
from loopsight.fixes.builds.parameters import derived_names, macros_behind, value_words
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Design, Kernel, Parameter
from loopsight.ir.statements import Function, Statement
from loopsight.ir.types import Array, Pointer, Scalar, Struct
from loopsight.ir.walk import Node, children, walk
from loopsight.lowering.core.source_map import chunk_map
from loopsight.lowering.cxx.declarators import words_of
from loopsight.preprocessor.macros import parse_definition
from loopsight.source.positions import NO_SPAN, Span
from loopsight.syntax import tree

Root = TypeVar("Root", Kernel, Function)
_NOT_CODE = ("static_assert_declaration", "type_definition", "alias_declaration", "enum_specifier")


def functions_of(root: Kernel | Function) -> list[Kernel | Function]:
    calls = (node.function for node in walk(root.body, into_calls=True) if isinstance(node, ir.Call))
    return [root, *dict.fromkeys(calls)]


def is_symbol(variable: Variable) -> bool:
    """Whether it stands for a constant of the user's, which is known at compile time."""
    return variable.span == NO_SPAN


class Symbols:
    def __init__(
        self, design: Design, outline: Outline, items: Collection[TopLevel], macros: Collection[str]
    ) -> None:
        self.sources, self.macros, self.outline = chunk_map(design), set(macros), outline
        self.taint = derived_names(items, macros) if macros else {}
        self._tokens: list[tuple[int, str]] = []
        """Where in the preprocessed text each token of these macros lies."""
        self._pasted: list[tuple[int, str]] = []
        for piece in self.sources.preprocessed.pieces if macros else ():
            for output, _, expansion in piece.calls:
                at = piece.output + output
                spelt = zip(expansion.offsets, expansion.tokens, strict=False)
                self._tokens += [
                    (at + offset, name) for offset, token in spelt if (name := self._macro(token.spelt_in))
                ]
                self._pasted += [
                    (at, name) for token, _ in expansion.quoted if (name := self._macro(token.spelt_in))
                ]

    def _macro(self, definition: str | None) -> str | None:
        macro = parse_definition(definition) if definition else None
        return macro.name if macro and macro.name in self.macros else None

    def _within(self, places: list[tuple[int, str]], span: Span) -> list[tuple[int, str]]:
        start, end = self.sources.absolute(span)
        found = places[bisect_left(places, (start, "")) : bisect_left(places, (end, ""))]
        return [(at - start, name) for at, name in found]

    def behind(self, span: Span) -> set[str]:
        """The macros on which the value of this text may depend."""
        direct = {name for _, name in self._within(self._tokens, span)}
        return direct | macros_behind(value_words(self.sources.expanded(span)), self.taint)

    def constants(self, function: Kernel | Function) -> Iterator[ir.Constant]:
        """Those that depend on a macro, without the ones that lowering made, such as the 1 of `a[N]++`."""
        for node in walk(function.body) if self.macros else ():
            parts = list(children(node))
            for part in parts:
                is_number = isinstance(part, ir.Constant) and isinstance(part.type, Scalar)
                is_made = any(
                    part.span.holds(each.span) for each in parts if not isinstance(each, ir.Constant)
                )
                if isinstance(part, ir.Constant) and is_number and not is_made and self.behind(part.span):
                    yield part

    def shaping(self, root: Kernel | Function) -> set[str]:
        """The macros that decide more than a value, as in `if constexpr`, a `case` or a type's width."""
        found: set[str] = set()
        for function in functions_of(root) if self.macros else ():
            nodes = list(walk(function.body))
            values = {each.span for each in self.constants(function)}
            for name in (node for node in nodes if isinstance(node, ir.Name)):
                values.add(name.span)
                initial = name.variable.initial
                found |= self.behind(initial.span) if initial else set()
            if any(map(_depends_on_layout, nodes)):
                found |= self.taint["sizeof"]
            found |= {name for _, name in self._within(self._pasted, function.span)}
            if syntax := self.sources.trees.get(function.span.chunk):
                found |= self._unaccounted(syntax.path_to(function.span)[0], values)
        return found

    def rest(self, root: Kernel | Function) -> list[object]:
        """What should be the same for all values of the macros, if no dependence on them was missed."""
        varying = {each for function in functions_of(root) for each in self.constants(function)}
        return [
            repr(node.value) if isinstance(node, ir.Constant) and node not in varying else type(node)
            for node in walk(root.body, into_calls=True)
        ]

    def choosing(self, callers: set[str]) -> set[str]:
        """The macros that decide, by an `if constexpr` anywhere, whether one of these names is used."""
        roots = (
            each for each in self.sources.trees.values() if self.macros and "constexpr" in each.chunk.text
        )
        branches = (node for root in roots for node in root.descendants() if node.kind == "if_statement")
        return {
            name
            for node in branches
            if node.text[2:].lstrip().startswith("constexpr") and value_words(node.text) & callers
            for name in self.behind(node["condition"].span)
        }

    def _unaccounted(self, node: tree.Node, values: set[Span]) -> set[str]:
        """The macros in this syntax that are not among the values, and do more than give a length."""
        if node.span in values or node.kind in _NOT_CODE or node.role == "size":
            return set()
        if node.kind == "declaration" and "constexpr" in words_of(node):
            return set()
        if node.kind == "template_type" and node.part("name").text == "array":
            return self._unaccounted(node["arguments"].first, values)
        if not node.children:
            return set() if node.role == "declarator" else self.behind(node.span)
        return {name for child in node.children for name in self._unaccounted(child, values)}

    def generalised(self, root: Root, macros: Collection[str]) -> Root:
        """With symbols for what depends on `macros`. The root itself, if nothing does."""
        symbols: dict[Hashable, Variable] = {}
        copies: dict[Node | Function, Any] = {}
        for function in functions_of(root):
            for constant in self.constants(function):
                if not self.behind(constant.span).isdisjoint(macros):
                    fresh = Variable(f"constant {len(symbols)}", constant.type, NO_SPAN)
                    symbol = symbols.setdefault(self._identity(constant, function), fresh)
                    copies[constant] = ir.Name(constant.type, constant.span, symbol)
        if not symbols:
            return root
        body = _copied(root.body, copies)
        if isinstance(root, Function):
            return replace(root, body=body, parameters=(*root.parameters, *symbols.values()))
        return replace(
            root,
            body=body,
            parameters=(*root.parameters, *(Parameter(each, NO_SPAN) for each in symbols.values())),
        )

    def _identity(self, constant: ir.Constant, function: Kernel | Function) -> Hashable:
        """Equal only for constants that are equal in every build."""
        text = self.sources.expanded(constant.span)
        names = value_words(text) & self.taint.keys()
        is_global = all(len(self.outline.declarers.get(name, ())) == 1 for name in names)
        syntax = self.sources.trees[constant.span.chunk]
        declared = (node.text for node in syntax.descendants() if node.role == "declarator") if names else ()
        times = sum(name in names for name in declared)
        scope = constant if times > len(names) - is_global * len(names) else None if is_global else function
        return text, constant.type, constant.value, tuple(self._within(self._tokens, constant.span)), scope


def _depends_on_layout(node: Node) -> bool:
    """Where memory is viewed as another type, the lengths of arrays decide which accesses meet."""
    if not (
        isinstance(node, ir.Convert)
        and isinstance(node.type, Pointer)
        and isinstance(node.operand.type, Pointer)
    ):
        return False
    sides = {node.type.pointee, node.operand.type.pointee}
    return len(sides) > 1 and any(isinstance(side, Array | Struct) for side in sides)


def _copied(value: Any, copies: dict[Node | Function, Any]) -> Any:
    if type(value) is tuple:
        return tuple(_copied(each, copies) for each in value)
    if not isinstance(value, ir.Expression | Statement | Function):
        return value
    if value not in copies:
        parts = {each.name: _copied(getattr(value, each.name), copies) for each in dataclasses.fields(value)}
        copies[value] = replace(value, **parts)
    return copies[value]

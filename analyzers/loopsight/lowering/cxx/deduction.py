"""Deduces template arguments, by matching the types as written against the real ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from loopsight.ir.expressions import Constant
from loopsight.ir.types import ULONG, Array, Pointer
from loopsight.lowering.core.entities import Entity, LibraryName, Pack, Template, Unreadable, ValueArray
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, names, packs, records
from loopsight.syntax.tree import Node

if TYPE_CHECKING:
    from loopsight.lowering.cxx.templates import TemplateParameter


@dataclass(slots=True)
class Deduction:
    """What does not match deduces nothing; the caller checks the result."""

    parameters: list[TemplateParameter]
    found: dict[str, Entity]
    scope: Scope

    def match_declaration(self, node: Node, actual: Entity, *, decays: bool) -> None:
        """`node` is a parameter's declaration or a `type_descriptor`."""
        layers, inner = [], node.get("declarator")
        while inner is not None and inner.kind.endswith("_declarator"):
            layers.append(inner)
            inner = declarators.inner_declarator(inner)
        by_reference = any("reference" in layer.kind for layer in layers)
        if decays and not by_reference and isinstance(actual, Array) and not isinstance(actual, ValueArray):
            actual = Pointer(actual.element)
        for layer in reversed(layers):
            if "array" in layer.kind and isinstance(actual, Array):
                if size := layer.get("size"):
                    self.match(size, Constant(ULONG, size.span, actual.length or 0))
                actual = actual.element
            elif ("pointer" in layer.kind or "array" in layer.kind) and isinstance(actual, Pointer):
                actual = actual.pointee
        self.match(node["type"], actual)

    def match(self, pattern: Node, actual: Entity) -> None:
        if pattern.kind == "type_descriptor":
            self.match_declaration(pattern, actual, decays=False)
        elif pattern.kind == "parameter_pack_expansion":
            self.match(pattern["pattern"], actual)
        elif not pattern.children:
            if any(parameter.name == pattern.text for parameter in self.parameters):
                self.found.setdefault(pattern.text, actual)
        elif (last := names.last_component(pattern)).kind in names.TEMPLATE_IDS:
            self._match_instance(pattern, last, actual)

    def match_list(self, patterns: Sequence[Node], actuals: Sequence[Entity]) -> None:
        for position, pattern in enumerate(patterns):
            if packs.is_expansion(pattern):
                self.match_pack(pattern, actuals[position:])
            elif position < len(actuals):
                self.match(pattern, actuals[position])

    def match_pack(self, pattern: Node, actuals: Sequence[Entity]) -> None:
        name = packs.bare_name(pattern) if pattern.kind != "variadic_parameter_declaration" else None
        if any(parameter.name == name and parameter.is_pack for parameter in self.parameters):
            self.found.setdefault(name or "", Pack(tuple(actuals)))
            return
        rounds = []
        for actual in actuals:
            each = Deduction(self.parameters, {}, self.scope)
            if pattern.kind == "variadic_parameter_declaration":
                each.match_declaration(pattern, actual, decays=True)
            else:
                each.match(pattern, actual)
            rounds.append(each.found)
        for parameter in self.parameters:
            items = tuple(found[parameter.name] for found in rounds if parameter.name in found)
            if items:
                self.found.setdefault(parameter.name, Pack(items) if parameter.is_pack else items[0])

    def _match_instance(self, pattern: Node, last: Node, actual: Entity) -> None:
        name, listed = last["name"].text, last["arguments"].children
        record = records.record_of(actual, self.scope)
        if record is None:
            known, arguments = self.scope.unit.library.decomposed(actual)
            if known and any(parameter.name == name for parameter in self.parameters):
                self.found.setdefault(name, LibraryName(known, spelt=known))
            self.match_list(
                listed,
                arguments[1:] if (name, known) == ("index_sequence", "integer_sequence") else arguments,
            )
            return
        if any(parameter.name == name for parameter in self.parameters) and record.template:
            self.found.setdefault(name, record.template)
            self.match_list(listed, record.arguments)
            return
        try:
            wanted = names.qualified(pattern, self.scope, instantiate=False)
        except Unreadable:
            return
        own = records.record_of(wanted, self.scope)
        template = own.template if own else wanted
        for candidate in (record, *record.bases) if isinstance(template, Template | LibraryName) else ():
            if candidate.template is template:
                self.match_list(listed, candidate.arguments)

"""Declarations outside functions. Only their names are read at first; the rest waits until it is used."""

from collections.abc import Callable, Iterator
from functools import partial

from loopsight.lowering import declarators, records, variables
from loopsight.lowering.entities import Entity, Lazy, Overloads, Routine
from loopsight.lowering.scope import Scope
from loopsight.syntax.tree import Node

Declared = tuple[str, Lazy | Routine]


def declarations(node: Node, scope: Scope) -> Iterator[Declared]:
    """The names that one node declares."""
    if node.kind == "function_definition":
        yield from _routine(node, node.get("declarator"), scope)
    elif node.kind in ("declaration", "type_definition"):
        yield from _tags(node.get("type"), node, scope)
        for inner in node.every("declarator"):
            name = declarators.declared_name(inner)
            if node.kind == "declaration" and declarators.function_declarator(inner):
                yield from _routine(node, inner, scope)
            elif name is not None:
                read = variables.at_file_scope if node.kind == "declaration" else declarators.aliased
                yield name.text, Lazy(partial(read, node, inner, scope))
    else:
        yield from _tags(node, None, scope)


def _routine(node: Node, inner: Node | None, scope: Scope) -> Iterator[Declared]:
    name, declarator = declarators.declared_name(inner), declarators.function_declarator(inner)
    if name is not None and declarator is not None:
        yield name.text, Routine(node, declarator, scope)


def _tags(specifier: Node | None, owner: Node | None, scope: Scope) -> Iterator[Declared]:
    body = specifier and specifier.get("body")
    if specifier is None or body is None:
        return
    if specifier.kind == "enum_specifier":
        inner = scope.child()
        whole = Lazy(partial(records.enumeration, specifier, inner))
        for enumerator in body.children:
            if name := enumerator.get("name"):
                yield name.text, Lazy(_enumerator(whole, name, inner))
    elif name := specifier.get("name"):
        alias = owner.get("declarator") if owner and owner.kind == "type_definition" else None
        spelt = alias.text if alias and alias.kind == "type_identifier" else ""
        yield records.tag(name.text), Lazy(partial(records.specified, specifier, scope.child(), spelt))


def _enumerator(whole: Lazy, name: Node, scope: Scope) -> Callable[[], Entity]:
    def read() -> Entity:
        scope.unit.force(whole, name.text, name.span)
        return scope.names[name.text]

    return read


def redefines(name: str, declared: Lazy | Routine, scope: Scope) -> bool:
    """Whether a later file of the design has its own meaning for a name."""
    known = scope.find(name)
    if isinstance(known, Overloads) and isinstance(declared, Routine):
        return declared.body is not None and any(routine.body for routine in known.routines)
    return known is not None


def bind(name: str, declared: Lazy | Routine, scope: Scope) -> None:
    if isinstance(declared, Lazy):
        scope.names[name] = declared
        return
    known = scope.find(name)
    if isinstance(known, Overloads) and not redefines(name, declared, scope):
        known.routines.append(declared)
    else:
        scope.names[name] = Overloads(name, [declared])

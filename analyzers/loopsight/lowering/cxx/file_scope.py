"""Declarations outside functions. Only their names are read at first; the rest waits until it is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from loopsight.lowering.core.entities import (
    Entity,
    Lazy,
    Overloads,
    Record,
    Routine,
    Specialisation,
    Template,
    Unreadable,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, names, records, variables
from loopsight.syntax.tree import Node, Unparsed

Meaning = Lazy | Routine
Declared = tuple[str, Meaning]
_DECLARATIONS = ("declaration", "field_declaration")


def declare(node: Node, scope: Scope, record: Record | None = None) -> None:
    """Binds what one node of a file, namespace or class declares."""
    try:
        if node.kind == "namespace_definition":
            inner = _namespace(node, scope)
            for child in node["body"].children:
                declare(child, inner)
        elif node.kind in ("linkage_specification", "declaration_list", "ERROR"):
            for child in node.children:
                declare(child, scope, record)
        elif node.kind == "using_declaration":
            using(node, scope, record)
        elif node.kind == "friend_declaration":
            for name, meaning in declarations(node.children[-1], scope):
                if isinstance(meaning, Routine) and meaning.body:
                    bind(f"friend {name}" if name.startswith("operator") else name, meaning, scope)
        elif node.kind == "template_instantiation":
            scope.unit.declared.instantiated.append(
                (node["declarator"] if node["declarator"].text else node["type"], scope)
            )
        elif node.kind == "template_declaration":
            _template(node, scope, record)
        else:
            _bind_all(declarations(node, scope), scope, record)
            if node.kind == "declaration" and record is None:
                scope.unit.declared.objects.append((node, scope))
            if node.kind in records.KINDS and node.get("body") and record is None:
                scope.unit.declared.classes.append((node["name"].text, node, scope))
    except (Unreadable, Unparsed):
        return  # Whatever uses its names will find them undefined.


def _bind_all(declared: Iterator[Declared], scope: Scope, record: Record | None) -> None:
    for name, meaning in declared:
        if not isinstance(meaning, Routine):
            scope.names[name] = meaning
        elif record is not None:
            _bind_member(name, meaning, record)
        elif owner := _qualifier(meaning):
            _bind_qualified(owner, name, meaning, scope)
        else:
            bind(name, meaning, scope)
            scope.unit.declared.routines.append(meaning)


def _bind_member(name: str, routine: Routine, record: Record) -> None:
    if "type" not in routine.node.fields and name != "operator":
        if not name.startswith("~") and routine.body:
            record.constructors.append(routine)
        return
    known = record.scope.names.get(name)
    prototypes = known.routines if isinstance(known, Overloads) and _qualifier(routine) else []
    routine.is_method = "static" not in declarators.words_of(routine.node) and all(
        p.is_method for p in prototypes
    )
    if not routine.node.child("delete_method_clause", "default_method_clause"):
        bind(name, routine, record.scope)


def _qualifier(routine: Routine) -> str | None:
    """The class or namespace named just before the name of a function that is defined outside it."""
    name, owner = declarators.declared_name(routine.declarator), None
    while name is not None and name.kind == "qualified_identifier":
        owner, name = name.get("scope"), name["name"]
    return names.split_template_id(owner)[0] if owner else None


def _bind_qualified(owner: str, name: str, routine: Routine, scope: Scope) -> None:
    namespace = scope.find(owner)
    if isinstance(namespace, Scope):
        routine.scope = namespace
        bind(name, routine, namespace)
        scope.unit.declared.routines.append(routine)
    else:
        scope.unit.declared.out_of_line.setdefault(owner, []).append((name, routine))


def declare_out_of_line(own_name: str, record: Record) -> None:
    for name, routine in record.scope.unit.declared.out_of_line.get(own_name, ()):
        # One `template` line is the class's own, whose parameters the record's scope already holds.
        template = routine.template if record.template is None or routine.doubly_templated else None
        _bind_member(name, replace(routine, scope=record.scope, template=template), record)


def _namespace(node: Node, scope: Scope) -> Scope:
    name = node.get("name")
    if name is None or node.text.startswith("inline"):
        return scope
    for part in name.text.split("::"):
        inner = scope.names.get(part.strip())
        if not isinstance(inner, Scope):
            inner = scope.names[part.strip()] = scope.child()
            inner.prefix = f"{scope.prefix}{part.strip()}::"
        scope = inner
    return scope


def using(node: Node, scope: Scope, record: Record | None) -> None:
    target = node.first
    if node.text.split()[1:2] == ["namespace"]:
        found = names.qualified(target, scope)
        if isinstance(found, Scope):
            scope.also.append(found)
    elif target.kind == "qualified_identifier":
        name = names.last_component(target).text
        if record is None or not _inherits(target, name, record):
            scope.names.setdefault(name, Lazy(partial(names.qualified, target, scope)))


def _inherits(target: Node, name: str, record: Record) -> bool:
    """`using Base::Base` and `using Base::f` add the base's functions to the class's own."""
    if target.text.replace(" ", "").split("<")[0].endswith(f"{name}::{name}") or f"{name}<" in target.text:
        owner = records.record_of(names.plain(names.last_component(target), record.scope), record.scope)
        base = next((each for each in record.bases if each is owner), None)
        record.constructors += base.constructors if base else ()
        return True
    found = names.qualified(target, record.scope)
    for routine in found.routines if isinstance(found, Overloads) else ():
        bind(name, routine, record.scope)
    return isinstance(found, Overloads)


def _template(node: Node, scope: Scope, record: Record | None) -> None:
    nested = node.children[-1].kind == "template_declaration"
    node = node.children[-1] if nested else node
    listed, inner, requires = node["parameters"], node.children[-1], node.child("requires_clause")
    if inner.kind == "friend_declaration":
        inner, record = inner.children[-1], None
        if inner.kind != "function_definition":
            return
    if inner.kind in _DECLARATIONS and "declarator" not in inner.fields:
        inner = inner["type"]
    if inner.kind == "function_definition" or declarators.function_declarator(inner.get("declarator")):
        routines = list(_routine(inner, inner.get("declarator"), scope))
        for _, routine in routines:
            routine.template, routine.doubly_templated, routine.requires = listed, nested, requires
        _bind_all(iter(routines), scope, record)
        return
    named = declarators.declared_name(inner.get("declarator")) or inner["name"]
    name, patterns = names.split_template_id(names.last_component(named))
    known = scope.names.get(name) if patterns is None else scope.find(name)
    if not isinstance(known, Template):
        if patterns is None:
            scope.names[name] = Template(name, listed, inner, scope)
            if inner.kind in records.KINDS and record is None:
                scope.unit.declared.classes.append((name, inner, scope))
    elif patterns is not None:
        known.specialisations.append(Specialisation(listed, inner, patterns, requires))
    elif "body" in inner.fields:
        known.defaults, known.parameters, known.node = known.parameters, listed, inner


def declarations(node: Node, scope: Scope) -> Iterator[Declared]:
    """The names that one node declares, templates and namespaces aside."""
    if node.kind == "function_definition":
        yield from _routine(node, node.get("declarator"), scope)
    elif node.kind in (*_DECLARATIONS, "type_definition"):
        yield from _tags(node.get("type"), node, scope)
        for inner in node.every("declarator"):
            name = declarators.declared_name(inner)
            if node.kind != "type_definition" and declarators.function_declarator(inner):
                yield from _routine(node, inner, scope)
            elif name is not None and node.kind == "type_definition":
                yield name.text, Lazy(partial(_typedef, node, inner, name.text, scope))
            elif name is not None and (node.kind == "declaration" or "static" in declarators.words_of(node)):
                yield name.text, Lazy(partial(variables.at_file_scope, node, inner, scope))
    elif node.kind == "alias_declaration":
        yield node["name"].text, Lazy(partial(alias, node, scope))
    elif node.kind == "namespace_alias_definition":
        yield node["name"].text, Lazy(partial(names.qualified, node.children[-1], scope))
    else:
        yield from _tags(node, None, scope)


def _typedef(node: Node, inner: Node, name: str, scope: Scope) -> Entity:
    if scope.parent and isinstance(outer := scope.parent.find(name), Template):
        scope = scope.child()
        scope.names[name] = outer  # As in `typedef Format<8> Format;`
    return declarators.aliased(node, inner, scope)


def alias(node: Node, scope: Scope) -> Entity:
    name, earlier = node["name"], scope.child()
    if scope.parent and (outer := scope.parent.find(name.text)):
        earlier.names[name.text] = outer  # As in `using Format = Format<8>;`
    return scope.unit.library.alias(declarators.as_type(node["type"], earlier), name.text, name.span, scope)


def _routine(node: Node, inner: Node | None, scope: Scope) -> Iterator[tuple[str, Routine]]:
    if inner is not None and inner.kind == "operator_cast":
        yield "operator", Routine(node, inner, scope, name="operator")
        return
    name, declarator = declarators.declared_name(inner), declarators.function_declarator(inner)
    if name is not None and declarator is not None:
        own = names.split_template_id(names.last_component(name))[0]
        yield own, Routine(node, declarator, scope, name=own)


def _tags(specifier: Node | None, owner: Node | None, scope: Scope) -> Iterator[Declared]:
    if specifier is None:
        return
    body, name = specifier.get("body"), specifier.get("name")
    if specifier.kind == "enum_specifier" and body:
        inner = scope.child()
        whole = Lazy(partial(records.enumeration, specifier, inner))
        if name and scope.unit.dialect != "opencl":
            yield name.text, whole
        for enumerator in () if records.is_scoped(specifier) else body.children:
            if own := enumerator.get("name"):
                yield own.text, Lazy(_enumerator(whole, own, inner))
    elif specifier.kind in records.KINDS and name and (body or _declares_ahead(name, owner, scope)):
        own = owner.get("declarator") if owner and owner.kind == "type_definition" else None
        spelt = own.text if own and own.kind == "type_identifier" else ""
        defined = Lazy(
            partial(records.specified if body else records.declared_ahead, specifier, scope.child(), spelt)
        )
        yield from ((key, defined) for key in records.names_for(name.text, scope))


def _declares_ahead(name: Node, owner: Node | None, scope: Scope) -> bool:
    alone = owner is None or "declarator" not in owner.fields
    return alone and scope.unit.dialect != "opencl" and scope.member(name.text) is None


def _enumerator(whole: Lazy, name: Node, scope: Scope) -> Callable[[], Entity]:
    def read() -> Entity:
        scope.unit.force(whole, name.text, name.span)
        return scope.names[name.text]

    return read


def bind(name: str, routine: Routine, scope: Scope) -> None:
    known = scope.names.get(name)
    if isinstance(known, Overloads):
        known.routines.append(routine)
    else:
        scope.names[name] = Overloads(name.removeprefix("friend "), [routine])

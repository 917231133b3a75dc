"""Structs, unions, classes and enums: their layout and their members."""

from __future__ import annotations

from collections.abc import Iterator

from loopsight.ir.expressions import Constant
from loopsight.ir.types import INT, Scalar, Struct, Type
from loopsight.lowering.core.entities import (
    IR_TYPES,
    AnyType,
    DataMember,
    Entity,
    Enumeration,
    FieldName,
    Lazy,
    LibraryName,
    Qualified,
    Record,
    Unreadable,
    undefined,
    unsupported,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, expressions, file_scope, layout, names, packs, templates
from loopsight.source.positions import NO_SPAN
from loopsight.syntax.tree import Node

KINDS = ("struct_specifier", "union_specifier", "class_specifier")


def tag(name: str) -> str:
    """C keeps the names of structs and enums apart from all others."""
    return f"struct {name}"


def record_of(of: Entity, scope: Scope) -> Record | None:
    if isinstance(of, Struct):
        return scope.unit.records.get((of.name, of.span))
    return of if isinstance(of, Record) else None


def completed(of: Struct, scope: Scope) -> Struct:
    """A pointer within a struct to that same struct was made before its fields were known."""
    record = None if of.fields else record_of(of, scope)
    return record.type if record and isinstance(record.type, Struct) else of


def specified(node: Node, scope: Scope, alias: str = "") -> AnyType:
    name = node.get("name")
    if node.get("body") is not None:
        record = Record(scope.prefix + (alias or (name.text if name else "")), node, scope.child())
        stub(record)
        defined = define(record)
        for key in names_for(name.text, scope) if name else ():
            scope.names[key] = defined
        return defined
    if name is None:
        raise unsupported(node)
    if name.children:
        return declarators.as_type(name, scope)
    found = scope.find(tag(name.text))
    if isinstance(found, Lazy):
        found = scope.unit.force(found, name.text, name.span)
    if isinstance(found, Struct | Record):
        return found
    if scope.unit.dialect == "opencl":
        raise undefined(name.text, name.span)
    return Struct(name.text, (), 1, 1, span=NO_SPAN)


def declared_ahead(node: Node, scope: Scope, alias: str) -> AnyType:
    """`class Name;`, which is all that the names of kernels and pipes ever get."""
    return stub(Record(scope.prefix + (alias or node["name"].text), node, scope))


def declare_in_function(declaration: Node, scope: Scope) -> None:
    """A `class Id` that a function template is the first to name is another class in each instantiation."""
    if not (arguments := templates.arguments_around(scope)):
        return
    for node in declaration.descendants():
        name = node.get("name") if node.kind in KINDS and "body" not in node.fields else None
        if name and not name.children and scope.find(tag(name.text)) is None:
            own = Struct(templates.spelt(name.text, arguments), (), 1, 1, span=NO_SPAN)
            scope.names |= dict.fromkeys(names_for(name.text, scope), own)


def names_for(name: str, scope: Scope) -> tuple[str, ...]:
    return (tag(name),) if scope.unit.dialect == "opencl" else (tag(name), name)


def stub(record: Record) -> Struct:
    """Stands for the record until its fields are known."""
    record.scope.unit.records[record.name, record.node.span] = record
    record.type = Struct(record.name, (), 1, 1, record.node.kind == "union_specifier", record.node.span)
    return record.type


def define(record: Record) -> AnyType:
    """A `Struct` if every field can be stored, or else the record itself."""
    scope, body, name = record.scope, record.node.get("body"), record.node.get("name")
    if body is None:
        return record.type
    own = names.split_template_id(names.last_component(name))[0] if name else ""
    scope.prefix = f"{record.name}::"
    scope.names.update(dict.fromkeys(names_for(own, scope), record.type))
    _inherit(record)
    for member in body.children:
        file_scope.declare(member, scope, record)
    file_scope.declare_out_of_line(own, record)
    for each in _data_members(body, scope):
        (record.padding if each.width and not each.name else record.members).append(each)
    for each in record.members:
        scope.names[each.name] = FieldName(each.qualified.type)
        if not each.name and isinstance(each.qualified.type, Struct):
            scope.names.update((field.name, FieldName(field.type)) for field in each.qualified.type.fields)
    storable = all(isinstance(m.qualified.type, IR_TYPES) for m in record.members)
    record.type = layout.laid_out(record) if storable else record
    scope.names.update(dict.fromkeys(names_for(own, scope), record.type))
    return record.type


def _inherit(record: Record) -> None:
    clause = record.node.child("base_class_clause")
    listed = [node for node in clause.children if node.kind != "access_specifier"] if clause else []
    for node, scope in packs.expanded(listed, record.scope):
        base = expressions.evaluate(node, scope)
        if inherited := record_of(base, scope):
            record.bases += [inherited, *inherited.bases]
            record.members += inherited.members
            record.scope.also.append(inherited.scope)
        elif isinstance(base, LibraryName) and base.name == "integral_constant":
            record.scope.names.update({"type": base, "value": base.arguments[1]})


def _data_members(body: Node, scope: Scope) -> Iterator[DataMember]:
    for node in body.children:
        if node.broken and node.kind in ("field_declaration", "ERROR"):
            scope.unit.report(unsupported(node))
        if node.broken or node.kind != "field_declaration" or "static" in declarators.words_of(node):
            continue
        inners = [inner for inner in node.every("declarator") if not declarators.function_declarator(inner)]
        anonymous = node["type"].kind in KINDS and not node.get("declarator") and not node["type"].get("name")
        if not inners and not anonymous:
            continue
        base = declarators.specifiers(node, scope)
        if anonymous:
            yield DataMember("", node.span, base, node, None)
        for inner in inners:
            found = declarators.declarator(base, inner, scope)
            qualified = found.qualified
            if scope.unit.dialect == "opencl":
                qualified = Qualified(declarators.storable(qualified.type, node["type"].span, scope))
            width, default = width_and_default(node, inner)
            if found.name is not None:
                yield DataMember(found.name.text, found.name.span, qualified, node, default, width)


def width_and_default(declaration: Node, inner: Node) -> tuple[Node | None, Node | None]:
    """What follows one declarator of a member declaration."""
    following = declaration.children[declaration.children.index(inner) + 1 :]
    width = following.pop(0).first if following and following[0].kind == "bitfield_clause" else None
    return width, following[0] if following and following[0].role == "default_value" else None


def enumeration(node: Node, scope: Scope) -> Type:
    """Declares its enumerators, and gives the type that holds them."""
    body, base, name = node.get("body"), node.get("base"), node.get("name")
    underlying = declarators.as_type(base, scope) if base else INT
    of = underlying if isinstance(underlying, Scalar) else INT
    if body is None:
        return of
    own = Enumeration(*of)
    own.enumerators = {}
    inner = scope.child() if is_scoped(node) else scope
    following = 0
    for enumerator in body.children:
        if enumerator.kind != "enumerator":
            raise Unreadable(enumerator.span, "this enumerator is not understood")
        if given := enumerator.get("value"):
            following = expressions.integer(given, inner)
        inner.names[enumerator["name"].text] = Constant(of, enumerator.span, following)
        own.enumerators[enumerator["name"].text] = following
        following += 1
    if name and scope.unit.dialect != "opencl":
        scope.names[name.text] = own
    return own


def is_scoped(enum: Node) -> bool:
    return enum.text.split(None, 2)[1:2] in (["class"], ["struct"])

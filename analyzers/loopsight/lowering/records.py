"""Structs, unions and enums: their layout and their members."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from loopsight.ir.expressions import Constant
from loopsight.ir.types import INT, Field, Struct, Type
from loopsight.lowering import declarators, expressions
from loopsight.lowering.entities import AnyType, Entity, Lazy, Unreadable, undefined, unsupported
from loopsight.lowering.scope import Scope
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node


@dataclass(eq=False, slots=True)
class Record:
    struct: Struct


def tag(name: str) -> str:
    """C keeps the names of structs and enums apart from all others."""
    return f"struct {name}"


def specified(node: Node, scope: Scope, alias: str = "") -> AnyType:
    name = node.get("name")
    if node.get("body") is not None:
        return _defined(node, scope, alias or (name.text if name else ""))
    if name is None:
        raise unsupported(node)
    found: Entity | None = scope.find(tag(name.text))
    if isinstance(found, Lazy):
        found = scope.unit.force(found, name.text, name.span)
    if not isinstance(found, Struct):
        raise undefined(name.text, name.span)
    return found


def completed(of: Struct, scope: Scope) -> Struct:
    """A pointer within a struct to that same struct was made before its fields were known."""
    record = None if of.fields else scope.unit.records.get((of.name, of.span))
    return record.struct if record else of


def _defined(node: Node, scope: Scope, name: str) -> Struct:
    stub = Struct(name, (), 1, 1, node.kind == "union_specifier", node.span)
    inner = scope.child()
    if tagged := node.get("name"):
        inner.names[tag(tagged.text)] = stub
    struct = _laid_out(stub, node, inner)
    scope.unit.records[name, node.span] = Record(struct)
    if tagged:
        scope.names[tag(tagged.text)] = struct
    return struct


def _laid_out(stub: Struct, node: Node, scope: Scope) -> Struct:
    body, text = node["body"], node.chunk.text
    head = declarators.alignment(node, node.start + 1, body.start, scope)
    tail = declarators.alignment(node, body.end, max(text.find(";", body.end), body.end), scope)
    align, packed = max(head[0], tail[0]), head[1] or tail[1]
    fields: list[Field] = []
    size = 0
    for name, of, span, wanted in _members(body, scope):
        own = max(wanted, 1 if packed else of.align)
        offset = 0 if stub.is_union else _rounded_up(size, own)
        if name:
            fields.append(Field(name, of, offset, span))
        elif isinstance(of, Struct):
            fields += [replace(inner, offset=offset + inner.offset) for inner in of.fields]
        size, align = max(size, offset + of.size), max(align, own)
    return replace(stub, fields=tuple(fields), size=_rounded_up(max(size, 1), align), align=align)


def _members(body: Node, scope: Scope) -> Iterator[tuple[str, Type, Span, int]]:
    for member in body.children:
        if member.broken or member.kind != "field_declaration":
            scope.unit.report(unsupported(member))
            continue
        base = declarators.specifiers(member, scope)
        wanted = declarators.alignment(member, member.start, member.end - 1, scope)[0]
        inners = member.every("declarator")
        if not inners and isinstance(base.type, Struct) and member["type"].get("name") is None:
            yield "", base.type, member.span, wanted
        for inner in inners:
            found = declarators.declarator(base, inner, scope)
            if found.name is not None:
                of = declarators.storable(found.qualified.type, member["type"].span, scope)
                yield found.name.text, of, found.name.span, wanted


def _rounded_up(size: int, align: int) -> int:
    return -(-size // align) * align


def enumeration(node: Node, scope: Scope) -> Type:
    """Declares its enumerators, and gives the type that holds them."""
    body = node.get("body")
    following = 0
    for enumerator in body.children if body else ():
        if enumerator.kind != "enumerator":
            raise Unreadable(enumerator.span, "this enumerator is not understood")
        if given := enumerator.get("value"):
            following = expressions.integer(given, scope)
        scope.names[enumerator["name"].text] = Constant(INT, enumerator.span, following)
        following += 1
    return INT

"""The layout of records, by the System V rules that the vendor's compilers follow."""

from __future__ import annotations

from dataclasses import replace

from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.expressions import Constant
from loopsight.ir.types import INT, BitField, Field, Scalar, Struct
from loopsight.lowering.core import bit_fields
from loopsight.lowering.core.entities import DataMember, Record, Reference, Unreadable
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, directives, expressions
from loopsight.syntax.packing import packing_after
from loopsight.syntax.tree import Node

_LARGEST_ALIGNMENT = 16
"""In bytes: what `aligned` asks for when it has no argument."""


def rounded_up(size: int, align: int) -> int:
    return -(-size // align) * align


def laid_out(record: Record) -> Struct:
    node, scope = record.node, record.scope
    chunk, body, is_union = node.chunk, node["body"], node.kind == "union_specifier"
    own = directives.between(chunk, node.start + 1, body.start, scope)
    own += directives.between(chunk, body.end, _code_after(body), scope)
    limit = packing_after(chunk.packing, chunk.text[: node.start])[-1]
    align, packed = _alignment(own), find_directive(own, "packed")
    fields: list[Field] = []
    unnamed: list[Field] = []
    end = 0  # In bits.
    for member in sorted([*record.members, *record.padding], key=lambda each: _order(each, node)):
        of = declarators.storable(member.qualified.type, member.span, scope)
        of = Reference(of) if member.qualified.reference else of
        said = _directives_on(member, scope)
        tight = (packed or find_directive(said, "packed")) and not (limit and member.width)
        needs = max(_alignment(said), 1 if tight else max(of.align, _alias_alignment(member.node, scope)))
        needs, start = min(needs, limit or needs), 0 if is_union else end
        if member.width is None:
            start, bits = rounded_up(start, 8 * needs), 8 * of.size
        else:
            bits = expressions.integer(member.width, scope)
            if not isinstance(of, Scalar) or of.kind == "float" or not 0 <= bits <= 8 * of.size:
                raise Unreadable(member.span, "this bit-field is not understood")
            straddles = start % (8 * of.align) + bits > 8 * of.size
            if not bits or (straddles and not tight and not limit):
                start = rounded_up(start, 8 * of.align)
        if member.name:
            position = BitField(start, bits, of) if member.width and isinstance(of, Scalar) else None
            asked = (
                each for each in said + scope.unit.placement(of) if each.name not in ("aligned", "packed")
            )
            fields.append(Field(member.name, of, start // 8, member.span, position, tuple(asked)))
        elif isinstance(of, Struct):
            unnamed += [replace(inner, offset=start // 8 + inner.offset) for inner in of.fields]
            fields += [replace(inner, bits=None) for inner in unnamed[-len(of.fields) :] if of.fields]
        end, align = max(end, start + bits), max(align, needs if member.name or not member.width else 1)
    inherited = {field.name: field for field in unnamed}
    placed = tuple(inherited.get(field.name, field) for field in bit_fields.in_units(fields))
    return Struct(record.name, placed, rounded_up(max(-(-end // 8), 1), align), align, is_union, node.span)


def _order(member: DataMember, record: Node) -> int:
    """The members of bases come first."""
    within = member.node.chunk is record.chunk and record.start < member.node.start < record.end
    return member.span.start if within else -1


def _code_after(body: Node) -> int:
    """Only the attributes that follow the brace at once are the record's."""
    following = body.chunk.annotations_at(body.end, len(body.chunk.text))[:1]
    gap = body.chunk.text[body.end : following[0].start] if following else ""
    return following[0].anchor if gap.replace("(", " ").split() in (["__attribute__"], ["__attribute"]) else 0


def _directives_on(member: DataMember, scope: Scope) -> tuple[Directive, ...]:
    """Those before the first name of its declaration, and those after its own."""
    node, starts = member.node, [each.start for each in member.node.every("declarator")]
    body = node["type"].get("body")
    first = max(_code_after(body), body.end) + 1 if body else node.start
    last = next((start for start in starts if start > member.span.start), node.end) - 1
    shared = directives.between(node.chunk, first, min(starts, default=first), scope)
    return shared + directives.between(node.chunk, member.span.end, last, scope)


def _alignment(said: tuple[Directive, ...]) -> int:
    asked = [
        each.number or 1 if each.arguments else _LARGEST_ALIGNMENT for each in said if each.name == "aligned"
    ]
    return max([1, *asked])


def note_alignment(name: str, typedef: Node, scope: Scope) -> None:
    """A typedef may raise the alignment of a type, and leaves its size alone."""
    body = typedef["type"].get("body")
    said = directives.between(typedef.chunk, body.end if body else typedef.start, typedef.end - 1, scope)
    align = max(_alignment(said), _alias_alignment(typedef, scope))
    scope.names[f"alignof {name}"] = Constant(INT, typedef.span, align)


def _alias_alignment(declaration: Node, scope: Scope) -> int:
    known = scope.find(f"alignof {declaration['type'].text}")
    is_pointer = any("*" in each.text for each in declaration.every("declarator"))
    return int(known.value) if isinstance(known, Constant) and not is_pointer else 1

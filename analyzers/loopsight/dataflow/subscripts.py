"""Records each use of an array of known length, for bounds checking."""

from __future__ import annotations

import math

from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Node, Subscript
from loopsight.dataflow.operations import integer
from loopsight.dataflow.values import Address
from loopsight.ir import expressions as e
from loopsight.ir.declarations import Channel, Variable
from loopsight.ir.queries import origin, variables_in
from loopsight.ir.types import Array, Struct, Vector
from loopsight.source.positions import Span


def note_element(b: Builder, place: e.Index, index: Node, *, is_write: bool) -> None:
    if b.unrolls_open:
        return
    whole = place.base.type
    length = whole.length if isinstance(whole, Array) else whole.lanes if isinstance(whole, Vector) else None
    # A last member of one element is C's old way to write an array of any length.
    if length and not (length == 1 and isinstance(place.base, e.Member)):
        note_index(b, place.span, origin(place), length, place.index, index, is_write=is_write)


def note_index(
    b: Builder,
    span: Span,
    array: Variable | Channel | None,
    length: int,
    written: e.Expression,
    index: Node,
    *,
    is_write: bool,
) -> None:
    known = integer(index)
    if not b.unrolls_open and (known is None or not 0 <= known < length):
        subscript = Subscript(span, array, length, 0, ((index, 1),), b.guard, b.region, is_write)
        subscript.is_literal = not variables_in(written)
        b.graph.subscripts.append(subscript)


def note_pointee(b: Builder, place: e.Dereference, at: Address, *, is_write: bool) -> None:
    """A pointer may roam over all of the array or struct that it came from."""
    array = at.bases[0].variable if len(at.bases) == 1 and not b.unrolls_open else None
    if array and isinstance(array.type, Array | Struct) and array.type.size and place.type.size:
        element = array.type.element if isinstance(array.type, Array) else place.type
        while isinstance(element, Array):
            element = element.element
        # A struct need not be a whole number of the member that the pointer leads to.
        grain = math.gcd(array.type.size, element.size)
        length = array.type.size // grain
        b.graph.subscripts.append(
            Subscript(
                *(place.span, array, length, at.offset, at.terms, b.guard, b.region, is_write),
                width=place.type.size,
                grain=grain,
            )
        )

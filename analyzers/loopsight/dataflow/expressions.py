"""Evaluates IR expressions to nodes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from loopsight import limits
from loopsight.dataflow import effects, library, storage, subscripts
from loopsight.dataflow.builder import Builder, too_large
from loopsight.dataflow.graph import Node
from loopsight.dataflow.operations import split_constant
from loopsight.dataflow.values import (
    LEAF_TYPES,
    Address,
    Aggregate,
    Slot,
    Value,
    as_aggregate,
    from_aggregate,
    leaves,
)
from loopsight.ir import expressions as e
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.types import BOOL, LONG, Pointer, Scalar, Type, Vector
from loopsight.source.positions import Span


def _constant(b: Builder, constant: e.Constant) -> Value:
    if isinstance(constant.type, Scalar):
        return b.ops.constant(constant.value, constant.type)
    return _zeros(b, constant.type)


def _zeros(b: Builder, type: Type) -> Value:
    return from_aggregate({at: b.registers.blank(leaf, zero=True) for at, leaf in leaves(type)}, type)


def _name(b: Builder, name: e.Name) -> Value:
    home = b.storage.get(name.variable)
    if type(home) is Slot and isinstance(name.type, LEAF_TYPES):
        return b.registers.read(home, 0, name.type, name.span)
    return _read_place(b, name)


def _address(b: Builder, place: e.Expression, use: Literal["read", "write"] | None) -> Address:
    """With no `use`, only the address is taken, and that may lie past the end."""
    if type(place) is e.Name:
        return Address((b.storage.get(place.variable) or storage.storage_of(b, place.variable),))
    match place:
        case e.Index():
            start, index = _address(b, place.base, use), b.scalar(place.index)
            if use:
                subscripts.note_element(b, place, index, is_write=use == "write")
            return _element(place, start, index)
        case e.Dereference():
            at = _pointer(b, place.pointer)
            if use:
                subscripts.note_pointee(b, place, at, is_write=use == "write")
            return at
        case e.Member():
            return _address(b, place.base, use).moved(place.field.offset)
        case e.Swizzle(lanes=(lane,)):
            return _address(b, place.base, use).moved(lane * place.type.size)
    temporary = Variable("a temporary", place.type, place.span)
    slot = b.registers.new_slot(temporary)
    slot.cells.update(as_aggregate(b.evaluate(place)))
    return Address((slot,))


def _element(place: e.Index, start: Address, index: Node) -> Address:
    size = place.type.size
    if index.op == "constant" or not any(
        isinstance(base, Slot) and not base.replaced_by for base in start.bases
    ):
        return _advance(start, index, size)
    extent = size, max(1, place.base.type.size // max(1, size))
    return start.plus(index, size)._replace(extents=(*start.extents, extent))


def _pointer(b: Builder, expression: e.Expression) -> Address:
    value = b.evaluate(expression)
    return value if isinstance(value, Address) else Address(())


def _keeps_index(source: Scalar, result: Scalar) -> bool:
    return source.kind != "float" and min(source.bits, result.bits) >= 32


def _advance(start: Address, count: Node, size: int) -> Address:
    while count.op == "convert" and _keeps_index(count.args[0].type, count.type):
        count = count.args[0]
    # Arithmetic on narrow integers wraps, so its constants cannot move into the address.
    varying, constant = split_constant(count) if count.type.bits >= 32 or not count.args else (count, 0)
    moved = start.moved(constant * size)
    return moved.plus(varying, size) if varying else moved


def _request(place: e.Expression) -> e.UnitRequest | None:
    return place.request if isinstance(place, e.Dereference) else None


def _read_place(b: Builder, place: e.Expression) -> Value:
    return storage.read(b, _address(b, place, "read"), place.type, place.span, _request(place))


def _lane_addresses(b: Builder, swizzle: e.Swizzle) -> list[tuple[int, Address, Scalar]]:
    element = leaves(swizzle.type)[0][1]
    assert isinstance(element, Scalar)
    base = _address(b, swizzle.base, "read")
    return [
        (i * element.size, base.moved(lane * element.size), element) for i, lane in enumerate(swizzle.lanes)
    ]


def _read_lanes(b: Builder, lanes: list[tuple[int, Address, Scalar]], swizzle: e.Swizzle) -> Value:
    parts = {at: as_aggregate(storage.read(b, lane, type, swizzle.span))[0] for at, lane, type in lanes}
    return from_aggregate(parts, swizzle.type)


def _assign(b: Builder, assign: e.Assign) -> Value:
    target = assign.target
    if isinstance(target, e.Swizzle):
        lanes = _lane_addresses(b, target)
        current = partial(_read_lanes, b, lanes, target)
    else:
        at = _address(b, target, "write")
        current = partial(storage.read, b, at, target.type, target.span, _request(target))
    old = current() if assign.yields_old else None
    b.currents.append(current if old is None else lambda: old)
    value = b.evaluate(assign.value)
    b.currents.pop()
    if isinstance(target, e.Swizzle):
        for offset, lane, type in lanes:
            part = b.registers.extract(as_aggregate(value), offset, type, target.span)
            storage.write(b, lane, type, part, target.span)
    else:
        storage.write(b, at, target.type, value, target.span, _request(target))
    return value if old is None else old


def _unary(b: Builder, unary: e.Unary) -> Value:
    operand = b.evaluate(unary.operand)
    if isinstance(operand, Node) and isinstance(unary.type, Scalar):
        return b.ops.unary(unary.operator, operand, unary.span)
    return library.each_lane(b, unary.type, [operand], lambda a: b.ops.unary(unary.operator, a, unary.span))


def _binary(b: Builder, binary: e.Binary) -> Value:
    left, right = b.evaluate(binary.left), b.evaluate(binary.right)
    if isinstance(left, Node) and isinstance(right, Node):
        return b.ops.binary(binary.operator, left, right, binary.span)
    if isinstance(left, Address) and isinstance(right, Address) and left.bases != right.bases:
        return storage.unknown(b, b.emit("undefined", (), binary.span), binary.type, binary.span)

    def lane(x: Node, y: Node) -> Node:
        result = b.ops.binary(binary.operator, x, y, binary.span)
        if result.type == BOOL and isinstance(binary.type, Vector) and binary.type.element != BOOL:
            element = binary.type.element
            return b.ops.select(result, b.ops.constant(-1, element), b.ops.constant(0, element), binary.span)
        return result

    return library.each_lane(b, binary.type, [left, right], lane)


def _convert(b: Builder, convert: e.Convert) -> Value:
    value, to = b.evaluate(convert.operand), convert.type
    if isinstance(value, Node) and isinstance(to, Scalar):
        return b.ops.convert(value, to, convert.span)
    if isinstance(value, Address) and to == BOOL:
        return storage.unknown(b, b.emit("undefined", (), convert.span), to, convert.span)
    if isinstance(to, Pointer):
        return value if isinstance(value, Address) else Address(())
    if isinstance(to, Scalar | Vector):
        element = to if isinstance(to, Scalar) else to.element
        return library.each_lane(b, to, [value], lambda a: b.ops.convert(a, element, convert.span))
    return value


def _reinterpret(b: Builder, cast: e.Reinterpret) -> Value:
    return _as_type(b, as_aggregate(b.evaluate(cast.operand)), cast.type, cast.span)


def _as_type(b: Builder, cells: Aggregate, type: Type, span: Span) -> Value:
    parts = {at: b.registers.extract(cells, at, leaf, span, zero=True) for at, leaf in leaves(type)}
    return from_aggregate(parts, type)


def _compose(b: Builder, compose: e.Compose) -> Value:
    cells: Aggregate = {}
    for start, part in compose.parts:
        cells.update((start + at, leaf) for at, leaf in as_aggregate(b.evaluate(part)).items())
    return _as_type(b, cells, compose.type, compose.span)


def _conditional(b: Builder, choice: e.Conditional) -> Value:
    if isinstance(choice.condition.type, Vector):
        operands = [b.evaluate(part) for part in (choice.otherwise, choice.then, choice.condition)]
        return library.call(b, "select", choice.type, operands, choice.span)
    condition = b.condition(choice.condition)
    arms = b.branch(
        condition, partial(b.evaluate, choice.then), partial(b.evaluate, choice.otherwise), choice.span
    )
    if len(arms) == 1:
        return arms[0]
    then, otherwise = map(as_aggregate, arms)
    parts = {
        at: b.registers.choose(condition, x, otherwise.get(at, x), choice.span) for at, x in then.items()
    }
    return parts if isinstance(arms[0], dict) else parts[0]


def _comma(b: Builder, comma: e.Comma) -> Value:
    values = [b.evaluate(part) for part in comma.parts]
    return values[-1] if values else {}


def _work_item(b: Builder, item: e.WorkItem) -> Value:
    kernel, type = b.graph.kernel, item.type if isinstance(item.type, Scalar) else LONG
    if item.query == "compute_id" and b.options.compute_id is not None:
        return b.ops.constant((*b.options.compute_id, 0, 0, 0)[min(item.dimension, 3)], type)
    if kernel.kind == "single-task" and item.query != "compute_id":
        return b.ops.constant(0 if item.query.endswith("_id") else 1, type)
    required = find_directive(kernel.directives, "reqd_work_group_size")
    size = (*required.arguments, 1, 1, 1)[min(item.dimension, 3)] if required else None
    if isinstance(size, int) and (item.query == "local_size" or (item.query == "local_id" and size == 1)):
        return b.ops.constant(size if item.query == "local_size" else 0, type)
    return b.ops.convert(b.ops.make(item.query, LONG, (), item.span, item.dimension), type, item.span)


def _call(b: Builder, call: e.Call) -> Value:
    if b.facts.shapes.inlined_size(call.function) > limits.MAX_BUILD_STEPS:
        raise too_large(b.graph.kernel, limits.MAX_BUILD_STEPS, "operations")
    values = [b.evaluate(argument) for argument in call.arguments]
    if (projection := b.facts.projections.of(call.function)) and b.alive and values:
        at = values[0]
        if isinstance(at, Address) and not storage.is_unnamed(at):
            b.steps += projection.steps
            return at.moved(projection.offset)
    result = b.registers.new_slot(None)
    for parameter, value in zip(call.function.parameters, values, strict=False):
        storage.bind(b, parameter, value)
    b.open("return", result)
    b.execute(call.function.body)
    b.close(call.span)
    parts = {at: b.registers.read(result, at, leaf, call.span) for at, leaf in leaves(call.type)}
    return from_aggregate(parts, call.type)


EVALUATORS: dict[type, Callable[[Builder, Any], Value]] = {
    e.Constant: _constant,
    e.Name: _name,
    e.Dereference: _read_place,
    e.Index: _read_place,
    e.Member: _read_place,
    e.Swizzle: lambda b, swizzle: _read_lanes(b, _lane_addresses(b, swizzle), swizzle),
    e.AddressOf: lambda b, of: _address(b, of.place, None),
    e.Offset: lambda b, offset: _advance(_pointer(b, offset.pointer), b.scalar(offset.count), _step(offset)),
    e.Unary: _unary,
    e.Binary: _binary,
    e.Convert: _convert,
    e.Reinterpret: _reinterpret,
    e.Conditional: _conditional,
    e.Compose: _compose,
    e.Assign: _assign,
    e.Current: lambda b, _: b.currents[-1](),
    e.Comma: _comma,
    e.Builtin: lambda b, f: library.call(b, f.name, f.type, [b.evaluate(a) for a in f.arguments], f.span),
    e.WorkItem: _work_item,
    e.Call: _call,
    e.ChannelRead: effects.channel_read,
    e.ChannelWrite: effects.channel_write,
    e.Atomic: effects.atomic,
    e.Synchronise: effects.synchronise,
    e.Print: effects.print_call,
    e.GroupCopy: effects.group_copy,
    e.Opaque: effects.opaque,
}


def _step(offset: e.Offset) -> int:
    return offset.type.pointee.size if isinstance(offset.type, Pointer) else 1

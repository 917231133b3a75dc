"""Expressions that act on the world outside the kernel's own variables."""

from __future__ import annotations

from loopsight.dataflow import storage, subscripts
from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import ChannelCall, ChannelOp, Memory, Node
from loopsight.dataflow.values import Address, Slot, Value, nodes_in
from loopsight.ir import expressions as e
from loopsight.ir.types import BOOL, LONG, VOID, Pointer, Scalar, Type


def _channel_call(
    b: Builder, op: ChannelOp, call: e.ChannelRead | e.ChannelWrite, data: tuple[Node, ...], *, blocking: bool
) -> ChannelCall:
    indices = tuple(b.scalar(index) for index in call.indices)
    for written, index, length in zip(call.indices, indices, call.channel.dimensions, strict=False):
        subscripts.note_index(b, call.span, call.channel, length, written, index, is_write=op == "write")
    node = ChannelCall(
        *(BOOL, (b.guard, *indices, *data), b.region, call.span, b.ops.next_id()),
        op=op,
        guard=b.guard,
        channel=call.channel,
        indices=indices,
        blocking=blocking,
    )
    b.place(node)
    return node


def channel_read(b: Builder, read: e.ChannelRead) -> Value:
    call = _channel_call(b, "read", read, (), blocking=read.success is None)
    flag = b.evaluate(read.success) if read.success else None
    if read.success and isinstance(flag, Address):
        type = _pointee(read.success)
        success = b.ops.convert(call, type, read.span) if isinstance(type, Scalar) else call
        storage.write(b, flag, success.type, success, read.span)
    return storage.unknown(b, call, read.type, read.span)


def channel_write(b: Builder, write: e.ChannelWrite) -> Value:
    return _channel_call(b, "write", write, nodes_in(b.evaluate(write.value)), blocking=write.blocking)


def atomic(b: Builder, call: e.Atomic) -> Value:
    at = b.evaluate(call.pointer)
    data = tuple(node for operand in call.operands for node in nodes_in(b.evaluate(operand)))
    node = None
    if isinstance(at, Address):
        storage.require_memory(b, at)
        if node := storage.access(b, "atomic", at, _pointee(call.pointer), data, call.span):
            node.value = call.operation
            b.forwarding.stored(node, None)
    return storage.unknown(b, node or b.emit("opaque", data, call.span), call.type, call.span)


def synchronise(b: Builder, call: e.Synchronise) -> Value:
    if call.kind == "barrier" and b.graph.kernel.kind == "ndrange":
        for memory in b.graph.memories:
            if memory.shared:
                b.forwarding.clobber(memory, b.region)
    return b.emit(call.kind, (), call.span)


def print_call(b: Builder, call: e.Print) -> Value:
    operands = tuple(node for argument in call.arguments for node in nodes_in(b.evaluate(argument)))
    return storage.unknown(b, b.emit("print", operands, call.span), call.type, call.span)


def group_copy(b: Builder, copy: e.GroupCopy) -> Value:
    """The work-items of a group each move some elements, side by side."""
    target, source, element = b.evaluate(copy.target), b.evaluate(copy.source), _pointee(copy.target)
    count = b.scalar(copy.count)
    if isinstance(target, Address) and isinstance(source, Address):
        position = b.ops.make("local_id", LONG, (), copy.span, 0)
        value = storage.read(b, source.plus(position, element.size), element, copy.span)
        storage.write(b, target.plus(position, element.size), element, value, copy.span)
    return storage.unknown(b, b.emit("fence", (count,), copy.span), copy.type, copy.span)


def opaque(b: Builder, unread: e.Opaque) -> Value:
    values = [b.evaluate(operand) for operand in unread.operands]
    pointers = [value for value in values if isinstance(value, Address)]
    reached = [getattr(base, "replaced_by", None) or base for pointer in pointers for base in pointer.bases]
    slots = [base for base in reached if isinstance(base, Slot)]
    held = [node for slot in slots for node in nodes_in(slot.cells)]
    effect = b.emit("opaque", (*(node for value in values for node in nodes_in(value)), *held), unread.span)
    effect.name = unread.what
    for base in reached:
        if isinstance(base, Memory):
            b.forwarding.clobber(base, b.region)
        elif base.variable:
            changed = storage.unknown(b, effect, base.variable.type, unread.span)
            storage.write(b, Address((base,)), base.variable.type, changed, unread.span)
    return storage.unknown(b, effect, unread.type, unread.span)


def _pointee(pointer: e.Expression) -> Type:
    return pointer.type.pointee if isinstance(pointer.type, Pointer) else VOID

"""Variables and buffers: where each lives, and reading and writing through an address."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Access, AccessOp, DynamicRegister, Memory, Node, Region
from loopsight.dataflow.values import (
    LEAF_TYPES,
    MOST_LEAVES,
    Address,
    Aggregate,
    Leaf,
    Slot,
    Value,
    as_aggregate,
    from_aggregate,
    leaves,
    nodes_in,
)
from loopsight.ir.declarations import Variable, directive_number, find_directive
from loopsight.ir.expressions import Compose, Expression, UnitRequest
from loopsight.ir.types import BOOL, LONG, Array, Pointer, Scalar, Struct, Type, Vector
from loopsight.source.positions import Span

_ASKS_FOR_RAM = {"memory", "numbanks", "bankwidth", "bank_bits", "singlepump", "doublepump"}
_ASKS_FOR_RAM |= {"max_replicates", "private_copies", "numreadports", "numwriteports", "simple_dual_port"}
_UNNAMED = "a loaded pointer"


def storage_of(b: Builder, variable: Variable) -> Slot | Memory:
    """A variable at file scope is declared by its first use."""
    if variable not in b.storage:
        initial = None if variable.initial is None else b.evaluate(variable.initial)
        home = _allocate(b, variable, shared=variable.initial is None and variable.space != "private")
        if isinstance(home, Slot):
            home.serial, home.region, home.zeroed = 0, b.graph.top, initial is not None
            home.cells = {} if initial is None else dict(as_aggregate(initial))
        else:
            home.region = b.graph.top
            if initial is not None:
                b.tables[home] = initial
    return b.storage[variable]


def declare(b: Builder, variable: Variable, initial: Expression | None) -> None:
    value = None if initial is None else b.evaluate(initial)
    home = _allocate(b, variable, shared=variable.space == "local" and b.graph.kernel.kind == "ndrange")
    if initial is None or value is None:
        return
    if isinstance(home, Slot):
        home.zeroed = isinstance(initial, Compose)
    elif all(node.op == "constant" for node in nodes_in(value)):
        b.tables[home] = value
        return
    _initialise(b, home, variable, value)


def bind(b: Builder, variable: Variable, value: Value) -> None:
    _initialise(b, _allocate(b, variable, shared=False), variable, value)


def _initialise(b: Builder, home: Slot | Memory, variable: Variable, value: Value) -> None:
    if isinstance(home, Slot) and not isinstance(value, dict):
        _write_cell(b, home, 0, value)
    else:
        write(b, Address((home,)), variable.type, value, variable.span)


def is_unnamed(at: Address) -> bool:
    """Whether it leads to memory that takes the name of the next variable to hold it."""
    return any(isinstance(base, Memory) and base.name == _UNNAMED for base in at.bases)


def _allocate(b: Builder, variable: Variable, *, shared: bool) -> Slot | Memory:
    asked = variable.directives and any(d.name in _ASKS_FOR_RAM for d in variable.directives)
    if shared or asked or variable in b.facts.in_memory:
        return _memory_for(b, variable, b.region, b.ops.weight)
    slot = b.storage[variable] = b.registers.new_slot(variable)
    if not isinstance(variable.type, LEAF_TYPES):
        slot.region, slot.weight = b.region, b.ops.weight
        b.arrays.append(slot)
    return slot


def _memory_for(b: Builder, variable: Variable, region: Region, weight: float) -> Memory:
    of = variable.type
    if variable.space == "local" and isinstance(of, Array) and of.length is None:
        of = Array(of.element, b.options.local_argument_bytes // max(1, of.element.size))
    memory = b.storage[variable] = Memory(variable.name, "local", of, variable, region)
    memory.read_only, memory.volatile, memory.weight = True, variable.volatile, weight
    b.graph.memories.append(memory)
    return memory


def argument(b: Builder, variable: Variable) -> Value:
    """What the host passes for a kernel's parameter."""
    parts: Aggregate = {}
    for offset, type in leaves(variable.type):
        name = variable.name + _member_path(variable.type, offset)
        if isinstance(type, Scalar):
            node = parts[offset] = b.ops.make("argument", type, (), variable.span, value=name)
            node.name = name
        else:
            owner = variable if type is variable.type else replace(variable, name=name, type=type)
            parts[offset] = Address((_buffer(b, owner, type),))
    return from_aggregate(parts, variable.type)


def _member_path(type: Type, offset: int) -> str:
    if isinstance(type, Struct):
        member = next((f for f in type.fields if f.offset <= offset < f.offset + f.type.size), None)
        return f".{member.name}{_member_path(member.type, offset - member.offset)}" if member else ""
    if isinstance(type, Array | Vector) and type.element.size:
        index, rest = divmod(offset, type.element.size)
        return f"[{index}]{_member_path(type.element, rest)}"
    return ""


def _buffer(b: Builder, variable: Variable, pointer: Pointer) -> Memory:
    memory = Memory(variable.name, "global", pointer.pointee, variable, b.graph.top, pointer.restrict)
    memory.read_only, memory.volatile = pointer.const, pointer.volatile
    if placed := find_directive(variable.directives, "buffer_location"):
        memory.location = placed.arguments
    elif pointer.location is not None:
        memory.location = (pointer.location,)
    if pointer.space == "constant":
        memory.space, memory.read_only = "constant", True
    elif pointer.space == "local":
        size = directive_number(variable.directives, "local_mem_size") or b.options.local_argument_bytes
        memory.space, memory.type = "local", Array(pointer.pointee, size // max(1, pointer.pointee.size))
    b.graph.memories.append(memory)
    return memory


def read(b: Builder, at: Address, type: Type, span: Span, request: UnitRequest | None = None) -> Value:
    if slot := _slot(b, at):
        if not at.terms and isinstance(type, LEAF_TYPES):
            return _read_cell(b, slot, at.offset, type, span)
        if not at.terms:
            parts = {offset: _read_cell(b, slot, at.offset + offset, t, span) for offset, t in leaves(type)}
            return from_aggregate(parts, type)
        if _picks_few_constants(slot, at, type, b.options.register_bytes):
            return _read_chosen(b, slot, at, _indexed_offsets(at), type, span)
        if choices := _register_choices(b, slot, at, type, b.options.register_bytes):
            return _read_chosen(b, slot, at, choices, type, span)
    memories = memories_at(at)
    if not memories:
        return unknown(b, b.emit("undefined", nodes_in(at), span), type, span)
    return _load(b, memories, at, type, span, request)


def write(
    b: Builder, at: Address, type: Type, value: Value, span: Span, request: UnitRequest | None = None
) -> None:
    if slot := _slot(b, at):
        if not at.terms:
            for offset, leaf in as_aggregate(value).items():
                _write_cell(b, slot, at.offset + offset, leaf)
            return
        if choices := _register_choices(b, slot, at, type, b.options.written_register_bytes):
            _write_chosen(b, slot, at, choices, value, span)
            return
    if store := access(b, "store", at, type, nodes_in(value), span):
        store.request = request
        b.forwarding.stored(store, value)
    else:
        b.emit("undefined-store", nodes_in(at) + nodes_in(value), span)


def access(
    b: Builder, op: AccessOp, at: Address, type: Type, data: tuple[Node, ...], span: Span
) -> Access | None:
    memories = memories_at(at)
    if not memories:
        return None
    if op != "load":
        for memory in memories:
            b.tables.pop(memory, None)
            memory.read_only = False
    b.count_access()
    node = Access(
        *(BOOL, (b.guard, *nodes_in(at), *data), b.region, span, b.ops.next_id()),
        op=op,
        guard=b.guard,
        memory=memories[0],
        offset=at.offset,
        terms=at.terms,
        element=type,
        size=type.size,
        data=data,
        others=tuple(memories[1:]),
    )
    if op != "load":
        b.place(node)
    return node


def unknown(b: Builder, source: Node, type: Type, span: Span) -> Value:
    """The value of `type` that a load, a channel read or unreadable code gives."""
    parts: Aggregate = {}
    for offset, leaf in leaves(type):
        part = b.ops.make("part", leaf if isinstance(leaf, Scalar) else LONG, (source,), span, value=offset)
        parts[offset] = part if isinstance(leaf, Scalar) else _loaded_pointer(b, part, leaf, type, source)
    return from_aggregate(parts, type)


def _loaded_pointer(b: Builder, part: Node, pointer: Pointer, within: Type, source: Node) -> Address:
    memory = Memory(_UNNAMED, "global", pointer.pointee, None, b.graph.top, volatile=pointer.volatile)
    if isinstance(source, Access) and isinstance(part.value, int):
        whole = source.memory.type
        memory.enclosing_struct = (
            within if isinstance(within, Struct) else whole if isinstance(whole, Struct) else None
        )
        memory.loaded_at = source.span
        offset = (source.offset + part.value) % max(1, whole.size)
        known = any(at == offset for at, _ in leaves(whole))
        memory.name = source.memory.name + (
            _member_path(whole, offset).replace(".", "->", 1) if known else ""
        )
    b.graph.memories.append(memory)
    return Address((memory,), 0, ((part, 1),))


def _load(
    b: Builder, memories: list[Memory], at: Address, type: Type, span: Span, request: UnitRequest | None
) -> Value:
    memory = memories[0]
    simple = len(memories) == 1 and not memory.volatile
    if simple and memory in b.tables and not at.terms and memory.variable and memory.variable.initial:
        table = as_aggregate(b.tables[memory])
        parts = {o: b.registers.extract(table, at.offset + o, t, span, zero=True) for o, t in leaves(type)}
        return from_aggregate(parts, type)
    if simple and (known := b.forwarding.lookup(memory, at, type, b.region, b.guard)) is not None:
        return known
    load = access(b, "load", at, type, (), span)
    assert load
    load.request = request
    if simple:
        _hoist(b, load)
    b.place(load)
    value = unknown(b, load, type, span)
    b.forwarding.loaded(load, value)
    return value


def _hoist(b: Builder, load: Access) -> None:
    """Move a load out of each loop that always makes it, at one address, and does not write there."""
    floor = max(node.region.depth for node in load.args[1:]) if load.terms else 0
    floor = max(floor, load.memory.region.depth)
    while load.guard is b.ops.true and load.region.parent and load.region.depth > floor:
        if not b.forwarding.steady(load.memory, load.region):
            break
        load.guard, load.region = load.region.guard, load.region.parent
    load.args = (load.guard, *load.args[1:])


def _slot(b: Builder, at: Address) -> Slot | None:
    if len(at.bases) == 1:
        base = at.bases[0]
        return base if isinstance(base, Slot) and not base.replaced_by else None
    require_memory(b, at)
    return None


def require_memory(b: Builder, at: Address) -> None:
    for base in at.bases:
        if isinstance(base, Slot) and (variable := base.variable) and not base.replaced_by:
            unused = not (base.touched or base.missed or base.zeroed or base.cells)
            if unused and base.region and b.storage.get(variable) is base:
                base.replaced_by = _memory_for(b, variable, base.region, base.weight)
            elif variable not in b.facts.in_memory:
                b.facts.learned = True
            b.facts.in_memory.add(variable)


def memories_at(at: Address) -> list[Memory]:
    return [home for base in at.bases if (home := base.replaced_by if isinstance(base, Slot) else base)]


def _read_cell(b: Builder, slot: Slot, offset: int, type: Scalar | Pointer, span: Span) -> Leaf:
    if isinstance(type, Scalar) and slot.variable and not isinstance(slot.variable.type, Scalar):
        if b.probing and slot.serial <= b.probing[1]:
            return b.ops.make("probe", type, value=f"{slot.serial} {offset}")
        slot.touched[offset] = type
    return b.registers.read(slot, offset, type, span)


def _write_cell(b: Builder, slot: Slot, offset: int, leaf: Leaf) -> None:
    if isinstance(leaf, Node):
        if (variable := slot.variable) and leaf.args and not leaf.name:
            is_struct = isinstance(variable.type, Struct)
            leaf.name = variable.name + (_member_path(variable.type, offset) if is_struct else "")
        if not b.probing:
            slot.touched[offset] = leaf.type
    elif slot.variable:
        for base in leaf.bases:
            if isinstance(base, Memory) and base.name == _UNNAMED:
                base.name = slot.variable.name + _member_path(slot.variable.type, offset)
    b.registers.write_part(slot, offset, leaf)


def _register_choices(b: Builder, slot: Slot, at: Address, type: Type, most_bytes: int) -> Sequence[int]:
    """The offsets that a run-time index can pick, if the variable stays in registers despite it."""
    variable = slot.variable
    assert variable
    size, step = variable.type.size, max(1, min(abs(scale) for _, scale in at.terms), type.size)
    small = size <= most_bytes or isinstance(variable.type, Vector | Scalar)
    if not small and not (find_directive(variable.directives, "register") and size // step <= MOST_LEAVES):
        require_memory(b, at)
        return ()
    if len(at.extents) != len(at.terms):
        return range(at.offset % step, size - type.size + 1, step)
    return _indexed_offsets(at)


def _indexed_offsets(at: Address) -> list[int]:
    dimensions = (range(0, scale * length, max(1, scale)) for scale, length in at.extents)
    return [at.offset + sum(parts) for parts in product(*dimensions)]


def _picks_few_constants(slot: Slot, at: Address, type: Type, most_bytes: int) -> bool:
    """A short row of a constant table is built in logic, however many rows the table has."""
    row = type.size * math.prod(length for _, length in at.extents)
    return (
        len(at.extents) == len(at.terms)
        and row <= most_bytes
        and slot.zeroed
        and all(isinstance(cell, Node) and cell.op == "constant" for cell in slot.cells.values())
    )


def _index(b: Builder, at: Address, span: Span) -> tuple[Node, int, int]:
    """A node, scale and offset that give the address, with no arithmetic in the usual case."""
    if len(at.terms) == 1 and at.terms[0][1] > 0:
        return *at.terms[0], at.offset
    return b.registers.as_node(at, span), 1, 0


def _read_chosen(
    b: Builder, slot: Slot, at: Address, choices: Sequence[int], type: Type, span: Span
) -> Value:
    index, _, _ = _index(b, at, span)
    parts: Aggregate = {}
    for offset, leaf in leaves(type):
        cells = [_read_cell(b, slot, choice + offset, leaf, span) for choice in choices]
        nodes = [b.registers.as_node(cell, span) for cell in cells]
        chosen = parts[offset] = b.ops.make("mux", nodes[0].type, (index, *nodes), span)
        if isinstance(leaf, Pointer):
            bases = {base: None for cell in cells if isinstance(cell, Address) for base in cell.bases}
            parts[offset] = Address(tuple(bases), 0, ((chosen, 1),))
        if any(node.op != "constant" for node in nodes):
            _note_dynamic(b, slot, len(choices), chosen, is_write=False)
    return from_aggregate(parts, type)


def _write_chosen(
    b: Builder, slot: Slot, at: Address, choices: Sequence[int], value: Value, span: Span
) -> None:
    index, scale, start = _index(b, at, span)
    test = None
    for choice in choices:
        picked = b.ops.binary("eq", index, b.ops.constant((choice - start) // scale, index.type), span)
        test = test if picked.op == "constant" else picked
        for offset, leaf in as_aggregate(value).items():
            old = b.registers.read_like(slot, choice + offset, leaf)
            _write_cell(b, slot, choice + offset, b.registers.choose(picked, leaf, old, span))
    if test:
        _note_dynamic(b, slot, len(choices), test, is_write=True)


def _note_dynamic(b: Builder, slot: Slot, elements: int, node: Node, *, is_write: bool) -> None:
    assert slot.variable
    b.graph.dynamic_registers.append(DynamicRegister(slot.variable, elements, node, is_write))

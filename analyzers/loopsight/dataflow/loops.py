"""Builds a loop that stays a loop: its region, the values that it carries, and those that leave it."""

from __future__ import annotations

import math
from collections.abc import Callable

from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Exit, Memory, Node, Phi, Region
from loopsight.dataflow.known_bits import is_natural, trailing_zeros
from loopsight.dataflow.operations import split_constant
from loopsight.dataflow.registers import Changes
from loopsight.dataflow.storage import memories_at
from loopsight.dataflow.values import Address, Leaf, Slot
from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.expressions import AddressOf
from loopsight.ir.statements import Loop
from loopsight.ir.types import BOOL, LONG, Array, Pointer, Scalar

Carried = dict[tuple[Slot, int], Phi]


def run_iteration(b: Builder, loop: Loop) -> None:
    b.open("continue")
    b.execute(loop.body)
    b.close(loop.span)
    if loop.step and b.alive:
        b.evaluate(loop.step)


def build_rolled(b: Builder, loop: Loop, build_body: Callable[[], None]) -> Region | None:
    ops, outer, outer_guard = b.ops, b.region, b.guard
    guard = ops.both(outer_guard, b.condition(loop.condition)) if loop.tests_first else outer_guard
    if guard is ops.false:
        return None
    region = Region(loop, outer, outer.depth + 1, weight=ops.weight)
    region.guard, region.iteration = guard, ops.make("iteration", LONG, (), loop.header, region=region)
    returning = b.registers.new_slot(None)
    returning.cells[0] = ops.false
    before = b.registers.mark()
    b.region, b.guard = region, ops.true
    carried = _start_carrying(b, loop)
    _assume_steps(b, loop, carried)
    b.open("break", returning)
    build_body()
    region.proceed = ops.both(b.guard, b.condition(loop.condition)) if b.alive else ops.false
    _finish_carrying(b, loop, carried)
    _check_steps(b, loop, carried)
    b.close(loop.span)
    changes = b.registers.undo(before)
    b.region, b.guard = outer, outer_guard
    outer.body.append(region)
    region.ivdeps = [(d, _named_memories(b, d)) for d in loop.directives if d.name == "ivdep"]
    b.forwarding.leave(region)
    _leave(b, region, changes, carried)
    if region.proceed is ops.true:
        b.guard = ops.both(outer_guard, ops.negation(guard)) if guard is not outer_guard else ops.false
    elif isinstance(returned := b.registers.read(returning, 0, BOOL), Node):
        b.jump_if(returned, "return", loop.span)
    return region


def _named_memories(b: Builder, ivdep: Directive) -> set[Memory] | None:
    array = ivdep.array
    if array is None:
        return None
    if not isinstance(array.type, Pointer):
        array = AddressOf(Pointer(array.type), array.span, array)
    at = b.evaluate(array)
    return set(memories_at(at)) if isinstance(at, Address) else set()


def _start_carrying(b: Builder, loop: Loop) -> Carried:
    cells = dict(b.facts.carried.get(loop, {}))
    for variable in b.facts.shapes.of(loop).assigned:
        if isinstance(slot := b.storage.get(variable), Slot):
            cells |= {(variable, at): type for at, type in b.facts.taps.get(variable, {}).items()}
            cells |= {(variable, at): _type_of(leaf) for at, leaf in slot.cells.items()}
    carried: Carried = {}
    for (variable, offset), type in cells.items():
        if not isinstance(slot := b.storage.get(variable), Slot):
            continue
        initial = b.registers.read(slot, offset, type or Pointer(LONG))
        start = b.registers.as_node(initial, loop.header)
        phi = Phi("phi", start.type, (start,), b.region, variable.span, b.ops.next_id(), name=variable.name)
        phi.variable, phi.weight = variable, b.ops.weight
        carried[slot, offset] = phi
        if isinstance(initial, Address):
            more = [_target(b, array) for array in b.facts.retargeted.get((loop, variable), ())]
            bases = tuple(dict.fromkeys([*initial.bases, *filter(None, more)]))
            b.registers.write(slot, offset, Address(bases, 0, ((phi, 1),)))
        else:
            b.registers.write(slot, offset, phi)
    b.region.phis = list(carried.values())
    return carried


def _assume_steps(b: Builder, loop: Loop, carried: Carried) -> None:
    """Known bits of induction variables, by which `i & 7` is a constant in each of eight lanes."""
    for phi in carried.values():
        if phi.variable and (step := b.facts.steps.get((loop, phi.variable))):
            phi.zeros = _zeros(phi, step)
            phi.is_natural = step > 0 and phi.type.bits >= 32 and is_natural(phi.args[0])


def _check_steps(b: Builder, loop: Loop, carried: Carried) -> None:
    """A step is noted only where low bits would decide something, and is given up if it ever fails."""
    for phi in carried.values():
        if phi.next and phi.variable and phi.variable.type == phi.type:
            base, step = split_constant(phi.next)
            key, step = (loop, phi.variable), step if base is phi else 0
            if assumed := b.facts.steps.get(key):
                if step != assumed:
                    b.facts.steps[key], b.facts.learned = 0, True
            elif key not in b.facts.steps and step and _zeros(phi, step) >= b.ops.masked.get(phi, math.inf):
                b.facts.steps[key], b.facts.learned = step, True


def _zeros(phi: Phi, step: int) -> int:
    return min(trailing_zeros(phi.args[0]), (step & -step).bit_length() - 1)


def _type_of(leaf: Leaf) -> Scalar | None:
    return leaf.type if isinstance(leaf, Node) else None


def _target(b: Builder, variable: Variable) -> Slot | Memory | None:
    return next((m for m in reversed(b.graph.memories) if m.variable is variable), b.storage.get(variable))


def _finish_carrying(b: Builder, loop: Loop, carried: Carried) -> None:
    for (slot, offset), phi in carried.items():
        last = slot.cells.get(offset, phi)
        phi.next = b.ops.reinterpret(b.registers.as_node(last, loop.header), phi.type, loop.header)
        if slot.variable and isinstance(slot.variable.type, Array) and phi.next.region is phi.region:
            # A sampled lane's cell stands for the cells of the lanes that were not built.
            phi.weight = max(phi.weight, phi.next.weight)


def _leave(b: Builder, region: Region, changes: Changes, carried: Carried) -> None:
    loop = region.source
    assert loop
    for (slot, offset), last in changes.items():
        phi = carried.get((slot, offset))
        if phi and phi.next is phi and last is phi:
            continue
        was_read = offset in slot.cells or offset in slot.missed
        if not phi and slot.variable and was_read and b.storage.get(slot.variable) is slot:
            b.facts.carried[loop][slot.variable, offset] = _type_of(last)
            b.facts.learned = True
        before = b.registers.read_like(slot, offset, last)
        operands = (b.registers.as_node(last, loop.header), b.registers.as_node(before, loop.header))
        after = Exit("exit", operands[0].type, operands, b.region, loop.header, b.ops.next_id(), loop=region)
        after.name, after.weight = slot.variable.name if slot.variable else None, b.ops.weight
        if isinstance(last, Address) and isinstance(before, Address):
            _learn_targets(b, loop, slot, [base for base in last.bases if base not in before.bases])
            b.registers.write(slot, offset, Address(last.bases, 0, ((after, 1),)))
        else:
            b.registers.write(slot, offset, after)


def _learn_targets(b: Builder, loop: Loop, pointer: Slot, bases: list[Slot | Memory]) -> None:
    if pointer.variable:
        known = b.facts.retargeted[loop, pointer.variable]
        new = {base.variable for base in bases if base.variable} - known
        known |= new
        b.facts.learned |= bool(new)

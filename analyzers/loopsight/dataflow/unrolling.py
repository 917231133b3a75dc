"""Decides how far each loop is unrolled, and builds its lanes."""

from __future__ import annotations

from collections.abc import Callable

from loopsight.dataflow import loops, shift_registers
from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Node, Unrolled
from loopsight.dataflow.known_bits import trailing_zeros
from loopsight.dataflow.operations import integer, split_constant
from loopsight.dataflow.registers import Changes
from loopsight.dataflow.values import Slot
from loopsight.ir.declarations import find_directive
from loopsight.ir.expressions import ChannelRead, ChannelWrite, Constant, Convert, Synchronise
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk

# These bound the effort, and describe no hardware. Past them, a few lanes stand for all.
MOST_LANES_BUILT = 256
STEPS_PER_UNROLL = 400_000
SAMPLED_LANES = 16
FEWEST_SAMPLED_LANES = 2
MOST_UNCOUNTED_LANES = 1024


def build_loop(b: Builder, loop: Loop) -> None:
    for statement in loop.start:
        b.execute(statement)
    if not loop.tests_first and _is_false(loop):
        b.open("break")
        loops.run_iteration(b, loop)
        b.close(loop.span)
        return
    counted = _count(b, loop)
    trips = counted.trips if counted else None
    factor, automatic = _factor(b, loop, trips)
    first_id = b.ops.count + 1
    if factor is None or (trips is not None and factor >= trips and not b.options.keep_loops):
        lanes = _unroll_counted(b, loop, counted) if counted else _unroll_uncounted(b, loop)
        ids = range(first_id, b.ops.count + 1)
        b.graph.unrolled.append(Unrolled(loop, b.region, lanes, lanes, ids, automatic=automatic))
    elif factor == 1:
        loops.build_rolled(b, loop, lambda: loops.run_iteration(b, loop))
    else:
        divides = _runs_in_multiples(b, loop, factor) if trips is None else trips % factor == 0
        region = loops.build_rolled(b, loop, lambda: _partial_lanes(b, loop, factor, tests=not divides))
        if region:
            region.unroll = factor
            ids = range(first_id, b.ops.count + 1)
            b.graph.unrolled.append(Unrolled(loop, b.region, factor, trips, ids, region))


def _is_false(loop: Loop) -> bool:
    condition = loop.condition
    while isinstance(condition, Convert):
        condition = condition.operand
    return isinstance(condition, Constant) and not condition.value


def _count(b: Builder, loop: Loop) -> shift_registers.Count | None:
    count = b.facts.shapes.of(loop).count
    slot = b.storage.get(count.counter) if count else None
    if not (count and isinstance(slot, Slot) and isinstance(start := slot.cells.get(0), Node)):
        return None
    first, bound, step = integer(start), integer(b.scalar(count.bound)), integer(b.scalar(count.step))
    if first is None or bound is None or step is None or (trips := count.trips(first, bound, step)) is None:
        return None
    return shift_registers.Count(slot, start.type, first, count.signed(step), trips)


def _factor(b: Builder, loop: Loop, trips: int | None) -> tuple[int | None, bool]:
    """The unroll factor, None for all iterations; and whether it was the compiler's own idea."""
    if b.options.keep_loops or loop in b.facts.not_unrollable:
        return 1, False
    if loop in b.options.unroll_overrides:
        return b.options.unroll_overrides[loop], False
    shape = b.facts.shapes.of(loop)
    if directive := find_directive(loop.directives, "unroll"):
        if directive.arguments:
            return max(1, directive.number or 1), False
        if trips is None and shape.count and not _has_constant_bound(b, loop):
            b.facts.not_unrollable[loop] = None
            return 1, False
        return None, False
    if trips is not None and (trips <= 1 or _is_small(b, loop, trips * shape.size)):
        return None, True
    return 1, False


def _is_small(b: Builder, loop: Loop, size: int) -> bool:
    """The compiler is taken not to copy a place where work-items wait for each other."""
    waits = Synchronise | ChannelRead | ChannelWrite if b.graph.kernel.kind == "ndrange" else ()
    nodes = walk(loop.body, into_calls=True) if waits else ()
    return size <= b.options.automatic_unroll_size and not any(isinstance(node, waits) for node in nodes)


def _runs_in_multiples(b: Builder, loop: Loop, factor: int) -> bool:
    """Whether low zero bits show that `factor` divides a trip count such as `4 * n`."""
    count = b.facts.shapes.of(loop).count
    slot = b.storage.get(count.counter) if count else None
    if not (count and isinstance(slot, Slot) and isinstance(start := slot.cells.get(0), Node)):
        return False
    step = integer(b.scalar(count.step))
    if not step or count.is_inclusive:
        return False
    zeros = min(trailing_zeros(start), trailing_zeros(b.scalar(count.bound)))
    return (1 << zeros) % (factor * step) == 0


def _has_constant_bound(b: Builder, loop: Loop) -> bool:
    return b.condition(loop.condition).op == "constant"


def _unroll_counted(b: Builder, loop: Loop, count: shift_registers.Count) -> int:
    if not shift_registers.shift_at_once(b, loop, count):
        b.open("break")
        _lanes(b, count.trips, lambda _: loops.run_iteration(b, loop), loop)
        b.close(loop.span)
    return count.trips


def _unroll_uncounted(b: Builder, loop: Loop) -> int:
    """Unroll until the condition is seen to fail. If it never is, the loop has to stay."""
    b.open("break")
    lanes, last_step = 0, b.steps + STEPS_PER_UNROLL
    while b.alive:
        if loop.tests_first or lanes:
            b.jump_if(b.ops.negation(b.condition(loop.condition)), "break", loop.span)
        if not b.alive:
            break
        undecided = len(b.jump_targets[-1].paths)
        if lanes == MOST_UNCOUNTED_LANES or undecided > MOST_LANES_BUILT // 4 or b.steps > last_step:
            b.facts.not_unrollable[loop] = None
            b.facts.learned = True
            break
        loops.run_iteration(b, loop)
        lanes += 1
    b.close(loop.span)
    return lanes


def _partial_lanes(b: Builder, loop: Loop, factor: int, *, tests: bool) -> None:
    def lane(index: int) -> None:
        if index and tests:
            b.jump_if(b.ops.negation(b.condition(loop.condition)), "break", loop.span)
        if b.alive:
            loops.run_iteration(b, loop)

    _lanes(b, factor, lane, loop)


def _lanes(b: Builder, count: int, build_lane: Callable[[int], None], loop: Loop) -> None:
    """Build `count` lanes, or a weighted sample of them if that is too much work."""
    if not count:
        return
    before, budget = b.steps, STEPS_PER_UNROLL // FEWEST_SAMPLED_LANES**b.unrolls_open
    b.unrolls_open += 1
    build_lane(0)
    affordable = budget // max(1, b.steps - before)
    built = count
    if count > min(MOST_LANES_BUILT, affordable):
        built = min(count, SAMPLED_LANES, max(FEWEST_SAMPLED_LANES, affordable // 4))
    outer_weight = b.ops.weight
    if built < count:
        b.ops.weight *= (count - 1) / (built - 1)
    for index in range(1, built):
        if not b.alive:
            break
        mark = b.registers.mark()
        build_lane(index)
        if built < count and index == built - 1 and b.alive:
            _skip_lanes(b, b.registers.undo(mark), count - built, loop)
    b.ops.weight = outer_weight
    b.unrolls_open -= 1


def _skip_lanes(b: Builder, last_lane: Changes, skipped: int, loop: Loop) -> None:
    """Apply the last lane's changes, and extend each as far as `skipped` more lanes would."""
    for (slot, offset), last in last_lane.items():
        earlier = slot.cells.get(offset)
        if isinstance(last, Node) and isinstance(earlier, Node) and last is not earlier:
            (base, now), (earlier_base, then) = split_constant(last), split_constant(earlier)
            if base is earlier_base:
                last = b.ops.binary(
                    "add", last, b.ops.constant((now - then) * skipped, last.type), loop.header
                )
            else:
                last = b.ops.make("lanes", last.type, (last, earlier), last.span, value=skipped)
        b.registers.write(slot, offset, last)

"""Loops of host code: short ones are run, long ones accelerated, and those of unknown length widened."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal

from loopsight.host.run import branches
from loopsight.host.run.commands import Command, Loop, Repeat, Step
from loopsight.host.run.memory import Memory, exact, joined
from loopsight.host.run.paths import ProgramEnds
from loopsight.host.run.progressions import ENDLESS, Phase, Progression, progression
from loopsight.host.values import Known, Place, Root, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import CountedLoop, counted_loop
from loopsight.ir.queries import is_pure
from loopsight.ir.types import Scalar
from loopsight.ir.walk import walk

if TYPE_CHECKING:
    from loopsight.host.run.runner import Runner

_SHORT = 32
"""Trips up to which every one is run."""
_MOST_TRIPS = 256
"""That are run one by one in a loop which cannot be accelerated."""
_FEW_TRIPS = 12
"""The same, once the program has proved long."""
_STEPS_OF_PLAIN_LOOP = 3_000
_LONGEST_PERIOD = 12
_PASSES = 6
_Outcome = Literal["again", "ended", "unknown"]


def run(runner: Runner, loop: s.Loop) -> bool:
    """False if control does not get past it."""
    for statement in loop.start:
        runner.run(statement)
    pending, outer, start = len(runner.jumps), runner.fuel_ends, runner.memory.copy()
    try:
        if runner.paths.commands(loop) or runner.paths.only_grows_vectors(loop):
            runner.trace.append(whole := Loop(runner.where(loop.header), 1, []))
            with runner.tracing() as whole.steps:
                alive = _with_commands(runner, loop, whole)
        else:
            runner.fuel_ends = outer or runner.steps + _STEPS_OF_PLAIN_LOOP
            alive = _plain(runner, loop)
    finally:
        runner.fuel_ends = outer
    test = runner.value(loop.condition) if alive and loop.condition and is_pure(loop.condition) else None
    if isinstance(test, Known) and test.assumptions:  # All that the loop changed rests on them too.
        branches.doubt_differences(runner, start, test, loop.header)
    return branches.land(runner, "break", pending, alive=alive)


class _Left(Exception):
    """Every path through the body jumped out of the loop."""


@contextmanager
def _summary(runner: Runner) -> Iterator[list[Step]]:
    runner.summaries += 1
    with runner.tracing() as steps:
        yield steps
    runner.summaries -= 1


def _body(runner: Runner, loop: s.Loop) -> bool:
    pending = len(runner.jumps)
    alive = branches.land(runner, "continue", pending, alive=runner.run(loop.body))
    if alive:
        runner.value(loop.step)
    return alive


def _iterate(runner: Runner, loop: s.Loop, *, is_first: bool = False) -> _Outcome:
    pending = len(runner.jumps)
    test = runner.value(loop.condition) if loop.condition and (loop.tests_first or not is_first) else Known(1)
    if not isinstance(test, Known) or test.sampled:
        return "unknown"
    runner.rely_on(test if runner.paths.commands(loop) else None)
    if not test.number:
        if is_first and test.assumptions:  # Such as one over the command line's arguments.
            with branches.instead(runner, lambda: _body(runner, loop), test, loop.header):
                pass
        return "ended"
    if not _body(runner, loop):
        raise _Left
    return "again" if len(runner.jumps) == pending else "unknown"


def _plain(runner: Runner, loop: s.Loop) -> bool:
    """Most of them fill or check data, but some compute a size."""
    outcome: _Outcome = "unknown" if _is_long(runner, loop) else "again"
    trips = 0
    try:
        while outcome == "again" and trips <= 2 * _SHORT and runner.steps < runner.fuel_ends:
            outcome, trips = _iterate(runner, loop, is_first=not trips), trips + 1
    except _Left:
        return False
    if outcome != "ended":
        for each in walk(loop):  # This saves passes.
            if (
                isinstance(each, e.Assign)
                and isinstance(each.target, e.Name)
                and isinstance(each.type, Scalar)
            ):
                runner.memory.write(runner.home(each.target.variable), None, each.type)
        runner.trace += _widened(runner, loop)
    return True


def _is_long(runner: Runner, loop: s.Loop) -> bool:
    found = counted_loop(loop)
    if not isinstance(found, CountedLoop):
        return False
    first = exact(runner.memory.read(runner.home(found.counter), found.counter.type))
    bound, step = exact(runner.value(found.bound)), exact(runner.value(found.step))
    return first is None or bound is None or step is None or (found.trips(first, bound, step) or 0) > _SHORT


def _widened(runner: Runner, loop: s.Loop) -> list[Step]:
    """Leaves what holds after any number of iterations, and gives the steps of one."""
    pending = len(runner.jumps)
    for attempt in itertools.count():
        del runner.jumps[pending:]
        head = tested = runner.memory.copy()
        alive = False
        with _summary(runner) as steps, suppress(ProgramEnds):
            runner.value(loop.condition)
            tested = runner.memory.copy()
            alive = _body(runner, loop)
        changes = [
            (root, at, None if attempt >= _PASSES // 2 else joined(cell.value, later))
            for root, at, cell, later in (head.differences(runner.memory) if alive else ())
            if cell.value is not None
            and joined(cell.value, later) != cell.value
            and not _succeeds(cell.value, later, head)
        ]
        if not changes:
            break
        runner.memory = head
        for change in changes:
            head.change(*change)
    if alive:
        tested.join(runner.memory)
    runner.memory = tested
    return steps


def _succeeds(earlier: Value, later: Value, head: Memory) -> bool:
    """Whether `later` is this repetition's own of what `earlier` was the last one's."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return all(
            each == later.get(key) or _succeeds(each, later.get(key), head) for key, each in earlier.items()
        )
    if not (isinstance(earlier, Place) and isinstance(later, Place)) or earlier[1:] != later[1:]:
        return False
    old, new = earlier.root, later.root
    if isinstance(old, Command):
        return isinstance(new, Command)
    alike = all(getattr(old, each, None) == getattr(new, each, None) for each in ("bytes", "span", "kernel"))
    return new not in head and type(old) is type(new) and alike


def _with_commands(runner: Runner, loop: s.Loop, whole: Loop) -> bool:
    earlier: list[Memory] = []
    """At the start of each iteration since the last acceleration."""
    outer, runner.moduli, next_try, skipped = runner.moduli, set(), 0, 0
    try:
        for trips in range(_MOST_TRIPS):
            period = _period(runner.moduli)
            if len(earlier) >= max(2 * period, next_try):
                done, delay = _accelerate(runner, loop, earlier[-period], period)
                earlier, next_try, skipped = (
                    [] if done else earlier,
                    delay and len(earlier) + delay,
                    skipped + done,
                )
            earlier.append(runner.memory.copy())
            whole.trips = trips + skipped
            outcome = _iterate(runner, loop, is_first=not trips)
            if outcome != "again" or (trips > _FEW_TRIPS and runner.steps > runner.max_steps // 4):
                break
    except _Left:
        return False
    finally:
        runner.moduli = outer
    if outcome != "ended":
        steps, whole.trips = _widened(runner, loop), None
        if runner.runtime.any_work(steps):
            runner.unknowns.setdefault(runner.where(loop.header), "it is not known how often this loop runs")
        runner.trace.append(Repeat(runner.where(loop.header), None, steps))
    return True


def _period(moduli: set[int]) -> int:
    """Iterations are taken in twos at least, as buffers are often swapped."""
    period = 2
    for modulus in sorted(moduli):
        if modulus > 0 and math.lcm(period, modulus) <= _LONGEST_PERIOD:
            period = math.lcm(period, modulus)
    return period


def _accelerate(runner: Runner, loop: s.Loop, earlier: Memory, period: int) -> tuple[int, int]:
    """Runs `period` iterations for all that go the same way. Gives their number, or how many to wait for."""
    start, pending = runner.memory, len(runner.jumps)
    strides = {
        (root, at): int(cell.value.number - old.number)
        for root, at, cell, old in start.differences(earlier)
        if isinstance(cell.value, Known) and isinstance(old, Known) and not cell.is_float
        if not (cell.value.sampled or old.sampled)
    }
    unknown: set[tuple[Root, int]] = set()
    for _ in range(_PASSES):
        head, phase, periodic = start.copy(), Phase(), len(runner.runtime.periodic)
        for root, at in strides.keys() | unknown:
            first = None if (root, at) in unknown else head.fact(root, at)
            head.change(
                root, at, progression(first, strides[root, at], phase) if isinstance(first, Known) else None
            )
        runner.memory, is_steady = head.copy(), False
        with _summary(runner) as steps, suppress(_Left, ProgramEnds):
            is_steady = all(_iterate(runner, loop) == "again" for _ in range(period))
        del runner.jumps[pending:]
        if not is_steady or phase.count * period < _SHORT or phase.count == ENDLESS:
            break
        wrong, carried = _verified(head, runner.memory, phase)
        if not wrong:
            _settle(runner, phase, periodic)
            runner.trace.append(Repeat(runner.where(loop.header), phase.count, steps, carried))
            return phase.count * period, 0
        unknown |= wrong
    runner.memory = start
    return 0, max(min(phase.count * period, _SHORT), period) if is_steady else _SHORT


def _verified(head: Memory, end: Memory, phase: Phase) -> tuple[set[tuple[Root, int]], dict[Root, Root]]:
    """The cells that did not move as was guessed, and the events and buffers that took others' places."""
    expected, wrong, carried = head.copy(), set(), {}
    for root, cells in head.roots.items():
        for at, cell in cells.items():
            if isinstance(moving := cell.value, Progression) and moving.phase is phase:
                expected.change(root, at, progression(moving.at(1), moving.step, phase))
    for root, at, cell, found in expected.differences(end):
        if cell.value is None or (isinstance(cell.value, Known) and joined(cell.value, found)):
            continue
        if not _succeeds(cell.value, found, head):
            wrong.add((root, at))
        elif isinstance(cell.value, Place) and isinstance(found, Place):
            carried[cell.value.root] = found.root
    return wrong, carried


def _settle(runner: Runner, phase: Phase, periodic: int) -> None:
    """Gives all that moved its value after the last repetition."""
    memory = runner.memory
    for root, cells in list(memory.roots.items()):
        for at, cell in cells.items():
            if (last := _last(cell.value, phase)) is not cell.value:
                memory.change(root, at, last)
    for repeat, condition, truth in runner.runtime.periodic[periodic:]:
        if condition.of.phase is phase:
            repeat.count = condition.share(truth)


def _last(value: Value, phase: Phase) -> Value:
    match value:
        case Progression():
            return value.at(phase.count - 1) if value.phase is phase else value
        case Known(sampled=True):
            return None
        case Place(shift=Known(sampled=True)):
            return value._replace(shift=None)
        case dict():
            return {key: _last(each, phase) for key, each in value.items()}
    return value

"""Branches and jumps in one run.

Where the path is not known, all arms are followed and joined, and their commands are conditional.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Literal, NamedTuple

from loopsight.host.run import c_library
from loopsight.host.run.commands import Buffer, Repeat
from loopsight.host.run.memory import NOWHERE, Memory, joined
from loopsight.host.run.paths import ProgramEnds
from loopsight.host.run.progressions import Residue
from loopsight.host.values import Assumption, Known, Place, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.host.run.runner import Runner

_Arm = Callable[[], bool]
"""Gives whether control reaches its end."""


class Jump(NamedTuple):
    kind: Literal["break", "continue", "return"]
    span: Span
    memory: Memory
    value: Value = None


def choose(runner: Runner, choice: e.Conditional) -> Value:
    results: list[Value] = []

    def arm(expression: e.Expression) -> bool:
        results.append(runner.value(expression))
        return True

    condition = runner.value(choice.condition)
    if not branch(
        runner, condition, [partial(arm, each) for each in (choice.then, choice.otherwise)], choice
    ):
        raise ProgramEnds
    if not isinstance(condition, Known) or condition.sampled:
        return reduce(joined, results)
    return _doubted(runner, results[-1], condition, choice.span, "")


def land(runner: Runner, kind: str, pending: int, *, alive: bool) -> bool:
    """Joins the jumps of a kind, past the first `pending`, with the path that falls through."""
    if len(runner.jumps) == pending:
        return alive
    own = runner.jumps[pending:]
    runner.jumps[pending:] = [jump for jump in own if jump.kind != kind]
    return _merge(runner, [*[runner.memory] * alive, *(jump.memory for jump in own if jump.kind == kind)])


def _merge(runner: Runner, ends: list[Memory]) -> bool:
    if ends:
        runner.memory = ends[0].copy() if ends[1:] else ends[0]
    for end in ends[1:]:
        runner.memory.join(end)
    return bool(ends)


def branch(runner: Runner, condition: Value, arms: Sequence[_Arm], at: s.Statement | e.Expression) -> bool:
    """`arms` are those for true and for false."""
    if isinstance(condition, Place) and NOWHERE not in condition.others:
        condition = Known(1)
    if isinstance(condition, Residue) and not runner.is_periodic:
        return _in_turn(runner, condition, arms, at.span)
    if not isinstance(condition, Known) or condition.sampled:
        return _guess(runner, arms, at.span)
    taken, other = arms if condition.number else arms[::-1]
    if not condition.assumptions:
        return taken()
    if runner.paths.commands(at):
        runner.rely_on(condition)
    with instead(runner, other, condition, at.span):
        return taken()


@contextmanager
def instead(runner: Runner, other: _Arm, condition: Known, at: Span) -> Iterator[None]:
    """What comes out differently if `other` runs in place of the code within rests on `condition`."""
    before, pending, runner.memory = runner.memory, len(runner.jumps), runner.memory.copy()
    with runner.runtime.unheard(), runner.tracing():
        ends = _ends(runner, other)
    ends += [jump.memory for jump in runner.jumps[pending:] if jump.kind != "return"]
    runner.memory, runner.jumps[pending:] = before, []
    yield
    for end in ends:
        doubt_differences(runner, end, condition, at)


def doubt_differences(runner: Runner, other: Memory, condition: Known, at: Span) -> None:
    for root, offset, cell, _ in list(runner.memory.differences(other)):
        if isinstance(cell.value, Known) and not isinstance(root, Buffer):
            name = cell.member or (root.name if isinstance(root, Variable) else "")
            where = root.span if isinstance(root, Variable) and not cell.member else at
            runner.memory.change(root, offset, _doubted(runner, cell.value, condition, where, name))


def _doubted(runner: Runner, value: Value, condition: Known, at: Span, name: str) -> Value:
    if not (isinstance(value, Known) and condition.assumptions):
        return value
    reasons = condition.assumptions
    if c_library.NO_ARGUMENTS in reasons and name:
        place = runner.code.place(runner.where(value.constant or at))
        text = f"`{name}` keeps its default of {value.number:,} ({place})"
        reasons = frozenset([Assumption(text, is_default=True)])
    elif c_library.NO_ARGUMENTS in reasons and value.number not in (0, 1):
        text = f"the default of {value.number:,} holds ({runner.code.place(runner.where(at))})"
        reasons = frozenset([Assumption(text, is_default=True)])
    return replace(value, assumptions=value.assumptions | reasons)


def _ends(runner: Runner, arm: _Arm) -> list[Memory]:
    """The memory at its end, if control gets there."""
    with suppress(ProgramEnds):
        if arm():
            return [runner.memory]
    return []


def _guess(runner: Runner, arms: Sequence[_Arm], at: Span) -> bool:
    before, ends, recorded, outer = runner.memory, [], len(runner.trace), runner.guesses
    for position, arm in enumerate(arms):
        runner.memory, start, pending = before.copy(), len(runner.trace), len(runner.jumps)
        runner.guesses = *outer, at._replace(end=at.end - position)
        ends += (end := _ends(runner, arm))
        if not end and len(runner.jumps) == pending and runner.runtime.any_work(runner.trace[start:]):
            outer = *outer, at  # The program may have ended there, with its work done.
    runner.guesses = outer
    if runner.runtime.any_work(runner.trace[recorded:]):
        runner.unknowns.setdefault(runner.where(at), "it is not known which way this branch goes")
    return _merge(runner, ends)


def _in_turn(runner: Runner, condition: Residue, arms: Sequence[_Arm], at: Span) -> bool:
    before, ends, runner.is_periodic = runner.memory, [], True
    for truth, arm in zip((True, False), arms, strict=True):
        runner.memory = before.copy()
        with runner.tracing() as steps:
            ends += _ends(runner, arm)
        runner.trace.append(repeat := Repeat(at, None, steps))
        runner.runtime.periodic.append((repeat, condition, truth))
    runner.is_periodic = False
    return _merge(runner, ends)


def switch(runner: Runner, statement: s.Switch) -> bool:
    selector, pending = runner.value(statement.selector), len(runner.jumps)
    labels = [label for label, _ in statement.cases]
    default = labels.index(None) if None in labels else len(labels)

    def from_case(start: int) -> bool:
        return all(runner.run(body) for _, body in statement.cases[start:])

    if isinstance(selector, Known) and not selector.sampled:
        runner.rely_on(selector if runner.paths.commands(statement) else None)
        alive = from_case(labels.index(int(selector.number)) if selector.number in labels else default)
    else:
        starts = dict.fromkeys([*range(len(labels)), default])
        alive = _guess(runner, [partial(from_case, start) for start in starts], statement.span)
    return land(runner, "break", pending, alive=alive)

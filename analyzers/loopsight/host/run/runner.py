"""Follows host code along the path that a run takes: no arguments, one device, and nothing fails.

Where the path is not known, both arms are followed and joined, and their commands are conditional.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile
from typing import Literal, NamedTuple

from loopsight import limits
from loopsight.errors import RefusedInput
from loopsight.host.evaluation import Evaluator, allocated
from loopsight.host.run import c_library, loops, operators
from loopsight.host.run.commands import Buffer, Command, HostAccess, HostRun, Queue, Repeat, Step
from loopsight.host.run.memory import NOWHERE, NULL, Memory, joined, only
from loopsight.host.run.paths import Paths, ProgramEnds
from loopsight.host.run.progressions import Residue
from loopsight.host.run.runtime import Runtime
from loopsight.host.values import Known, Place, Root, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.design import RUNTIME, HostCode, Launch
from loopsight.ir.types import Container, Scalar, Type
from loopsight.source.positions import Span

_Arm = Callable[[], bool]
"""Gives whether control reaches its end."""


class Jump(NamedTuple):
    kind: Literal["break", "continue", "return"]
    span: Span
    memory: Memory
    value: Value = None


def run_host(code: HostCode, params: Mapping[str, int], checkpoint: Callable[[], None]) -> HostRun:
    runner = Runner(code, params, checkpoint, Known(1, frozenset([c_library.NO_ARGUMENTS])))
    runner.finish()
    if runner.asked_for_arguments and not runner.runtime.has_launched:  # It insists on them.
        (runner := Runner(code, params, checkpoint, None)).finish()
    if not (runner.runtime.has_launched or runner.unknowns):
        runner.runtime.lose(
            code.entry.span, "no launch is reached from here, in these files and with these macros"
        )
    defaults = tuple(each for each in runner.assumptions if "default" in each)
    assumptions = (*code.assumptions, *runner.assumptions)
    return HostRun(
        code, runner.trace, assumptions, defaults, tuple(runner.unknowns.items()), frozenset(runner.used)
    )


class Runner(Evaluator):
    max_steps = limits.MAX_HOST_STEPS

    def __init__(
        self, code: HostCode, params: Mapping[str, int], checkpoint: Callable[[], None], argc: Known | None
    ) -> None:
        super().__init__()
        self.code, self.params, self.checkpoint, self.argc = code, params, checkpoint, argc
        self.memory, self.paths, self.runtime = Memory(), Paths(code), Runtime(self)
        self.trace: list[Step] = []
        self.jumps: list[Jump] = []
        """Those not yet landed. While there are any, what runs depends on their not being taken."""
        self.guesses: tuple[Span, ...] = ()
        """The arms of unknown conditions that the code at hand depends on."""
        self.is_periodic = False
        """Whether the code at hand runs only in some repetitions."""
        self.function, self.site = code.entry, code.entry.span
        """`site` is the innermost call that the user wrote."""
        self.copied: set[Root] = set()
        self.assumptions: dict[str, None] = {}
        self.unknowns: dict[Span, str] = {}
        self.used: set[str] = set()
        self.forgotten: set[str] = set()
        """Names that unread code may have set, for the globals that have not been used yet."""
        self.moduli: set[int] = set()
        self.asked_for_arguments = False
        self.fuel_ends = 0
        """The step after which the loops that only compute are no longer run, but widened."""

    def finish(self) -> None:
        try:
            with suppress(ProgramEnds):
                for parameter, value in zip(
                    self.code.entry.parameters, [self.argc, None, None], strict=False
                ):
                    self._bind(parameter, value)
                self.run(self.code.entry.body)
                self.land("return", 0, alive=True)
                self.runtime.buffers.destroy_all()
        except (RefusedInput, RecursionError):
            self.runtime.lose(self.site, "the host program is too long to be followed past this point")

    def where(self, span: Span) -> Span:
        return self.site if span.chunk in self.code.library else span

    def rely_on(self, *values: Value) -> None:
        for value in values:
            if isinstance(value, Known):
                self.assumptions |= dict.fromkeys(sorted(value.assumptions))
            elif isinstance(value, dict):
                self.rely_on(*value.values())

    @property
    def conditions(self) -> tuple[Span, ...]:
        return *self.guesses, *(jump.span for jump in self.jumps)

    def record(self, command: Command) -> None:
        command.conditions = command.conditions or self.conditions
        self.trace.append(command)

    def touch(self, place: Place | None, writes: bool) -> None:
        """Notes an access to what has been copied, once between any two commands."""
        roots: Iterable[Root | None] = place.roots & self.copied if place else [None] * bool(self.copied)
        for access in (HostAccess(root, writes) for root in roots):
            if access not in takewhile(lambda step: isinstance(step, HostAccess), reversed(self.trace)):
                self.trace.append(access)

    @contextmanager
    def tracing(self) -> Iterator[list[Step]]:
        """Sets aside what is recorded within."""
        outer, self.trace = self.trace, []
        try:
            yield self.trace
        finally:
            self.trace = outer

    def home(self, variable: Variable) -> Place:
        if variable not in self.memory:
            current, self.memory = self.memory, Memory(self.memory.initial, self.memory.initial)
            try:
                self.memory.roots[variable] = {}
                self.declare(variable, variable.initial)
            finally:
                self.memory = current
            if variable.name in self.forgotten and variable.space == "global":
                c_library.forget(self, Place(variable))
        return Place(variable)

    def declare(self, variable: Variable, initial: e.Expression | None) -> None:
        of = variable.type
        value = self.value(initial) if initial else c_library.by_default(self, of)
        if isinstance(of, Container) and isinstance(initial, e.Name | e.Member | e.Dereference | e.Index):
            value = c_library.copied(self, value) if variable.name != "temporary" else value
        self._bind(variable, value)

    def _bind(self, variable: Variable, value: Value) -> None:
        self.memory.define(variable, value)
        if not isinstance(value, Known):
            self._christen(value, variable.span, lambda: variable.name)

    def _christen(self, value: Value, at: Span, name: Callable[[], str]) -> None:
        """A buffer or a queue is known by the first name that the user gives it."""
        if isinstance(value, dict):
            for part in value.values() if len(value) <= 2 else ():
                self._christen(part, at, name)
        elif isinstance(root := only(value), Buffer | Queue) and at.chunk not in self.code.library:
            root.name = root.name or ("" if name() in ("temporary", "result") else name())

    def load(self, place: Place, type: Type) -> Value:
        if place.root in self.copied or place.others:
            self.touch(place, writes=False)
        return self.memory.read(place, type)

    def place(self, expression: e.Expression) -> Place | None:
        if isinstance(expression, e.Name | e.Member | e.Index | e.Dereference):
            return super().place(expression)
        temporary = allocated(None)  # Such as a call's result, or a constant whose address is taken.
        self.memory.write(temporary, self.value(expression), expression.type)
        return temporary

    def read(self, expression: e.Expression) -> Value:
        if (place := self.place(expression)) is None:
            self.touch(None, writes=False)
        return place and self.load(place, expression.type)

    def assign(self, place: Place | None, value: Value, assign: e.Assign) -> Value:
        of = assign.target.type
        if place is None or place.root in self.copied or place.others:
            self.touch(place, writes=True)
        if isinstance(of, Container):
            value = c_library.assigned(self, self.currents[-1], value, assign.value)
        if place:
            self.memory.write(place, value, of)
        self._christen(value, assign.span, partial(self.code.sources.expanded, assign.target.span))
        return value

    def named(self, name: str, value: Value) -> Value:
        if value is self.argc and name == "argc":
            self.asked_for_arguments = True
        if name in self.params and (value is None or (isinstance(value, Known) and value.assumptions)):
            self.used.add(name)
            return Known(self.params[name])
        return value

    def constant(self, constant: e.Constant) -> Value:
        if constant.text is not None:
            return c_library.text(re.sub(r'"\s*"', "", constant.text))
        return super().constant(constant) or NULL

    def computed(self, expression: e.Expression, operands: list[Value]) -> Value:
        match expression, operands:
            case e.Binary(operator="rem" | "and"), [Known(), Known(sampled=False, number=int(right))]:
                self.moduli.add(right + (expression.operator == "and"))
            case e.Print(), _:
                for pointer in (each for each in operands if isinstance(each, Place)):
                    self.touch(pointer, writes=False)
        return operators.computed(expression, operands, super().computed)

    def library(self, call: e.Opaque, operands: list[Value]) -> Value:
        if call.what.startswith(RUNTIME):
            return self.runtime.perform(call, operands)
        return c_library.call(self, call, operands)

    def call(self, call: e.Call) -> Value:
        self.checkpoint()
        arguments = [self.value(argument) for argument in call.arguments]
        caller, pending = (self.function, self.site), len(self.jumps)
        self.function, self.site = call.function, self.where(call.span)
        try:
            for parameter, argument in zip(call.function.parameters, arguments, strict=False):
                self._bind(parameter, argument)
            alive = self.run(call.function.body)
        finally:
            self.function, self.site = caller
        results = [jump.value for jump in self.jumps[pending:] if jump.kind == "return"]
        if not self.land("return", pending, alive=alive):
            raise ProgramEnds
        del self.jumps[pending:]
        for parameter in call.function.parameters if isinstance(call.type, Scalar) else ():
            self.memory.roots.pop(parameter, None)  # So that there is less to compare.
        return reduce(joined, results) if results else None

    def choose(self, choice: e.Conditional) -> Value:
        results: list[Value] = []

        def arm(expression: e.Expression) -> bool:
            results.append(self.value(expression))
            return True

        condition = self.value(choice.condition)
        if not self.branch(
            condition, [partial(arm, each) for each in (choice.then, choice.otherwise)], choice
        ):
            raise ProgramEnds
        if not isinstance(condition, Known) or condition.sampled:
            return reduce(joined, results)
        return self.doubted(results[-1], condition, choice.span, "")

    def run(self, statement: s.Statement | None) -> bool:
        """False if control does not reach its end."""
        match statement:
            case s.Block():
                owned = len(self.runtime.buffers.owned)
                alive = all(self.run(inner) for inner in statement.statements)
                if len(self.runtime.buffers.owned) > owned:
                    self._leave(owned, alive)
                return alive
            case s.Declare(variable=variable):
                self.declare(variable, statement.initial)
                if variable.space == "global":  # A `static` keeps what earlier calls left.
                    self._bind(variable, None)
            case s.Evaluate():
                self.value(statement.expression)
            case s.If():
                condition = self.value(statement.condition)
                if not isinstance(condition, Known) and (usual := self.paths.usual_arm(statement, self)):
                    return self.run(usual[0])
                arms = [partial(self.run, arm) for arm in (statement.then, statement.otherwise)]
                return self.branch(condition, arms, statement)
            case s.Switch():
                return self._switch(statement)
            case s.Loop():
                return loops.run(self, statement)
            case Launch():
                self.runtime.launch_of(statement)
            case s.Return():
                value = self.value(statement.value)
                self.jumps.append(Jump("return", statement.span, self.memory, value))
                return False
            case s.Break() | s.Continue():
                self.jumps.append(
                    Jump(
                        "break" if isinstance(statement, s.Break) else "continue", statement.span, self.memory
                    )
                )
                return False
        return True

    def _leave(self, owned: int, alive: bool) -> None:
        """Destroys a block's buffers. A jump that leaves it for sure does not make that conditional."""
        leaving = [] if alive or not self.jumps else [self.jumps.pop()]
        self.runtime.buffers.destroy(owned)
        self.jumps += [jump._replace(memory=self.memory) for jump in leaving]

    def land(self, kind: str, pending: int, *, alive: bool) -> bool:
        """Joins the jumps of a kind, past the first `pending`, with the path that falls through."""
        if len(self.jumps) == pending:
            return alive
        own = self.jumps[pending:]
        self.jumps[pending:] = [jump for jump in own if jump.kind != kind]
        return self._merge([*[self.memory] * alive, *(jump.memory for jump in own if jump.kind == kind)])

    def _merge(self, ends: list[Memory]) -> bool:
        if ends:
            self.memory = ends[0].copy() if ends[1:] else ends[0]
        for end in ends[1:]:
            self.memory.join(end)
        return bool(ends)

    def branch(self, condition: Value, arms: Sequence[_Arm], at: s.Statement | e.Expression) -> bool:
        """`arms` are those for true and for false."""
        if isinstance(condition, Place) and NOWHERE not in condition.others:
            condition = Known(1)
        if isinstance(condition, Residue) and not self.is_periodic:
            return self._in_turn(condition, arms, at.span)
        if not isinstance(condition, Known) or condition.sampled:
            return self.guess(arms, at.span)
        taken, other = arms if condition.number else arms[::-1]
        if not condition.assumptions:
            return taken()
        if self.paths.commands(at):
            self.rely_on(condition)
        with self.instead(other, condition, at.span):
            return taken()

    @contextmanager
    def instead(self, other: _Arm, condition: Known, at: Span) -> Iterator[None]:
        """What comes out differently if `other` runs in place of the code within rests on `condition`."""
        before, pending, self.memory = self.memory, len(self.jumps), self.memory.copy()
        with self.runtime.unheard(), self.tracing():
            ends = self._ends(other)
        ends += [jump.memory for jump in self.jumps[pending:] if jump.kind != "return"]
        self.memory, self.jumps[pending:] = before, []
        yield
        for end in ends:
            self.doubt_differences(end, condition, at)

    def doubt_differences(self, other: Memory, condition: Known, at: Span) -> None:
        for root, offset, cell, _ in list(self.memory.differences(other)):
            if isinstance(cell.value, Known) and not isinstance(root, Buffer):
                name = cell.member or (root.name if isinstance(root, Variable) else "")
                where = root.span if isinstance(root, Variable) and not cell.member else at
                self.memory.change(root, offset, self.doubted(cell.value, condition, where, name))

    def doubted(self, value: Value, condition: Known, at: Span, name: str) -> Value:
        if not (isinstance(value, Known) and condition.assumptions):
            return value
        reasons = condition.assumptions
        if c_library.NO_ARGUMENTS in reasons and name:
            place = self.code.place(self.where(value.constant or at))
            reasons = frozenset([f"`{name}` keeps its default of {value.number:,} ({place})"])
        elif c_library.NO_ARGUMENTS in reasons and value.number not in (0, 1):
            reasons = frozenset(
                [f"the default of {value.number:,} holds ({self.code.place(self.where(at))})"]
            )
        return replace(value, assumptions=value.assumptions | reasons)

    def _ends(self, arm: _Arm) -> list[Memory]:
        """The memory at its end, if control gets there."""
        with suppress(ProgramEnds):
            if arm():
                return [self.memory]
        return []

    def guess(self, arms: Sequence[_Arm], at: Span) -> bool:
        before, ends, recorded, outer = self.memory, [], len(self.trace), self.guesses
        for position, arm in enumerate(arms):
            self.memory, start, pending = before.copy(), len(self.trace), len(self.jumps)
            self.guesses = *outer, at._replace(end=at.end - position)
            ends += (end := self._ends(arm))
            if not end and len(self.jumps) == pending and self.runtime.any_work(self.trace[start:]):
                outer = *outer, at  # The program may have ended there, with its work done.
        self.guesses = outer
        if self.runtime.any_work(self.trace[recorded:]):
            self.unknowns.setdefault(self.where(at), "it is not known which way this branch goes")
        return self._merge(ends)

    def _in_turn(self, condition: Residue, arms: Sequence[_Arm], at: Span) -> bool:
        before, ends, self.is_periodic = self.memory, [], True
        for truth, arm in zip((True, False), arms, strict=True):
            self.memory = before.copy()
            with self.tracing() as steps:
                ends += self._ends(arm)
            self.trace.append(repeat := Repeat(at, None, steps))
            self.runtime.periodic.append((repeat, condition, truth))
        self.is_periodic = False
        return self._merge(ends)

    def _switch(self, switch: s.Switch) -> bool:
        selector, pending = self.value(switch.selector), len(self.jumps)
        labels = [label for label, _ in switch.cases]
        default = labels.index(None) if None in labels else len(labels)

        def from_case(start: int) -> bool:
            return all(self.run(body) for _, body in switch.cases[start:])

        if isinstance(selector, Known) and not selector.sampled:
            self.rely_on(selector if self.paths.commands(switch) else None)
            alive = from_case(labels.index(int(selector.number)) if selector.number in labels else default)
        else:
            starts = dict.fromkeys([*range(len(labels)), default])
            alive = self.guess([partial(from_case, start) for start in starts], switch.span)
        return self.land("break", pending, alive=alive)

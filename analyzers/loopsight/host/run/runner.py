"""Follows host code along the path that a run takes: no arguments, one device, and nothing fails."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, reduce
from itertools import takewhile

from loopsight import limits
from loopsight.errors import RefusedInput
from loopsight.host.evaluation import Evaluator, allocated
from loopsight.host.run import branches, c_library, loops, operators
from loopsight.host.run.branches import Jump
from loopsight.host.run.commands import Buffer, Command, HostAccess, HostRun, Queue, Step
from loopsight.host.run.memory import MOST_ELEMENTS, NULL, Memory, joined, only
from loopsight.host.run.paths import Paths, ProgramEnds
from loopsight.host.run.runtime import Runtime
from loopsight.host.values import Assumption, Known, Place, Root, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.design import RUNTIME, HostCode, Launch
from loopsight.ir.types import Container, Scalar, Type
from loopsight.source.positions import Span


def run_host(code: HostCode, params: Mapping[str, int], checkpoint: Callable[[], None]) -> HostRun:
    runner = Runner(code, params, checkpoint, Known(1, frozenset([c_library.NO_ARGUMENTS])))
    runner.finish()
    if runner.asked_for_arguments and not runner.runtime.has_launched:  # It insists on them.
        (runner := Runner(code, params, checkpoint, None)).finish()
    if not (runner.runtime.has_launched or runner.unknowns):
        runner.runtime.lose(
            code.entry.span, "no launch is reached from here, in these files and with these macros"
        )
    defaults = tuple(each.text for each in runner.assumptions if each.is_default)
    assumptions = (*code.assumptions, *(each.text for each in runner.assumptions))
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
        self.summaries = 0
        """How many loops around the code at hand have one iteration stand for many."""
        self.is_periodic = False
        """Whether the code at hand runs only in some repetitions."""
        self.function, self.site = code.entry, code.entry.span
        """`site` is the innermost call that the user wrote."""
        self.copied: set[Root] = set()
        self.assumptions: dict[Assumption, None] = {}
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
                branches.land(self, "return", 0, alive=True)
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
        if initial is None:
            value = c_library.by_default(self, variable.type)
        elif isinstance(initial, e.Compose) and len(initial.parts) > MOST_ELEMENTS**2:
            value = None  # A table of data, which may be vast.
        else:  # A temporary keeps a value for lowering, and is no copy.
            value = self.value(initial) if variable.is_temporary else self.owned(initial)
        self._bind(variable, value)

    def owned(self, expression: e.Expression) -> Value:
        """Its value, with vectors of its own if it is a copy of something stored."""
        value = self.value(expression)
        is_stored = isinstance(expression, e.Name | e.Member | e.Dereference | e.Index)
        return c_library.with_own_vectors(self, value, expression.type) if is_stored else value

    def _bind(self, variable: Variable, value: Value) -> None:
        self.memory.define(variable, value)
        if not (isinstance(value, Known) or variable.is_temporary):
            self._christen(value, variable.span, lambda: variable.name)

    def _christen(self, value: Value, at: Span, name: Callable[[], str]) -> None:
        """A buffer or a queue is known by the first name that the user gives it."""
        if isinstance(value, dict):
            for part in value.values() if len(value) <= 2 else ():
                self._christen(part, at, name)
        elif isinstance(root := only(value), Buffer | Queue) and at.chunk not in self.code.library:
            root.name = root.name or name()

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
        elif isinstance(value, dict):
            value = c_library.with_own_vectors(self, value, of)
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
        return operators.rounded(super().constant(constant), constant.type) or NULL

    def computed(self, expression: e.Expression, operands: list[Value]) -> Value:
        match expression, operands:
            case e.Binary(operator="rem" | "and"), [Known(), Known(sampled=False, number=int(right))]:
                self.moduli.add(right + (expression.operator == "and"))
            case e.Print(), _:
                for pointer in (each for each in operands if isinstance(each, Place)):
                    self.touch(pointer, writes=False)
        return operators.rounded(operators.computed(expression, operands, super().computed), expression.type)

    def library(self, call: e.Opaque, operands: list[Value]) -> Value:
        if call.what.startswith(RUNTIME):
            return self.runtime.perform(call, operands)
        return c_library.call(self, call, operands)

    def call(self, call: e.Call) -> Value:
        self.checkpoint()
        arguments = [self.owned(argument) for argument in call.arguments]
        caller, pending = (self.function, self.site), len(self.jumps)
        self.function, self.site = call.function, self.where(call.span)
        try:
            for parameter, argument in zip(call.function.parameters, arguments, strict=False):
                self._bind(parameter, argument)
            alive = self.run(call.function.body)
        finally:
            self.function, self.site = caller
        results = [jump.value for jump in self.jumps[pending:] if jump.kind == "return"]
        if not branches.land(self, "return", pending, alive=alive):
            raise ProgramEnds
        del self.jumps[pending:]
        for parameter in call.function.parameters if isinstance(call.type, Scalar) else ():
            self.memory.roots.pop(parameter, None)  # So that there is less to compare.
        return reduce(joined, results) if results else None

    def choose(self, choice: e.Conditional) -> Value:
        return branches.choose(self, choice)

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
                return branches.branch(self, condition, arms, statement)
            case s.Switch():
                return branches.switch(self, statement)
            case s.Loop():
                return loops.run(self, statement)
            case Launch():
                self.runtime.launch_of(statement)
            case s.Return():
                value = self.value(statement.value)
                self.jumps.append(Jump("return", statement.span, self.memory, value))
                return False
            case s.Break():
                self.jumps.append(Jump("break", statement.span, self.memory))
                return False
            case s.Continue():
                self.jumps.append(Jump("continue", statement.span, self.memory))
                return False
        return True

    def _leave(self, owned: int, alive: bool) -> None:
        """Destroys a block's buffers. A jump that leaves it for sure does not make that conditional."""
        leaving = [] if alive or not self.jumps else [self.jumps.pop()]
        self.runtime.buffers.destroy(owned)
        self.jumps += [jump._replace(memory=self.memory) for jump in leaving]

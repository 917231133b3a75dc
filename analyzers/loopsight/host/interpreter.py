"""Abstract interpretation of host code over all its paths: constant propagation and points-to sets."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import compress
from operator import is_not, or_

from loopsight.host.evaluation import Evaluator, allocated, allocation
from loopsight.host.values import (
    ELEMENT,
    Allocation,
    Known,
    Place,
    Root,
    Store,
    Value,
    either,
)
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.design import ENDS_THE_PROGRAM, Launch
from loopsight.ir.types import Array, Container, Pointer, Scalar, Type
from loopsight.source.positions import SourceMap


@dataclass(frozen=True, slots=True)
class Program:
    sources: SourceMap
    checkpoint: Callable[[], None]
    given: Mapping[str, Known] = field(default_factory=dict)
    """By name; these override what the program says."""
    assumed: Mapping[str, Known] = field(default_factory=dict)
    """By name; these stand in where it says nothing."""

    def named(self, name: str, value: Value) -> Value:
        return self.given.get(name) or value or self.assumed.get(name)


class Interpreter(Evaluator):
    """Its users override `reach`, to see the store at the statements that they care for."""

    def __init__(self, program: Program, store: Store, function: s.Function) -> None:
        super().__init__()
        self.program, self.store, self.function = program, store, function
        self.written: set[Place] | None = None
        """Set while a loop is only scanned for what it may change."""
        self.returns: list[tuple[Value, Store]] = []

    def reach(self, statement: s.Statement) -> None:
        """Called for a loop or a launch."""
        if isinstance(statement, s.Loop):
            self.pass_over(statement)

    def decides(self) -> bool:
        """Whether a known condition may rule out an arm."""
        return self.written is None

    def initial(self, variable: Variable) -> e.Expression | None:
        """Of a variable whose declaration was not run."""
        return variable.initial

    def load(self, place: Place, type: Type) -> Value:
        return self.store.read_as(place, type)

    def run(self, statement: s.Statement | None) -> bool:
        """False if the program cannot go on past it."""
        match statement:
            case s.Block():
                return all(self.run(inner) for inner in statement.statements)
            case s.Declare():
                initial = self.value(statement.initial)
                self.store.roots[statement.variable] = self._copied(initial, statement.variable.type)
            case s.Evaluate(expression=expression):
                self.value(expression)
                return not (isinstance(expression, e.Opaque) and expression.what in ENDS_THE_PROGRAM)
            case s.If():
                condition, arms = self.value(statement.condition), (statement.then, statement.otherwise)
                if isinstance(condition, Known) and condition.is_sure and self.decides():
                    return self.run(arms[not condition.number])
                return self._either_of(arms, statement)
            case s.Switch():
                self.value(statement.selector)
                for _, case in statement.cases:  # Each may be skipped, or be left at any point.
                    before = self.store.copy()
                    self.run(case if self.written is None else None)
                    self.store = before
                    self._forget(partial(self._either_of, (None, case), case))
            case s.Loop() | Launch():
                self.reach(statement)
            case s.Return():
                self.returns.append((self.value(statement.value), self.store.copy()))
                return False
        return True

    def pass_over(self, loop: s.Loop) -> None:
        for statement in loop.start:
            self.run(statement)
        self._forget(lambda: (self.value(loop.condition), self.run(loop.body), self.value(loop.step)))

    def _forget(self, action: Callable[[], object]) -> None:
        """Widening: forgets what `action` may change, but for defaults and the targets of pointers."""
        outer, written, before, returned = self.written, set[Place](), self.store.copy(), len(self.returns)
        self.written = written
        action()
        self.written = outer
        for place in written:
            self._write(place, _widened(self.store.read(place), before.read(place)))
        self.returns[returned:] = [
            (_widened(each, None), self.store.copy()) for each, _ in self.returns[returned:]
        ]

    def _either_of(self, arms: tuple[s.Statement | None, ...], at: s.Statement) -> bool:
        before, ends = self.store, []
        for arm in arms:
            self.store = before.copy()
            if self.run(arm):
                ends.append(self.store)
        self._join(ends, at)
        return bool(ends)

    def _join(self, ends: list[Store], at: s.Statement | e.Expression) -> None:
        self.store = ends[0] if ends else self.store
        for end in ends[1:]:
            mine, other, line = self.store.roots, end.roots, self._line(at)
            # Both are copies of one store, so most roots are at the same position with the same value.
            moved = map(or_, map(is_not, mine, other), map(is_not, mine.values(), other.values()))
            marks = [*moved, *[True] * abs(len(mine) - len(other))]
            suspects = dict.fromkeys([*compress(mine, marks), *compress(other, marks)])
            differing = [root for root in suspects if mine.get(root, self) is not other.get(root, self)]
            self.store = Store(
                mine | {root: either(mine.get(root), other.get(root), line) for root in differing}
            )

    def _line(self, node: s.Statement | e.Expression) -> int:
        return self.program.sources.locate(node.span).line

    def home(self, variable: Variable) -> Place:
        if variable not in self.store.roots:
            self.store.roots[variable] = None
            self.store.roots[variable] = self.value(self.initial(variable))
        return Place(variable)

    def named(self, name: str, value: Value) -> Value:
        return self.program.named(name, value)

    def assign(self, place: Place | None, value: Value, assign: e.Assign) -> Value:
        value = self._copied(value, assign.target.type)
        if place:
            self._write(place, value)
        return value

    def _copied(self, value: Value, type: Type) -> Value:
        """A vector's copy has elements of its own. In C, this type is an array, which is never copied."""
        if not (isinstance(type, Container) and isinstance(value, Place)) or self._is_c:
            return value
        copy = Place(replace(value.root) if isinstance(value.root, Allocation) else Allocation(None)).element
        self.store.write(copy, self._copied(self.store.read(value.element), type.pointee))
        return copy

    @property
    def _is_c(self) -> bool:
        return self.program.sources.locate(self.function.span).path.endswith(".c")

    def _write(self, place: Place, value: Value) -> None:
        for other in place.others if ELEMENT not in place.steps and not isinstance(value, Place) else ():
            self._write(Place(other, place.steps), value := None)  # It is not known which one changes.
        self.store.write(place, value)
        if self.written is not None:
            self.written.add(Place(place.root, place.steps))

    def choose(self, choice: e.Conditional) -> Value:
        condition = self.value(choice.condition)
        if isinstance(condition, Known) and self.decides():
            taken = self.value(choice.then if condition.number else choice.otherwise)
            return taken.derived(taken.number, condition) if isinstance(taken, Known) else taken
        before = self.store.copy()
        then, after, self.store = self.value(choice.then), self.store, before
        chosen = either(then, self.value(choice.otherwise), self._line(choice))
        self._join([after, self.store], choice)
        return None if isinstance(choice.type, Scalar) and choice.type.kind == "bool" else chosen

    def call(self, call: e.Call) -> Value:
        self.program.checkpoint()
        arguments = [self.value(argument) for argument in call.arguments]
        for parameter, argument in zip(call.function.parameters, arguments, strict=False):
            self.store.roots[parameter] = self._copied(argument, parameter.type)
        caller, self.function, self.returns = (self.function, self.returns), call.function, []
        ends = [self.store] if self.run(call.function.body) else []
        returns, (self.function, self.returns) = self.returns, caller
        self._join([*(store for _, store in returns), *ends], call)
        results = [result for result, _ in reversed(returns)] or [None]
        return reduce(lambda mine, other: either(mine, other, self._line(call)), results)

    def library(self, call: e.Opaque, operands: list[Value]) -> Value:
        element = call.type.pointee.size if isinstance(call.type, Pointer) else 1
        match call.what, operands:
            case "new" | "vector", [count, *fill]:
                place = allocated(count, element).within(ELEMENT)
                self.store.write(place, self._copied(fill[0], call.operands[1].type) if fill else None)
                return place
            case "size", [vector]:
                return _length(vector, call.operands[0].type)
            case "posix_memalign", [Place() as pointer, _, size]:
                self._write(pointer, allocated(size))
                return None
        return allocation(call, operands) or self._unknown(call, operands)

    def _unknown(self, call: e.Opaque, operands: list[Value]) -> Value:
        """A pointer that it returns or sets is new, or leads into an array that it was given."""
        given = frozenset[Root]().union(
            *(
                value.roots
                for value, source in zip(operands, call.operands, strict=True)
                if isinstance(value, Place) and not _is_text(source)
            )
        )

        def made(type: Type) -> Place | None:
            return Place(Allocation(None), shift=None, others=given) if isinstance(type, Pointer) else None

        for value, source in zip(operands, call.operands, strict=True):
            if (
                isinstance(value, Place)
                and isinstance(value.root, Variable)
                and isinstance(source.type, Pointer)
            ):
                self._write(value, made(source.type.pointee))
        return made(call.type)


def _is_text(operand: e.Expression) -> bool:
    """Two arrays that are loaded by one file name do not overlap for that."""
    return isinstance(operand.type, Pointer) and operand.type.pointee == Scalar("int", 8)


def _widened(after: Value, before: Value) -> Value:
    """What is still known of a value that changes any number of times."""
    if isinstance(after, dict):
        earlier = before if isinstance(before, dict) else {}
        return {name: _widened(member, earlier.get(name)) for name, member in after.items()}
    if isinstance(after, Known) and isinstance(before, Known) and after.number == before.number:
        return after if after.assumptions else None
    if not isinstance(after, Place):
        return None
    stays = after.shift == (before.shift if isinstance(before, Place) else Known(0))
    return after if stays else after._replace(shift=None)


def _length(start: Value, of: Type) -> Known | None:
    if isinstance(of, Array):
        return Known(of.length) if of.length else None
    if not (
        isinstance(start, Place) and isinstance(root := start.root, Allocation) and isinstance(of, Pointer)
    ):
        return None
    if not (root.count and root.bytes) or (start.shift and start.shift.number):
        return None  # An empty vector is about to be filled.
    length = root.count
    if root.element_bytes != of.pointee.size:
        length = replace(length, number=int(root.bytes) // max(of.pointee.size, 1), constant=None)
    is_whole = start.shift and start.shift.is_sure and not start.others
    return length if is_whole else length.doubted(f"an array has {length.number:,} elements")

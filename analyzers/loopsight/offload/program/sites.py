"""Follows the host program from its entry points, carrying sizes and buffers to each loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce

from loopsight import limits
from loopsight.errors import RefusedInput
from loopsight.ir import arithmetic
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Design
from loopsight.ir.types import LONG, Array, Pointer, Scalar, Struct, Type
from loopsight.ir.walk import children, walk
from loopsight.lowering.core.entities import Container
from loopsight.offload.program.values import (
    ELEMENT,
    Allocation,
    Known,
    Place,
    Root,
    Store,
    Value,
    either,
    one_of,
)

_BYTE_ALLOCATORS = {"malloc": 0, "_mm_malloc": 0, "_aligned_malloc": 0, "aligned_alloc": 1, "realloc": 1}
_ENDS_THE_PROGRAM = {"exit", "abort"}


@dataclass(frozen=True, slots=True)
class Program:
    design: Design
    given: Mapping[str, Known]
    """By name; these override what the program says."""
    assumed: Mapping[str, Known]
    """By name; these stand in where it says nothing."""
    checkpoint: Callable[[], None]

    def named(self, name: str, value: Value) -> Value:
        return self.given.get(name) or value or self.assumed.get(name)


@dataclass(eq=False, frozen=True, slots=True)
class LoopVisit:
    """One way in which the program reaches a loop."""

    program: Program
    loop: s.Loop
    function: s.Function
    store: Store

    def evaluate(self, expression: e.Expression) -> Value:
        return _Walker(self.program, self.store.copy(), self.function, set()).value(expression)

    def first_inner(self) -> list[LoopVisit]:
        """The loops that its body runs in the first iteration."""
        walker = _Walker(self.program, self.store.copy(), self.function)
        for statement in (*self.loop.start, self.loop.body):
            walker.run(statement)
        return walker.sites

    def inner(self, counters: Mapping[Variable, Known]) -> list[LoopVisit]:
        """The loops that its body runs, in an iteration where its counters have these values."""
        walker = _Walker(self.program, self.store.copy(), self.function)
        walker.pass_over(self.loop)
        walker.store.roots.update(counters.items())
        walker.run(self.loop.body)
        return walker.sites


def outermost_sites(program: Program, path: str) -> list[LoopVisit]:
    """From `main` and from each other function of the file that nothing calls."""
    design = program.design
    called = {n.function for f in design.functions for n in walk(f.body) if isinstance(n, e.Call)}
    sites = []
    for function in design.functions:
        if function not in called and design.sources.locate(function.span).path == path:
            walker = _Walker(program, Store(), function)
            walker.run(function.body)
            sites += walker.sites
    return sites


class _Walker:
    def __init__(
        self, program: Program, store: Store, function: s.Function, written: set[Place] | None = None
    ) -> None:
        self.program, self.store, self.function = program, store, function
        self.written = written
        """Set while a loop is only scanned for what it may change."""
        self.sites: list[LoopVisit] = []
        self.results: list[Value] = []
        self.currents: list[Value] = []
        self.steps = 0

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
                return not (isinstance(expression, e.Opaque) and expression.what in _ENDS_THE_PROGRAM)
            case s.If():
                return self._branch(statement)
            case s.Switch():
                before = self.store
                for _, case in statement.cases:
                    self.store = before.copy()
                    self.run(case)
                self.store = before
                self._forget(lambda: [self.run(case) for _, case in statement.cases])
            case s.Loop():
                if self.written is None:
                    self.sites.append(LoopVisit(self.program, statement, self.function, self.store.copy()))
                self.pass_over(statement)
            case s.Return():
                self.results.append(self.value(statement.value))
                return False
        return True

    def pass_over(self, loop: s.Loop) -> None:
        for statement in loop.start:
            self.run(statement)
        self._forget(lambda: (self.value(loop.condition), self.run(loop.body), self.value(loop.step)))

    def _forget(self, action: Callable[[], object]) -> None:
        """Forget the numbers that `action` may change. Pointers keep a target, for the sake of its size."""
        outer, written, before = self.written, set[Place](), self.store.copy()
        self.written = written
        action()
        self.written = outer
        for place in written:
            self._write(place, _pointers_of(self.store.read(place), before.read(place)))

    def _branch(self, branch: s.If) -> bool:
        condition = self.value(branch.condition)
        if isinstance(condition, Known) and condition.is_sure and self.written is None:
            return self.run(branch.then if condition.number else branch.otherwise)
        before, ends = self.store, []
        for arm in (branch.then, branch.otherwise):
            self.store = before.copy()
            if self.run(arm):
                ends.append(self.store.roots)
        if ends:
            first, last = ends[0], ends[-1]
            line = self._line(branch)
            self.store = Store({root: either(first.get(root), last.get(root), line) for root in first | last})
        return bool(ends)

    def _line(self, node: s.Statement | e.Expression) -> int:
        return self.program.design.sources.locate(node.span).line

    def value(self, expression: e.Expression | None) -> Value:
        self._count_step()
        match expression:
            case None:
                return None
            case e.Constant():
                return Known(expression.value) if isinstance(expression.type, Scalar) else None
            case e.Name() | e.Member() | e.Dereference() | e.Index():
                return self._read(expression)
            case e.AddressOf(place=target):
                place = self.place(target)
                return place and (place.within(ELEMENT) if isinstance(target.type, Array) else place)
            case e.Offset():
                start, count = self.value(expression.pointer), self.value(expression.count)
                size = expression.type.pointee.size if isinstance(expression.type, Pointer) else 1
                return _moved(start.element, count, size) if isinstance(start, Place) else None
            case e.Assign():
                return self._assign(expression)
            case e.Current():
                return self.currents[-1]
            case e.Conditional():
                return self._choose(expression)
            case e.Call():
                return self._call(expression)
        operands = [self.value(child) for child in children(expression) if isinstance(child, e.Expression)]
        if isinstance(expression, e.Opaque):
            return self._library(expression, operands)
        return _computed(expression, operands)

    def _count_step(self) -> None:
        self.steps += 1
        if self.steps > limits.MAX_BUILD_STEPS:
            raise RefusedInput(
                f"the program has more than {limits.MAX_BUILD_STEPS:,} operations once its calls are inlined"
            )

    def place(self, expression: e.Expression) -> Place | None:
        match expression:
            case e.Name(variable=variable):
                if variable not in self.store.roots:
                    self.store.roots[variable] = None
                    self.store.roots[variable] = self.value(variable.initial)
                return Place(variable)
            case e.Member():
                base = self.place(expression.base)
                return base and _moved(base.within(expression.field.name), Known(1), expression.field.offset)
            case e.Index():
                base, index = self.place(expression.base), self.value(expression.index)
                return base and _moved(base.within(ELEMENT), index, expression.type.size)
            case e.Dereference():
                target = self.value(expression.pointer)
                return target if isinstance(target, Place) else None
        self.value(expression)
        return None

    def _read(self, expression: e.Expression) -> Value:
        place = self.place(expression)
        value = place and self.store.read_as(place, expression.type)
        if isinstance(expression.type, Scalar):
            match expression:
                case e.Name(variable=named) | e.Dereference(pointer=e.Name(variable=named)):
                    return self.program.named(named.name, value)
                case e.Member():
                    return self.program.named(expression.field.name, value)
        return value

    def _assign(self, assign: e.Assign) -> Value:
        place = self.place(assign.target)
        self.currents.append(place and self.store.read_as(place, assign.target.type))
        value = self._copied(self.value(assign.value), assign.target.type)
        old = self.currents.pop()
        if place:
            self._write(place, value)
        return old if assign.yields_old else value

    def _copied(self, value: Value, type: Type) -> Value:
        """A vector's copy has elements of its own. In C, this type is an array, which is never copied."""
        if not (isinstance(type, Container) and isinstance(value, Place)) or self._is_c:
            return value
        copy = Place(Allocation(value.root.bytes if isinstance(value.root, Allocation) else None)).element
        self.store.write(copy, self._copied(self.store.read(value.element), type.pointee))
        return copy

    @property
    def _is_c(self) -> bool:
        return self.program.design.sources.locate(self.function.span).path.endswith(".c")

    def _write(self, place: Place, value: Value) -> None:
        self.store.write(place, value)
        if self.written is not None:
            self.written.add(Place(place.root, place.steps))

    def _choose(self, choice: e.Conditional) -> Value:
        condition = self.value(choice.condition)
        if isinstance(condition, Known) and self.written is None:
            taken = self.value(choice.then if condition.number else choice.otherwise)
            return taken.with_doubts_of(condition) if isinstance(taken, Known) else taken
        chosen = either(self.value(choice.then), self.value(choice.otherwise), self._line(choice))
        return None if isinstance(choice.type, Scalar) and choice.type.kind == "bool" else chosen

    def _call(self, call: e.Call) -> Value:
        self.program.checkpoint()
        arguments = [self.value(argument) for argument in call.arguments]
        for parameter, argument in zip(call.function.parameters, arguments, strict=False):
            self.store.roots[parameter] = self._copied(argument, parameter.type)
        caller, self.function, self.results = (self.function, self.results), call.function, []
        self.run(call.function.body)
        results, (self.function, self.results) = self.results, caller
        if places := [result for result in results if isinstance(result, Place)]:
            return reduce(one_of, reversed(places))
        return results[-1] if results and results.count(results[-1]) == len(results) else None

    def _library(self, call: e.Opaque, operands: list[Value]) -> Value:
        element = Known(call.type.pointee.size if isinstance(call.type, Pointer) else 1)
        match call.what, operands:
            case name, _ if _BYTE_ALLOCATORS.get(name, len(operands)) < len(operands):
                return self._allocate(operands[_BYTE_ALLOCATORS[name]], Known(1))
            case "calloc", [count, size]:
                return self._allocate(count, size)
            case "new" | "vector", [count, *fill]:
                place = self._allocate(count, element).within(ELEMENT)
                self.store.write(place, self._copied(fill[0], call.operands[1].type) if fill else None)
                return place
            case "size", [vector]:
                return _length(vector, call.operands[0])
            case "posix_memalign", [Place() as pointer, _, size]:
                self._write(pointer, self._allocate(size, Known(1)))
                return None
        return self._unknown(call, operands)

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

    def _allocate(self, count: Value, size: Value) -> Place:
        return Place(Allocation(_combined("mul", count, size, LONG)))


def _is_text(operand: e.Expression) -> bool:
    """Two arrays that are loaded by one file name do not overlap for that."""
    return isinstance(operand.type, Pointer) and operand.type.pointee == Scalar("int", 8)


def _moved(place: Place, count: Value, size: int) -> Place:
    return place._replace(
        shift=_combined("add", place.shift, _combined("mul", count, Known(size), LONG), LONG)
    )


def _pointers_of(after: Value, before: Value) -> Value:
    """What is still known of a value that changes any number of times."""
    if isinstance(after, dict):
        earlier = before if isinstance(before, dict) else {}
        return {name: _pointers_of(member, earlier.get(name)) for name, member in after.items()}
    if not isinstance(after, Place):
        return None
    stays = after.shift == (before.shift if isinstance(before, Place) else Known(0))
    return after if stays else after._replace(shift=None)


def _length(vector: Value, source: e.Expression) -> Known | None:
    if isinstance(vector, Place) and isinstance(vector.root, Allocation) and isinstance(source.type, Pointer):
        length = _combined("div", vector.root.bytes, Known(source.type.pointee.size), LONG)
        return length if length and length.number else None  # An empty vector is about to be filled.
    return None


def _computed(expression: e.Expression, operands: list[Value]) -> Value:
    match expression, operands:
        case e.Binary(operator=operator, left=e.Expression(type=Scalar() as of)), [left, right]:
            return _combined(operator, left, right, of)
        case e.Unary(operator=operator, type=Scalar() as of), [Known() as operand]:
            return _with_number(operand, arithmetic.unary(operator, operand.number, of))
        case e.Convert(type=Scalar() as to), [Known() as operand]:
            return _with_number(operand, arithmetic.convert(operand.number, to))
        case e.Convert(type=Pointer()) | e.Comma(), [*_, last]:
            return last
        case e.Builtin(name="min" | "max" as name), [Known() as first, Known() as second]:
            return _with_number(
                first.with_doubts_of(second), (min if name == "min" else max)(first.number, second.number)
            )
        case e.Compose(type=Struct(fields=fields), parts=parts), _:
            at = {offset: value for (offset, _), value in zip(parts, operands, strict=True)}
            return {member.name: at.get(member.offset) for member in fields}
    return None


def _with_number(known: Known, number: int | float | None) -> Known | None:
    return None if number is None else known._replace(number=number)


def _combined(operator: str, left: Value, right: Value, of: Scalar) -> Known | None:
    if not (isinstance(left, Known) and isinstance(right, Known)):
        return None
    return _with_number(
        left.with_doubts_of(right), arithmetic.binary(operator, left.number, right.number, of)
    )

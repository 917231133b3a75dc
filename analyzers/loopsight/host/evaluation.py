"""Expressions of host code, over whatever memory and control flow a subclass supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod

from loopsight import limits
from loopsight.errors import RefusedInput
from loopsight.host.values import ELEMENT, Allocation, Known, Place, Value
from loopsight.ir import arithmetic, builtins
from loopsight.ir import expressions as e
from loopsight.ir.declarations import Variable
from loopsight.ir.types import LONG, Array, Pointer, Scalar, Struct, Type, Vector
from loopsight.ir.walk import children

_BYTE_ALLOCATORS = {
    **dict.fromkeys(["malloc", "_mm_malloc", "_aligned_malloc", "alloca", "alignedMalloc"], 0),
    **dict.fromkeys(["aligned_alloc", "memalign", "realloc"], 1),
}


class Evaluator(ABC):
    max_steps = limits.MAX_BUILD_STEPS

    def __init__(self) -> None:
        self.currents: list[Value] = []
        self.steps = 0

    @abstractmethod
    def home(self, variable: Variable) -> Place: ...

    @abstractmethod
    def load(self, place: Place, type: Type) -> Value: ...

    @abstractmethod
    def assign(self, place: Place | None, value: Value, assign: e.Assign) -> Value:
        """Gives what was stored."""

    @abstractmethod
    def named(self, name: str, value: Value) -> Value:
        """What a number of this name is taken to be."""

    @abstractmethod
    def choose(self, choice: e.Conditional) -> Value: ...

    @abstractmethod
    def call(self, call: e.Call) -> Value: ...

    @abstractmethod
    def library(self, call: e.Opaque, operands: list[Value]) -> Value: ...

    def value(self, expression: e.Expression | None) -> Value:
        self.steps += 1
        if self.steps > self.max_steps:
            raise RefusedInput(
                f"the program has more than {self.max_steps:,} operations once its calls are inlined"
            )
        match expression:
            case None:
                return None
            case e.Constant():
                return self.constant(expression)
            case e.Name() | e.Member() | e.Dereference() | e.Index():
                return self._read(expression)
            case e.AddressOf(place=target):
                place = self.place(target)
                return place and (place.within(ELEMENT) if isinstance(target.type, Array) else place)
            case e.Offset():
                start, count = self.value(expression.pointer), self.value(expression.count)
                size = expression.type.pointee.size if isinstance(expression.type, Pointer) else 1
                return moved(start.element, count, size) if isinstance(start, Place) else None
            case e.Assign():
                return self._assign(expression)
            case e.Current():
                return self.currents[-1]
            case e.Conditional():
                return self.choose(expression)
            case e.Call():
                return self.call(expression)
        operands = [self.value(child) for child in children(expression) if isinstance(child, e.Expression)]
        if isinstance(expression, e.Opaque):
            return self.library(expression, operands)
        return self.computed(expression, operands)

    def constant(self, constant: e.Constant) -> Value:
        return Known(constant.value, constant=constant.span) if isinstance(constant.type, Scalar) else None

    def place(self, expression: e.Expression) -> Place | None:
        match expression:
            case e.Name(variable=variable):
                return self.home(variable)
            case e.Member():
                base = self.place(expression.base)
                return base and moved(base.within(expression.field.name), Known(1), expression.field.offset)
            case e.Index():
                base, index = self.place(expression.base), self.value(expression.index)
                is_lane = isinstance(expression.base.type, Vector)
                step = str(index.number) if is_lane and isinstance(index, Known) else ELEMENT
                return base and moved(base.within(step), index, expression.type.size)
            case e.Dereference():
                target = self.value(expression.pointer)
                return target if isinstance(target, Place) else None
        self.value(expression)
        return None

    def _read(self, expression: e.Expression) -> Value:
        value = self.read(expression)
        if isinstance(expression.type, Scalar):
            match expression:
                case e.Name(variable=named) | e.Dereference(pointer=e.Name(variable=named)):
                    return self.named(named.name, value)
                case e.Member():
                    return self.named(expression.field.name, value)
        return value

    def read(self, expression: e.Expression) -> Value:
        place = self.place(expression)
        return place and self.load(place, expression.type)

    def _assign(self, assign: e.Assign) -> Value:
        place = self.place(assign.target)
        self.currents.append(place and self.load(place, assign.target.type))
        value = self.assign(place, self.value(assign.value), assign)
        old = self.currents.pop()
        return old if assign.yields_old else value

    def computed(self, expression: e.Expression, operands: list[Value]) -> Value:
        match expression, operands:
            case e.Binary(operator=operator, left=e.Expression(type=Scalar() as of)), [left, right]:
                return combined(operator, left, right, of)
            case e.Binary(operator=operator, type=Vector(element=of)), [dict() as left, dict() as right]:
                return {lane: combined(operator, left[lane], right.get(lane), of) for lane in left}
            case e.Unary(operator=operator, type=Scalar() as of), [Known() as operand]:
                return operand.derived(arithmetic.unary(operator, operand.number, of), operand)
            case e.Convert(type=Scalar() as to), [Known() as operand]:
                number = arithmetic.convert(operand.number, to)
                return operand if repr(number) == repr(operand.number) else operand.derived(number, operand)
            case e.Convert(type=Pointer()) | e.Comma(), [*_, last]:
                return last
            case e.Builtin(type=Scalar() as to, arguments=[e.Expression(type=Scalar() as of), *_]), _:
                return _of_builtin(expression, operands, of, to)
            case e.Compose(type=Vector(lanes=lanes)), _ if len(operands) == lanes:
                return {str(lane): value for lane, value in enumerate(operands)}
            case e.Compose(type=Struct(fields=fields), parts=parts), _:
                at = {offset: value for (offset, _), value in zip(parts, operands, strict=True)}
                return {member.name: at.get(member.offset) for member in fields}
        return None


def allocation(call: e.Opaque, operands: list[Value]) -> Place | None:
    """What a function of the `malloc` family gives; None for any other."""
    if _BYTE_ALLOCATORS.get(call.what, len(operands)) < len(operands):
        return allocated(operands[_BYTE_ALLOCATORS[call.what]])
    if call.what == "calloc" and len(operands) == 2:
        return allocated(combined("mul", operands[0], operands[1], LONG))
    return None


def allocated(count: Value, element_bytes: int = 1) -> Place:
    return Place(Allocation(count if isinstance(count, Known) else None, element_bytes))


def moved(place: Place, count: Value, size: int) -> Place:
    return place._replace(shift=combined("add", place.shift, combined("mul", count, Known(size), LONG), LONG))


def combined(operator: str, left: Value, right: Value, of: Scalar) -> Known | None:
    if not (isinstance(left, Known) and isinstance(right, Known)):
        return None
    return left.derived(arithmetic.binary(operator, left.number, right.number, of), right)


def _of_builtin(call: e.Builtin, operands: list[Value], of: Scalar, to: Scalar) -> Known | None:
    known = [each for each in operands if isinstance(each, Known)]
    if len(known) < len(operands):
        return None
    number = builtins.evaluate(call.name, [each.number for each in known], of, to)
    result: Known | None = known[0]
    for each in known:
        result = result and result.derived(number, each)
    return result

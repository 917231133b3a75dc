"""Recognises a reduction tree in local memory, of any shape, by running it on names in place of numbers."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from loopsight.fixes.editing.quoting import statements_of
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.ir import arithmetic
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import origin
from loopsight.ir.statements import Block, Declare, Evaluate, If, Loop, Statement
from loopsight.ir.types import Scalar

Combiner = Literal["add", "min", "max"]
_MOST_ROUNDS = 16
_BUILT_IN: dict[str, Combiner] = {"min": "min", "fmin": "min", "max": "max", "fmax": "max"}


class _NoTree(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Bag:
    """Some of an array's first values, combined."""

    array: Variable
    combiner: Combiner | None
    members: Counter[int]


@dataclass(frozen=True, slots=True)
class _Comparison:
    greater: _Bag
    less: _Bag


Value = int | _Bag | _Comparison


def combiners(view: KernelView, loop: Loop, size: int) -> dict[Variable, Combiner]:
    """The arrays whose element 0 ends as all `size` first values combined. Empty if the loop does more."""
    group = _Group(view, size)
    try:
        group.run(loop)
    except _NoTree:
        return {}
    totals = {array: bags[0] for array, bags in group.arrays.items()}
    is_whole = all(
        bag.members == Counter(range(size)) and bag.array is array for array, bag in totals.items()
    )
    return {array: bag.combiner for array, bag in totals.items() if bag.combiner} if is_whole else {}


class _Group:
    def __init__(self, view: KernelView, size: int) -> None:
        self.view, self.size = view, size
        self.arrays: dict[Variable, list[_Bag]] = {}
        self._held: dict[Variable, Value] = {}
        self._stores: list[tuple[Variable, int, _Bag]] = []
        self._item, self._old = 0, list[Value]()

    def run(self, loop: Loop) -> None:
        work = [
            each
            for each in statements_of(loop.body)
            if not isinstance(getattr(each, "expression", None), ir.Synchronise)
        ]
        own = {each.variable for each in loop.start if isinstance(each, Declare)}
        if (
            not (loop.condition and loop.step and loop.tests_first and own)
            or len(work) != len(statements_of(loop.body)) - 1
        ):
            raise _NoTree
        for each in loop.start:
            self._execute(each)
        for _ in range(_MOST_ROUNDS):
            if not self._number(loop.condition):
                return
            shared = dict(self._held)
            for item in range(self.size):
                self._item = item
                for each in work:
                    self._execute(each)
                if any(self._held[variable] != value for variable, value in shared.items()):
                    raise _NoTree
                self._held = dict(shared)
            for array, at, bag in self._stores:
                self.arrays[array][at] = bag
            self._stores.clear()
            self._value(loop.step)
        raise _NoTree

    def _execute(self, statement: Statement | None) -> None:
        match statement:
            case None:
                pass
            case Block(statements=statements):
                for each in statements:
                    self._execute(each)
            case Declare(variable=variable, initial=Expression() as initial):
                self._held[variable] = self._value(initial)
            case Evaluate(expression=expression):
                self._value(expression)
            case If(condition=condition, then=then, otherwise=otherwise):
                test = self._value(condition)
                match statements_of(then):
                    case _ if isinstance(test, int):
                        self._execute(then if test else otherwise)
                    case [Evaluate(expression=ir.Assign(target=target, value=value))] if not otherwise:
                        self._store(target, _chosen(test, self._value(value), self._value(target)))
                    case _:
                        raise _NoTree
            case _:
                raise _NoTree

    def _number(self, expression: Expression) -> int:
        if not isinstance(value := self._value(expression), int):
            raise _NoTree
        return value

    def _element(self, place: Expression) -> tuple[Variable, int]:
        array = origin(place)
        match place:
            case (
                ir.Index(base=ir.Name(), index=index)
                | ir.Dereference(pointer=ir.Offset(pointer=ir.Name(), count=index))
            ):
                is_local = array and "local" in (array.space, getattr(array.type, "space", None))
                if array and is_local and 0 <= (at := self._number(index)) < self.size:
                    if array not in self.arrays:
                        self.arrays[array] = [_Bag(array, None, Counter([each])) for each in range(self.size)]
                    return array, at
        raise _NoTree

    def _store(self, target: Expression, value: Value) -> None:
        if isinstance(target, ir.Name) and target.variable in self._held:
            self._held[target.variable] = value
        elif isinstance(value, _Bag):
            self._stores.append((*self._element(target), value))
        else:
            raise _NoTree

    def _value(self, expression: Expression) -> Value:
        result: float | Value | None = None
        of = expression.type
        match expression:
            case ir.Constant(value=int(number)):
                result = number
            case ir.Name(variable=variable) if variable in self._held:
                result = self._held[variable]
            case ir.Name(variable=variable) if (
                variable not in self.view.changed and variable in self.view.site.code.declarations
            ):
                initial = self.view.site.code.declarations[variable].initial
                result = self._number(initial) if initial else None
            case ir.WorkItem(query="local_id" | "local_size" as query, dimension=0):
                result = self._item if query == "local_id" else self.size
            case ir.Index() | ir.Dereference():
                array, at = self._element(expression)
                result = self.arrays[array][at]
            case ir.Current():
                result = self._old[-1]
            case ir.Assign(target=target, value=new):
                self._old.append(self._value(target))
                self._store(target, result := self._value(new))
                self._old.pop()
            case ir.Convert(operand=operand) if isinstance(of, Scalar) and of.kind != "float":
                value = self._value(operand)
                result = arithmetic.convert(value, of) if isinstance(value, int) else None
            case ir.Conditional(condition=condition, then=then, otherwise=otherwise):
                test = self._value(condition)
                is_plain = isinstance(test, int)
                result = (
                    self._value(then if test else otherwise)
                    if is_plain
                    else _chosen(test, self._value(then), self._value(otherwise))
                )
            case ir.Builtin(name=name, arguments=(left, right)) if name in _BUILT_IN:
                result = _combined(_BUILT_IN[name], self._value(left), self._value(right))
            case ir.Binary(operator=operator, left=left, right=right) if isinstance(left.type, Scalar):
                a, b = self._value(left), self._value(right)
                if isinstance(a, int) and isinstance(b, int):
                    result = arithmetic.binary(operator, a, b, left.type)
                elif operator in ("lt", "le", "gt", "ge") and isinstance(a, _Bag) and isinstance(b, _Bag):
                    result = _Comparison(a, b) if operator in ("gt", "ge") else _Comparison(b, a)
                elif operator == "add":
                    result = _combined("add", a, b)
        if result is None or isinstance(result, float):
            raise _NoTree
        return result


def _chosen(test: Value, then: Value, otherwise: Value) -> _Bag:
    if not isinstance(test, _Comparison) or (then, otherwise) not in (
        (test.greater, test.less),
        (test.less, test.greater),
    ):
        raise _NoTree
    return _combined("max" if then == test.greater else "min", then, otherwise)


def _combined(combiner: Combiner, one: Value, other: Value) -> _Bag:
    if not (isinstance(one, _Bag) and isinstance(other, _Bag)) or one.array is not other.array:
        raise _NoTree
    if not {one.combiner, other.combiner} <= {None, combiner}:
        raise _NoTree
    return _Bag(one.array, combiner, one.members + other.members)

"""Runs IR at compile time, for array lengths, template arguments and `constexpr` functions."""

from collections.abc import Iterator
from dataclasses import dataclass

from loopsight.ir import arithmetic, builtins
from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.arithmetic import Number
from loopsight.ir.declarations import Variable
from loopsight.ir.types import LONG, Array, Pointer, Scalar, Struct, Type, Vector
from loopsight.limits import MAX_CONSTEXPR_STEPS, MAX_TEMPLATE_DEPTH
from loopsight.lowering.core.scope import TranslationUnit

_LANE_WISE = ("add", "sub", "mul", "div")


@dataclass(frozen=True, slots=True)
class _Address:
    cells: "_Cells"
    offset: int


_Cells = dict[int, Number | _Address]
"""The scalars of a variable or an aggregate, by byte offset. Those left out are zero."""
_Value = Number | _Address | _Cells


class _NotConstant(Exception):
    pass


def fold(expression: ex.Expression, unit: TranslationUnit) -> Number | None:
    if isinstance(expression, ex.Constant):
        return expression.value
    value = _run(expression, unit)
    return value if isinstance(value, int | float) else None


def fold_integer(expression: ex.Expression, unit: TranslationUnit) -> int | None:
    value = fold(expression, unit)
    return value if isinstance(value, int) else None


def folded(expression: ex.Expression, unit: TranslationUnit) -> ex.Expression | None:
    """A `Constant`, or a `Compose` of them."""
    of, span = expression.type, expression.span
    value = _run(expression, unit)
    if isinstance(value, int | float):
        return ex.Constant(of, span, value)
    if not isinstance(value, dict):
        return None
    parts = []
    for offset, cell in sorted(value.items()):
        scalar = _scalar_at(of, offset)
        if isinstance(cell, _Address) or scalar is None:
            return None
        parts.append((offset, ex.Constant(scalar, span, cell)))
    return ex.Compose(of, span, tuple(parts))


def _scalar_at(of: Type, offset: int) -> Scalar | None:
    if isinstance(of, Array | Vector):
        return _scalar_at(of.element, offset % max(of.element.size, 1))
    if isinstance(of, Struct) and not of.is_union:
        enclosing = (field for field in of.fields if 0 <= offset - field.offset < field.type.size)
        return next((_scalar_at(field.type, offset - field.offset) for field in enclosing), None)
    return of if isinstance(of, Scalar) else None


def _run(expression: ex.Expression, unit: TranslationUnit) -> _Value | None:
    try:
        return _Machine(unit).value(expression)
    except (_NotConstant, ArithmeticError, ValueError, TypeError):
        return None


class _Machine:
    def __init__(self, unit: TranslationUnit) -> None:
        self.unit = unit
        self.variables: dict[Variable, _Cells] = {}
        self.current: list[_Value] = []
        self.result: _Value = 0
        self.steps = self.depth = 0

    def number(self, node: ex.Expression) -> Number:
        value = self.value(node)
        if not isinstance(value, int | float):
            raise _NotConstant
        return value

    def value(self, node: ex.Expression) -> _Value:
        self.step()
        of = node.type
        match node:
            case ex.Constant():
                return node.value
            case ex.Name() | ex.Dereference() | ex.Index() | ex.Member():
                return _load(self.address(node), of)
            case ex.Convert() if isinstance(of, Scalar):
                return _defined(arithmetic.convert(self.number(node.operand), of))
            case ex.Convert() if isinstance(of, Pointer):
                return self.value(node.operand)
            case ex.Unary() if isinstance(of, Scalar):
                return _defined(arithmetic.unary(node.operator, self.number(node.operand), of))
            case ex.Binary() if isinstance(node.left.type, Scalar):
                left, right = self.number(node.left), self.number(node.right)
                return _defined(arithmetic.binary(node.operator, left, right, node.left.type))
            case ex.Binary() if isinstance(node.left.type, Pointer):
                first, second = (_moved(self.value(side), 0) for side in (node.left, node.right))
                if first.cells is second.cells:
                    return _defined(arithmetic.binary(node.operator, first.offset, second.offset, LONG))
            case ex.Convert() if isinstance(of, Vector) and isinstance(node.operand.type, Scalar):
                return dict.fromkeys(_lane_offsets(of), self.number(node.operand))
            case ex.Binary() if (
                isinstance(of, Vector) and of == node.left.type and node.operator in _LANE_WISE
            ):
                return self.lane_by_lane(node, of)
            case ex.Conditional():
                return self.value(node.then if self.number(node.condition) else node.otherwise)
            case ex.Builtin(arguments=(ex.Expression(type=Scalar() as operand), *_)) if isinstance(
                of, Scalar
            ):
                values = list(map(self.number, node.arguments))
                return _defined(builtins.evaluate(node.name, values, operand, of))
            case ex.AddressOf():
                return self.address(node.place)
            case ex.Offset() if isinstance(of, Pointer):
                return _moved(self.value(node.pointer), int(self.number(node.count)) * of.pointee.size)
            case ex.Compose():
                cells: _Cells = {}
                for offset, part in node.parts:
                    cells.update(_cells(self.value(part), offset))
                return cells
            case ex.Assign():
                return self.assign(node)
            case ex.Current():
                return self.current[-1]
            case ex.Comma():
                return [0, *map(self.value, node.parts)][-1]
            case ex.Call():
                return self.call(node)
        raise _NotConstant

    def lane_by_lane(self, node: ex.Binary, of: Vector) -> _Cells:
        left, right = self.address(node.left), self.address(node.right)
        cells: _Cells = {}
        for at in _lane_offsets(of):
            a, b = (_load(_moved(side, at), of.element) for side in (left, right))
            if not isinstance(a, int | float) or not isinstance(b, int | float):
                raise _NotConstant
            cells[at] = _defined(arithmetic.binary(node.operator, a, b, of.element))
        return cells

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_CONSTEXPR_STEPS:
            raise _NotConstant

    def address(self, node: ex.Expression) -> _Address:
        match node:
            case ex.Name(variable=variable):
                if variable not in self.variables:
                    if variable not in self.unit.constants:
                        raise _NotConstant
                    self.define(variable, self.value(self.unit.constants[variable]))
                return _Address(self.variables[variable], 0)
            case ex.Dereference():
                return _moved(self.value(node.pointer), 0)
            case ex.Index():
                return _moved(self.address(node.base), int(self.number(node.index)) * node.type.size)
            case ex.Member() if not (isinstance(node.base.type, Struct) and node.base.type.is_union):
                return _moved(self.address(node.base), node.field.offset)
            case ex.Member():
                raise _NotConstant
        return _Address(dict(_cells(self.value(node), 0)), 0)

    def define(self, variable: Variable, value: _Value) -> None:
        self.variables[variable] = dict(_cells(value, 0))

    def assign(self, node: ex.Assign) -> _Value:
        target = self.address(node.target)
        old = _load(target, node.type)
        self.current.append(old)
        new = self.value(node.value)
        self.current.pop()
        for offset, _ in _cells(old, target.offset):
            target.cells.pop(offset, None)
        target.cells.update(_cells(new, target.offset))
        return old if node.yields_old else new

    def call(self, node: ex.Call) -> _Value:
        unfinished = node.function.body.span == node.function.span and not node.function.body.statements
        if self.depth >= MAX_TEMPLATE_DEPTH or unfinished:
            raise _NotConstant
        arguments = [self.value(argument) for argument in node.arguments]
        outer, self.variables = self.variables, dict(self.variables)
        for parameter, argument in zip(node.function.parameters, arguments, strict=True):
            self.define(parameter, argument)
        self.depth += 1
        self.execute(node.function.body)
        self.depth -= 1
        self.variables = outer
        return self.result

    def execute(self, node: st.Statement) -> st.Statement | None:
        """Gives the `break`, `continue` or `return` that cut it short."""
        self.step()
        match node:
            case st.Block():
                return next(filter(None, map(self.execute, node.statements)), None)
            case st.Declare():
                self.define(node.variable, self.value(node.initial) if node.initial else {})
            case st.Evaluate():
                self.value(node.expression)
            case st.If():
                arm = node.then if self.number(node.condition) else node.otherwise
                return self.execute(arm) if arm else None
            case st.Switch():
                return self.switch(node)
            case st.Loop():
                return self.loop(node)
            case st.Return():
                self.result = self.value(node.value) if node.value else 0
                return node
            case _:
                return node
        return None

    def switch(self, node: st.Switch) -> st.Statement | None:
        labels, selector = [label for label, _ in node.cases], self.number(node.selector)
        first = next(
            (at for wanted in (selector, None) for at, label in enumerate(labels) if label == wanted), None
        )
        bodies = [] if first is None else [body for _, body in node.cases[first:]]
        jump = next(filter(None, map(self.execute, bodies)), None)
        return None if isinstance(jump, st.Break) else jump

    def loop(self, node: st.Loop) -> st.Statement | None:
        for statement in node.start:
            self.execute(statement)
        untested = not node.tests_first
        while untested or node.condition is None or self.number(node.condition):
            untested = False
            jump = self.execute(node.body)
            if isinstance(jump, st.Break | st.Return):
                return jump if isinstance(jump, st.Return) else None
            if node.step:
                self.value(node.step)
        return None


def _lane_offsets(of: Vector) -> range:
    return range(0, of.lanes * of.element.size, of.element.size)


def _defined(value: Number | None) -> Number:
    if value is None:
        raise _NotConstant
    return value


def _moved(address: _Value, by: int) -> _Address:
    if not isinstance(address, _Address):
        raise _NotConstant
    return _Address(address.cells, address.offset + by)


def _cells(value: _Value, offset: int) -> Iterator[tuple[int, Number | _Address]]:
    if isinstance(value, dict):
        yield from ((offset + at, cell) for at, cell in value.items())
    else:
        yield offset, value


def _load(address: _Address, of: Type) -> _Value:
    if isinstance(of, Scalar | Pointer):
        return address.cells.get(address.offset, 0)
    start, end = address.offset, address.offset + of.size
    return {at - start: cell for at, cell in address.cells.items() if start <= at < end}

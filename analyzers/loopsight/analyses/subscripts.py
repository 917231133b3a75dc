"""Array access functions by symbolic execution: each subscript as a piecewise polynomial.

Scalar evolution describes the hardware, in which equal loads are one and counters are gone. A loop
transformation edits each load where it is typed and must spell new subscripts, so here the symbols are the
source's own variables. Index arithmetic of 32 bits or more is taken not to overflow.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import NamedTuple

from loopsight.analyses.inequalities import is_nonnegative
from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Node as Symbol
from loopsight.dataflow.graph import Region
from loopsight.ir import expressions as ir
from loopsight.ir import statements as st
from loopsight.ir.arithmetic import NEGATED, binary
from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Kernel
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, holder, is_integer, origin
from loopsight.ir.types import BOOL, LONG, Array, Pointer, Scalar, Type, Vector
from loopsight.ir.walk import children, walk
from loopsight.source.positions import NO_SPAN

Facts = tuple[Polynomial, ...]
"""Each is at least zero."""
Paths = tuple[Facts, ...]
"""At least one of them holds."""

_MOST_CASES = 64
_ALWAYS: Paths = ((),)
_ZERO, _ONE = Polynomial.of(0), Polynomial.of(1)


class Case(NamedTuple):
    when: Facts
    value: Polynomial


Cases = tuple[Case, ...]


class _Address(NamedTuple):
    array: Variable | None
    offset: Cases
    """In bytes."""


@dataclass(eq=False, frozen=True, slots=True)
class Reference:
    """One place in the text that touches an array or a buffer."""

    place: Expression
    array: Variable | None
    """None if the pointer could not be followed."""
    cases: Cases
    """Its subscript, in elements of its own type, with all that holds when it runs. Empty if unknown."""
    loops: tuple[st.Loop, ...]
    reads: bool
    writes: bool
    in_helper: bool

    @property
    def subscript(self) -> Polynomial | None:
        """If it is the same on every path."""
        values = {case.value for case in self.cases}
        return values.pop() if len(values) == 1 else None


@dataclass(frozen=True, slots=True)
class CounterRange:
    symbol: Symbol
    first: Polynomial
    last: Polynomial
    """The counter never passes it."""
    stride: int


class Subscripts:
    def __init__(self, kernel: Kernel, name_of: Callable[[Expression], str | None]) -> None:
        """`name_of` gives the text of a constant expression, if that names a macro or a constant."""
        self.references: list[Reference] = []
        self.counters: dict[st.Loop, CounterRange] = {}
        self.variables: dict[Symbol, Variable] = {}
        """The symbols that a variable holds for all of its life."""
        self.constants: dict[Symbol, tuple[str, int]] = {}
        """Named constants stay symbols, so that what is derived from them can be spelt with their names."""
        self.work_items: dict[Symbol, ir.WorkItem] = {}
        self.values: dict[Expression, Cases] = {}
        """Of the integer expressions in the kernel's own body."""
        self._name_of = name_of
        self._scopes: dict[Symbol, frozenset[st.Loop]] = {}
        self._known: dict[Symbol, Facts] = {}
        self._pure: dict[Hashable, Symbol] = {}
        self._region, self._ids = Region(None, None, 0), count()
        self._changed = assigned(kernel.body)
        taken = (node.place for node in walk(kernel.body, into_calls=True) if isinstance(node, ir.AddressOf))
        self._escaped = set(map(holder, taken))
        self._held: dict[Variable, Cases | _Address] = {}
        self._lanes: dict[tuple[Variable, float], Cases] = {}
        self._paths, self._loops = _ALWAYS, tuple[st.Loop, ...]()
        self._returns: list[list[Case]] = []
        self._current: list[Cases | _Address] = []
        self._arguments = {parameter.variable for parameter in kernel.parameters}
        for parameter in kernel.parameters:
            self._held[parameter.variable] = self._argument(parameter.variable)
        self._run(kernel.body)

    def varies_in(self, value: Polynomial, loop: st.Loop) -> bool:
        return any(loop in self._scopes[symbol] for symbol in value.symbols)

    def proves(self, claim: Polynomial, facts: Facts) -> bool:
        """Whether `claim` is at least zero wherever `facts` are."""
        claim = self.folded(claim)
        if claim.constant is not None:
            return claim.constant >= 0
        return is_nonnegative(claim, list(map(self.folded, self._with_known(claim, facts))))

    def folded(self, value: Polynomial) -> Polynomial:
        """With numbers for the named constants."""
        for symbol in value.symbols & self.constants.keys():
            value = value.substitute(symbol, Polynomial.of(self.constants[symbol][1]))
        return value

    def number(self, value: Polynomial) -> int | None:
        return self.folded(value).constant

    def proves_equal(self, one: Polynomial, other: Polynomial, facts: Facts) -> bool:
        return self.proves(one - other, facts) and self.proves(other - one, facts)

    def upper_bounds(self, cases: Sequence[Case], loop: st.Loop | None = None) -> list[Polynomial]:
        """The least values that no case exceeds, of those that `loop`, or the kernel, leaves alone."""

        def is_fixed(value: Polynomial) -> bool:
            return not self.varies_in(value, loop) if loop else self.is_given(value)

        def guesses(value: Polynomial, facts: Sequence[Polynomial], depth: int) -> Iterator[Polynomial]:
            if is_fixed(value):
                yield value
                return
            for fact in facts if depth else ():
                if any(not is_fixed(Polynomial.of(each)) for each in value.symbols - (value + fact).symbols):
                    yield from guesses(value + fact, facts, depth - 1)

        found = (guesses(case.value, self._with_known(case.value, case.when), 3) for case in cases)
        tried = dict.fromkeys(guess for each in found for guess in each)
        bounds: list[Polynomial] = []
        for guess in tried:
            if not any(self.proves(guess - other, ()) for other in bounds) and all(
                self.proves(guess - case.value, case.when) for case in cases
            ):
                bounds = [*(other for other in bounds if not self.proves(other - guess, ())), guess]
        return bounds

    def lower_bounds(self, cases: Sequence[Case], loop: st.Loop | None = None) -> list[Polynomial]:
        return [each * -1 for each in self.upper_bounds([Case(w, value * -1) for w, value in cases], loop)]

    def is_given(self, value: Polynomial) -> bool:
        """Whether it is made of constants and the kernel's arguments."""
        return all(self.variables.get(symbol) in self._arguments for symbol in self.folded(value).symbols)

    def _with_known(self, claim: Polynomial, facts: Facts) -> list[Polynomial]:
        symbols = sorted(claim.symbols.union(*(each.symbols for each in facts)), key=lambda each: each.id)
        return [*reversed(facts), *(fact for symbol in symbols for fact in self._known[symbol])]

    def _symbol(self, of: Type, scope: Iterable[st.Loop] | None = None) -> Symbol:
        symbol = Symbol("argument", LONG, (), self._region, NO_SPAN, next(self._ids))
        self._scopes[symbol] = frozenset(self._loops if scope is None else scope)
        value, facts = Polynomial.of(symbol), []
        if isinstance(of, Scalar) and of.kind in ("uint", "bool"):
            facts += [value, *([value * -1 + ((1 << of.bits) - 1)] if of.bits < 32 else [])]
        self._known[symbol] = tuple(facts)
        return symbol

    def _unknown(self, of: Type) -> Cases:
        return _only(Polynomial.of(self._symbol(of)))

    def _argument(self, variable: Variable) -> Cases | _Address:
        if isinstance(variable.type, Pointer):
            return _Address(variable, _only(_ZERO))
        symbol = self._symbol(variable.type)
        if variable not in self._changed:
            self.variables[symbol] = variable
        return _only(Polynomial.of(symbol))

    def _forget(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            self._held[variable] = self._any(variable.type)

    def _any(self, of: Type) -> Cases | _Address:
        return _Address(None, ()) if isinstance(of, Pointer) else self._unknown(of)

    def _run(self, statement: st.Statement) -> None:
        match statement:
            case st.Block(statements=statements):
                for each in statements:
                    self._run(each)
            case st.Declare(variable=variable, initial=initial):
                value = self._held[variable] = self._value(initial) if initial else self._any(variable.type)
                if not isinstance(value, _Address) and variable not in self._changed and not self._returns:
                    self._name_lanes(variable, initial)
                    for symbol in value[0].value.symbols if len(value) == 1 else ():
                        if value[0].value == Polynomial.of(symbol):
                            self.variables.setdefault(symbol, variable)
            case st.Evaluate(expression=expression):
                self._value(expression)
            case st.If():
                self._branch(statement)
            case st.Loop():
                self._loop(statement)
            case st.Switch(selector=selector, cases=cases):
                self._value(selector)
                for _, body in cases:
                    self._run_any_times(body)
            case st.Return(value=result):
                value = self._value(result) if result else ()
                if self._returns and not isinstance(value, _Address):
                    self._returns[-1] += _under(self._paths, value)
                self._paths = ()
            case st.Break() | st.Continue():
                self._paths = ()

    def _name_lanes(self, variable: Variable, initial: Expression | None) -> None:
        """A SYCL `id` is a vector of counters."""
        if isinstance(initial, ir.Compose) and isinstance(initial.type, Vector):
            parts = (each for each in initial.parts if is_integer(each[1].type))
            self._lanes |= {(variable, offset): self.values[part] for offset, part in parts}

    def _run_any_times(self, body: st.Statement) -> None:
        paths = self._paths
        self._forget(assigned(body))
        self._run(body)
        self._forget(assigned(body))
        self._paths = paths

    def _branch(self, statement: st.If) -> None:
        tests, before, held = self._test(statement.condition), self._paths, self._held
        ends = []
        for test, body in zip(tests, (statement.then, statement.otherwise), strict=True):
            self._held = dict(held)
            entered = self._paths = self._both(before, test)
            if body:
                self._run(body)
            ends.append((test, self._held, self._paths, self._paths is entered))
        falls_through = all(whole for *_, whole in ends)
        self._paths = before if falls_through else (*ends[0][2], *ends[1][2])
        live = [(test, values) for test, values, paths, _ in ends if paths]
        self._held = dict(live[0][1] if live else held)
        for variable in held if len(live) == 2 else ():
            if live[0][1][variable] is not live[1][1][variable]:
                self._held[variable] = self._choice(variable.type, [(t, v[variable]) for t, v in live])

    def _loop(self, loop: st.Loop) -> None:
        for each in loop.start:
            self._run(each)
        paths, outer, counted = self._paths, self._loops, counted_loop(loop)
        start = self._held.get(counted.counter) if counted else None
        self._loops = (*outer, loop)
        moving = set().union(*(assigned(each) for each in (loop.condition, loop.step, loop.body) if each))
        self._forget(moving)
        stride = counted and counted.comparison != "ne" and counted.counter.type.size >= 4 and counted.stride
        if counted and stride and (stride > 0) == counted.ascends and counted.counter not in self._escaped:
            sign = 1 if stride > 0 else -1
            first = self._single(start, outer)
            last = self._single(self._value(counted.bound)) - sign * (not counted.is_inclusive)
            symbol = self._symbol(counted.counter.type)
            counter = Polynomial.of(symbol)
            self._held[counted.counter], self.variables[symbol] = _only(counter), counted.counter
            self.counters[loop] = CounterRange(symbol, first, last, stride)
            self._paths = self._both(paths, (((counter - first) * sign, (last - counter) * sign),))
        elif loop.condition and loop.tests_first:
            self._paths = self._both(paths, self._test(loop.condition)[0])
        self._run(loop.body)
        self._paths = paths
        self._forget(moving)
        for part in (
            () if loop in self.counters else (loop.step, None if loop.tests_first else loop.condition)
        ):
            if part:
                self._value(part)
        self._loops = outer
        self._forget(moving)

    def _single(self, value: Cases | _Address | None, scope: Iterable[st.Loop] | None = None) -> Polynomial:
        if value and not isinstance(value, _Address) and len({case.value for case in value}) == 1:
            return value[0].value
        return Polynomial.of(self._symbol(LONG, scope))

    def _both(self, first: Paths, second: Paths) -> Paths:
        if len(first) * len(second) > _MOST_CASES:
            return first
        return tuple((*a, *b) for a, b in product(first, second) if self._may_hold(a, b))

    def _may_hold(self, old: Facts, new: Facts) -> bool:
        return not any(self.proves(fact * -1 - 1, old) for fact in new)

    def _choice(self, of: Type, arms: Sequence[tuple[Paths, Cases | _Address]]) -> Cases | _Address:
        cases: list[Case] = []
        arrays = {value.array for _, value in arms if isinstance(value, _Address)}
        for paths, value in arms:
            cases += _under(paths, value.offset if isinstance(value, _Address) else value)
        is_whole = all(value.offset if isinstance(value, _Address) else value for _, value in arms)
        if len(arrays) > 1 or not is_whole or not 0 < len(cases) <= _MOST_CASES:
            return self._any(of)
        return _Address(arrays.pop(), tuple(cases)) if arrays else tuple(cases)

    def _test(self, condition: Expression) -> tuple[Paths, Paths]:
        """What holds if it is true, and if it is false."""
        match condition:
            case ir.Constant(value=number):
                return (_ALWAYS, ()) if number else ((), _ALWAYS)
            case ir.Unary(operator="not", operand=operand) if operand.type == BOOL:
                return self._test(operand)[::-1]
            case ir.Convert(operand=operand) if operand.type == BOOL or isinstance(operand, ir.Convert):
                if condition.type == BOOL or operand.type == BOOL:
                    return self._test(operand)
            case ir.Conditional(condition=first, then=then, otherwise=otherwise) if condition.type == BOOL:
                before, true, false = self._paths, list[Facts](), list[Facts]()
                for test, arm in zip(self._test(first), (then, otherwise), strict=True):
                    self._paths = self._both(before, test)
                    yes, no = self._test(arm)
                    true += self._both(test, yes)
                    false += self._both(test, no)
                self._paths = before
                self._forget(assigned(condition))
                return tuple(true), tuple(false)
            case ir.Binary(operator=operator, left=left, right=right) if operator in NEGATED:
                sides = self._integer(left), self._integer(right)
                if not is_integer(left.type) or not self._compares_truly(operator, left.type, *sides):
                    return _ALWAYS, _ALWAYS
                return _compared(operator, *sides), _compared(NEGATED[operator], *sides)
        value = self._value(condition)
        if condition.type != BOOL or isinstance(value, _Address):
            return _ALWAYS, _ALWAYS
        return _compared("ge", value, _only(_ONE)), _compared("le", value, _only(_ZERO))

    def _compares_truly(self, operator: str, of: Scalar, *sides: Cases) -> bool:
        """An unsigned difference that drops below zero is huge instead."""
        if of.kind == "int" or operator in ("eq", "ne"):
            return True
        cases = (case for side in sides for case in _under(self._paths, side))
        return all(self._is_size(case.value) or self.proves(case.value, case.when) for case in cases)

    def _is_size(self, value: Polynomial) -> bool:
        return self.is_given(value) and all(factor > 0 for factor in value.terms.values())

    def _integer(self, expression: Expression) -> Cases:
        value = self._value(expression)
        return self._unknown(LONG) if isinstance(value, _Address) or not value else value

    def _value(self, expression: Expression) -> Cases | _Address:
        value = self._evaluate(expression)
        if not isinstance(value, _Address):
            value = value if 0 < len(value) <= _MOST_CASES else self._unknown(expression.type)
            number = self.number(value[0].value) if len(value) == 1 and is_integer(expression.type) else None
            name = self._name_of(expression) if number is not None and not self._returns else None
            if name and number is not None and (name.isidentifier() or not value[0].value.symbols):
                value = _only(self._named(name, number))
            if not self._returns:
                self.values[expression] = value
        return value

    def _named(self, text: str, number: int) -> Polynomial:
        if text[0] == "-" and text[1:].isidentifier():
            return self._named(text[1:], -number) * -1
        symbol = self._shared((text, number), LONG, ())
        self.constants[symbol] = text, number
        return Polynomial.of(symbol)

    def _evaluate(self, expression: Expression) -> Cases | _Address:
        of = expression.type
        match expression:
            case ir.Constant(value=int(number)) if not isinstance(of, Pointer):
                return _only(Polynomial.of(number))
            case ir.Name(variable=variable) if variable in self._held and not isinstance(of, Array):
                return (
                    self._any(of) if variable in self._escaped or variable.volatile else self._held[variable]
                )
            case ir.Name(variable=Variable(initial=ir.Constant(value=int(number)) as initial)):
                is_fixed = is_integer(initial.type) and expression.variable not in self._changed
                return _only(Polynomial.of(number)) if is_fixed else self._any(of)
            case ir.WorkItem(query=query, dimension=dimension):
                symbol = self._shared((query, dimension), of, ())
                self.work_items[symbol] = expression
                return _only(Polynomial.of(symbol))
            case ir.Current():
                return self._current[-1]
            case ir.Convert(operand=operand) if isinstance(of, Pointer) or _keeps_value(operand.type, of):
                return self._value(operand)
            case ir.AddressOf(place=place):
                return self._address(place)
            case ir.Offset(pointer=pointer, count=amount) if isinstance(of, Pointer):
                return _moved(self._value(pointer), self._integer(amount), of.pointee.size)
            case ir.Index(base=ir.Name(variable=variable), index=ir.Constant(value=lane)) if (
                variable,
                lane * of.size,
            ) in self._lanes:
                return self._lanes[variable, lane * of.size]
            case ir.Dereference() | ir.Index() | ir.Member() | ir.Swizzle():
                self._touch(expression, reads=True, writes=False)
                return self._any(of)
            case ir.Assign():
                return self._assign(expression)
            case ir.Unary(operator="neg", operand=operand) if _is_wide(of):
                return tuple(Case(when, value * -1) for when, value in self._integer(operand))
            case ir.Binary(operator=operator) if operator in NEGATED and of == BOOL:
                return self._truth(expression)
            case ir.Conditional() | ir.Unary() if of == BOOL:
                return self._truth(expression)
            case ir.Binary(operator=operator, left=left, right=right) if _is_wide(of):
                return self._arithmetic(operator, self._integer(left), self._integer(right), expression)
            case ir.Conditional(condition=condition, then=then, otherwise=otherwise):
                before, arms = self._paths, []
                for test, arm in zip(self._test(condition), (then, otherwise), strict=True):
                    self._paths = self._both(before, test)
                    arms.append((test, self._value(arm)))
                self._paths = before
                self._forget(assigned(expression))
                return self._choice(of, arms)
            case ir.Builtin(name="min" | "max" | "clamp" as name, arguments=arguments) if _is_wide(of):
                first, *limits = map(self._integer, arguments)
                for keeps, limit in zip(("ge", "le") if name != "min" else ("le",), limits, strict=False):
                    first = self._extreme(keeps, first, limit, expression)
                return first
            case ir.Call():
                return self._call(expression)
        for child in children(expression):
            if isinstance(child, Expression) and isinstance(value := self._value(child), _Address):
                self._note(child, _Address(value.array, ()), reads=True, writes=True)
        return self._any(of)

    def _truth(self, condition: Expression) -> Cases | _Address:
        true, false = self._test(condition)
        return self._choice(BOOL, [(true, _only(_ONE)), (false, _only(_ZERO))])

    def _extreme(self, operator: str, first: Cases, second: Cases, at: Expression) -> Cases:
        assert isinstance(at.type, Scalar)
        if not self._compares_truly(operator, at.type, first, second):
            return self._unknown(at.type)
        return tuple(
            Case((*a.when, *b.when, *facts), value)
            for a, b in product(first, second)
            for test, value in ((operator, a.value), (NEGATED[operator], b.value))
            for facts in _compared(test, _only(a.value), _only(b.value))
        )

    def _arithmetic(self, operator: str, left: Cases, right: Cases, at: Expression) -> Cases:
        pairs = product(left, right) if len(left) * len(right) <= _MOST_CASES else ()
        return tuple(
            Case((*a.when, *b.when), self._operation(operator, a.value, b.value, at.type))
            for a, b in pairs
            if not (a.when and b.when) or self._may_hold(a.when, b.when)
        )

    def _operation(self, operator: str, left: Polynomial, right: Polynomial, of: Type) -> Polynomial:
        assert isinstance(of, Scalar)
        amount = self.number(right)
        if operator in ("add", "sub", "mul"):
            return left + right if operator == "add" else left - right if operator == "sub" else left * right
        if operator == "shl" and amount is not None and 0 <= amount < of.bits:
            return left * (1 << amount)
        number = self.number(left)
        folded = binary(operator, number, amount, of) if number is not None and amount is not None else None
        if folded is not None:
            return Polynomial.of(int(folded))
        symbol = self._shared((operator, left, right, of), of, left.symbols | right.symbols)
        result, is_natural = Polynomial.of(symbol), of.kind == "uint" or self.proves(left, ())
        most = next(filter(None, map(self.number, self.upper_bounds(_only(left)))), None)
        if operator == "rem" and (amount is None or amount > 0):
            self._known[symbol] = (right - 1 - result, *([result] if is_natural else []))
        elif operator == "and" and amount is not None and amount >= 0:
            self._known[symbol] = (result, right - result)
        elif operator in ("shr", "div") and amount and amount > 0 and is_natural:
            most = (1 << of.bits) - 1 if most is None or not self.proves(left, ()) else most
            self._known[symbol] = (
                result,
                result * -1 + (most >> amount if operator == "shr" else most // amount),
            )
        return result

    def _shared(self, key: Hashable, of: Type, operands: Iterable[Symbol]) -> Symbol:
        """Equal operations on equal operands are one symbol."""
        if key not in self._pure:
            self._pure[key] = self._symbol(of, (loop for each in operands for loop in self._scopes[each]))
        return self._pure[key]

    def _assign(self, assign: ir.Assign) -> Cases | _Address:
        target = assign.target
        is_scalar = isinstance(target, ir.Name)
        self._current.append(self._evaluate(target) if is_scalar else self._any(target.type))
        value = self._value(assign.value)
        old = self._current.pop()
        if isinstance(target, ir.Name):
            self._held[target.variable] = value
        else:
            updates = any(isinstance(node, ir.Current) for node in walk(assign.value))
            self._touch(target, reads=updates, writes=True)
            if isinstance(value, _Address):
                self._note(assign.value, _Address(value.array, ()), reads=True, writes=True)
        return old if assign.yields_old else value

    def _call(self, call: ir.Call) -> Cases | _Address:
        values = list(map(self._value, call.arguments))
        self._held.update(zip(call.function.parameters, values, strict=False))
        before = self._paths
        self._returns.append([])
        self._run(call.function.body)
        results, self._paths = self._returns.pop(), before
        self._forget(assigned(call.function.body))
        has_loops = any(isinstance(node, st.Loop | st.Switch) for node in walk(call.function.body))
        return tuple(results) if is_integer(call.type) and not has_loops else self._any(call.type)

    def _address(self, place: Expression) -> _Address:
        match place:
            case ir.Name(variable=variable):
                return _Address(variable, _only(_ZERO))
            case ir.Dereference(pointer=pointer):
                return _moved(self._value(pointer), _only(_ZERO), 0)
            case ir.Index(base=base, index=index):
                return _moved(self._address(base), self._integer(index), place.type.size)
            case ir.Member(base=base, field=field):
                return _moved(self._address(base), _only(Polynomial.of(field.offset)), 1)
            case ir.Swizzle(base=base):
                return _Address(self._address(base).array, ())
        self._value(place)
        return _Address(origin(place), ())

    def _touch(self, place: Expression, *, reads: bool, writes: bool) -> None:
        """A part of an element counts as that element, which is then read as well as written."""
        match place:
            case ir.Dereference() | ir.Index(base=Expression(type=Array())):
                self._note(place, self._address(place), reads=reads, writes=writes)
            case ir.Index(base=base) | ir.Member(base=base) | ir.Swizzle(base=base):
                if isinstance(place, ir.Index):
                    self._value(place.index)
                self._touch(base, reads=True, writes=writes)
            case ir.Name(variable=variable) if writes:
                self._forget([variable])
            case _:
                self._value(place)

    def _note(self, place: Expression, address: _Address, *, reads: bool, writes: bool) -> None:
        size, cases = place.type.size or 1, _under(self._paths, address.offset)
        if len(cases) > _MOST_CASES * 4 or any(case.value.divisor % size for case in cases):
            cases = []
        elements = tuple(
            Case(when, Polynomial({monomial: factor // size for monomial, factor in value.terms.items()}))
            for when, value in cases
        )
        self.references.append(
            Reference(place, address.array, elements, self._loops, reads, writes, bool(self._returns))
        )


def _only(value: Polynomial) -> Cases:
    return (Case((), value),)


def _under(paths: Paths, cases: Cases) -> list[Case]:
    return [Case(tuple(dict.fromkeys((*facts, *when))), value) for facts in paths for when, value in cases]


def _moved(pointer: Cases | _Address, amount: Cases, scale: int) -> _Address:
    if not isinstance(pointer, _Address):
        return _Address(None, ())
    pairs = product(pointer.offset, amount)
    return _Address(
        pointer.array, tuple(Case((*a.when, *b.when), a.value + b.value * scale) for a, b in pairs)
    )


def _compared(operator: str, left: Cases, right: Cases) -> Paths:
    found = []
    for a, b in product(left, right):
        lead, lag = a.value - b.value, b.value - a.value
        table: dict[str, list[Facts]] = {
            "lt": [(lag - 1,)],
            "le": [(lag,)],
            "gt": [(lead - 1,)],
            "ge": [(lead,)],
            "eq": [(lead, lag)],
            "ne": [(lead - 1,), (lag - 1,)],
        }
        for facts in table[operator]:
            if all(fact.constant is None or fact.constant >= 0 for fact in facts):
                found.append((*a.when, *b.when, *(fact for fact in facts if fact.constant is None)))
    return tuple(found) if len(found) <= _MOST_CASES else _ALWAYS


def _is_wide(of: Type) -> bool:
    return is_integer(of) and of.bits >= 32


def _keeps_value(source: Type, result: Type) -> bool:
    if not (is_integer(result) and (is_integer(source) or source == BOOL)):
        return False
    assert isinstance(source, Scalar)
    widens = result.bits > source.bits and (source.kind != "int" or result.kind == "int")
    return result.bits >= 32 or widens or source == result

"""Functions that a whole group calls together, built from local memory and barriers.

No guide says what hardware the vendor gives them. Assumed: the group's first work-item combines the
values in order, between two barriers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Literal, cast

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.declarations import Directive, Variable, find_directive
from loopsight.ir.types import INT, ULONG, VOID, Array, Type
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert
from loopsight.source.positions import Span

Combine = Callable[[ex.Expression, ex.Expression], ex.Expression]
_LARGEST_GROUP = 256
"""Work-items, where a kernel states no size: the most that the vendor's guides allow around a barrier."""


def capacity(directives: tuple[Directive, ...]) -> int:
    """The most work-items that a group of a kernel with these attributes can have."""
    for name in ("reqd_work_group_size", "max_work_group_size"):
        if stated := find_directive(directives, name):
            return max(prod(each for each in stated.arguments if isinstance(each, int)), 1)
    return _LARGEST_GROUP


def linear_id(space: str, span: Span, dimensions: int = 3) -> ex.Expression:
    """`space` is `global` or `local`."""
    ids, sizes = (_axes(f"{space}_{query}", span, dimensions) for query in ("id", "size"))
    linear = ids[-1]
    for own, size in zip(ids[-2::-1], sizes[-2::-1], strict=True):
        linear = operators.binary("+", operators.binary("*", linear, size, span), own, span)
    return linear


def _axes(query: str, span: Span, dimensions: int) -> list[ex.Expression]:
    return [ex.WorkItem(ULONG, span, cast(ex.WorkItemQuery, query), axis) for axis in range(dimensions)]


def counting(
    name: str,
    first: ex.Expression,
    bound: ex.Expression,
    step: ex.Expression | int,
    body: Callable[[ex.Expression], st.Statement],
) -> st.Loop:
    """A loop of a library's."""
    span = bound.span.implied
    index = ex.Name(INT, span, Variable(name, INT, span))
    by = ex.Constant(INT, span, step) if isinstance(step, int) else convert(step, INT)
    test, advance = (
        operators.binary("<", index, convert(bound, INT), span),
        operators.assign("+", index, by, span),
    )
    return st.Loop(
        span, span, (st.Declare(span, index.variable, convert(first, INT)),), test, advance, body(index)
    )


@dataclass(frozen=True, slots=True)
class Group:
    """A work-group, or the sub-group of it that has `size` work-items from `first` on."""

    own: ex.Expression
    """This work-item's linear id in the work-group."""
    first: ex.Expression
    size: ex.Expression
    waits_at: Literal["barrier", "fence"]
    capacity: int
    span: Span

    @staticmethod
    def whole(dimensions: int, capacity: int, span: Span) -> "Group":
        span = span.implied
        own = convert(linear_id("local", span, dimensions), INT)
        size = convert(operators.reduced("*", _axes("local_size", span, dimensions), span), INT)
        return Group(own, ex.Constant(INT, span, 0), size, "barrier", capacity, span)

    @property
    def leads(self) -> ex.Expression:
        return operators.binary("==", self.own, self.first, self.span)

    def exchanged(self, value: ex.Expression, position: ex.Expression) -> ex.Expression:
        """The `value` of the member at `position`."""
        given, source = self._private("value", value.type), self._private("position", INT)
        values, result = self._shared("values", value.type), self._private("result", value.type)
        body = (
            *self._published(values, given),
            st.Declare(self.span, result.variable, self._at(values, self._member(source))),
            self._wait(),
        )
        return self._call({given: value, source: convert(position, INT)}, body, result)

    def combined(
        self, kind: str, value: ex.Expression, combine: Combine, initial: ex.Expression | None = None
    ) -> ex.Expression:
        """`kind` is `reduce`, `inclusive` or `exclusive`. The last needs an `initial` value."""
        span, of = self.span, (initial or value).type
        given, total = self._private("value", of), self._private("total", of)
        values, results = self._shared("values", of), self._shared("results", of)
        is_lone = kind == "reduce" and self.waits_at == "barrier"
        if is_lone:
            results = ex.Name(of, span, Variable("result", of, span, "local"))

        def result(of_member: ex.Expression) -> ex.Expression:
            return results if is_lone else self._at(results, self.first if kind == "reduce" else of_member)

        def step(position: ex.Expression) -> st.Statement:
            add = self._set(total, combine(total, self._at(values, self._member(position))))
            keep = self._set(result(self._member(position)), total)
            return st.Block(
                span, {"reduce": (add,), "inclusive": (add, keep), "exclusive": (keep, add)}[kind]
            )

        start = self._private("initial", of)
        loop = counting("member", ex.Constant(INT, span, int(not initial)), self.size, 1, step)
        serial = [st.Declare(span, total.variable, start if initial else self._at(values, self.first)), loop]
        if kind == "reduce" or not initial:
            serial.insert(2 if kind == "reduce" else 1, self._set(result(self.first), total))
        body = (
            st.Declare(span, results.variable),
            *self._published(values, given),
            st.If(span, self.leads, st.Block(span, tuple(serial))),
            self._wait(),
        )
        arguments = {given: convert(value, of)} | ({start: initial} if initial else {})
        return self._call(arguments, body, result(self.own))

    def _private(self, name: str, of: Type) -> ex.Name:
        return ex.Name(of, self.span, Variable(name, of, self.span))

    def _shared(self, name: str, of: Type) -> ex.Name:
        whole = Array(of, self.capacity)
        return ex.Name(whole, self.span, Variable(name, whole, self.span, "local"))

    def _member(self, position: ex.Expression) -> ex.Expression:
        return operators.binary("+", self.first, position, self.span)

    def _at(self, array: ex.Expression, index: ex.Expression) -> ex.Expression:
        return operators.subscript(array, index, self.span)

    def _set(self, place: ex.Expression, value: ex.Expression) -> st.Statement:
        return st.Evaluate(self.span, operators.assign("", place, value, self.span))

    def _wait(self) -> st.Statement:
        return st.Evaluate(self.span, ex.Synchronise(VOID, self.span, self.waits_at))

    def _published(self, values: ex.Name, own: ex.Expression) -> tuple[st.Statement, ...]:
        return (
            st.Declare(self.span, values.variable),
            self._set(self._at(values, self.own), own),
            self._wait(),
        )

    def _call(
        self, arguments: dict[ex.Name, ex.Expression], body: tuple[st.Statement, ...], result: ex.Expression
    ) -> ex.Expression:
        span, parameters = self.span, tuple(each.variable for each in arguments)
        block = st.Block(span, (*body, st.Return(span, result)))
        function = st.Function("group function", span, parameters, result.type, block)
        return ex.Call(result.type, span._replace(chunk=-span.chunk), function, tuple(arguments.values()))

"""Summarises functions that only pick a member of their argument, so that they are not inlined at each use.

`get<k>()` of a recursive tuple is a chain of k such functions.
"""

from __future__ import annotations

from typing import NamedTuple

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import sole_result
from loopsight.ir.types import Pointer


class Projection(NamedTuple):
    """The result lies `offset` bytes past the argument."""

    offset: int
    steps: int
    """The expressions that inlining would have evaluated."""


class Projections:
    def __init__(self) -> None:
        self._known: dict[s.Function, Projection | None] = {}

    def of(self, function: s.Function) -> Projection | None:
        if function not in self._known:
            self._known[function] = self._summarise(function)
        return self._known[function]

    def _summarise(self, function: s.Function) -> Projection | None:
        if len(function.parameters) == 1 and (result := sole_result(function)):
            (parameter,) = function.parameters
            if isinstance(parameter.type, Pointer) and not parameter.directives:
                return self._pointer(result, parameter)
        return None

    def _pointer(self, value: e.Expression, parameter: Variable) -> Projection | None:
        if isinstance(value, e.Name):
            return Projection(0, 1) if value.variable is parameter else None
        own = None
        if isinstance(value, e.AddressOf):
            offset, place = 0, value.place
            while isinstance(place, e.Member):
                offset, place = offset + place.field.offset, place.base
            if isinstance(place, e.Dereference):
                own, value = Projection(offset, 0), place.pointer
        elif isinstance(value, e.Call) and len(value.arguments) == 1:
            own, value = self.of(value.function), value.arguments[0]
        inner = own and self._pointer(value, parameter)
        return own and inner and Projection(own.offset + inner.offset, own.steps + inner.steps + 1)

"""The values of nodes at chosen iterations. Unbound arguments are nominal, and data is noise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Access, Node, Phi, Region
from loopsight.dataflow.operations import integer
from loopsight.ir.arithmetic import wrap
from loopsight.ir.types import LONG
from loopsight.timing.evaluation.inputs import QUERIES, Inputs, dimension_of
from loopsight.timing.evaluation.operators import Values, apply, in_range, noise
from loopsight.timing.evaluation.recurrence_traces import RecurrenceTrace, TooIrregular

_MOST_TRACES = 32


class IterationSample:
    """Iterations of one region; for the kernel's body, work-items. Point k lies in `outer`'s `picks[k]`.

    Raises `TooIrregular` for a carried value that cannot be followed to these iterations.
    """

    def __init__(
        self,
        inputs: Inputs,
        region: Region,
        iterations: Values,
        outer: IterationSample | None,
        picks: Values | None,
    ) -> None:
        self.inputs = inputs
        self.region = region
        self.iterations = iterations
        self._outer = outer
        self._picks = picks
        self._values: dict[Node, Values] = {}
        self._compute_id: Sequence[int] = (0, 0, 0)

    @staticmethod
    def of_kernel(
        inputs: Inputs, work_items: Values, compute_id: Sequence[int] = (0, 0, 0)
    ) -> IterationSample:
        points = IterationSample(inputs, inputs.graph.top, work_items, None, None)
        points._compute_id = compute_id
        return points

    def enter(self, loop: Region, iterations: Values, picks: Values | int) -> IterationSample:
        return IterationSample(self.inputs, loop, iterations, self, np.atleast_1d(picks))

    def addresses(self, access: Access, width: int) -> Values:
        """Those that cannot be followed are scattered, `width` bytes apart at least."""
        address = self.inputs.evolution.address(access)
        if not any(self.inputs.origin(symbol).oversized for symbol in address.symbols):
            with suppress(TooIrregular):
                return self.each(self.polynomial(address))
        return self.noise(access.id) * width

    def only(self, pick: int) -> IterationSample:
        return self._chosen(np.array([pick]))

    def _chosen(self, chosen: Values) -> IterationSample:
        picks = None if self._picks is None else self._picks[chosen % len(self._picks)]
        some = IterationSample(self.inputs, self.region, self.iterations[chosen], self._outer, picks)
        some._compute_id = self._compute_id
        return some

    def with_id(self, id: str, at: int, values: Values) -> IterationSample:
        """The same iterations, in the work-items that have these values of one id, in dimension `at`."""
        if self._outer and self._picks is not None:
            outer = self._outer._chosen(self.each(self._picks)).with_id(id, at, values)
            return outer.enter(self.region, self.iterations, np.arange(len(self)))
        local = self.inputs.local_size
        strides = {
            "local_id": math.prod(local[:at]),
            "group_id": math.prod(self.inputs.global_size[:at]) * math.prod(local[at:]),
        }
        wanted = {"group_id": values // local[at], "local_id": values % local[at]}
        items = self.iterations
        for query, value in (wanted if id == "global_id" else {id: values}).items():
            items = items + (value - self._query(query, at)) * strides[query]
        moved = IterationSample.of_kernel(self.inputs, items, self._compute_id)
        moved._keys = self._keys  # Points that now share a work-item still stand for different data.
        return moved

    def __len__(self) -> int:
        return len(self.iterations)

    def each(self, values: Values) -> Values:
        return values if len(values) == len(self) else values.repeat(len(self))

    def of(self, node: Node) -> Values:
        values = self._values.get(node)
        if values is None:
            values = self._values[node] = self._compute(node)
        return values

    def polynomial(self, polynomial: Polynomial) -> Values:
        total = np.zeros(1, np.int64)
        for monomial, factor in polynomial.terms.items():
            total = total + math.prod((self.of(symbol) for symbol in monomial), start=wrap(factor, LONG))
        return total

    def noise(self, seed: int) -> Values:
        """Differs from point to point."""
        return noise(self._keys, seed)

    @cached_property
    def _keys(self) -> Values:
        return self.iterations + (self._from_outer(self._outer.noise(0)) << 24 if self._outer else 0)

    def trace(self, phi: Phi) -> RecurrenceTrace:
        """For points that lie in one start of their loop."""
        state, outside = self._carried_with(phi)
        return self._trace(state, {node: self.of(node)[:1] for node in outside})

    def _compute(self, node: Node) -> Values:
        if node.op == "constant":
            return _single(node.value, node)
        if self._outer and node.region.depth < self.region.depth:
            return self._from_outer(self._outer.of(node))
        if node.op == "iteration":
            return self.iterations
        if node.op == "argument":
            return _single(self.inputs.values.get(str(node.value), self.inputs.nominal), node)
        if node.op == "work_dim":
            return _single(len(self.inputs.bindings.global_size) or self.inputs.dimensions, node)
        if node.op == "global_offset":
            return _single(0, node)
        if node.op in QUERIES:
            return self._query(node.op, dimension_of(node))
        if (form := self.inputs.closed_form(node)) is not None:
            return in_range(self.polynomial(form), node.type)
        if isinstance(node, Phi):
            return self._guess(node) if self.inputs.origin(node).data else self._follow(node)
        if self.inputs.operands(node) is None:
            return self._guess(node)
        return apply(node, [self.of(operand) for operand in node.args])

    def _from_outer(self, values: Values) -> Values:
        return values if len(values) == 1 else values[self._picks]

    def _query(self, query: str, dimension: int) -> Values:
        local = self.inputs.local_size
        groups = [whole // part for whole, part in zip(self.inputs.global_size, local, strict=True)]
        group, item = np.divmod(self.iterations, math.prod(local))
        local_id = item // math.prod(local[:dimension]) % local[dimension]
        group_id = group // math.prod(groups[:dimension]) % groups[dimension]
        answers = {
            "local_id": local_id,
            "group_id": group_id,
            "global_id": group_id * local[dimension] + local_id,
            "local_size": local[dimension],
            "global_size": self.inputs.global_size[dimension],
            "num_groups": groups[dimension],
            "compute_id": self._compute_id[dimension],
        }
        return np.atleast_1d(answers[query])

    def _guess(self, node: Node) -> Values:
        if isinstance(node, Phi) and node.next and (step := _counting_step(node, node.next)):
            return in_range(self.of(node.args[0]) + step * self.iterations, node.type)
        values = self.noise(node.id)
        return values.astype(np.float64) if node.type.kind == "float" else in_range(values, node.type)

    def _follow(self, phi: Phi) -> Values:
        state, outside = self._carried_with(phi)
        columns = np.stack(np.broadcast_arrays(*(self.of(node) for node in outside)), axis=1)
        starts, which = np.unique(columns, axis=0, return_inverse=True)
        if len(starts) > _MOST_TRACES:
            raise TooIrregular
        which = self.each(which.reshape(-1))
        rows = np.zeros((len(self), len(state)), np.int64)
        for number, start in enumerate(starts):
            trace = self._trace(state, dict(zip(outside, start[:, None], strict=True)))
            rows[which == number] = trace.at(self.iterations[which == number])
        self._values.update(zip(state, rows.T, strict=True))
        return self._values[phi]

    def _carried_with(self, phi: Phi) -> tuple[list[Phi], list[Node]]:
        """The values that must be followed together with `phi`, and what they take from outside."""
        inside = [node for node in self.inputs.origin(phi).nodes if node.region is self.region]
        state = [node for node in inside if isinstance(node, Phi) and self.inputs.closed_form(node) is None]
        used = {operand for node in inside for operand in self.inputs.operands(node) or ()}
        outside = [node for node in used if node.region is not self.region]
        if any(node.type.kind == "float" for node in outside):
            raise TooIrregular
        return sorted(state, key=lambda node: node.id), sorted(outside, key=lambda node: node.id)

    def _trace(self, state: list[Phi], outside: dict[Node, Values]) -> RecurrenceTrace:
        def step(iterations: Values, rows: Values) -> Values:
            points = IterationSample(self.inputs, self.region, iterations, self._outer, self._picks)
            points._values = outside | dict(zip(state, rows.T, strict=True))
            return np.stack([points.each(points.of(phi.next or phi)) for phi in state], axis=1)

        key = (*state, *(int(value[0]) for value in outside.values()))
        traces = self.inputs.traces
        if key not in traces:
            timeless = all(self.region.iteration not in self.inputs.origin(phi).nodes for phi in state)
            first = np.concatenate([outside[phi.args[0]] for phi in state])
            traces[key] = RecurrenceTrace(first, step, can_repeat=timeless)
        return traces[key]


def _single(value: object, node: Node) -> Values:
    number = value if isinstance(value, int | float) else 0
    return np.array([float(number) if node.type.kind == "float" else wrap(int(number), LONG)])


def _counting_step(phi: Phi, following: Node) -> int | None:
    """The step of a counter that data moves on or holds, as in `if (keep) out[k++] = x`."""
    while following.op == "select" and phi in following.args[1:]:
        following = following.args[2] if following.args[1] is phi else following.args[1]
    if following.op != "add" or phi not in following.args:
        return None
    step = following.args[following.args[0] is phi]
    return 1 if step.op == "convert" and step.args[0].type.kind == "bool" else integer(step)

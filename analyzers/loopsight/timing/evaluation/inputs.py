"""What a kernel's control arithmetic starts from, and how far each of its values can be trusted."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Node, Phi
from loopsight.ir.declarations import find_directive
from loopsight.ir.expressions import WorkItemQuery
from loopsight.settings.comments import GLOBAL_SIZE
from loopsight.timing.bindings import Bindings
from loopsight.timing.evaluation.nominal import NOMINAL
from loopsight.timing.evaluation.operators import supported
from loopsight.timing.evaluation.recurrence_traces import RecurrenceTrace

QUERIES = frozenset(get_args(WorkItemQuery))
_OF_GROUPS = ("local_id", "group_id", "local_size", "num_groups")
_LEAVES = QUERIES | {"constant", "argument", "iteration", "work_dim", "global_offset"}
# Counters and conditions take tens of operations. Anything much larger is a hash, and as good as data.
_LARGEST_CONE = 200


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a value comes from."""

    nodes: frozenset[Node]
    """All that it is computed from, itself included."""
    unbound: frozenset[str]
    data: bool
    """Whether it depends on memory, a channel, or an operation that is not evaluated."""
    oversized: bool = False

    @property
    def known(self) -> bool:
        return not (self.data or self.unbound)


class Inputs:
    def __init__(self, evolution: ScalarEvolution, bindings: Bindings, nominal: int) -> None:
        self.graph = evolution.graph
        self.bindings = bindings
        self.nominal = nominal
        self.values = dict(bindings.values)
        self.evolution = evolution
        self.traces: dict[tuple[object, ...], RecurrenceTrace] = {}
        """Followed so far, by their carried values and what those start from."""
        self._origins: dict[Node, Origin] = {}
        self._closed_forms: dict[Node, Polynomial | None] = {}

    def closed_form(self, node: Node) -> Polynomial | None:
        """A carried value, or one that leaves a loop, in terms of iteration counts."""
        if node.op not in ("phi", "exit") or node.type.kind not in ("int", "uint"):
            return None
        if node not in self._closed_forms:
            form = self.evolution.of(node)
            self._closed_forms[node] = None if node in form.symbols else form
        return self._closed_forms[node]

    def operands(self, node: Node) -> Sequence[Node] | None:
        """What a node is computed from, or None if it is data."""
        if node.op in _LEAVES:
            return ()
        if (form := self.closed_form(node)) is not None:
            return tuple(form.symbols)
        if isinstance(node, Phi):
            return (node.args[0], node.next) if node.next and node.type.kind != "float" else None
        return node.args if supported(node) else None

    def origin(self, node: Node) -> Origin:
        if node not in self._origins:
            self._origins[node] = self._trace(node)
        return self._origins[node]

    def origin_of_all(self, nodes: Iterable[Node]) -> Origin:
        origins = [self.origin(node) for node in nodes]
        return Origin(
            frozenset().union(*(origin.nodes for origin in origins)),
            frozenset().union(*(origin.unbound for origin in origins)),
            any(origin.data for origin in origins),
        )

    @cached_property
    def size_is_bound(self) -> bool:
        given = self.bindings.global_size
        return self.graph.kernel.kind != "ndrange" or (bool(given) and None not in given)

    @cached_property
    def global_size(self) -> tuple[int, ...]:
        if self.graph.kernel.kind != "ndrange":
            return (1, 1, 1)
        given = self.bindings.global_size or (None,) * self.dimensions
        missing = 1 << (self.nominal.bit_length() - 1) // (given.count(None) or 1)
        stated = _three(self._stated_local_size)
        sizes = _three([max(missing, NOMINAL.least_side) if size is None else size for size in given])
        return tuple(-(-max(size, 1) // group) * group for size, group in zip(sizes, stated, strict=True))

    @cached_property
    def local_size(self) -> tuple[int, ...]:
        usual = math.gcd(self.global_size[0], NOMINAL.work_group)
        return _three(self._stated_local_size or [usual])

    @property
    def groups_are_bound(self) -> bool:
        sizes = self.bindings.local_size
        is_required = find_directive(self.graph.kernel.directives, "reqd_work_group_size") is not None
        return is_required or (bool(sizes) and None not in sizes)

    @cached_property
    def assumed_groups(self) -> frozenset[Node]:
        """The queries whose answers rest on a work-group size that nothing states."""
        queries = (node for node in self.graph.top.nodes if node.op in _OF_GROUPS)
        return frozenset(() if self._stated_local_size else queries)

    def values_of(self, id: Node) -> int:
        """How many an id takes in the launch."""
        whole, members = self.global_size[dimension_of(id)], self.local_size[dimension_of(id)]
        return {"global_id": whole, "local_id": members, "group_id": whole // members}[id.op]

    @property
    def work_items(self) -> int:
        return math.prod(self.global_size)

    @cached_property
    def _stated_local_size(self) -> list[int]:
        kernel = self.graph.kernel
        required = find_directive(kernel.directives, "reqd_work_group_size")
        sizes = required.arguments if required else self.bindings.local_size
        known = [max(size, 1) for size in sizes if isinstance(size, int)]
        return known if len(known) == len(sizes) else []

    @property
    def dimensions(self) -> int:
        """As many as the kernel asks about."""
        queries = (node for node in self.graph.top.nodes if node.op in QUERIES - {"compute_id"})
        return 1 + max((int(node.value or 0) for node in queries), default=0)

    def _trace(self, root: Node) -> Origin:
        seen, pending, unbound, data = {root}, [root], set(), False
        while pending:
            if len(seen) > _LARGEST_CONE:
                return Origin(frozenset(seen), frozenset(), data=True, oversized=True)
            node = pending.pop()
            if node.op == "argument" and node.value not in self.values:
                unbound.add(str(node.value))
            elif node.op in (GLOBAL_SIZE, "num_groups") and not self.size_is_bound:
                unbound.add(GLOBAL_SIZE)
            operands = self.operands(node)
            data |= operands is None
            fresh = [operand for operand in operands or () if operand not in seen]
            seen.update(fresh)
            pending += fresh
        return Origin(frozenset(seen), frozenset(unbound), data)


def dimension_of(query: Node) -> int:
    return min(int(query.value or 0), 2)


def _three(sizes: Sequence[int]) -> tuple[int, ...]:
    return (*sizes, 1, 1, 1)[:3]

"""Hands kernels and instantiations of plain device functions from one lowering of a SYCL design to the next.

A plain function is given values and addresses, computes with its own variables, and calls only others like
it. So it depends on its own text, theirs, its arguments' types and the design's declarations, but not on the
body of any other function.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.declarations import Channel
from loopsight.ir.design import Parameter
from loopsight.ir.types import Array, Pointer, Scalar, Struct, Type, Vector, Void
from loopsight.ir.walk import walk
from loopsight.lowering.core.entities import Entity, LibraryName, Record, Routine
from loopsight.source.positions import Span
from loopsight.syntax.tree import Chunk, Node

if TYPE_CHECKING:
    from loopsight.lowering.core.scope import Captures, Instance, Scope, TranslationUnit

_PLAIN = {
    *(
        ex.Constant,
        ex.Name,
        ex.Dereference,
        ex.Index,
        ex.Member,
        ex.Swizzle,
        ex.AddressOf,
        ex.Offset,
        ex.Unary,
    ),
    *(ex.Binary, ex.Convert, ex.Reinterpret, ex.Conditional, ex.Compose, ex.Assign, ex.Current, ex.Comma),
    *(
        ex.Builtin,
        ex.Call,
        st.Block,
        st.Declare,
        st.Evaluate,
        st.If,
        st.Switch,
        st.Loop,
        st.Break,
        st.Continue,
    ),
    st.Return,
}
_BODY_MATTERS = re.compile(r"\b(?:constexpr|consteval|auto|decltype)\b")


class NotPlain(Exception):
    pass


@dataclass(eq=False)
class _Entry:
    key: Hashable
    instance: Instance
    node: Node
    instantiations: int
    """How many it counted against the limit, with those that it led to."""

    @cached_property
    def callees(self) -> list[st.Function] | None:
        """None unless it is plain. Later passes change structs, and what is not private, in place."""
        function = self.instance.function
        own, found = set(function.parameters), []
        for node in walk(function.body):
            if type(node) not in _PLAIN or node.span.chunk != self.node.chunk.id:
                return None
            if isinstance(node, st.Declare):
                if isinstance(node.variable.type, Struct) or node.variable.space != "private":
                    return None
                own.add(node.variable)
            elif isinstance(node, ex.Name) and node.variable not in own:
                return None
            elif isinstance(node, ex.Call):
                found.append(node.function)
        return found


class KeptKernel(NamedTuple):
    body: st.Block
    transfers: frozenset[tuple[str, bool]]
    parameters: tuple[tuple[tuple[str, int | None], Parameter], ...]
    channels: dict[str, Channel]
    aliases: dict[str, tuple[str, Span]]
    """Like `channels`, those that it was the first to name."""
    chunks: frozenset[Chunk]
    """Of the functions that it calls."""
    instantiations: int


class Instances(NamedTuple):
    """What a lowering leaves for the next."""

    declarations: Hashable = None
    entries: dict[Hashable, dict[Hashable, _Entry]] | None = None
    """For each kernel."""
    kernels: dict[Hashable, KeptKernel] | None = None
    host_pipes: frozenset[str] = frozenset()


class InstancePool:
    def __init__(self, unit: TranslationUnit, roots: Sequence[Node], last: Instances) -> None:
        self._unit, self._roots = unit, {root.chunk: root for root in roots}
        self._declarations = unit.compiler, unit.literal_type, tuple(map(_declared_by, roots))
        last = last if last.declarations == self._declarations else Instances()
        self._earlier, self._earlier_kernels = last.entries or {}, last.kernels or {}
        self._kept_kernels: dict[Hashable, KeptKernel] = {}
        self.has_spared_kernels = False
        self._entries: defaultdict[Hashable, dict[Hashable, _Entry]] = defaultdict(dict)
        self._holds: dict[_Entry, bool] = {}
        self._kernels: dict[Captures, Hashable] = {}
        self._around: dict[tuple[Scope | None, Node], Hashable] = {}

    @property
    def kept(self) -> Instances:
        pipes = frozenset(spelt for spelt, each in self._unit.channels.items() if each.external)
        return Instances(self._declarations, self._entries, self._kept_kernels, pipes)

    @cached_property
    def _by_function(self) -> dict[st.Function, _Entry]:
        return {each.instance.function: each for own in self._earlier.values() for each in own.values()}

    def key(self, routine: Routine, scope: Scope, given: Iterable[Type | None]) -> Hashable:
        """None for what cannot be plain. `scope` has the function's own template arguments."""
        if self._unit.frame.kernel is None or routine.is_lambda or self._unit.placements:
            return None
        try:
            around = self._context(routine.scope, routine.node)
            return (
                routine.node,
                around,
                self._runs(scope.arguments),
                *map(self.exact, given),
            )
        except NotPlain:
            return None

    def find(self, key: Hashable) -> Instance | None:
        entry = self._earlier.get(self._kernel(), {}).get(key) if key and self._earlier else None
        if entry is None or not self._still_holds(entry):
            return None
        own, pending = self._entries[self._kernel()], [entry]
        self._unit.count_instantiation(0 if key in own else entry.instantiations)
        for each in pending:
            if each.key not in own:
                own[each.key] = each
                self._captures.called.add(each.node)
                pending += map(self._by_function.__getitem__, each.callees or ())
        return entry.instance

    def add(self, key: Hashable, instance: Instance, routine: Routine, instantiations: int) -> None:
        is_sound = not (instance.problems or instance.recursive) and instance.returned is None
        if key and is_sound and _gives_known_type(instance.function):
            self._entries[self._kernel()][key] = _Entry(key, instance, routine.node, instantiations)

    def find_kernel(self, key: Hashable) -> KeptKernel | None:
        kept = self._kept_kernels.get(key) or self._earlier_kernels.get(key)
        if kept is None or not kept.chunks <= self._roots.keys():
            return None
        self._unit.count_instantiation(kept.instantiations)
        self._kept_kernels[key], self.has_spared_kernels = kept, True
        self._entries[self._kernel()] = self._earlier.get(self._kernel(), {})  # They wait for an edit of it.
        return kept

    def add_kernel(self, key: Hashable, kept: KeptKernel) -> None:
        self._kept_kernels[key] = kept

    def _still_holds(self, entry: _Entry) -> bool:
        if entry not in self._holds:
            self._holds[entry] = False
            if entry.node.chunk in self._roots and entry.callees is not None:
                callees = map(self._by_function.get, entry.callees)
                self._holds[entry] = all(each and self._still_holds(each) for each in callees)
        return self._holds[entry]

    @property
    def _captures(self) -> Captures:
        assert self._unit.frame.kernel is not None
        return self._unit.frame.kernel

    def _kernel(self) -> Hashable:
        """Each kernel has instances of its own, which may ask about its attributes."""
        if (kernel := self._captures) not in self._kernels:
            settings = (getattr(kernel, field.name) for field in fields(kernel))
            stated = [(each.name, each.arguments) for each in self._unit.kernel_directives]
            numbers = [each for each in settings if isinstance(each, int | None)]
            self._kernels[kernel] = repr((numbers, stated))
        return self._kernels[kernel]

    def _context(self, scope: Scope | None, node: Node) -> Hashable:
        """The arguments of the templates around a declaration, which must lie in no function."""
        if (scope, node) not in self._around:
            root, inner, levels = self._roots.get(node.chunk), scope, []
            while inner:
                levels.append(inner.arguments)
                inner = inner.parent
            self._around[scope, node] = None
            if root and all(each.kind != "compound_statement" for each in root.path_to(node.span)):
                self._around[scope, node] = repr([self._runs(each) for each in levels if each])
        if (found := self._around[scope, node]) is None:
            raise NotPlain
        return found

    def _runs(self, arguments: Sequence[Entity]) -> Hashable:
        runs = [list(run) for _, run in groupby(arguments, id)]
        return tuple([(self.exact(run[0]), len(run)) for run in runs])

    def exact(self, of: Entity | None) -> Hashable:
        """Unlike the equality of types, it tells fixed-point formats and enumerations apart."""
        kind = type(of).__name__
        if isinstance(of, Scalar):
            return kind, *of, type(of) is Scalar or repr(getattr(of, "__dict__", None))
        if isinstance(of, ex.Constant):
            return of.value, self.exact(of.type)
        if isinstance(of, Pointer):
            return kind, self.exact(of.pointee), of.space, of.restrict, of.const, of.volatile, of.location
        if isinstance(of, Vector | Array):
            return kind, self.exact(of.element), of.lanes if isinstance(of, Vector) else of.length
        record = self._unit.records.get((of.name, of.span)) if isinstance(of, Struct) else of
        if isinstance(record, Record):
            around = "body" in record.node.fields and self._context(record.scope, record.node)
            return record.name, record.node.span, around
        if isinstance(of, Struct) and not of.fields:
            return of.name, of.span
        if isinstance(of, LibraryName) and not of.problem:
            # A pipe remembers where its depth is written.
            places = (each.span for each in of.arguments if isinstance(each, ex.Constant))
            return of.name, of.spelt, self._runs(of.arguments), of.owner and self.exact(of.owner), *places
        if isinstance(of, Void):
            return kind
        raise NotPlain


def _declared_by(root: Node) -> Hashable:
    """Of a chunk that is one function, only the head, unless its body gives a constant or a type."""
    node = root.first if len(root.children) == 1 and not root.broken else root
    while node.kind == "template_declaration":
        node = node.children[-1]
    body = node.get("body") if node.kind == "function_definition" else None
    head = root.chunk.text[: body.start] if body else None
    return root.chunk if head is None or _BODY_MATTERS.search(head) else head


def _gives_known_type(function: st.Function) -> bool:
    """A class that only the body instantiates would be missing where the instance is reused."""
    result = _innermost(function.result)
    if not isinstance(result, Struct):
        return True
    pending = [each.type for each in function.parameters]
    for of in map(_innermost, pending):
        if isinstance(of, Struct):
            if (of.name, of.span) == (result.name, result.span):
                return True
            pending += (each.type for each in of.fields if not isinstance(each.type, Pointer))
    return False


def _innermost(of: Type) -> Type:
    while isinstance(of, Pointer | Array):
        of = of.pointee if isinstance(of, Pointer) else of.element
    return of

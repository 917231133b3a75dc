"""Remembers what memory is known to hold, so that needless loads and stores are not built."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from loopsight.dataflow.build_facts import BuildFacts
from loopsight.dataflow.graph import Access, Memory, Node, Region
from loopsight.dataflow.operations import implies
from loopsight.dataflow.values import Address, Value
from loopsight.ir.types import Type

Terms = tuple[tuple[Node, int], ...]
_MOST_UNREAD = 64


@dataclass(slots=True)
class _Known:
    access: Access
    value: Value


def _overlap(a: Memory, b: Memory) -> bool:
    """Like `may_alias`, for memories of different attempts too."""
    return (a.variable is not None and a.variable is b.variable) or a.may_alias(b)


class Forwarding:
    def __init__(self, facts: BuildFacts) -> None:
        self._facts = facts
        self._known: dict[Memory, dict[Terms, dict[int, _Known]]] = {}
        self._assumed_steady: defaultdict[Region, set[Memory]] = defaultdict(set)
        self._written: defaultdict[Region, set[Memory]] = defaultdict(set)
        self._unread: list[Access] = []
        """Recent stores that no load can have seen yet."""
        self.overwritten: set[Access] = set()

    def steady(self, memory: Memory, loop: Region) -> bool:
        """Whether `loop` is taken to leave `memory` alone. `leave` checks that it did."""
        if loop.source is None or any(_overlap(memory, m) for m in self._facts.written.get(loop.source, ())):
            return False
        self._assumed_steady[loop].add(memory)
        return True

    def lookup(self, memory: Memory, at: Address, type: Type, region: Region, guard: Node) -> Value | None:
        known = self._known.get(memory, {}).get(at.terms, {}).get(at.offset)
        if known is None or known.access.element != type:
            return None
        while region is not known.access.region:
            if not (region.parent and self.steady(memory, region)):
                return None
            guard, region = region.guard, region.parent
        return known.value if implies(guard, known.access.guard) else None

    def loaded(self, access: Access, value: Value) -> None:
        is_alone = access.memory.space != "global" and not access.others
        self._unread = [
            store
            for store in self._unread
            if (is_alone and store.memory is not access.memory) or not _may_touch(store, access)
        ]
        self._remember(access, value)

    def stored(self, access: Access, value: Value | None) -> None:
        last = self._known.get(access.memory, {}).get(access.terms, {}).get(access.offset)
        if last and value is not None and last.access in self._unread and _hides(access, last.access):
            self.overwritten.add(last.access)
        self._unread = [*self._unread[-_MOST_UNREAD:], access]
        for other in access.others:
            self.clobber(other, access.region)
        self._written[access.region].add(access.memory)
        entries = self._known.get(access.memory, {}).get(access.terms, {})
        self._forget(access.memory)
        end = access.offset + access.size
        for at in [
            at for at, known in entries.items() if at < end and access.offset < at + known.access.size
        ]:
            del entries[at]
        self._known[access.memory] = {access.terms: entries}
        if value is not None:
            self._remember(access, value)

    def clobber(self, memory: Memory, region: Region) -> None:
        self._written[region].add(memory)
        self._forget(memory)

    def leave(self, loop: Region) -> None:
        assert loop.source and loop.parent
        written = self._written[loop]
        self._written[loop.parent] |= written
        for memory in written:
            if any(memory.may_alias(steady) for steady in self._assumed_steady[loop]):
                self._facts.written[loop.source].append(memory)
                self._facts.learned = True
        for by_terms in self._known.values():
            for terms, entries in by_terms.items():
                by_terms[terms] = {
                    at: known for at, known in entries.items() if known.access.region is not loop
                }

    def forget_all(self) -> None:
        self._known = {}

    def _forget(self, written: Memory) -> None:
        self._known = {
            memory: known for memory, known in self._known.items() if not memory.may_alias(written)
        }

    def _remember(self, access: Access, value: Value) -> None:
        if not access.memory.volatile and not access.others:
            entries = self._known.setdefault(access.memory, {}).setdefault(access.terms, {})
            entries[access.offset] = _Known(access, value)


def _may_touch(a: Access, b: Access) -> bool:
    if a.memory is b.memory and a.terms == b.terms:
        return a.offset < b.offset + b.size and b.offset < a.offset + a.size
    return a.memory.may_alias(b.memory) or any(map(a.memory.may_alias, b.others))


def _hides(store: Access, earlier: Access) -> bool:
    same_bytes = earlier.op == "store" and earlier.size == store.size and earlier.region is store.region
    return same_bytes and implies(earlier.guard, store.guard)

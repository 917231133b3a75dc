"""Connected components, by merging groups; strongly connected ones, by Kosaraju's method."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


def components(items: Iterable[T], keys_of: Callable[[T], Iterable[Hashable]]) -> list[list[T]]:
    """Items that share a key, directly or through others, go together."""
    groups: list[tuple[set[Hashable], list[T]]] = []
    for item in items:
        keys, members = set(keys_of(item)), [item]
        for other in [group for group in groups if group[0] & keys][::-1]:
            groups.remove(other)
            keys, members = keys | other[0], other[1] + members
        groups.append((keys, members))
    return [members for _, members in groups]


def strong_components(following: Mapping[T, Sequence[T]]) -> list[set[T]]:
    """The sets of two or more vertices that all lead to each other."""
    finished: list[T] = []
    preceding: dict[T, list[T]] = {}
    seen: set[T] = set()
    pending = [(vertex, False) for vertex in following]
    while pending:
        vertex, is_done = pending.pop()
        if is_done:
            finished.append(vertex)
        elif vertex not in seen:
            seen.add(vertex)
            pending.append((vertex, True))
            for successor in following.get(vertex, ()):
                preceding.setdefault(successor, []).append(vertex)
                pending.append((successor, False))
    found = []
    for root in reversed(finished):
        members = [root] if root in seen else []
        seen.discard(root)
        for member in members:
            fresh = seen.intersection(preceding.get(member, ()))
            seen -= fresh
            members += fresh
        found += [set(members)] if len(members) > 1 else []
    return found

"""Connected components, by merging the groups that share a key."""

from collections.abc import Callable, Hashable, Iterable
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

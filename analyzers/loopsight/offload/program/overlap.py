"""Which of the arrays that a loop names share memory, and how far apart they start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from loopsight.ir.types import Type
from loopsight.offload.program.values import Allocation, Outside, Place, Root


@dataclass(eq=False, frozen=True, slots=True)
class NamedArray:
    name: str
    element: Type
    place: Place
    restrict: bool = False

    @property
    def bytes(self) -> float | None:
        root = self.place.root
        if isinstance(root, Outside):
            return None
        return root.bytes and root.bytes.number if isinstance(root, Allocation) else root.type.size


def sharing_memory(arrays: Sequence[NamedArray]) -> list[list[NamedArray]]:
    groups: list[tuple[frozenset[Root], list[NamedArray]]] = []
    for array in arrays:
        met = [group for group in groups if group[0] & array.place.roots]
        joined = array.place.roots.union(*(roots for roots, _ in met))
        groups = [group for group in groups if group not in met]
        groups.append((joined, [*(member for _, members in met for member in members), array]))
    return [members for _, members in groups]


def are_taken_to_be_apart(groups: Sequence[Sequence[NamedArray]]) -> bool:
    """Whether only a caller that is not in the file could say."""
    unseen = any(
        isinstance(each.place.root, Outside) and not each.restrict for group in groups for each in group
    )
    return unseen and len(groups) > 1

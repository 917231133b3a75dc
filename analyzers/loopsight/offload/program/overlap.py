"""Which of the arrays that a loop names share memory, and how far apart they start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from loopsight.host.values import Allocation, Outside, Place
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Type


@dataclass(eq=False, frozen=True, slots=True)
class NamedArray:
    name: str
    element: Type
    place: Place
    restrict: bool = False

    @property
    def bytes(self) -> float | None:
        root = self.place.root
        if isinstance(root, Variable):
            return root.type.size
        return root.bytes if isinstance(root, Allocation) else None


def are_taken_to_be_apart(groups: Sequence[Sequence[NamedArray]]) -> bool:
    """Whether only a caller that is not in the file could say."""
    unseen = any(
        isinstance(each.place.root, Outside) and not each.restrict for group in groups for each in group
    )
    return unseen and len(groups) > 1

"""Tells whether two pieces of IR are alike in every way, spans included."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from loopsight.ir.types import Scalar
from loopsight.source.positions import Span

_PLAIN = {Span, Scalar, str, int, bool, float}


@cache
def _fields_of(kind: type) -> Callable[[object], tuple[object, ...]] | None:
    names = getattr(kind, "__dataclass_fields__", None)
    if names is None:
        return None
    return attrgetter(*names) if len(names) > 1 else lambda each: tuple(getattr(each, name) for name in names)


def alike(first: object, second: object) -> bool:
    """Parts that one of them shares, such as a variable, the other must share as well."""
    partners: dict[int, object] = {}
    pending: list[tuple[Any, Any]] = [(first, second)]
    while pending:
        mine, theirs = pending.pop()
        if mine is theirs:
            continue
        kind: Any = type(mine)
        if kind is not theirs.__class__:
            return False
        if kind in _PLAIN:
            if mine != theirs:
                return False
        elif kind is tuple:
            if len(mine) != len(theirs):
                return False
            pending += zip(mine, theirs, strict=True)
        elif (fields := _fields_of(kind)) is None:
            # A fixed-point type or an enumeration says more than its equality looks at.
            if mine != theirs or getattr(mine, "__dict__", None) != getattr(theirs, "__dict__", None):
                return False
        elif id(mine) not in partners:
            partners[id(mine)] = theirs
            pending += zip(fields(mine), fields(theirs), strict=True)
        elif partners[id(mine)] is not theirs and mine != theirs:
            return False
    return True

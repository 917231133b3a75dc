"""Keeps work on a kernel for as long as its estimate lives, which is until its text changes."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from loopsight.model.estimates import KernelEstimate

T = TypeVar("T")
Key = TypeVarTuple("Key")


def per_kernel(compute: Callable[[KernelEstimate, *Key], T]) -> Callable[[KernelEstimate, *Key], T]:
    """A result must hold no location, which edits move, nor the estimate, which it would keep alive.

    It is computed again when the further arguments change.
    """
    results: WeakKeyDictionary[KernelEstimate, tuple[tuple[*Key], T]] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(kernel: KernelEstimate, *key: *Key) -> T:
        known = results.get(kernel)
        if known is None or known[0] != key:
            known = results[kernel] = key, compute(kernel, *key)
        return known[1]

    return remembered

"""Keeps work on a kernel for as long as its estimate lives, which is until its text changes."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from loopsight.model.estimates import KernelEstimate

T = TypeVar("T")


def per_kernel(compute: Callable[[KernelEstimate], T]) -> Callable[[KernelEstimate], T]:
    """A result must hold no location, which edits move, nor the estimate, which it would keep alive."""
    results: WeakKeyDictionary[KernelEstimate, T] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(kernel: KernelEstimate) -> T:
        if kernel not in results:
            results[kernel] = compute(kernel)
        return results[kernel]

    return remembered

"""What the analyses conclude."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Access, Region
from loopsight.ir.declarations import Directive

Certainty = Literal["proven", "possible", "alias", "disproved"]


@dataclass(frozen=True, slots=True)
class Trips:
    """A region runs `ceil(distance / step)` iterations each time that it starts, and at least one.

    The symbols are arguments, work-item queries, outer regions' `iteration`s and other values from
    outside the region.
    """

    distance: Polynomial
    step: int
    exact: bool = True
    """False if a further test can end it sooner."""
    is_positive: bool = False
    """Whether the loop starts only with a distance above zero, as a `do` loop need not."""
    most: int | None = None
    """The least constant count that any of its tests gives."""

    @property
    def constant(self) -> int | None:
        distance = self.distance.constant
        return None if distance is None else max(1, -(-distance // self.step))


@dataclass(frozen=True, slots=True)
class Pattern:
    """How an address moves from one execution to the next: by iteration, or else by work-item.

    invariant   it stays
    contiguous  by the access's own width
    strided     by another fixed step, `stride` bytes, which may be symbolic
    irregular   by arithmetic on counters that has no fixed step
    random      with data that was read
    """

    kind: Literal["invariant", "contiguous", "strided", "irregular", "random"]
    address: Polynomial
    """In bytes from the start of the memory."""
    stride: Polynomial | None
    alignment: int
    """A power of two that divides every address."""
    repeats: bool
    """Whether an enclosing loop, or another work-item, comes back to the same addresses."""


@dataclass(frozen=True, slots=True)
class Dependence:
    """`later`, in a later iteration of `loop`, may touch what `earlier` touched; one of them writes.

    proven    it does happen, `distance` iterations apart
    possible  same memory, and the addresses cannot be told apart
    alias     two pointers that the compiler must assume to overlap
    disproved it never happens, but the chosen compiler cannot see that; so `ivdep` is safe
    """

    loop: Region
    earlier: Access
    later: Access
    distance: int
    """The least that cannot be ruled out."""
    certainty: Certainty
    comparable: bool
    """Whether the two addresses are exact, and lie in one memory."""
    ivdep: Directive | None = None
    """The `ivdep` that tells the compiler to ignore it, or to assume a longer distance."""

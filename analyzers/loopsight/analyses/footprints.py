"""The bytes that accesses touch, and whether two can meet in one iteration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access, Memory, Region
from loopsight.dataflow.operations import exclusive

_NEAREST = 64


@dataclass(frozen=True, slots=True)
class Footprint:
    """`size` bytes from `address`. `access` stands for all that were coalesced with it."""

    access: Access
    address: Polynomial
    size: int
    exact: bool = True
    """False where the address may lie elsewhere: a sample of many lanes, or a pointer with two targets."""

    @property
    def writes(self) -> bool:
        return self.access.op != "load"


def footprint_of(evolution: ScalarEvolution, access: Access) -> Footprint:
    exact = not access.others and access.weight <= max(access.region.weight, access.memory.weight)
    return Footprint(access, evolution.address(access), access.size, exact)


def footprints_in(evolution: ScalarEvolution, region: Region) -> list[Footprint]:
    return [footprint_of(evolution, effect) for effect in region.effects() if isinstance(effect, Access)]


def may_conflict(a: Footprint, b: Footprint) -> bool:
    """Whether one writes, and their memories may be the same."""
    if not (a.writes or b.writes):
        return False
    first, second = a.access, b.access
    if not (first.others or second.others):
        return first.memory.may_alias(second.memory)
    return any(x.may_alias(y) for x in (first.memory, *first.others) for y in (second.memory, *second.others))


def comparable(a: Footprint, b: Footprint) -> bool:
    return a.access.memory is b.access.memory and a.exact and b.exact


def residue_meets(offset: int, modulus: int, first_size: int, second_size: int) -> bool:
    """Whether a second range at `offset` plus some multiple of `modulus` overlaps a first range at zero."""
    if not modulus:
        return -second_size < offset < first_size
    return (offset + second_size - 1) % modulus < first_size + second_size - 1


def intra_iteration_conflicts(footprints: Sequence[Footprint]) -> Iterator[tuple[Footprint, Footprint]]:
    """Pairs that must stay in program order. Beyond the nearest, order follows from the pairs between."""
    recent: dict[Memory, list[Footprint]] = {}
    for later in footprints:
        memory = later.access.memory
        for other, earlier in recent.items():
            if other.may_alias(memory):
                yield from ((one, later) for one in earlier[-_NEAREST:] if may_meet(one, later))
        recent.setdefault(memory, []).append(later)


def may_meet(a: Footprint, b: Footprint) -> bool:
    """Whether two accesses of one iteration must stay in order."""
    if not may_conflict(a, b):
        return False
    if comparable(a, b):
        gap = b.address - a.address
        if not residue_meets(gap.offset, gap.varying.divisor, a.size, b.size):
            return False
    return a.access.region is not b.access.region or not exclusive(a.access.guard, b.access.guard)

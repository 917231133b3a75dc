"""Amounts of the device's resources."""

from __future__ import annotations

from collections.abc import Iterable
from operator import truediv

import msgspec
from msgspec.structs import astuple

RESOURCES = ("alut", "ff", "ram", "dsp", "mlab")


class Area(msgspec.Struct, frozen=True, array_like=True):
    """`ram` counts RAM blocks. An MLAB takes the place of logic, and is not among the ALUTs."""

    alut: int | float = 0
    ff: int | float = 0
    ram: int | float = 0
    dsp: int | float = 0
    mlab: int | float = 0

    def __add__(self, other: Area) -> Area:
        return total((self, other))

    def __sub__(self, other: Area) -> Area:
        return self + other * -1

    def __mul__(self, times: float) -> Area:
        if times == 1:
            return self
        return Area(self.alut * times, self.ff * times, self.ram * times, self.dsp * times, self.mlab * times)

    def __bool__(self) -> bool:
        return bool(self.alut or self.ff or self.ram or self.dsp or self.mlab)

    def shares(self, capacity: Area) -> dict[str, float]:
        """The fraction of each resource that this takes."""
        return dict(zip(RESOURCES, map(truediv, astuple(self), astuple(capacity)), strict=True))

    def fill(self, capacity: Area) -> float:
        """Above 1 it does not fit. Every logic block can be ALUTs or an MLAB, so those two add up."""
        shares = self.shares(capacity)
        return max(shares["alut"] + shares["mlab"], *shares.values())

    def scarcest(self, capacity: Area) -> tuple[str, float]:
        return max(self.shares(capacity).items(), key=lambda share: share[1])


def total(areas: Iterable[Area]) -> Area:
    alut = ff = ram = dsp = mlab = 0.0
    for area in areas:
        alut += area.alut
        ff += area.ff
        ram += area.ram
        dsp += area.dsp
        mlab += area.mlab
    return Area(alut, ff, ram, dsp, mlab)

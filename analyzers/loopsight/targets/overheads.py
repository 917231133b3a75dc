"""The area of control logic and pipeline state, and how far estimates of area have been off."""

from functools import cache

import msgspec

from loopsight.targets.compiler import Compiler
from loopsight.targets.device import Device, Family
from loopsight.targets.releases import Record, read_data
from loopsight.targets.resources import Area, total


class _Overheads(Record, frozen=True):
    area_error: dict[str, dict[str, tuple[float, float]]]
    prices: dict[str, dict[str, Area]]


@cache
def _overheads() -> _Overheads:
    return msgspec.convert(read_data("overheads.toml"), _Overheads)


def area_error(family: Family) -> dict[str, tuple[float, float]]:
    """By resource, the least and the most that the vendor's area usually is of ours."""
    return _overheads().area_error[family.key]


def price_groups(compiler: Compiler, device: Device) -> tuple[str, ...]:
    """The ways of building a pipeline that apply here. Their prices add up."""
    is_hyper = device.features.hyper_optimised
    has_mlabs = compiler.counts_mlabs or is_hyper
    applies = {
        "all": True,
        "with-mlabs": has_mlabs,
        "without-mlabs": not has_mlabs,
        "stalling-operators": compiler.stalls_every_operator,
        "hyper-registers": is_hyper,
    }
    return tuple(name for name, holds in applies.items() if holds)


@cache
def price_of(quantity: str, groups: tuple[str, ...]) -> Area:
    prices = _overheads().prices
    return total(prices.get(group, {}).get(quantity, Area()) for group in groups)

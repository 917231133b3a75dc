"""The data files, as they stand in one compiler release."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from loopsight.analyses.dependence import BlindSpot
from loopsight.targets.releases import Release, in_release, parse_release
from loopsight.targets.resources import Area
from loopsight.targets.tables import table


@dataclass(frozen=True, slots=True)
class Operator:
    cycles: float
    logic: float
    area: Area
    per_bit: float


@dataclass(frozen=True, slots=True)
class UnitPrice:
    area: Area
    per_bit: Area


@dataclass(frozen=True, slots=True)
class Behaviour:
    """See `data/behaviour.toml`."""

    register_bytes: int
    written_register_bytes: int
    automatic_unroll_size: int
    local_argument_bytes: int
    logic_stretch: float
    logic_slack: float
    logic_exponent: float
    banks_any_dimension: bool
    economises_when_full: bool
    speculation: int
    usual_speculation: int
    needs_ordered_iterations: bool
    needs_convergent_loops: bool
    memory_order_cycles: int
    caches_on_suspicion: bool
    caches_declared_tasks: bool
    widest_prefetch_bits: int
    widens_indices: bool
    blind_spots: list[BlindSpot]
    stores_wait_for_exit: bool
    streams: bool
    interleaves: bool
    names_write_ack: bool
    simple_loads: bool
    dispatch: list[float]
    mlab_depth: int
    fewest_group_copies: int
    most_group_copies: int


@dataclass(frozen=True, slots=True)
class Costs:
    behaviour: Behaviour
    operators: Mapping[str, Operator]
    units: Mapping[str, UnitPrice]
    latency: Mapping[str, float]
    overheads: Mapping[str, Area]
    most_replicates: int | None = None


@cache
def costs_in(release: Release) -> Costs:
    operators = {
        name: Operator(
            row.get("cycles", 0), row.get("logic", 0), Area(*row.get("area", ())), row.get("per_bit", 0)
        )
        for name, row in _accumulated("operators", release).items()
    }
    units = {
        name: UnitPrice(Area(*row["area"]), Area(*row["per_bit"]))
        for name, row in _accumulated("units", release).items()
    }
    latency = {
        name: in_release(value, release) if isinstance(value, dict) else value
        for name, value in table("hardware")["latency"].items()
    }
    overheads = {
        name: Area(*price) for name, price in in_release(table("overheads")["prices"], release).items()
    }
    return Costs(Behaviour(**_accumulated("behaviour", release)), operators, units, latency, overheads)


def _accumulated(name: str, release: Release) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for first, changes in table(name).items():
        if not merged or parse_release(first) <= release:
            merged |= changes
    return merged

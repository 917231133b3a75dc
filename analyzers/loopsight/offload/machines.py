"""Hosts and accelerators, read from the built-in data files or from the user's."""

from __future__ import annotations

import tomllib
from functools import cache
from importlib import resources
from typing import Annotated, Any, Literal

import msgspec

from loopsight.errors import RefusedInput
from loopsight.offload.caches.footprint import Geometry
from loopsight.offload.results import Bound
from loopsight.source.files import read_file

Amount = Annotated[float, msgspec.Meta(ge=1e-12, le=1e18)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Count = Annotated[int, msgspec.Meta(gt=0, le=2**50)]
Precision = Literal["single", "double", "integer"]
SlowClass = Literal["divide", "root", "function", "power", "integer_divide"]

_DATA = resources.files("loopsight.offload") / "data"


class MemoryLevel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    bound: Bound
    bytes_per_second: Amount
    bytes: Annotated[int, msgspec.Meta(ge=0)] = 0
    """Not needed for the last level."""
    conflict_bytes: Annotated[int, msgspec.Meta(ge=0)] = 0
    latency_seconds: Seconds = 0
    shared: bool = False


class Machine(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    name: str


class CachedMachine(Machine, frozen=True):
    clock_hz: Amount
    line_bytes: Count
    levels: Annotated[tuple[MemoryLevel, ...], msgspec.Meta(min_length=2)]
    """Nearest first, and last the DRAM."""
    integer_per_cycle: Amount

    def geometry(self, level: MemoryLevel) -> Geometry:
        return Geometry(self.line_bytes, level.conflict_bytes)


class Cpu(CachedMachine, frozen=True, tag="cpu"):
    cores: Count
    vector_bytes: Count
    float_per_cycle: Amount
    accesses_per_cycle: Amount
    misses_in_flight: Amount
    prefetch_bytes: Count
    float_latency_cycles: Amount
    slow_cycles: dict[SlowClass, Amount]
    slow_latency_cycles: dict[SlowClass, Amount]


class Gpu(CachedMachine, frozen=True, tag="gpu"):
    execution_units: Count
    threads_per_unit: Count
    simd_lanes: Count
    group_items: Count
    local_bytes: Count
    single_per_cycle: Amount
    double_per_cycle: Amount
    lone_cycles: Amount
    lone_access_cycles: Amount
    setup_seconds: Seconds
    launch_seconds: Seconds
    slow_single: dict[SlowClass, Amount]
    slow_double: dict[SlowClass, Amount]
    link_bytes_per_second: Amount | None = None


class Fpga(Machine, frozen=True, tag="fpga"):
    unroll_factors: Annotated[tuple[Count, ...], msgspec.Meta(min_length=1, max_length=16)]
    setup_seconds: Seconds
    block_bytes_per_cycle: Amount
    dsp_per_multiply: dict[Precision, Amount]
    tile_share: Amount
    widest_tile: Count


Accelerator = Gpu | Fpga


@cache
def constants(name: str) -> dict[str, Any]:
    return tomllib.loads((_DATA / f"{name}.toml").read_text("utf-8"))


def built_in(role: Literal["host", "target"]) -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in (_DATA / f"{role}s").iterdir())


def find_host(name: str) -> Cpu:
    host: Cpu = _load("host", name, Cpu)
    return host


def find_target(name: str) -> Accelerator:
    target: Accelerator = _load("target", name, Accelerator)
    return target


def _load(role: Literal["host", "target"], name: str, kind: Any) -> Any:
    known = built_in(role)
    try:
        data = (
            constants(f"{role}s/{name.lower()}") if name.lower() in known else tomllib.loads(read_file(name))
        )
        return msgspec.convert(data, kind)
    except FileNotFoundError:
        choices = [*known, "another family of FPGAs"] if role == "target" else known
        raise RefusedInput(f"unknown {role} '{name}': give {', '.join(choices)} or a machine file") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise RefusedInput(f"{name} does not describe a {role}: {error}") from error

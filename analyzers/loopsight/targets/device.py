"""A part, and what the compiler builds from its family's hardware. A family is a folder of data files."""

from functools import cache
from typing import Any, Literal

import msgspec

from loopsight.targets.releases import DATA, Record, Release, read_data
from loopsight.targets.resources import Area

# fmt: off
Hardware = Literal[
    "wire", "register", "logic", "gate", "add", "compare", "select", "shift", "mux", "count_bits",
    "multiply_18", "multiply_27", "multiply_32", "multiply_64", "divide", "signed_divide", "constant_divide",
    "remainder", "signed_remainder", "remainder_of_quotient", "float_add", "float_multiply",
    "float_multiply_add", "float_dot_term", "float_compare", "float_divide", "float_sqrt", "float_sine",
    "float_exp", "float_log", "float_power", "float_round", "float_other", "to_float", "from_float",
    "resize_float", "double_add", "double_multiply", "fused_double_add", "fused_double_multiply",
    "double_compare", "double_divide", "double_sqrt", "double_round", "double_other", "channel", "barrier",
    "print",
]
# fmt: on


class OperatorCost(Record, frozen=True):
    cycles: float = 0
    logic: float = 0
    area: Area = Area()
    per_bit: float = 0
    ff_per_bit: float = 0


class Scaling(Record, frozen=True):
    by_width: frozenset[Hardware]
    fixed_carry_share: float
    divider_exponent: float
    clock_exponent: float
    constant_compare_bits: float
    most_added_shifts: int
    divider_area: dict[int, float]


class LinearArea(Record, frozen=True):
    area: Area
    per_bit: Area = Area()
    per_unit: Area = Area()


class Family(Record, frozen=True):
    key: str
    name: str
    reports: int
    projects: int
    timed: bool = False
    like: str | None = None
    last_aoc: str | None = None


class Features(Record, frozen=True):
    hard_float: bool
    prefetchers: bool
    load_caches: bool
    double_pumping: bool
    rounds_private_copies: bool
    hyper_optimised: bool


class Control(Record, frozen=True):
    dispatch: Area
    least_speculation: int


class ClockRange(Record, frozen=True):
    target_mhz: int
    usual_mhz: int
    most_mhz: int
    double_pumped_mhz: int
    low: float
    high_when_empty: float
    high_when_full: float


class Latencies(Record, frozen=True):
    board: int
    per_board_cycle: float
    per_unit: int
    most_units: int
    grows: bool
    load: int
    ordered_store: int
    store: int
    prefetching: int
    atomic: int
    constant: int
    local_load: int
    squeezed_local_load: int
    double_pumped_local_load: int
    local_store: int
    stallable: int
    without_bursts: int
    hyper_optimised_load: int = 0


class Blocks(Record, frozen=True):
    ram: list[tuple[int, int]]
    ram_in_bytes: list[tuple[int, int]]
    mlab: tuple[int, int]
    narrowest_slice_bits: int
    true_dual_port_bits: int
    ports: int
    multiplier_bits: tuple[int, int, int]
    lut_entries: int


class Interconnect(Record, frozen=True):
    tree_units: int
    tree: LinearArea
    ring: LinearArea
    description_rom: Area
    constant_cache: Area


class FifoCost(Record, frozen=True):
    most_in_registers: int
    depth_multiple: int
    alut: int
    alut_per_register: int
    ff: int
    ff_per_bit: int
    extra_registers: int
    deep_alut: int
    deep_ff_per_bit: int


class Device(Record, frozen=True, eq=False):
    name: str
    family: Family
    features: Features
    control: Control
    capacity: Area
    codes: str
    board: str
    clock: ClockRange
    blocks: Blocks
    operators: dict[Hardware, OperatorCost]
    scaling: Scaling
    lsus: dict[str, LinearArea]
    lsu_bits: int
    latency: Latencies
    interconnect: Interconnect
    fifo: FifoCost

    @property
    def on_chip_bytes(self) -> int:
        """What its RAM blocks hold together."""
        return int(self.capacity.ram * max(depth * bits for depth, bits in self.blocks.ram_in_bytes)) // 8

    def __str__(self) -> str:
        return self.name


@cache
def known_parts() -> dict[str, Any]:
    return read_data("devices/parts.toml")


@cache
def families() -> dict[str, Family]:
    rows = read_data("devices/families.toml")
    return {key: msgspec.convert(row | {"key": key}, Family) for key, row in rows.items()}


def family_of(part: str) -> Family:
    return families()[known_parts()["parts"][part]["family"]]


@cache
def load_device(part: str, back_end: Release) -> Device:
    family = family_of(part)
    table = _hardware(family, back_end) | known_parts()["parts"][part] | {"family": family}
    return msgspec.convert(table, Device, str_keys=True)


def _hardware(family: Family, back_end: Release) -> dict[str, Any]:
    """A family's own entries replace those of the family that it is like, one by one within each table."""
    table = _hardware(families()[family.like], back_end) if family.like else {}
    for file in (DATA / "devices" / family.key).iterdir():
        for key, own in read_data(f"devices/{family.key}/{file.name}", back_end).items():
            table[key] = table.get(key, {}) | own if isinstance(own, dict) else own
    return table

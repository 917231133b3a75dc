"""What one release of the vendor's compiler decides."""

from functools import cache
from typing import Literal

import msgspec

from loopsight.targets.releases import Record, Release, parse_release, read_data
from loopsight.targets.resources import Area

BlindSpot = Literal["outer-data", "triangular", "sibling-loops"]


class Compiler(Record, frozen=True):
    name: str
    release: Release
    back_end: Release
    """In aoc's numbers, as oneAPI shares its back end."""
    fast_math: bool
    register_bytes: int
    written_register_bytes: int
    automatic_unroll_size: int
    ndrange_unroll_size: int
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
    blind_spots: tuple[BlindSpot, ...]
    stores_wait_for_exit: bool
    streams: bool
    interleaves: bool
    names_write_ack: bool
    simple_loads: bool
    dispatch: Area
    mlab_depth: int
    fewest_group_copies: int
    most_group_copies: int
    most_overlapped_barriers: int
    fewest_prefetched_trips: int
    narrowest_streamed_index: int
    longest_merged_exit: int
    arbitrated_banks: int
    most_banks: int
    deepest_register_delay: int
    longest_register_wait: int
    cache_bytes: int
    constant_cache_bytes: int
    start_cycles: int
    items_in_flight: int
    sets_speculation: bool
    barrier_group_items: tuple[int, int]
    indexes_channels: bool

    def __str__(self) -> str:
        return self.name


@cache
def load_compiler(name: str) -> Compiler:
    release = parse_release(name)
    front = read_data("compilers/releases.toml", release)
    back_end = parse_release(front["back_end"]) if release[0] >= 2000 else release
    behaviour = read_data("compilers/behaviour.toml", back_end)
    return msgspec.convert(
        front | behaviour | {"name": name, "release": release, "back_end": back_end}, Compiler
    )

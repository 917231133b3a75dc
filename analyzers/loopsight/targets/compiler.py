"""What one release of the vendor's compiler decides."""

from functools import cache
from typing import Literal

import msgspec

from loopsight.targets.releases import Record, Release, parse_release, read_data

BlindSpot = Literal["outer-data", "triangular", "sibling-loops"]
CachedLoad = Literal["random", "irregular", "repeating", "counted", "reused"]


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
    cached_loads: frozenset[CachedLoad]
    caches_declared_tasks: bool
    widest_prefetch_bits: int
    prefetches_merged: bool
    blind_spots: tuple[BlindSpot, ...]
    stores_wait_for_exit: bool
    streams: bool
    interleaves: bool
    names_write_ack: bool
    print_is_aligned: bool
    print_bits: int
    dispatches_sycl_tasks: bool
    counts_mlabs: bool
    stalls_every_operator: bool
    simple_loads: bool
    mlab_depth: int
    fewest_group_copies: int
    most_group_copies: int
    least_group_stages: int
    group_stages_per_loop: int
    relaxes_outer_loops: Literal["never", "uncounted", "at-speed"]
    relaxing_mhz: int
    freely_copied_bytes: int
    private_item_copies: int
    most_overlapped_barriers: int
    fewest_prefetched_trips: int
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
def load_compiler(name: str, last_aoc: str | None = None) -> Compiler:
    """Past `last_aoc`, aoc is taken to behave as that release."""
    release = parse_release(name)
    front = read_data("compilers/releases.toml", release)
    if release[0] >= 2000:
        back_end = parse_release(front["back_end"])
    else:
        back_end = min(release, parse_release(last_aoc or name))
    behaviour = read_data("compilers/behaviour.toml", back_end)
    return msgspec.convert(
        front | behaviour | {"name": name, "release": release, "back_end": back_end}, Compiler
    )

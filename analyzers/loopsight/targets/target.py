"""What a design is compiled for, and how: device, board, release and flags."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from loopsight.ir.design import Dialect
from loopsight.settings.schema import Settings
from loopsight.targets.board import Board, find_board
from loopsight.targets.compiler import Compiler, load_compiler
from loopsight.targets.device import Device, family_of, load_device
from loopsight.targets.flags import read_flags
from loopsight.targets.releases import parse_release
from loopsight.targets.resources import Area


@dataclass(frozen=True, slots=True)
class Target:
    device: Device
    board: Board
    dialect: Dialect
    compiler: Compiler
    target_mhz: float
    """What the scheduler aims at; the fitted clock differs."""
    constant_cache_bytes: int
    reassociate: bool
    contract: bool
    interleaved: bool = True
    caching: bool = True
    profiled: bool = False
    hyper_optimised: bool = True
    """Where the family has that handshaking, and the kernel allows it."""
    least_latency: bool = False
    """Loops speculate nothing and restart at once, unless they say otherwise."""
    caches_accessors: bool = False
    """Whether read-only accessors without aliases go through the constant cache."""
    unmodelled_flags: tuple[str, ...] = ()
    economising: bool = False
    """The second attempt that some releases make at a design that does not fit."""

    def on_boards(self, scheduled_mhz: float) -> float:
        """What the fitter usually makes of a design that was scheduled for this clock."""
        return scheduled_mhz * self.device.clock.usual_mhz / self.device.clock.target_mhz

    @property
    def usual_mhz(self) -> float:
        return self.on_boards(self.target_mhz)

    @property
    def capacity(self) -> Area:
        return self.device.capacity


def make_target(settings: Settings, dialect: Dialect, release: str) -> Target:
    board = find_board(settings.board, parse_release(release))
    compiler = load_compiler(release, family_of(board.part).last_aoc)
    device, fast = load_device(board.part, compiler.back_end), dialect == "sycl" and compiler.fast_math
    asked = read_flags(settings.flags, also_for_host=dialect == "sycl")
    switches: dict[str, Any] = {"reassociate": fast, "contract": fast} | asked.switches
    return Target(
        device=device,
        board=board,
        dialect=dialect,
        compiler=compiler,
        target_mhz=asked.mhz or device.clock.target_mhz,
        constant_cache_bytes=asked.cache_bytes or compiler.constant_cache_bytes,
        unmodelled_flags=tuple(dict.fromkeys(asked.unmodelled)),
        **switches,
    )

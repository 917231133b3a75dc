"""What a design is compiled for, and how: device, board, release and flags."""

from __future__ import annotations

import re
from dataclasses import dataclass

from loopsight.ir.design import Dialect
from loopsight.settings.schema import Settings
from loopsight.targets.board import Board, find_board
from loopsight.targets.compiler import Compiler, load_compiler
from loopsight.targets.device import Device, load_device
from loopsight.targets.resources import Area

_FAST_MATH = r"fp-model[= ]fast.*|ffp-model=fast|ffast-math|cl-fast-relaxed-math"
_STRICT_MATH = r"f?fp-model[= ](?:precise|strict)|fno-fast-math"


@dataclass(frozen=True, slots=True)
class Target:
    device: Device
    board: Board
    dialect: Dialect
    compiler: Compiler
    target_mhz: float
    """What the scheduler aims at; the fitted clock differs."""
    reassociate: bool
    contract: bool
    interleaved: bool
    caching: bool
    profiled: bool
    economising: bool = False
    """The second attempt that some releases make at a design that does not fit."""

    @property
    def capacity(self) -> Area:
        return self.device.capacity


def make_target(settings: Settings, dialect: Dialect, release: str) -> Target:
    flags = [re.sub(r"^(-Xs|-+)", "", flag) for flag in settings.flags]

    def switch(on: str, off: str = r"(?!)", *, default: bool = False) -> bool:
        votes = [bool(re.fullmatch(on, flag)) for flag in flags if re.fullmatch(f"{on}|{off}", flag)]
        return votes[-1] if votes else default

    compiler = load_compiler(release)
    board = find_board(settings.board, compiler.release)
    device, fast = load_device(board.part, compiler.back_end), dialect == "sycl" and compiler.fast_math
    return Target(
        device=device,
        board=board,
        dialect=dialect,
        compiler=compiler,
        target_mhz=_requested_mhz(flags) or device.clock.target_mhz,
        reassociate=switch(f"fp-relaxed|ffp-reassociate|{_FAST_MATH}", _STRICT_MATH, default=fast),
        contract=switch(f"fpc|ffp-contract=fast|{_FAST_MATH}", f"no-fma|{_STRICT_MATH}", default=fast),
        interleaved=not switch(r"no-interleaving(?:=.*)?"),
        caching=not switch(r"(?:opt-arg=-)?nocaching"),
        profiled=switch(r"profile(?:=.*)?"),
    )


def _requested_mhz(flags: list[str]) -> float | None:
    match = re.search(r"(?:^| )(?:clock|fmax)[= ](\d+(?:\.\d+)?) ?([a-z]*)", " ".join(flags), re.IGNORECASE)
    if not match or not (number := float(match[1])):
        return None
    units = {
        "ghz": number * 1e3,
        "khz": number / 1e3,
        "hz": number / 1e6,
        "ns": 1e3 / number,
        "ps": 1e6 / number,
    }
    return units.get(match[2].lower(), number)

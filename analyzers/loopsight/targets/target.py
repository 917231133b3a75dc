"""What a design is compiled for, and how: device, board, release and flags."""

from __future__ import annotations

import re
from dataclasses import dataclass

from loopsight.ir.design import Dialect
from loopsight.settings.schema import Settings
from loopsight.targets.board import Board, find_board
from loopsight.targets.releases import Release, back_end, parse_release
from loopsight.targets.resources import Area
from loopsight.targets.tables import table

_FAST_MATH = r"fp-model[= ]fast.*|ffp-model=fast|ffast-math|cl-fast-relaxed-math"
_STRICT_MATH = r"f?fp-model[= ](?:precise|strict)|fno-fast-math"


@dataclass(frozen=True, slots=True)
class Target:
    device: str
    capacity: Area
    board: Board
    dialect: Dialect
    compiler: str
    release: Release
    """Of the back end, in aoc's numbers."""
    target_mhz: float
    """What the scheduler aims at; the fitted clock differs."""
    reassociate: bool
    contract: bool
    interleaved: bool
    caching: bool
    profiled: bool
    economising: bool = False
    """The second attempt that some releases make at a design that does not fit."""


def make_target(settings: Settings, dialect: Dialect, compiler: str) -> Target:
    flags = [re.sub(r"^(-Xs|-+)", "", flag) for flag in settings.flags]

    def switch(on: str, off: str = r"(?!)", *, default: bool = False) -> bool:
        votes = [bool(re.fullmatch(on, flag)) for flag in flags if re.fullmatch(f"{on}|{off}", flag)]
        return votes[-1] if votes else default

    release = parse_release(compiler)
    fast = dialect == "sycl" and release >= parse_release(table("releases")["fast_math"]["since"])
    device = table("boards")["device"]
    return Target(
        device=device["name"],
        capacity=Area(*device["capacity"]),
        board=find_board(settings.board, release),
        dialect=dialect,
        compiler=compiler,
        release=back_end(release),
        target_mhz=_requested_mhz(flags) or device["target_mhz"],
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

"""What the vendor compiler's flags ask for. A flag for its back end is modelled, harmless, or named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import msgspec

from loopsight.errors import RefusedInput
from loopsight.targets.releases import Record, read_data

_TAKES_VALUE = re.compile(r"(?<!\S)((?:-Xs|--?)(?:clock|fmax|fp-model|const-cache-bytes)) (?!-)")
_CLOCK = re.compile(r"(\d*\.?\d+(?:e[+-]?\d+)?|\d+\.)([a-z]*)")
_CACHE = re.compile(r"(const-cache-bytes|read-only-cache-size)=(\d{1,10})")
_PLAUSIBLE_MHZ = (1, 10_000)


class _Known(Record, frozen=True):
    harmless: str
    back_end: str
    sets: dict[str, dict[str, bool]]
    clock_units: dict[str, dict[str, float]]


@dataclass(slots=True)
class Requests:
    switches: dict[str, bool] = field(default_factory=dict)
    """By the names of `Target`'s fields."""
    mhz: float | None = None
    cache_bytes: int | None = None
    unmodelled: list[str] = field(default_factory=list)


@cache
def _known() -> _Known:
    return msgspec.convert(read_data("compilers/flags.toml"), _Known)


def read_flags(flags: Sequence[str], *, also_for_host: bool) -> Requests:
    """`also_for_host`: the line compiles host code too, so most flags are none of the back end's."""
    known, found = _known(), Requests()
    for written in _TAKES_VALUE.sub(r"\1=", " ".join(flags)).split():
        flag = re.sub(r"^(-Xs|-+|/)", "", written)
        effects = [sets for pattern, sets in known.sets.items() if re.fullmatch(pattern, flag)]
        if effects:
            found.switches |= effects[0]
        elif flag.startswith(("clock=", "fmax=")):
            found.mhz = _megahertz(written)
        elif size := _CACHE.fullmatch(flag):
            found.cache_bytes = int(size[2])
            found.switches["caches_accessors"] = size[1] == "read-only-cache-size"
        elif written.startswith("-") and not re.fullmatch(known.harmless, flag):
            is_ours = not also_for_host or written.startswith("-Xs") or re.fullmatch(known.back_end, flag)
            found.unmodelled += [written] if is_ours else []
    return found


def _megahertz(written: str) -> float:
    match = _CLOCK.fullmatch(written.partition("=")[2].lower().strip("'"))
    number, unit = (float(match[1]), match[2]) if match else (0, "")
    hertz, seconds = (_known().clock_units[kind].get(unit) for kind in ("hertz", "seconds"))
    mhz = (number * hertz if hertz else 1 / (number * seconds) if seconds and number else 0) / 1e6
    if not _PLAUSIBLE_MHZ[0] <= mhz <= _PLAUSIBLE_MHZ[1]:
        raise RefusedInput(f"`{written}` is no clock for an FPGA: give one such as 300MHz or 3.3ns")
    return round(mhz, 6)

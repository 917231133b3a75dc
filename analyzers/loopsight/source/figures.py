"""How figures are written, in every message and output. Estimates keep three digits at most."""

from collections.abc import Iterable, Sequence

_TIME_UNITS = (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0))
_BINARY_UNITS = (("B", 1.0), ("KiB", 2.0**10), ("MiB", 2.0**20), ("GiB", 2.0**30), ("TiB", 2.0**40))
_PREFIXES = (("", 1.0), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12))


def number(value: float) -> str:
    """`0.042`, `4.2`, `42`, `417`, `4,170`."""
    rounded = float(f"{value:.{2 if abs(value) < 100 else 3}g}")
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e15 else f"{rounded:g}"


def duration(seconds: float) -> str:
    """`41 ms`, `3 s`, `2.5 min`, `7 h`."""
    if seconds >= 120:
        return f"{number(seconds / 3600)} h" if seconds >= 7200 else f"{number(seconds / 60)} min"
    return _scaled(seconds, _TIME_UNITS) if seconds else "0 s"


def size(byte_count: float) -> str:
    """`512 B`, `2 MiB`."""
    return _scaled(byte_count, _BINARY_UNITS)


def rate(per_second: float, unit: str) -> str:
    """`21 GB/s` for the unit `B/s`; `1.2 TFLOP/s` for `FLOP/s`."""
    return _scaled(per_second, _PREFIXES) + unit


def bandwidth(bytes_per_second: float) -> str:
    return rate(bytes_per_second, "B/s")


def count(value: float, noun: str = "", plural: str | None = None) -> str:
    """An exact whole number, with its noun if one is given: `12,345`, `1 cycle`, `3 copies`."""
    whole = round(value)
    return f"{whole:,} {noun if whole == 1 else plural or (noun and noun + 's')}".rstrip()


def percent(share: float) -> str:
    """`92%` for 0.92. A share that is there, however small, is never shown as none."""
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:,.0%}"


def factor(ratio: float) -> str:
    """`1.4x`, `11x`."""
    return f"{number(float(f'{ratio:.2g}'))}x"


def resource_name(resource: str) -> str:
    """`ALUTs` for `alut`, as the vendor's report heads its columns."""
    return f"{resource.upper()}s"


def listing(items: Sequence[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)


def quoted(names: Iterable[object], conjunction: str = "and") -> str:
    """A listing of names from the code, each in backticks."""
    return listing([f"`{name}`" for name in names], conjunction)


def cycles(value: float) -> str:
    """`1 cycle`, `1.2 cycles`."""
    return mean_count(value, "cycle")


def mean_count(value: float, noun: str) -> str:
    """As `number`, with its noun."""
    return f"{number(value)} {noun}{'s' * (number(value) != '1')}"


def _scaled(value: float, units: Sequence[tuple[str, float]]) -> str:
    name, scale = next((unit for unit in reversed(units) if abs(value) >= 0.9995 * unit[1]), units[0])
    return f"{number(value / scale)} {name}"

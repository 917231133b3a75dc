"""Figures as users read them: two or three digits, with a unit."""

from collections.abc import Sequence


def number_text(value: float) -> str:
    """Two significant digits below 100, whole numbers from there."""
    return f"{value:,.0f}" if abs(value) >= 10 else f"{float(f'{value:.2g}'):g}"


def count_text(count: float) -> str:
    return f"{count:,.0f}" if 10 <= count < 1e12 else f"{count:.3g}"


def seconds_text(seconds: float) -> str:
    return _scaled(seconds, ((3600, "h"), (1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")))


def bytes_text(count: float) -> str:
    return _scaled(count, ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")))


def rate_text(bytes_per_second: float) -> str:
    return f"{bytes_text(bytes_per_second)}/s"


def _scaled(value: float, units: Sequence[tuple[float, str]]) -> str:
    scale, unit = next((pair for pair in units if value >= pair[0] * 0.9995), units[-1])
    return f"{number_text(value / scale)} {unit}"

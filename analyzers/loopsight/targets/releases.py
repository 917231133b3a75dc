"""Compiler releases, and data that differs between them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

from loopsight.errors import RefusedInput
from loopsight.targets.tables import table

Release = tuple[int, int]
T = TypeVar("T")


@cache
def parse_release(text: str) -> Release:
    match = re.match(r"(\d{2}|20\d{2})(?:\.(\d+)|$)", text)
    if not match:
        raise RefusedInput(f"unknown compiler '{text}': give 16.1 to 22.4 (aoc) or 2021.1 to 2025.0 (oneAPI)")
    return int(match[1]), int(match[2] or 0)


def is_oneapi(release: Release) -> bool:
    return release[0] >= 2000


def in_release(by_first_release: Mapping[str, T], release: Release) -> T:
    """The entry in force in `release`; the oldest for a release before all of them."""
    reached = [key for key in by_first_release if parse_release(key) <= release]
    return by_first_release[max(reached, key=parse_release) if reached else next(iter(by_first_release))]


def back_end(release: Release) -> Release:
    """oneAPI shares aoc's back end, so behaviour is keyed by aoc's numbers."""
    return (
        parse_release(in_release(table("releases")["back_end"], release)) if is_oneapi(release) else release
    )

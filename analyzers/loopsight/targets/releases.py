"""Compiler releases, and the data files as they stand in one of them."""

import re
import tomllib
from functools import cache, reduce
from importlib import resources
from operator import or_
from typing import Any

import msgspec

from loopsight.errors import RefusedInput

Release = tuple[int, int]
DATA = resources.files("loopsight.targets") / "data"


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a data file, which gives the unit and source of each field."""


@cache
def parse_release(text: str) -> Release:
    match = re.match(r"(\d{2}|20\d{2})(?:\.(\d+)|$)", text)
    if not match:
        raise RefusedInput(f"unknown compiler '{text}': give 16.1 to 22.4 (aoc) or 2021.1 to 2025.0 (oneAPI)")
    return int(match[1]), int(match[2] or 0)


def read_data(path: str, release: Release | None = None) -> dict[str, Any]:
    """A file of `data/`, with the entries in force in `release`."""
    table = tomllib.loads((DATA / path).read_text("utf-8"))
    return in_release(table, release) if release else table


def in_release(value: Any, release: Release) -> Any:
    """A table keyed by releases lists what changed in each. Its first entry also holds for earlier ones."""
    if not isinstance(value, dict):
        return value
    if not (value and all(re.fullmatch(r"\d+\.\d", key) for key in value)):
        return {key: in_release(entry, release) for key, entry in value.items()}
    reached = [
        entry for at, (key, entry) in enumerate(value.items()) if not at or parse_release(key) <= release
    ]
    return reduce(or_, reached) if isinstance(reached[0], dict) else reached[-1]

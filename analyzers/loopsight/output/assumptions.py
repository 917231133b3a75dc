"""What an estimate rests on, and where each part of that came from."""

import os.path
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from loopsight.analysis import Analysis
from loopsight.settings.layers import Entry
from loopsight.settings.resolve import Resolved
from loopsight.settings.schema import OPTION_BY_KEY, Settings


class Assumption(NamedTuple):
    name: str
    value: str
    origin: str

    def __str__(self) -> str:
        return f"{self.name} {self.value} ({self.origin})"


def assumptions(analysis: Analysis, resolved: Resolved) -> list[Assumption]:
    found = list(given_settings(resolved))
    if analysis.settings.compiler is None:
        found.insert(
            1,
            Assumption(
                "compiler", analysis.design.compiler, "none is set, so the newest that accepts this code"
            ),
        )
    device = analysis.estimate.target.device
    if not device.family.timed:
        basis = f"calibrated on {device.family.reports} vendor reports of {device.family.projects} projects"
        found.insert(1, Assumption("device", str(device), f"{basis}; no board has confirmed its times"))
    return found


def given_settings(resolved: Resolved) -> Iterator[Assumption]:
    """The board first, then every setting that is in force. Overridden values are left out."""
    yield Assumption("board", resolved.settings.board, next(iter(resolved.origins("board")), "the default"))
    for key, option in OPTION_BY_KEY.items():
        entries = [entry for entry in resolved.entries if entry.key == key and key != "board"]
        if key == "unresolved":
            continue  # each is a finding
        if option.kind.shape == "table":
            latest = {
                name: (f"no {name}" if value is None else f"{name}={value}", entry.origin)
                for entry in entries
                for name, value in entry.value
            }
            for origin in dict.fromkeys(origin for _, origin in latest.values()):
                yield Assumption(key, " ".join(text for text, at in latest.values() if at == origin), origin)
        else:
            for entry in entries[-1:] if option.kind.shape == "single" else entries:
                if entry.value != getattr(Settings(), option.field):
                    yield Assumption(key, _text(entry), entry.origin)


def shown_path(path: str) -> str:
    """Relative to the working folder, if it lies within."""
    with suppress(ValueError):  # on another drive
        if path and not (relative := os.path.relpath(path)).startswith(".."):
            return relative
    return path


def _text(entry: Entry) -> str:
    if entry.key.startswith(("include-", "host-")):
        return " ".join(map(shown_path, entry.value))
    if entry.value is True:
        return "on"
    if isinstance(entry.value, tuple):
        return ("," if entry.key.endswith("-size") else " ").join(map(str, entry.value))
    return f"{entry.value:g}" if isinstance(entry.value, float) else str(entry.value)

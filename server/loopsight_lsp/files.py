"""The files as the editor sees them, with a record of which an analysis looked at."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from loopsight.settings.resolve import read_settings_file
from loopsight.source.files import FileReader, read_file

Stamp = str | tuple[int, int] | None
"""An open file's text; or a saved file's time and size; or None for a missing file."""


def stamp_of(path: str, open_texts: Mapping[str, str]) -> Stamp:
    if path in open_texts:
        return open_texts[path]
    try:
        status = os.stat(path)  # noqa: PTH116  # pathlib doubles the cost, at every keystroke
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def has_changed(stamps: Mapping[str, Stamp], open_texts: Mapping[str, str]) -> bool:
    return any(stamp_of(path, open_texts) != stamp for path, stamp in stamps.items())


@dataclass(frozen=True)
class Files:
    open_texts: Mapping[str, str]
    stamps: dict[str, Stamp] = field(default_factory=dict)
    """Missing files too, as creating one may change the result."""

    def read(self, path: str) -> str:
        return self._read(path, read_file)

    def read_settings(self, path: str) -> str:
        return self._read(path, read_settings_file)

    def watch(self, path: str) -> Stamp:
        return self.stamps.setdefault(path, stamp_of(path, self.open_texts))

    def _read(self, path: str, from_disk: FileReader) -> str:
        stamp = self.watch(path)
        return stamp if isinstance(stamp, str) else from_disk(path)

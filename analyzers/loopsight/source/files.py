"""Reading source files so that the same bytes can be written back."""

import os.path
import stat
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_FILE_BYTES

FileReader = Callable[[str], str]
"""Gives a path's text, or raises `OSError` or `RefusedInput`. Editors supply unsaved text through one."""


def read_file(path: str, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The file's text, with line ends and any byte-order mark kept; `encode` restores its bytes."""
    file = Path(path)
    status = file.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RefusedInput(f"{path} is not a regular file")
    if status.st_size > max_bytes:
        raise RefusedInput(f"{path} has {status.st_size:,} bytes; the limit is {max_bytes:,}")
    return file.read_bytes().decode("utf-8", "surrogateescape")


def reader_of(texts: Mapping[str, str]) -> FileReader:
    """Reads these texts, and nothing from disk."""

    def read(path: str) -> str:
        if path not in texts:
            raise FileNotFoundError(path)
        return texts[path]

    return read


def normal_path(path: str | PurePath) -> str:
    """One spelling for each file. On Windows that is the disk's own case, with a capital drive letter."""
    drive, rest = os.path.splitdrive(os.path.normpath(path))
    if not drive:
        return rest
    stored, spelt = os.path.realpath(drive + rest), drive.upper() + rest
    return stored if os.path.normcase(stored) == os.path.normcase(spelt) else spelt


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(text: str) -> str:
    """Text that is safe to show: bytes that were not UTF-8 become `?`, one for one."""
    return text.encode("utf-8", "replace").decode()

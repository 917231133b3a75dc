"""What a build file says about how kernels are compiled."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.source.files import read_file
from loopsight.source.lines import plain_lines

UNKNOWN = "\x01"
"""Stands in a value for whatever only running the build would tell."""

NOT_HARDWARE = re.compile(r"emulat|simulat|[_.-](?:emu|sim)\b|\bemu_|xilinx|vitis", re.IGNORECASE)
MAX_STEPS = 200_000
STEPS_PER_FILE = 200
MAX_VALUE_CHARACTERS = 20_000
MAX_DEPTH = 20


@dataclass
class Build:
    words: list[str] = field(default_factory=list)
    """The compiler's flags. Paths start from the build file's folder."""
    headers: dict[str, str] = field(default_factory=dict)
    """The text of the headers that it generates, by name."""


def text_of(path: Path) -> str:
    """A build may name files that are missing until it runs."""
    try:
        return plain_lines(read_file(str(path)))
    except (OSError, RefusedInput, ValueError):
        return ""

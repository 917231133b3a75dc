"""Puts edited texts on disk, or shows how they differ."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.fixes.fix import lines_of
from loopsight.source.files import encode, read_file


def write_changes(before: Mapping[str, str], after: Mapping[str, str]) -> None:
    """Each file is replaced in one step, and none is unless all still hold the text that was analysed."""
    changed = {path: Path(path).resolve() for path in after if after[path] != before[path]}
    written: dict[Path, Path] = {}
    try:
        for path, target in changed.items():
            if not os.access(target, os.W_OK):
                raise RefusedInput(f"{path} is read-only; nothing was changed")
            with tempfile.NamedTemporaryFile(
                dir=target.parent, prefix=f".{target.name}.", delete=False
            ) as file:
                written[target] = Path(file.name)
                file.write(encode(after[path]))
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(target, file.name)
        for path in changed:
            if read_file(path) != before[path]:
                raise RefusedInput(f"{path} changed while it was being analysed; nothing was changed")
        for target, temporary in written.items():
            temporary.replace(target)
    finally:
        for temporary in written.values():
            temporary.unlink(missing_ok=True)


def unified_diff(before: Mapping[str, str], after: Mapping[str, str]) -> bytes:
    """In the files' own bytes, so that `patch` can apply it."""
    lines = (
        line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"
        for path in sorted(after)
        for line in difflib.unified_diff(lines_of(before[path]), lines_of(after[path]), path, path)
    )
    return encode("".join(lines))

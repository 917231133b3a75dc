"""Puts edited texts on disk, or shows how they differ."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.fixes.fix import lines_of
from loopsight.source.files import encode, read_file


def write_changes(before: Mapping[str, str], after: Mapping[str, str]) -> None:
    """Each file is replaced in one step, and none is unless all still hold the text that was analysed."""
    changed = {path: Path(path).resolve() for path in after if after[path] != before[path]}
    with ExitStack() as cleanup:
        drafts = {}
        for path, target in changed.items():
            if not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
                raise RefusedInput(f"{path} is read-only; nothing was changed")
            try:
                drafts[target] = _write_beside(target, encode(after[path]), cleanup)
            except OSError as error:
                raise RefusedInput(f"{path}: {error.strerror}; nothing was changed") from error
        for path in changed:
            if read_file(path) != before[path]:
                raise RefusedInput(f"{path} changed while it was being analysed; nothing was changed")
        for target, draft in drafts.items():
            draft.replace(target)


def _write_beside(target: Path, content: bytes, cleanup: ExitStack) -> Path:
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".loopsight-", delete=False) as file:
        draft = Path(file.name)
        cleanup.callback(draft.unlink, missing_ok=True)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    status = target.stat()
    # Only root may give a file away, and Windows has no such owners.
    with suppress(PermissionError, AttributeError):
        os.chown(draft, status.st_uid, status.st_gid)
    shutil.copymode(target, draft)
    return draft


def unified_diff(before: Mapping[str, str], after: Mapping[str, str]) -> bytes:
    """In the files' own bytes, so that `patch` can apply it."""
    lines = (
        line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"
        for path in sorted(after)
        for line in difflib.unified_diff(lines_of(before[path]), lines_of(after[path]), path, path)
    )
    return encode("".join(lines))

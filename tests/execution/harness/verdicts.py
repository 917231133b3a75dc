"""Whether Intel's emulator builds an OpenCL program."""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from execution.harness.tools import ToolFailed, run_with_pyopencl

_BATCH = 25


def refusals(programs, cache=None):
    """For each source and its options, the errors of its build. `cache` is a folder that keeps them."""
    with TemporaryDirectory() as scratch:
        folder = Path(cache or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        kept = [folder / hashlib.sha1(json.dumps(each).encode()).hexdigest() for each in programs]
        new = list(
            {path: each for path, each in zip(kept, programs, strict=True) if not path.exists()}.items()
        )
        for start in range(0, len(new), _BATCH):
            _build(new[start : start + _BATCH], Path(scratch))
        return [json.loads(path.read_text()) for path in kept]


def _build(batch, scratch):
    (scratch / "programs.json").write_text(json.dumps([program for _, program in batch]))
    try:
        printed = run_with_pyopencl(Path(__file__).with_name("build.py"), scratch)
    except ToolFailed as failure:
        if "ended with -" not in str(failure):
            raise
        if len(batch) == 1:  # The emulator crashed, which is no verdict.
            batch[0][0].write_text("null")
        for each in batch if len(batch) > 1 else ():
            _build([each], scratch)
        return
    lines = [line for line in printed.splitlines() if line.startswith("[")]
    for (path, _), line in zip(batch, lines, strict=True):
        path.write_text(line)

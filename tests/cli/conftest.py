from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from loopsight.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def loopsight(tmp_path, monkeypatch, capsys):
    """Writes `files` to an empty working folder, then runs a command there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(*words, files=None):
        for name, content in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return Result(main(words), *capsys.readouterr())

    return run

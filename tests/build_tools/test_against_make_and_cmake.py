"""The macros that `init` is held to are those that the real tools give."""

import json
import os
import shlex
import subprocess

import pytest

from build_forms import CMAKE, MAKE, write


def macros(words):
    joined = "\0".join(words).replace("-D\0", "-D").split("\0")
    return sorted({word[2:].partition("=")[0]: word[2:] for word in joined if word.startswith("-D")}.values())


@pytest.mark.parametrize("name", MAKE)
def test_make(tmp_path, name):
    text, expected = MAKE[name]
    write(tmp_path, "Makefile", text)
    (tools := tmp_path / "tools").mkdir()
    for program, body in {"aoc": f'printf "%s\\n" "$@" "" >> {tmp_path}/calls', "time": '"$@"'}.items():
        (tools / program).write_text(f"#!/bin/sh\n{body}\n")
        (tools / program).chmod(0o755)
    subprocess.run(["make"], cwd=tmp_path, env={"PATH": f"{tools}:{os.environ['PATH']}"}, check=True)
    calls = [call.split("\n") for call in (tmp_path / "calls").read_text().split("\n\n")]
    assert [macros(words) for words in calls if "k.cl" in words] == [shlex.split(expected)]


@pytest.mark.parametrize("name", CMAKE)
def test_cmake(tmp_path, name):
    text, expected = CMAKE[name]
    write(tmp_path, "CMakeLists.txt", text)
    subprocess.run(["cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"], cwd=tmp_path, check=True)
    rows = json.loads((tmp_path / "build/compile_commands.json").read_text())
    found = [macros(shlex.split(row["command"])) for row in rows if row["file"].endswith("k.cpp")]
    assert found == [shlex.split(expected)]

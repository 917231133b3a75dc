"""Command lines and compilation databases as the tools write them."""

import json
import ntpath
import os.path
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopsight.analysis import analyse
from loopsight.settings.compiler_flags import read_command_line
from loopsight.settings.resolve import settings_for
from loopsight.settings.shell_words import split_words
from loopsight.source.files import normal_path


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("ab \\\"'$()=;", min_size=1), max_size=4))
def test_words_survive_a_shells_quoting(words):
    escaped = (
        "".join(each if each.isalnum() or each == "=" else f"\\{each}" for each in word) for word in words
    )
    assert split_words(shlex.join(words)) == split_words(" ".join(escaped)) == words


def test_words_of_windows():
    line = r"""icx-cl.exe /IC:\Users\O'Neil\ "/IC:\a b" /DS=\"x\" \\host\k.cpp"""
    assert split_words(line) == [
        "icx-cl.exe",
        "/IC:\\Users\\O'Neil\\",
        r"/IC:\a b",
        '/DS="x"',
        r"\\host\k.cpp",
    ]


@pytest.mark.parametrize(
    ("line", "part", "expected"),
    [
        ("/DA /D B=2 /DC#3 /UA /Data/k.cl /Users/k.cpp", "defines", {"A": None, "B": "2", "C": "3"}),
        (
            "-Wp,-DA=1 --define-macro=B -Xclang -DC /clang:-DD -DE=k.h",
            "defines",
            dict.fromkeys("ABCD", "1") | {"E": "k.h"},
        ),
        ("/Ia /I b -external:Ic -idirafter d -isystem e /Input/k.cl", "include_dirs", list("abcde")),
        (
            "-include a.h --include=b.h /FIc.h -Xclang -include -Xclang d.h -include-pch x",
            "include_files",
            ["a.h", "b.h", "c.h", "d.h"],
        ),
        (
            "/fp:precise /Xsclock=2ns -seed 3 -MT x -Xlinker -z",
            "flags",
            ["-fp-model=precise", "-Xsclock=2ns", "-seed=3"],
        ),
        ("-Xsboard=pac_a10 -Xsboard-package=/opt/intel_a10gx_pac", "board", "pac_a10"),
        ("-Xstarget=intel_a10gx_pac", "board", "pac_a10"),
        ("-board-package=/opt/board/a10_ref/", "board", "a10gx"),
        (r"-Xstarget=C:\bsp\intel_s10sx_pac:pac_s10_usm", "board", "pac_s10_usm"),
        ("-Xstarget=/home/a10gx/bsp:de10", "board", "de10"),
        ("-Xsycl-target-backend=spir64_fpga '-board=x -v' -target x86_64 -list-boards", "board", "x"),
        ("--board -DA -Xstarget= k.cl", "board", None),
    ],
)
def test_spellings(line, part, expected):
    assert getattr(read_command_line(split_words(line)), part) == expected


def resolve(folder, *commands, source="k.cl", **row):
    (folder / source).parent.mkdir(exist_ok=True)
    (folder / source).write_text("kernel void k(global int *y) { for (int i = 0; i < N; i++) y[i] = i; }")
    rows = [{"directory": ".", "file": source, "command": command} | row for command in commands]
    (folder / "compile_commands.json").write_text(json.dumps(rows))
    return settings_for(str(folder / source))


def test_response_files_and_forced_headers_are_read(tmp_path):
    (tmp_path / "inc").mkdir()
    for name, text in {
        "a.rsp": "-I inc\r\n@b.rsp",
        "b.rsp": '-include "n.h"',
        "inc/n.h": "#define N 48",
    }.items():
        (tmp_path / name).write_text(text)
    analysis = analyse([str(tmp_path / "k.cl")], resolve(tmp_path, "aoc @a.rsp k.cl").settings)
    assert (analysis.timing.kernels[0].loops[0].trips, analysis.complete) == (48, True)


@pytest.mark.parametrize("flags", ["@absent.rsp", "@loop.rsp", "-include absent.h"])
def test_one_that_cannot_be_read_is_a_warning(tmp_path, flags):
    (tmp_path / "loop.rsp").write_text("@loop.rsp @loop.rsp")
    analysis = analyse([str(tmp_path / "k.cl")], resolve(tmp_path, f"aoc -DN=4 {flags} k.cl").settings)
    (finding,) = analysis.findings
    assert finding.severity == "warning" and flags.split()[-1] in finding.message


@pytest.mark.parametrize(
    "other", ["-Xssimulation", "-march=simulator", "-DFPGA_EMULATOR", "/DFPGA_SIMULATOR=1"]
)
def test_hardware_wins_whatever_its_paths_say(tmp_path, other):
    commands = f"icpx {other} -DN=8", "icpx -I/EMULATOR -DFPGA_EMULATOR=0 -DN=64"
    assert dict(resolve(tmp_path, *commands).settings.defines)["N"] == "64"
    assert "only the" in resolve(tmp_path, commands[0]).origins("defines")[0]


@pytest.mark.parametrize("old", ["/else/where", "D:\\else\\where"])
def test_a_database_from_another_folder_is_moved(tmp_path, old):
    row = {"directory": f"{old}/build", "file": f"{old}/src/k.cl"}
    resolved = resolve(tmp_path, f"aoc -I{old}/a -I../b", source="src/k.cl", **row)
    assert resolved.settings.include_dirs == (str(tmp_path / "a"), str(tmp_path / "b"))
    assert "another folder" in resolved.origins("include-dirs")[0]
    assert settings_for(str(tmp_path / "src/k.h")).settings == resolved.settings
    (tmp_path / "k.cl").touch()
    assert settings_for(str(tmp_path / "k.cl")).settings.include_dirs == ()


def test_a_command_that_cannot_be_placed_is_named(tmp_path):
    resolved = resolve(tmp_path, "aoc -DN=4", source="src/k.cl", directory="/else", file="/else/device/k.cl")
    assert (resolved.settings.defines, [*dict(resolved.settings.unresolved)]) == (
        (),
        ["compile_commands.json"],
    )


def test_a_symbolic_link_spells_the_same_file(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    assert resolve(tmp_path / "real", "aoc -DN=4", directory=str(tmp_path / "link")).origins("defines") == [
        "compile_commands.json"
    ]


def test_a_later_layer_takes_a_macro_back(tmp_path):
    resolve(tmp_path, "aoc -DN=4 -DM")
    assert settings_for(str(tmp_path / "k.cl"), {"flags": "-UM"}).settings.defines == (("N", "4"),)


def test_the_board_has_its_macro(tmp_path):
    (path := tmp_path / "k.cl").write_text(
        "#ifdef AOCL_BOARD_pac_a10\nkernel void k(global int *y) {}\n#endif"
    )
    boards = [settings_for(str(path), {"board": name}).settings for name in ("pac_a10", "a10gx")]
    assert [len(analyse([str(path)], each).design.kernels) for each in boards] == [1, 0]


def test_a_file_has_one_spelling_on_windows(monkeypatch):
    with monkeypatch.context() as windows:
        for name in ("normpath", "normcase", "splitdrive"):
            windows.setattr(os.path, name, getattr(ntpath, name))
        windows.setattr(os.path, "realpath", lambda _: r"C:\P\Inc\h.h")
        found = {normal_path(path) for path in (r"c:\P\Inc\h.h", "C:/p/src/../inc/H.h")}
    assert found == {r"C:\P\Inc\h.h"}

"""Builds many programs as one with g++ and its sanitizers, and runs each in a process of its own."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

SHIM = Path(__file__).with_name("shim.hpp")
GUARDED = "an #error stops this build"
_CHECKS = ["-fsanitize=address,bounds", "-fsanitize-undefined-trap-on-error"]
_TRACES = ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"]
_IVDEP = r"#pragma ivdep\b(?P<words>[^\r\n]*)|\[\[intel::ivdep(?:\((?P<listed>[^)]*)\))?\]\]"
_BEFORE_LOOP = re.compile(
    rf"((?:(?:{_IVDEP}|#pragma[^\r\n]*|\[\[intel::[^\]]*\]\]|//[^\r\n]*)\s*)+)(for\s*\([^;]*;)"
)


@dataclass(frozen=True)
class Unit:
    """A program with a `main`, under these macros, and the command lines to run it with."""

    text: str
    defines: tuple[tuple[str, str], ...]
    commands: tuple[tuple[str, ...], ...]
    traced: bool = False
    """Whether its `ivdep`s are checked, in place of its bounds."""


def run_all(units, folder):
    """For each unit, what each command line prints; or one string that says why it was not built."""
    results = {}
    for traced in (False, True):
        own = [unit for unit in dict.fromkeys(units) if unit.traced == traced]
        while own and (errors := _build(own, folder, traced)):
            results |= errors
            own = [unit for unit in own if unit not in errors]
        if own:
            options = {"ASAN_OPTIONS": "detect_leaks=0:symbolize=0:print_summary=0:quarantine_size_mb=1"}
            done = subprocess.run(
                [folder / "all"], capture_output=True, text=True, errors="replace", env=os.environ | options
            )
            for at, output in re.findall(r"(?ms)^== (\d+)\n(.*?)(?=^== |\Z)", done.stdout):
                results.setdefault(own[int(at)], []).append(output)
    return results


def joined(units):
    """Each in a namespace, and a `main` that gives each command line to `shim::run`."""
    parts, calls = [], []
    for at, unit in enumerate(units):
        text = re.sub(r"#\s*include.*", "", _instrumented(unit.text) if unit.traced else unit.text)
        text = re.sub(
            r"\[\[[^\]]*reqd_work_group_size\(([^)]*)\)[^\]]*\]\]([^{]*\{)",
            r"\2 shim::require_group({\1});",
            text,
        )
        names = {*re.findall(r"#\s*define\s+(\w+)", text), *(name for name, _ in unit.defines)}
        parts += [f"#define {name} {value}" for name, value in unit.defines]
        parts += [
            f'#line 1 "unit{at}"',
            f"namespace unit{at} {{",
            text,
            "}",
            *(f"#undef {name}" for name in names),
        ]
        words = (", ".join(f'"{word}"' for word in ("program", *each)) for each in unit.commands)
        calls += [f'shim::run("{at}", unit{at}::main, {{{each}}});' for each in words]
    return "\n".join([*parts, '#line 1 "main"', "int main() {", *calls, "}"])


def _build(units, folder, traced):
    (folder / "all.cpp").write_text(f'#include "{SHIM}"\n{joined(units)}')
    flags = ["-std=c++17", "-w", "-fwrapv", "-fmax-errors=0", *(_TRACES if traced else _CHECKS)]
    done = subprocess.run(["g++", *flags, "-c", "all.cpp"], cwd=folder, capture_output=True, text=True)
    errors = {}
    for at, message in re.findall(r"(?m)^unit(\d+):[\d:]+ +((?:error:|required from).*)", done.stderr):
        unit = units[int(at)]
        errors[unit] = GUARDED if "#error" in message else errors.get(unit, message)
    assert errors or not done.returncode, done.stderr
    if not errors:
        subprocess.run(["g++", "all.o", "-o", "all", *(() if traced else _CHECKS)], cwd=folder, check=True)
    return errors


def _instrumented(text):
    """Puts a `shim::Ivdep` around each loop that has an `ivdep`."""

    def around(loop):
        scopes, steps = "", ""
        for at, found in enumerate(re.finditer(_IVDEP, loop[1])):
            words = found["words"] or ""
            listed = re.findall(r"(?:safelen|array)\(([^)]*)\)", words) or (found["listed"] or "").split(",")
            safelen = next((each for each in listed if re.match(r"\s*[\dA-Z]", each)), "0")
            array = next((each for each in listed if re.match(r"\s*[a-z]", each)), None)
            made = f"shim::over({array}, {safelen})" if array else f"shim::everything({safelen})"
            scopes += f"if (shim::Ivdep ivdep{at} = {made}; false) {{}} else "
            steps += f" ivdep{at}.next(),"
        return f"\n{scopes}{loop[loop.re.groups]}{steps}" if scopes else loop[0]

    return _BEFORE_LOOP.sub(around, text)

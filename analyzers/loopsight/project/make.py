"""Reads a Makefile's variables and conditions, to find the flags of its aoc or icpx commands."""

import re
from contextlib import suppress
from pathlib import Path

from loopsight.project.build import (
    MAX_DEPTH,
    MAX_STEPS,
    MAX_VALUE_CHARACTERS,
    NOT_HARDWARE,
    STEPS_PER_FILE,
    UNKNOWN,
    Build,
    text_of,
)
from loopsight.settings.values import split_words

_ASSIGNMENT = re.compile(r"(?:([^=:]+):\s*)??(?:(?:export|override)\s+)?([\w.-]+)\s*(\?=|\+=|:{0,2}=)\s*(.*)")
_CONDITION = re.compile(r"(else\s+)?(ifn?eq|ifn?def)\b\s*(.*)")
_REFERENCE = re.compile(r"\$(?:[({]([^$(){}]*)[)}]|[^({])")
_COMPILER = re.compile(r"(?:^|[\s/@;&-])(?:aoc|icpx|dpcpp)(?:\.exe)?\s(.*)")
# A Makefile that serves several vendors waits for one of these on the command line.
_INTEL_SWITCH = re.compile(r"(?:USE_)?(?:INTEL_?FPGA|ALTERA(?:_?FPGA)?|FPGA)")


def read_makefile(path: Path) -> Build:
    reader = _Reader(path.parent)
    reader.read(path, 0)
    return Build(reader.flags())


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._variables = {"CURDIR": str(folder), "PWD": str(folder)}
        self._recipes: list[str] = []
        self._for_targets: list[tuple[str, str]] = []
        self._steps = 0

    def flags(self) -> list[str]:
        """Those of the hardware commands, with the sizes that any single target adds."""
        for name, value in self._for_targets:
            sizes = [word for word in self._expand(value).split() if re.match(r"-D\w+=", word)]
            self._variables[name] = " ".join([self._variables.get(name, ""), *sizes])
        commands = [match[1] for recipe in self._recipes if (match := _COMPILER.search(self._expand(recipe)))]
        words: list[str] = []
        for command in reversed([each for each in commands if not NOT_HARDWARE.search(each)] or commands):
            with suppress(ValueError):
                words += split_words(command)
        return words

    def read(self, path: Path, depth: int) -> None:
        arms: list[bool | None] = []  # for each open condition: taken, not yet, or None once past
        self._steps += STEPS_PER_FILE
        for line in re.sub(r"\\\n\s*", " ", text_of(path)).split("\n"):
            self._steps += 1
            if self._steps > MAX_STEPS:
                return
            text = line.partition("#")[0].strip()
            condition = _CONDITION.fullmatch(text)
            if condition and not condition[1]:
                arms.append(self._holds(condition[2], condition[3]) if all(arms) else None)
            elif (condition or text == "else") and arms:
                taken = not condition or self._holds(condition[2], condition[3])
                arms[-1] = taken if arms[-1] is False else None
            elif text == "endif":
                del arms[-1:]
            elif all(arms):
                self._statement(text, line.startswith("\t"), depth)

    def _statement(self, text: str, indented: bool, depth: int) -> None:
        if assignment := _ASSIGNMENT.fullmatch(text[:MAX_VALUE_CHARACTERS]):
            self._assign(*assignment.groups())
        elif (included := re.match(r"-?include\s+(.*)", text)) and depth < MAX_DEPTH:
            for name in self._expand(included[1]).split():
                self.read(self._folder / name, depth + 1)
        elif indented:
            self._recipes.append(text)

    def _assign(self, target: str | None, name: str, operator: str, value: str) -> None:
        if target:
            self._for_targets.append((name, value))
        elif operator == "+=":
            self._variables[name] = f"{self._variables.get(name, '')} {value}"[:MAX_VALUE_CHARACTERS]
        elif operator != "?=" or name not in self._variables:
            self._variables[name] = self._expand(value) if ":" in operator else value

    def _holds(self, test: str, operands: str) -> bool:
        if test.endswith("def"):
            return bool(self._value(operands)) == (test == "ifdef")
        sides = re.fullmatch(r"""\((.*?),(.*)\)|["'](.*?)["']\s+["'](.*)["']""", self._expand(operands))
        left, right = (
            (side.strip() for side in sides.groups() if side is not None) if sides else ("", UNKNOWN)
        )
        return (left == right) == (test == "ifeq")

    def _value(self, name: str) -> str:
        return self._variables.get(name, "1" if _INTEL_SWITCH.fullmatch(name) else "")

    def _expand(self, text: str) -> str:
        """Innermost references first, until none is left."""
        for _ in range(MAX_DEPTH):
            if "$" not in text:
                return text
            text = _REFERENCE.sub(self._replace, text)[:MAX_VALUE_CHARACTERS]
        return text.replace("$", UNKNOWN)

    def _replace(self, reference: re.Match[str]) -> str:
        self._steps += 1
        if reference[1] is None or self._steps > MAX_STEPS:
            return UNKNOWN
        function, _, arguments = reference[1].partition(" ")
        first, _, rest = arguments.partition(",")
        match function:
            case _ if not arguments:
                # What the Makefile never sets comes from the environment: often the toolchain's own folder.
                return self._value(function)
            case "shell" if arguments.strip() == "pwd":
                return str(self._folder)
            case "strip" | "abspath" | "realpath":
                return arguments.strip()
            case "findstring":
                return first if first in rest else ""
            case "addprefix":
                return " ".join(first.strip() + word for word in rest.split()[:100])
        return UNKNOWN

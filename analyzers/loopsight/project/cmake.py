"""Reads CMake files as if configuring for an Arria 10, to find the flags of the hardware targets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loopsight.preprocessor.conditions import evaluate
from loopsight.preprocessor.tokens import split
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
from loopsight.project.cmake_conditions import holds, is_true
from loopsight.settings.values import split_words

Command = tuple[str, list[str]]
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_WORD_OR_COMMENT = re.compile(rf'#[^\n]*|[()]|(?:{_QUOTED}|[^\s()#"\\]|\\.)++', re.DOTALL)
_REFERENCE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_WITH_FLAGS = re.compile(
    r"add_(?:definitions|(?:compile|link)_options)|target_(?:compile_options|link_\w+)|set_target_properties"
)
_PRESET = {"UNIX": "1", "FPGA_DEVICE": "Arria10"}
_BUILD_FOLDER = f"{UNKNOWN}build"


def read_cmake(path: Path) -> Build:
    reader = _Reader(path.parent)
    reader.read(path, 0)
    reader.add_flags([reader.variables.get("CMAKE_CXX_FLAGS", "")])
    return reader.build


def _commands(text: str) -> Iterator[Command]:
    name, depth = "", 0
    words: list[str] = []
    for word in _WORD_OR_COMMENT.findall(text):
        if word[0] == "#":
            continue
        depth = max(depth + (word == "(") - (word == ")"), 0)
        if depth:
            words.append(word)
        elif word == ")":
            yield name, words[1:]
        else:
            name, words = word.lower(), []


class _Reader:
    """The body of a function or loop is read once, where it stands."""

    def __init__(self, folder: Path) -> None:
        self.build = Build()
        self.variables = _PRESET | dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(folder))
        self.variables |= dict.fromkeys(("CMAKE_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR"), _BUILD_FOLDER)
        self._folder = folder
        self._steps = 0

    def read(self, path: Path, depth: int) -> None:
        arms: list[bool | None] = []  # for each open `if`: taken, not yet, or None once past
        self._steps += STEPS_PER_FILE
        for name, words in _commands(text_of(path) if depth < MAX_DEPTH else ""):
            self._steps += 1 + len(words)
            if self._steps > MAX_STEPS:
                return
            self.variables["CMAKE_CURRENT_SOURCE_DIR"] = str(self._folder)
            self.variables["CMAKE_CURRENT_LIST_DIR"] = str(path.parent)
            if name == "if":
                arms.append(holds(self._arguments(words), self.variables) if all(arms) else None)
            elif name in ("elseif", "else") and arms:
                taken = name == "else" or holds(self._arguments(words), self.variables)
                arms[-1] = taken if arms[-1] is False else None
            elif name == "endif":
                del arms[-1:]
            elif all(arms):
                self._run(name, words, depth)

    def _run(self, name: str, words: list[str], depth: int) -> None:
        arguments = self._arguments(words)
        match [name, *arguments]:
            case ["include", file, *_]:
                self.read(self._folder / file, depth + 1)
            case ["add_subdirectory", folder, *_]:
                outer, self._folder = self._folder, self._folder / folder
                self.read(self._folder / "CMakeLists.txt", depth + 1)
                self._folder = outer
            case ["configure_file", template, output, *_]:
                self.build.headers[Path(output).name] = self._configure(text_of(self._folder / template))
            case ["include_directories" | "target_include_directories", *folders]:
                self.build.words += [f"-I{self._folder / folder}" for folder in folders]
            case ["add_compile_definitions", *macros] | ["target_compile_definitions", _, _, *macros]:
                self.add_flags(
                    [arguments[0] if macros else "", *(f"-D{m.removeprefix('-D')}" for m in macros)]
                )
            case ["add_custom_command" | "add_custom_target", *_]:
                if re.search(r"COMMAND \S*(?:aoc|icpx|dpcpp|CXX_COMPILER)", " ".join(words), re.IGNORECASE):
                    self.add_flags(arguments)
            case _ if _WITH_FLAGS.fullmatch(name):
                self.add_flags(arguments)
            case _:
                self._assign(name, arguments)

    def _assign(self, name: str, arguments: list[str]) -> None:
        variables = self.variables
        match [name, *arguments]:
            case ["set", variable, *values] if "CACHE" in values:
                variables.setdefault(variable, ";".join(values[: values.index("CACHE")]))
            case ["set" | "unset", variable]:
                variables.pop(variable, None)
            case ["set", variable, *values]:
                variables[variable] = ";".join(value for value in values if value != "PARENT_SCOPE")
            case ["option", variable, _, *default]:
                variables.setdefault(variable, "".join(default) or "OFF")
            case ["list" | "string", "APPEND", variable, *values]:
                variables[variable] = (";" * (name == "list")).join([variables.get(variable, ""), *values])
            case ["string", "TOLOWER" | "TOUPPER" as case, value, variable]:
                variables[variable] = value.lower() if case == "TOLOWER" else value.upper()
            case ["math", "EXPR", variable, expression, *_]:
                verdict = evaluate([token.text for token in split(expression)])
                variables[variable] = UNKNOWN if verdict.mistake or verdict.undefined else str(verdict.number)
            case ["find_package", package, *_] if re.search(
                r"intel|altera|opencl|sycl", package, re.IGNORECASE
            ):
                variables[f"{package}_FOUND"] = variables[f"{package.upper()}_FOUND"] = "1"

    def add_flags(self, arguments: list[str]) -> None:
        if not any(NOT_HARDWARE.search(argument) for argument in arguments if "/" not in argument):
            for argument in arguments:
                with suppress(ValueError):
                    self.build.words += split_words(argument.replace(";", " "))

    def _arguments(self, words: list[str]) -> list[str]:
        arguments: list[str] = []
        for word in words:
            text = self._expand(word)
            arguments += (
                [text[1:-1]] if re.fullmatch(_QUOTED, word, re.DOTALL) else filter(None, text.split(";"))
            )
        self._steps += len(arguments)
        return arguments

    def _expand(self, text: str) -> str:
        for _ in range(3):  # references nest, but seldom deeply
            text = _REFERENCE.sub(self._replace, text)[:MAX_VALUE_CHARACTERS]
        return text

    def _replace(self, reference: re.Match[str]) -> str:
        value = UNKNOWN if reference[1] else self.variables.get(reference[2], "")
        self._steps += len(value) // 100
        return value if self._steps <= MAX_STEPS else UNKNOWN

    def _configure(self, template: str) -> str:
        def switch(line: re.Match[str]) -> str:
            on = is_true(self.variables.get(line[2], ""))
            return f"#define {line[2]} {int(on)}" if line[1] else f"#define {line[2]}{line[3]}" if on else ""

        text = re.sub(
            r"#[ \t]*cmakedefine(01)?[ \t]+(\w+)(.*)", switch, template[: 10 * MAX_VALUE_CHARACTERS]
        )
        return re.sub(
            r"@(\w+)@|\$\{(\w+)\}", lambda name: self.variables.get(name[1] or name[2], "$")[:200], text
        )

"""The CMake language's commands and blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_BRACKET = r"\[(?P<{0}>=*)\[.*?(?:\](?P={0})\]|\Z)"
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf'#{_BRACKET.format("c")}|#[^\n]*|{_BRACKET.format("a")}|[()]|{_QUOTED}|(?:{_QUOTED}|[^\s()#"\\]|\\.)++',
    re.DOTALL,
)
_BLOCKS = frozenset({"if", "foreach", "while", "function", "macro", "block"})


@dataclass
class CMakeCommand:
    name: str
    words: list[str]
    """As written."""
    body: "list[CMakeCommand]" = field(default_factory=list)
    otherwise: "CMakeCommand | None" = None
    """The next arm of an `if`."""


def parse_cmake(text: str) -> list[CMakeCommand]:
    opened = [CMakeCommand("", [])]
    for command in _commands(text):
        if command.name in ("elseif", "else") and opened[-1].name in ("if", "elseif"):
            opened[-1].otherwise = command
            opened[-1] = command
        elif command.name.startswith("end") and command.name[3:] in _BLOCKS:
            del opened[max(len(opened) - 1, 1) :]
        else:
            opened[-1].body.append(command)
            opened += [command] * (command.name in _BLOCKS)
    return opened[0].body


def _commands(text: str) -> Iterator[CMakeCommand]:
    name, depth = "", 0
    words: list[str] = []
    for word in (token[0] for token in _TOKEN.finditer(text) if token[0][0] != "#"):
        depth = max(depth + (word == "(") - (word == ")"), 0)
        if depth:
            words.append(word)
        elif word == ")":
            yield CMakeCommand(name, words[1:])
        else:
            name, words = word.lower(), []

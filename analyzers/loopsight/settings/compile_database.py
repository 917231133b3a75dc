"""The flags that other tools already know: `compile_commands.json` and `compile_flags.txt`."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from loopsight.settings.layers import Entry, entries_from_flags
from loopsight.settings.values import resolve_path, split_words
from loopsight.source.lines import plain_lines

COMMANDS_FILE = "compile_commands.json"
FLAGS_FILE = "compile_flags.txt"
_SEVERAL_WORDS = re.compile(r"-(?:[DIU] |.* -)")
_HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".hxx"}


class Command(NamedTuple):
    file: Path
    folder: Path
    line: str | list[str]


def parse_commands(path: Path, text: str) -> list[Command]:
    """Raises `ValueError` if the text is not a compilation database."""
    commands: list[Command] = []
    try:
        for row in json.loads(plain_lines(text)):
            folder = Path(resolve_path(row["directory"], path.parent))
            line = [str(word) for word in row["arguments"]] if "arguments" in row else row["command"].strip()
            commands.append(Command(Path(resolve_path(row["file"], folder)), folder, line))
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"entry {len(commands) + 1} of its list needs `directory`, `file`, and `arguments` or `command`"
        ) from error
    return commands


def entries_from_commands(commands: list[Command], source: Path) -> list[Entry]:
    """A header has no command of its own, and borrows one from its folder."""
    own = [command for command in commands if command.file == source]
    if not own and source.suffix in _HEADER_SUFFIXES:
        own = [command for command in commands if command.file.parent == source.parent]
    if not own:
        return []
    # One file is usually built for the emulator, a report and hardware. The emulator's sizes may be smaller.
    command = min(
        own, key=lambda command: "EMULATOR" in str(command.line) or "=emulator" in str(command.line)
    )
    words = split_words(command.line) if isinstance(command.line, str) else command.line
    return entries_from_flags(words, command.folder, COMMANDS_FILE)


def entries_from_flags_file(path: Path, text: str) -> list[Entry]:
    """The format has one word a line, but `-I dir` and `-DA -DB` are often written on one."""
    lines = [line.strip() for line in plain_lines(text).split("\n")]
    words = [
        word
        for line in lines
        if line and not line.startswith("#")
        for word in (split_words(line) if _SEVERAL_WORDS.match(line) else [line])
    ]
    return entries_from_flags(words, path.parent, FLAGS_FILE)

"""The flags that other tools already know: `compile_commands.json` and `compile_flags.txt`."""

import json
import os.path
import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from loopsight.settings.compiler_flags import BuildFlow, read_command_line
from loopsight.settings.layers import Entry, entries_from_command
from loopsight.settings.shell_words import split_words
from loopsight.source.kinds import HEADER_SUFFIXES
from loopsight.source.lines import plain_lines

COMMANDS_FILE = "compile_commands.json"
FLAGS_FILE = "compile_flags.txt"
_SEVERAL_WORDS = re.compile(r"-(?:[DIU] |include |.* -)")
_ROOTED = re.compile(r"/|[A-Za-z]:/")


class CompileCommand(NamedTuple):
    """Its paths are absolute and have forward slashes, but may be those of another machine."""

    file: PurePosixPath
    folder: str
    line: str | list[str]

    def words(self) -> list[str]:
        return split_words(self.line) if isinstance(self.line, str) else self.line


def parse_commands(path: Path, text: str) -> list[CompileCommand]:
    """Raises `ValueError` if the text is not a compilation database."""
    commands: list[CompileCommand] = []
    try:
        for row in json.loads(plain_lines(text)):
            folder = _joined(path.parent.as_posix(), row["directory"])
            line = [str(word) for word in row["arguments"]] if "arguments" in row else row["command"].strip()
            commands.append(CompileCommand(PurePosixPath(_joined(folder, row["file"])), folder, line))
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"entry {len(commands) + 1} of its list needs `directory`, `file`, and `arguments` or `command`"
        ) from error
    return commands


def entries_from_commands(commands: list[CompileCommand], source: Path, root: Path) -> list[Entry] | None:
    """None if no command is for this file. `root` is the folder that the database serves."""
    own = _for_file(commands, source)
    remarks = [] if own else ["made in another folder"]
    if not own:
        is_header = source.suffix in HEADER_SUFFIXES
        near = [
            each
            for each in commands
            if each.file.name == source.name or (is_header and each.file.parent.name == source.parent.name)
        ]
        own = _for_file([moved for each in near if (moved := _moved(each, root))], source)
    if not own:
        return None
    lines = [(read_command_line(each.words()[1:], Path(each.folder)), each.folder) for each in own]
    line, folder = min(lines, key=lambda pair: pair[0].flow)
    if line.flow > BuildFlow.UNSTATED:
        remarks.append(f"which has only the {line.flow.name.lower()}'s command")
    if len(rivals := {repr(each.defines) for each, _ in lines if each.flow == line.flow}) > 1:
        remarks.append(f"the first of {len(rivals)} commands")
    return entries_from_command(line, Path(folder), ", ".join([COMMANDS_FILE, *remarks]))


def stray_entries(commands: list[CompileCommand], source: Path, root: Path) -> list[Entry]:
    """Says so if a command may be meant for this file, but its path leads nowhere."""
    return [
        Entry(
            "unresolved",
            ((COMMANDS_FILE, f"its command is for {each.file}, which is not here"),),
            COMMANDS_FILE,
        )
        for each in commands
        if each.file.name.casefold() == source.name.casefold() and not Path(each.file).exists()
        if not Path(each.file).is_relative_to(root) and not _moved(each, root)
    ]


def entries_from_flags_file(path: Path, text: str) -> list[Entry]:
    """The format has one word a line, but `-I dir` and `-DA -DB` are often written on one."""
    lines = [line.strip() for line in plain_lines(text).split("\n")]
    words = [
        word
        for line in lines
        if line and not line.startswith("#")
        for word in (split_words(line) if _SEVERAL_WORDS.match(line) else [line])
    ]
    return entries_from_command(read_command_line(words, path.parent), path.parent, FLAGS_FILE)


def _for_file(commands: list[CompileCommand], source: Path) -> list[CompileCommand]:
    """A header has no command of its own, and borrows those of the files beside it."""
    name = source.name.casefold()
    own = [each for each in commands if each.file.name.casefold() == name and _is_same(each.file, source)]
    if own or source.suffix not in HEADER_SUFFIXES:
        return own
    beside = {folder for folder in {each.file.parent for each in commands} if _is_same(folder, source.parent)}
    return [each for each in commands if each.file.parent in beside]


def _joined(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path if _ROOTED.match(path) else f"{folder}/{path}")


def _is_same(path: PurePosixPath, other: Path) -> bool:
    """Also through symbolic links, and on Windows in either case."""
    return os.path.normcase(os.path.realpath(path)) == os.path.normcase(os.path.realpath(other))


def _moved(command: CompileCommand, root: Path) -> CompileCommand | None:
    """The command of a tree that now stands at `root`: the longest end of its file's path that is there."""
    if Path(command.file).is_relative_to(root):
        return None
    for old in reversed(command.file.parents):
        if (file := root / command.file.relative_to(old)).is_file() and str(old) != ".":
            spelt = "(?i)" + r"[\\/]+".join(map(re.escape, str(old).rstrip("/").split("/"))) + r"(?=[\\/]|$)"
            prefix = re.compile(spelt if old.name else "(?!)")
            folder, *words = (
                prefix.sub(lambda _: root.as_posix(), w) for w in (command.folder, *command.words())
            )
            return CompileCommand(PurePosixPath(file.as_posix()), folder, words)
    return None

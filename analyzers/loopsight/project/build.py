"""One evaluation of a build: the compiler's commands, with a mark wherever only running it would tell."""

import glob
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from loopsight.errors import RefusedInput
from loopsight.settings.shell_words import split_words
from loopsight.source.files import read_file
from loopsight.source.kinds import require_text
from loopsight.source.lines import plain_lines

MAX_DEPTH = 40
_MAX_STEPS = 300_000
_STEPS_PER_FILE = 200
_CHARACTERS_PER_STEP = 100
_FIRST_MARK = 0xF0000  # private use
UNKNOWN = re.compile("[\U000f0000-\U000ffffd]")
_COMPILER = re.compile(r"(?:.*[\\/])?(?:aoc|icpx|dpcpp|icx|(?:icx|dpcpp)-cl)(?:\.exe)?")
_QUOTED = r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*+\""""
_SHELL_OPERATOR = re.compile(rf"{_QUOTED}|(\d?>>?\s*&?[^\s;&|()]+|<\s*\S+)|([;&|\n()]+)", re.DOTALL)
_SHELL_VALUE = re.compile(r"'[^']*'|\\.|(`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|\$\w+)")
_ONLY_MENTION = frozenset({"echo", "printf", "which", "type", "test", "[", "command", "rm"})


class GivenUp(Exception):
    """The build takes more steps than any real one."""


class Invocation(NamedTuple):
    words: tuple[str, ...]
    """After the compiler's name."""
    folder: Path
    target: str


@dataclass
class Evaluation:
    variables: Mapping[str, str]
    """As given on the command line of make or cmake."""
    taken: Container[str] = ()
    """The conditions that cannot be evaluated and are taken to hold this time."""
    open_conditions: dict[str, None] = field(default_factory=dict)
    invocations: list[Invocation] = field(default_factory=list)
    by_default: int = 0
    """How many of them a Makefile's default goal gives."""
    by_goals: int = 0
    """How many all its targets give. The rest are what its pattern rules would do."""
    headers: dict[str, str] = field(default_factory=dict)
    """The text of the headers that it generates, by name."""
    files: set[Path] = field(default_factory=set)
    parameters: dict[str, str] = field(default_factory=dict)
    """The variables that it read and that a user could give, with their values."""
    unread: list[str] = field(default_factory=list)
    """Why parts of it could not be evaluated at all."""
    _reasons: dict[str, str] = field(default_factory=dict)
    _steps: int = 0

    def unknown(self, reason: str) -> str:
        """One character that stands for a value, so that it survives all that is done to text."""
        reason = " ".join(self.explained(reason).split())[:120]
        return self._reasons.setdefault(reason, chr(_FIRST_MARK + min(len(self._reasons), 0xFFFD)))

    def explained(self, text: str) -> str:
        reasons = {mark: reason for reason, mark in self._reasons.items()} if UNKNOWN.search(text) else {}
        return UNKNOWN.sub(lambda mark: reasons.get(mark[0], "?"), text)

    def assume(self, condition: str) -> bool:
        """For one that cannot be evaluated. The build is evaluated both ways, and the results compared."""
        condition = " ".join(self.explained(condition).split())[:120]
        self.open_conditions[condition] = None
        return condition in self.taken

    def spend(self, text: str = "", steps: int = 1, depth: int = 0) -> None:
        self._steps += steps + len(text) // _CHARACTERS_PER_STEP
        if self._steps > _MAX_STEPS or depth > MAX_DEPTH:
            raise GivenUp

    def read(self, path: Path) -> str | None:
        """A build may name files that are missing until it runs."""
        self.spend(steps=_STEPS_PER_FILE)
        try:
            text = plain_lines(read_file(str(path)))
            require_text(path.name, text)
        except RefusedInput:
            self.unread += [f"{path.name} is not text that can be read"] * path.is_file()
            return None
        except OSError:
            return None
        self.files.add(path.resolve())
        return text

    def matching(self, pattern: str, folder: Path) -> list[str]:
        found = []
        for name in glob.iglob(pattern, root_dir=folder):  # noqa: PTH207
            self.spend()
            found.append(name)
        return sorted(found)

    def shell_commands(self, line: str, folder: Path) -> list[tuple[list[str], Path]]:
        """The words of each command in a line for the shell, and the folder that it runs in."""
        line = _SHELL_VALUE.sub(lambda found: self.unknown(found[1]) if found[1] else found[0], line)
        line = _SHELL_OPERATOR.sub(lambda found: " " if found[1] else "\0" if found[2] else found[0], line)
        commands = []
        for text in line.split("\0"):
            try:
                words = split_words(re.sub(r"(?:^|\s)#.*", "", text))
            except ValueError:
                words = [*text.split()[:1], self.unknown(text)]
            if words[:1] == ["cd"] and words[1:]:
                folder = folder / words[1]
            elif words:
                commands.append((words, folder))
        return commands

    def note_command(self, words: list[str], folder: Path, target: str) -> None:
        """Keeps it if it calls one of Intel's compilers, perhaps through `time`, `env` or the like."""
        if not words or words[0] in _ONLY_MENTION:
            return
        named = next(
            (at for at, word in enumerate(words) if word[:1] != "-" and _COMPILER.fullmatch(word)), None
        )
        suffixes = {Path(word).suffix for word in words}
        may_be_aoc = UNKNOWN.search(words[0]) and suffixes.isdisjoint((".py", ".sh"))
        if named is not None or (may_be_aoc and ".cl" in suffixes) or {"-fsycl", "-fintelfpga"} & set(words):
            self.invocations.append(Invocation(tuple(words[(named or 0) + 1 :]), folder, target))

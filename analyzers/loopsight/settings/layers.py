"""Settings come in layers, each from one place. Later layers win, and every value remembers its origin."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from loopsight.settings.compiler_flags import CommandLine, read_command_line
from loopsight.settings.schema import OPTION_BY_KEY, Option, Settings
from loopsight.settings.values import header_path, resolve_path


class Entry(NamedTuple):
    key: str
    value: Any
    origin: str

    @property
    def option(self) -> Option:
        return OPTION_BY_KEY[self.key]


@dataclass(frozen=True, slots=True)
class Mistake:
    """A setting that cannot be used. It is left out, and the others still apply."""

    message: str
    path: str | None = None
    line: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}" if self.path else self.message


def read_table(
    table: Mapping[str, object], base: Path, origin: str, complain: Callable[[str, str], None]
) -> list[Entry]:
    """`complain` gets the key and the message of each mistake."""
    from_flags: list[Entry] = []
    entries = []
    for key, value in table.items():
        option = OPTION_BY_KEY.get(key)
        if option is None:
            complain(key, f"unknown setting `{key}`{suggestion(key, OPTION_BY_KEY)}")
            continue
        try:
            parsed = option.kind.parse(value, base)
            if key == "flags":
                from_flags = entries_from_command(read_command_line(parsed, base), base, origin)
            else:
                entries.append(Entry(key, parsed, origin))
        except ValueError as expected:
            complain(key, f"`{key}` needs {expected}, not {value!r:.60}")
    return from_flags + entries


def entries_from_command(command: CommandLine, base: Path, origin: str) -> list[Entry]:
    found = {
        "defines": tuple(command.defines.items()),
        "include-dirs": tuple(resolve_path(folder, base) for folder in command.include_dirs),
        "include-files": tuple(header_path(name, base) for name in command.include_files),
        "board": command.board,
        "flags": tuple(command.flags),
        "unresolved": tuple(command.unresolved.items()),
    }
    return [Entry(key, value, origin) for key, value in found.items() if value]


def combine(entries: Iterable[Entry]) -> Settings:
    merged: dict[str, Any] = {}
    for key, value, _ in entries:
        option = OPTION_BY_KEY[key]
        earlier = merged.get(option.field, ())
        if option.kind.shape == "table":
            value = tuple(pair for pair in dict((*earlier, *value)).items() if pair[1] is not None)
        elif key == "include-dirs":
            value = tuple(dict.fromkeys((*value, *earlier)))  # the first folder wins
        elif option.kind.shape == "list":
            value = (*earlier, *value)
        merged[option.field] = value
    given = {*dict(merged.get("defines", ())), *merged.keys() & {"board"}}
    merged["unresolved"] = tuple(pair for pair in merged.get("unresolved", ()) if pair[0] not in given)
    return Settings(**merged)


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""

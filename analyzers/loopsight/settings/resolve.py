"""The settings that apply to one file, gathered from every place that may give them."""

import os.path
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_DATABASE_BYTES
from loopsight.settings.compile_database import (
    COMMANDS_FILE,
    FLAGS_FILE,
    entries_from_commands,
    entries_from_flags_file,
    parse_commands,
)
from loopsight.settings.layers import Entry, Mistake, combine, read_table
from loopsight.settings.project_file import FILE_NAME, ProjectFile, parse_project_file, unknown_configuration
from loopsight.settings.schema import Settings
from loopsight.source.files import read_file

Parsed = TypeVar("Parsed")
SETTINGS_FILES = (FILE_NAME, COMMANDS_FILE, FLAGS_FILE)


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    entries: tuple[Entry, ...] = ()
    """What was given and where, in rising order of precedence."""
    mistakes: tuple[Mistake, ...] = ()
    project: ProjectFile | None = None

    def origins(self, key: str) -> list[str]:
        """The places that a setting's value came from; none if it is the default."""
        entries = [entry for entry in self.entries if entry.option.key == key]
        kept = entries[-1:] if entries and entries[0].option.kind.shape == "single" else entries
        return list(dict.fromkeys(entry.origin for entry in kept))


def settings_for(
    source: str,
    overrides: Mapping[str, object] | None = None,
    *,
    origin: str = "the command line",
    base: Path = Path(),
    configuration: str | None = None,
) -> Resolved:
    """Never raises. `overrides` has the keys of `loopsight.toml`, and paths that start from `base`."""
    path = _absolute(source)
    mistakes: list[Mistake] = []
    entries = _build_entries(path, mistakes)
    project = find_project(path.parent)
    if project:
        mistakes += project.mistakes
        entries += project.common.entries_for(relative_to_project(path, project))
    if name := configuration or (project and project.default_configuration):
        if project and name in project.configurations:
            entries += project.configurations[name].entries_for(relative_to_project(path, project))
        else:
            mistakes.append(Mistake(unknown_configuration(name, project)))
    entries += read_table(overrides or {}, base, origin, lambda _, message: mistakes.append(Mistake(message)))
    return Resolved(combine(entries), tuple(entries), tuple(mistakes), project)


def find_project(folder: Path) -> ProjectFile | None:
    """The nearest `loopsight.toml` in the folder or above it."""
    folder = _absolute(str(folder))
    path = next((each / FILE_NAME for each in (folder, *folder.parents) if _exists(each / FILE_NAME)), None)
    try:
        return _load(path, parse_project_file) if path else None
    except (OSError, RefusedInput) as error:
        return path and ProjectFile(path, mistakes=[Mistake(f"cannot read this file: {error}", str(path))])


def relative_to_project(path: Path, project: ProjectFile) -> PurePosixPath:
    return PurePosixPath(_absolute(str(path)).relative_to(project.path.parent).as_posix())


def _build_entries(source: Path, mistakes: list[Mistake]) -> list[Entry]:
    """From the nearest database that knows the file, looked for where clangd looks."""
    for folder in source.parents:
        for path in filter(
            _exists, (folder / COMMANDS_FILE, folder / "build" / COMMANDS_FILE, folder / FLAGS_FILE)
        ):
            try:
                if path.name == FLAGS_FILE:
                    return list(_load(path, entries_from_flags_file))
                if entries := entries_from_commands(_load(path, parse_commands), source):
                    return entries
            except (OSError, RefusedInput, ValueError) as error:
                mistakes.append(
                    Mistake(f"cannot use this file: {error}", str(path), getattr(error, "lineno", 1))
                )
    return []


def _load(path: Path, parse: Callable[[Path, str], Parsed]) -> Parsed:
    status = path.stat()
    return _parser_with_memory(parse)(path, status.st_mtime_ns, status.st_size)  # type: ignore[no-any-return]


@lru_cache
def _parser_with_memory(parse: Callable[[Path, str], Parsed]) -> Callable[..., Parsed]:
    """Parses a file again only when its time or size has changed."""
    read = partial(read_file, max_bytes=MAX_DATABASE_BYTES)
    return lru_cache(maxsize=8)(lambda path, *_stamp: parse(path, read(str(path))))


def _absolute(path: str) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))


_exists = os.path.exists  # unlike `Path.exists`, it is false for a folder that we may not enter

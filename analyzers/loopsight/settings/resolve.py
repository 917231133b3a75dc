"""The settings that apply to one file, gathered from every place that may give them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from json import JSONDecodeError
from pathlib import Path, PurePosixPath

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_DATABASE_BYTES
from loopsight.settings.compile_database import (
    COMMANDS_FILE,
    FLAGS_FILE,
    entries_from_commands,
    entries_from_flags_file,
    parse_commands,
    stray_entries,
)
from loopsight.settings.layers import Entry, Mistake, combine, read_table
from loopsight.settings.project_file import FILE_NAME, ProjectFile, parse_project_file, unknown_configuration
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader, normal_path, read_file
from loopsight.source.kinds import require_text

SETTINGS_FILES = (FILE_NAME, COMMANDS_FILE, FLAGS_FILE)
_COMMAND_LINE, CALL = "the command line", "the call"
_ABSENT = (FileNotFoundError, NotADirectoryError)
_parse_project_file = lru_cache(maxsize=8)(parse_project_file)
_parse_commands = lru_cache(maxsize=4)(parse_commands)


def read_settings_file(path: str) -> str:
    """Reads a file again only when its time or size has changed, as a database may be large."""
    status = Path(path).stat()
    return _read_version(path, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _read_version(path: str, _version: object) -> str:
    text = read_file(path, MAX_DATABASE_BYTES)
    require_text("it", text)
    return text


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    entries: tuple[Entry, ...] = ()
    """What was given and where, in rising order of precedence."""
    mistakes: tuple[Mistake, ...] = ()
    project: ProjectFile | None = None

    @property
    def own_names(self) -> set[str]:
        """The `params` and `banks` that are given for this run alone, not for a whole project."""
        own = (each for each in self.entries if each.origin in (_COMMAND_LINE, CALL))
        return {name for entry in own if entry.key in ("params", "banks") for name, _ in entry.value}

    def origins(self, key: str) -> list[str]:
        """The places that a setting's value came from; none if it is the default."""
        entries = [entry for entry in self.entries if entry.key == key]
        kept = entries[-1:] if entries and entries[0].option.kind.shape == "single" else entries
        return list(dict.fromkeys(entry.origin for entry in kept))


def settings_for(
    source: str,
    overrides: Mapping[str, object] | None = None,
    *,
    origin: str = _COMMAND_LINE,
    base: Path = Path(),
    configuration: str | None = None,
    read: FileReader = read_settings_file,
) -> Resolved:
    """Never raises. `overrides` has the keys of `loopsight.toml`, and paths that start from `base`."""
    path = _absolute(source)
    mistakes: list[Mistake] = []
    entries = _build_entries(path, read, mistakes)
    project = find_project(path.parent, read)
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


def find_project(folder: Path, read: FileReader = read_settings_file) -> ProjectFile | None:
    """The nearest `loopsight.toml` in the folder or above it."""
    for each in _absolute(str(folder / FILE_NAME)).parents:
        path = each / FILE_NAME
        try:
            return _parse_project_file(path, read(str(path)))
        except _ABSENT:
            continue
        except (OSError, RefusedInput) as error:
            return ProjectFile(path, mistakes=[Mistake(f"cannot read this file: {error}", str(path))])
    return None


def relative_to_project(path: Path, project: ProjectFile) -> PurePosixPath:
    return PurePosixPath(_absolute(str(path)).relative_to(project.path.parent).as_posix())


def _build_entries(source: Path, read: FileReader, mistakes: list[Mistake]) -> list[Entry]:
    """From the nearest database that knows the file, looked for where clangd looks."""
    strays: list[Entry] = []
    for folder in source.parents:
        for path in (folder / COMMANDS_FILE, folder / "build" / COMMANDS_FILE, folder / FLAGS_FILE):
            try:
                text = read(str(path))
                if path.name == FLAGS_FILE:
                    return entries_from_flags_file(path, text)
                commands = _parse_commands(path, text)
                if (entries := entries_from_commands(commands, source, folder)) is not None:
                    return entries
                strays += stray_entries(commands, source, folder)
            except _ABSENT:
                continue
            except JSONDecodeError as error:
                mistakes.append(Mistake(f"this is not valid JSON: {error.msg}", str(path), error.lineno))
            except (OSError, RefusedInput, ValueError) as error:
                mistakes.append(Mistake(f"cannot use this file: {error}", str(path)))
    return strays


def _absolute(path: str) -> Path:
    return Path(normal_path(Path(path).absolute()))

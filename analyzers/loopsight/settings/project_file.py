"""`loopsight.toml`: settings for all files, for those that match a pattern, and by configuration."""

import re
import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from loopsight.settings.layers import Entry, Mistake, read_table, suggestion
from loopsight.settings.schema import OPTION_BY_KEY
from loopsight.source.lines import plain_lines

FILE_NAME = "loopsight.toml"
FORMAT_VERSION = 1
STRUCTURE_KEYS = ("version", "exclude", "configuration", "configurations", "paths")


@dataclass
class SettingsSection:
    entries: list[Entry] = field(default_factory=list)
    by_pattern: dict[str, list[Entry]] = field(default_factory=dict)

    def entries_for(self, relative: PurePosixPath) -> list[Entry]:
        matching = (entries for pattern, entries in self.by_pattern.items() if matches(pattern, relative))
        return [*self.entries, *(entry for entries in matching for entry in entries)]


@dataclass
class ProjectFile:
    path: Path
    common: SettingsSection = field(default_factory=SettingsSection)
    configurations: dict[str, SettingsSection] = field(default_factory=dict)
    default_configuration: str | None = None
    exclude: list[str] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)

    def excludes(self, relative: PurePosixPath) -> bool:
        return any(matches(pattern, relative) for pattern in self.exclude)


def matches(pattern: str, relative: PurePosixPath) -> bool:
    """Whether the file, or a folder above it, matches. A pattern without `/` matches at any depth."""
    pattern = pattern.replace("\\", "/").rstrip("/")
    if "/" not in pattern:
        return any(fnmatch(part, pattern) for part in relative.parts)
    patterns = {pattern.removeprefix("./"), pattern.replace("**/", "")}
    return any(fnmatch(str(path), each) for path in (relative, *relative.parents) for each in patterns)


def parse_project_file(path: Path, text: str) -> ProjectFile:
    return _Reader(path, plain_lines(text)).read()


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self._text = text
        self._project = ProjectFile(path)

    def read(self) -> ProjectFile:
        project = self._project
        table = self._parse()
        version = table.pop("version", FORMAT_VERSION)
        if str(version) != str(FORMAT_VERSION):
            self._complain("", "version", f"this loopsight reads version {FORMAT_VERSION}, not {version!r}")
            return project
        exclude = table.pop("exclude", [])
        project.exclude = [str(pattern) for pattern in (exclude if isinstance(exclude, list) else [exclude])]
        for name, section in self._subtables(table, "configurations").items():
            project.configurations[name] = self._section(section, f"configurations.{name}")
        if "configuration" in table:
            name = str(table.pop("configuration"))
            if name in project.configurations:
                project.default_configuration = name
            else:
                self._complain("", "configuration", unknown_configuration(name, project))
        project.common = self._section(table, "")
        return project

    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._text)
        except (ValueError, RecursionError) as error:
            place = re.search(r" \(at line (\d+).*\)", str(error))
            message = f"this is not valid TOML: {str(error).replace(place[0], '') if place else error}"
            line = int(place[1]) if place else self._text.rstrip().count("\n") + 1
            self._project.mistakes.append(Mistake(message, str(self._project.path), line))
            return {}

    def _subtables(self, table: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
        found = table.pop(key, {})
        if isinstance(found, dict) and all(isinstance(each, dict) for each in found.values()):
            return found
        self._complain("", key, f'`{key}` needs sections, such as [{key}."name"]')
        return {}

    def _section(self, table: dict[str, Any], title: str) -> SettingsSection:
        by_pattern = {
            pattern: self._entries(settings, f'{title}.paths."{pattern}"'.lstrip("."), pattern)
            for pattern, settings in self._subtables(table, "paths").items()
        }
        return SettingsSection(self._entries(table, title, title.partition(".")[2]), by_pattern)

    def _entries(self, table: dict[str, Any], title: str, name: str) -> list[Entry]:
        def complain(key: str, message: str) -> None:
            if key in STRUCTURE_KEYS:
                message = f"`{key}` belongs at the top of the file, before any section"
            elif key not in OPTION_BY_KEY:
                message = f"unknown setting `{key}`{suggestion(key, [*OPTION_BY_KEY, *STRUCTURE_KEYS])}"
            self._complain(name, key, message)

        origin = f"{FILE_NAME} [{title}]" if title else FILE_NAME
        return read_table(table, self._project.path.parent, origin, complain)

    def _complain(self, section_name: str, key: str, message: str) -> None:
        # tomllib keeps no positions, so look for the key from its section's heading on.
        heading = re.search(rf"(?m)^\s*\[.*{re.escape(section_name)}", self._text) if section_name else None
        start = heading.start() if heading else 0
        found = re.compile(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?[ \t]*[=.\]]").search(
            self._text, start
        )
        line = self._text.count("\n", 0, found.start() if found else start) + 1
        self._project.mistakes.append(Mistake(message, str(self._project.path), line))


def unknown_configuration(name: str, project: ProjectFile | None) -> str:
    if project is None or not project.configurations:
        return f"there is no configuration `{name}`; add [configurations.{name}] to {FILE_NAME}"
    return f"there is no configuration `{name}`; {FILE_NAME} has {', '.join(project.configurations)}"

"""The editor's `loopsight` settings: what to show, and overrides for the project's own settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

SWITCHES = ("loopHints", "accessHints", "measuredHints", "kernelLenses")
_CLIENT_ONLY = ("serverPath", "trace")


@dataclass(frozen=True)
class Options:
    folder: Path | None = None
    """The workspace folder that they apply to, where relative paths start."""
    hidden: frozenset[str] = frozenset()
    configuration: str | None = None
    overrides: Mapping[str, object] = field(default_factory=dict)
    """Under the keys of `loopsight.toml`; they are checked where that file is."""
    mistakes: tuple[str, ...] = ()


def parse_options(section: object, folder: Path | None) -> Options:
    """Never raises: a bad value is named among the mistakes, and the default stands."""
    if not isinstance(section, dict):
        return Options(folder, mistakes=("the settings must be a table",) if section else ())
    given = {key: value for key, value in section.items() if value is not None and key not in _CLIENT_ONLY}
    switches = {key: given.pop(key) for key in SWITCHES if key in given}
    mistakes = [
        f"`{key}` must be true or false" for key, value in switches.items() if not isinstance(value, bool)
    ]
    configuration = given.pop("configuration", None)
    hidden = frozenset(key for key, value in switches.items() if value is False)
    return Options(folder, hidden, str(configuration) if configuration else None, given, tuple(mistakes))


@dataclass(frozen=True)
class WorkspaceOptions:
    default: Options = field(default_factory=Options)
    by_folder: tuple[Options, ...] = ()

    def of(self, path: str) -> Options:
        around = [each for each in self.by_folder if each.folder and Path(path).is_relative_to(each.folder)]
        return max(around, key=lambda each: len(str(each.folder)), default=self.default)

"""The editor's `loopsight` settings: what to show, and overrides for the project's own settings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

SWITCHES = ("loopHints", "accessHints", "measuredHints", "kernelLenses")
_CLIENT_ONLY = ("serverPath", "trace")
_CUSTOM_BOARD = "customBoard"
"""A settings page offers either a list of boards or free text, so the free text has a key of its own."""
_UNSET: tuple[object, ...] = (None, "", [], {})
_NO_HOST = ("host-files", list[str]())
"""It turns the search for a host program off."""
_VARIABLE = re.compile(r"\$\{(?!workspace(?:Folder|Root)\})([^}]*)\}")
_VARIABLES = "use `${workspaceFolder}`, `${workspaceFolder:NAME}` or `${userHome}`"


@dataclass(frozen=True)
class Options:
    folder: Path | None = None
    """The workspace folder that they apply to, where relative paths start."""
    hidden: frozenset[str] = frozenset()
    configuration: str | None = None
    overrides: Mapping[str, object] = field(default_factory=dict)
    """Under the keys of `loopsight.toml`; they are checked where that file is."""
    mistakes: tuple[str, ...] = ()


def parse_options(section: object, folder: Path | None, named: Mapping[str, Path] | None = None) -> Options:
    """`named` holds the workspace's folders. Never raises: a bad value is named, and left out."""
    if not isinstance(section, dict):
        return Options(folder, mistakes=("the settings must be a table",) if section else ())
    places = {"userHome": Path.home()} | {f"workspaceFolder:{name}": at for name, at in (named or {}).items()}
    given, mistakes = {}, []
    for key, value in section.items():
        try:
            if (value not in _UNSET or (key, value) == _NO_HOST) and key not in _CLIENT_ONLY:
                given[key] = _expanded(value, places, quote=key == "flags")
        except KeyError as unknown:
            mistakes.append(f"`{key}` is left out, as `${{{unknown.args[0]}}}` is not known; {_VARIABLES}")
    switches = {key: given.pop(key) for key in SWITCHES if key in given}
    mistakes += [
        f"`{key}` must be true or false" for key, value in switches.items() if not isinstance(value, bool)
    ]
    if _CUSTOM_BOARD in given:
        given["board"] = given.pop(_CUSTOM_BOARD)
    configuration = given.pop("configuration", None)
    hidden = frozenset(key for key, value in switches.items() if value is False)
    return Options(folder, hidden, str(configuration) if configuration else None, given, tuple(mistakes))


def _expanded(value: object, places: Mapping[str, Path], *, quote: bool) -> object:
    """Raises `KeyError` for an unknown variable. A plain `${workspaceFolder}` is left to the settings."""
    if isinstance(value, list):
        return [_expanded(each, places, quote=quote) for each in value]
    if not isinstance(value, str):
        return value
    return _VARIABLE.sub(lambda found: ('"{}"' if quote else "{}").format(places[found[1]].as_posix()), value)


@dataclass(frozen=True)
class WorkspaceOptions:
    default: Options = field(default_factory=Options)
    by_folder: tuple[Options, ...] = ()

    def of(self, path: str) -> Options:
        around = [each for each in self.by_folder if each.folder and Path(path).is_relative_to(each.folder)]
        return max(around, key=lambda each: len(str(each.folder)), default=self.default)

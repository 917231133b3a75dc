"""Finds the source files that may include a header, or that a host program launches, for their context."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path

from loopsight.preprocessor.headers import include_dir_of
from loopsight.project.hosts import LEVELS_UP, Host, find_host, kernel_names, text_or_nothing, uses_opencl
from loopsight.source.kinds import (
    CPP_SUFFIXES,
    HEADER_SUFFIXES,
    HOST_SUFFIXES,
    OPENCL_SUFFIXES,
    is_device_code,
)
from loopsight_lsp.files import Stamp, stamp_of

_INCLUDE = re.compile(r'include[ \t]*["<](?:[^">\r\n]{0,300}[/\\])?([^">/\\\r\n]{1,200})[">]')
_SOURCE_SUFFIXES = OPENCL_SUFFIXES | CPP_SUFFIXES
_SCANNED_SUFFIXES = _SOURCE_SUFFIXES | HEADER_SUFFIXES
_MOST_ENTRIES, _MOST_SEARCHED = 3000, 50_000
_MOST_SAVED_CANDIDATES = 3


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122  # called for every file nearby


@lru_cache(maxsize=64)
def included_names(text: str) -> frozenset[str]:
    """File names without their folders. Comments and `#if` are not looked at: the analysis settles it."""
    return frozenset(_INCLUDE.findall(text))


class Includers:
    def __init__(self) -> None:
        self._saved: dict[tuple[Path, bool], dict[str, list[str]]] = {}
        self._hosts: dict[tuple[str, frozenset[str]], Host | None] = {}
        self._listings: dict[tuple[Path, Path | None], list[Path]] = {}

    def host_of(self, source: str, text: str, folder: Path | None) -> Host | None:
        """Among the saved files."""
        key = source, kernel_names(text)
        if key not in self._hosts:
            self._hosts[key] = find_host(
                Path(source), key[1], self._near(source, folder), cache(text_or_nothing)
            )
        return self._hosts[key]

    def _launched_by(self, path: str, open_texts: Mapping[str, str], folder: Path | None) -> list[str]:
        """The OpenCL sources that may be a host's: open ones, and saved ones whose kernels it names."""
        text = open_texts.get(path, "")
        opened = [each for each in open_texts if suffix_of(each) in OPENCL_SUFFIXES]
        near = self._near(path, folder) if uses_opencl(text) else []
        saved = (
            str(each)
            for each in near
            if each.suffix.lower() in OPENCL_SUFFIXES and str(each) not in open_texts
            if any(f'"{name}"' in text for name in _saved_kernels(each, stamp_of(str(each), {})))
        )
        return [*opened, *islice(saved, _MOST_SAVED_CANDIDATES)] if not is_device_code(path, text) else []

    def _near(self, path: str, folder: Path | None) -> list[Path]:
        key = Path(path).parent, folder
        if key not in self._listings:
            self._listings[key] = [Path(each) for each in islice(_nearest_first(*key), _MOST_ENTRIES)]
        return self._listings[key]

    def candidates(self, path: str, open_texts: Mapping[str, str], folder: Path | None) -> list[str]:
        """Source files that seem to include `path`, directly or not: open ones, then the nearest others."""
        if suffix_of(path) in HOST_SUFFIXES:
            return self._launched_by(path, open_texts, folder)
        saved = self._saved_near(path, folder)
        found, pending = {path: 0}, deque([path])
        while pending:
            included = pending.popleft()
            name = Path(included).name
            includers = [each for each in saved.get(name, ()) if each not in open_texts]
            includers += [each for each, text in open_texts.items() if name in included_names(text)]
            for includer in includers:
                if includer not in found:
                    found[includer] = found[included] + 1
                    pending.append(includer)
        sources = [each for each in found if each != path and suffix_of(each) in _SOURCE_SUFFIXES]
        above = set(Path(path).parents)
        # Where sources include one another, the outermost is the one that is compiled.
        sources.sort(key=lambda each: (-found[each], -len(set(Path(each).parents) & above), each))
        closed = [each for each in sources if each not in open_texts]
        return [each for each in sources if each in open_texts] + closed[:_MOST_SAVED_CANDIDATES]

    def _saved_near(self, path: str, folder: Path | None) -> dict[str, list[str]]:
        """By included name, the files that include it. Only OpenCL is taken to include a `.cl` file."""
        key = _, opencl = Path(path).parent, suffix_of(path) in OPENCL_SUFFIXES
        if key not in self._saved:
            index: dict[str, list[str]] = {}
            for each in map(str, self._near(path, folder)):
                if suffix_of(each) in (OPENCL_SUFFIXES if opencl else _SCANNED_SUFFIXES):
                    for name in _saved_names(each, stamp_of(each, {})):
                        index.setdefault(name, []).append(each)
            self._saved[key] = index
        return self._saved[key]


@lru_cache(maxsize=_MOST_ENTRIES)
def _saved_names(path: str, _version: Stamp) -> frozenset[str]:
    return frozenset(_INCLUDE.findall(text_or_nothing(Path(path))))


@lru_cache(maxsize=_MOST_ENTRIES)
def _saved_kernels(path: Path, _version: Stamp) -> frozenset[str]:
    return kernel_names(text_or_nothing(path))


def folders_holding(header: str, source: str, workspace: Sequence[Path]) -> list[Path]:
    """The few nearest to the source in which an `#include` of the header would find it."""
    start, name = Path(source).parent, Path(header).name
    own = next((each for each in workspace if start.is_relative_to(each)), None)
    others = (entry for each in workspace if each != own for entry in _nearest_first(each, None))
    entries = islice(chain(_nearest_first(start, own, levels=None), others), _MOST_SEARCHED)
    folders = (
        include_dir_of(header, Path(each)) for each in entries if each.endswith(name) and Path(each).is_file()
    )
    return [Path(each) for each in dict.fromkeys(filter(None, folders))][:_MOST_SAVED_CANDIDATES]


def _nearest_first(start: Path, workspace: Path | None, levels: int | None = LEVELS_UP) -> Iterator[str]:
    """Every entry under `start`, then under its parents, without leaving the workspace."""
    parents = [each for each in start.parents[:levels] if workspace and each.is_relative_to(workspace)]
    done = None
    for top in (start, *parents):
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if name[0] != "." and Path(folder, name) != done)
            yield folder
            yield from (f"{folder}{os.sep}{name}" for name in sorted(names))
        done = top

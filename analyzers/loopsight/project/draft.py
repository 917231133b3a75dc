"""Works out the settings that a project's kernels really need."""

import os.path
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.expanded import Expanded
from loopsight.preprocessor.headers import include_dir_of
from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.tokens import NAME
from loopsight.project.cmake.interpreter import CMAKE_FILE
from loopsight.project.compilations import Compilation, find_compilations
from loopsight.project.hosts import LEVELS_UP, Host, find_host, kernel_names, text_or_nothing
from loopsight.project.make.goals import MAKEFILES
from loopsight.project.walking import is_source, walk
from loopsight.source.files import read_file
from loopsight.source.kinds import OPENCL_SUFFIXES, is_device_code

_SEARCH_ROUNDS = 4
_MAKEFILE = re.compile(r"GNUmakefile|[Mm]akefile(?:\.(?!(?:in|am|win|inc|bak|orig)\b).+)?")


@dataclass
class SettingsDraft(Compilation):
    """The settings for sources that are built alike."""

    sources: list[Path] = field(default_factory=list)
    skip_headers: list[str] = field(default_factory=list)
    host_files: list[str] = field(default_factory=list)
    templates: bool = False
    missing_headers: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # all that its sources and their headers mention


def draft_project(root: Path, variables: Mapping[str, str]) -> list[SettingsDraft]:
    files = list(walk(root))
    # Those that CMake wrote say nothing that its own files do not.
    generated = {path.parent for path in files if path.name == "CMakeCache.txt"}
    build_files = [
        path
        for path in files
        if path.name == CMAKE_FILE or (_MAKEFILE.fullmatch(path.name) and generated.isdisjoint(path.parents))
    ]
    compilations = find_compilations(build_files, list(filter(is_source, files)), variables)
    alike = defaultdict(list)
    for source, compilation in compilations.items():
        alike[repr(compilation)].append(source)
    drafter = _Drafter(files)
    drafts = (drafter.draft(compilations[sources[0]], sources) for sources in alike.values())
    by_host = (each for draft in drafts for each in drafter.with_hosts(draft))
    return sorted(by_host, key=lambda draft: draft.sources)


class _Drafter:
    def __init__(self, files: Sequence[Path]) -> None:
        self._files, self._read = files, cache(text_or_nothing)
        self._kernels: dict[Path, frozenset[str]] = {}
        self._missing: dict[Path, list[str]] = {}
        self._cache = PreprocessorCache()
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            self._by_name[path.name].append(path)

    def draft(self, compilation: Compilation, sources: Sequence[Path]) -> SettingsDraft:
        draft = SettingsDraft(**deepcopy(vars(compilation)))
        draft.include_dirs = list(dict.fromkeys(draft.include_dirs))
        for _ in range(_SEARCH_ROUNDS):
            designs = self._designs(draft, sources)
            missing = {name: source for source, design in designs.items() for name in design.missing_headers}
            draft.missing_headers = [name for name in missing if not self._supply(draft, name, missing[name])]
            if len(draft.missing_headers) == len(missing):
                break
        draft.sources = list(designs)
        self._missing |= {source: design.missing_headers for source, design in designs.items()}
        self._kernels |= {source: kernel_names(design.text) for source, design in designs.items()}
        _keep_what_is_used(draft, designs.values())
        return draft

    def with_hosts(self, draft: SettingsDraft) -> Iterator[SettingsDraft]:
        """One draft for the sources of each host program that lack the same headers."""
        sharing: dict[tuple[Host | None, tuple[str, ...]], list[Path]] = defaultdict(list)
        for source in draft.sources:
            top = source.parents[min(LEVELS_UP, len(source.parents) - 1)]
            near = (
                [each for each in self._files if each.is_relative_to(top)]
                if source.suffix.lower() in OPENCL_SUFFIXES
                else []
            )
            missing = tuple(name for name in draft.missing_headers if name in self._missing[source])
            sharing[find_host(source, self._kernels[source], near, self._read), missing].append(source)
        for (host, missing), sources in sharing.items():
            files, folders = (list(map(str, each)) for each in host or ((), ()))
            yield replace(
                draft,
                sources=sources,
                missing_headers=list(missing),
                host_files=files,
                include_dirs=list(dict.fromkeys(draft.include_dirs + folders)),
            )

    def _designs(self, draft: SettingsDraft, sources: Sequence[Path]) -> dict[Path, Expanded]:
        designs = {}
        for source in sources:
            try:
                design = preprocess(
                    [str(source)],
                    read_file,
                    draft.defines.items(),
                    draft.include_dirs,
                    self._cache,
                    include_files=draft.include_files,
                    skip_headers=draft.skip_headers,
                    templates=True,
                )
            except (OSError, RefusedInput):
                continue  # `check` will say why
            if any(is_device_code(str(source), text) for text in design.texts.values()):
                designs[source] = design
        return designs

    def _supply(self, draft: SettingsDraft, header: str, source: Path) -> bool:
        """From what the build would generate, or else from the nearest file of that name."""
        if Path(header).name in draft.headers:
            draft.skip_headers.append(header)
            for name, body in _macros_of(Path(header).name, draft.headers).items():
                if "$" in body:
                    draft.unresolved.setdefault(name, f"the build works it out for {Path(header).name}")
                elif name not in draft.unresolved:
                    draft.defines[name] = body
            return True
        namesakes = self._by_name.get(Path(header).name, [])
        folders = [folder for path in namesakes if (folder := include_dir_of(header, path))]
        if folders:
            draft.include_dirs.append(max(folders, key=lambda each: len(os.path.commonpath([each, source]))))
        return bool(folders)


def _macros_of(header: str, generated: Mapping[str, str]) -> dict[str, str]:
    """With those of the generated headers that it includes."""

    def read(path: str) -> str:
        return generated.get(Path(path).name, "")

    try:
        macros = preprocess([header], read, include_dirs=["."]).macros.values()
    except RefusedInput:
        return {}
    bodies = {m.name: m.definition[m.body_start :].strip() for m in macros if m.parameters is None}
    return {name: " ".join(body.split()) or "1" for name, body in bodies.items() if not name.startswith("__")}


def _keep_what_is_used(draft: SettingsDraft, designs: Iterable[Expanded]) -> None:
    texts: dict[str, str] = {}
    for design in designs:
        texts |= design.texts
        draft.templates |= any(problem.kind == "template" for problem in design.problems)
    names = {name for text in texts.values() for name in re.findall(NAME, text)}
    added = names
    while added := {used for name in added for used in re.findall(NAME, draft.defines.get(name, ""))} - names:
        names = names | added
    draft.defines = {name: value for name, value in draft.defines.items() if name in names}
    is_kept = re.compile(rf"flags|board|{'|'.join(MAKEFILES)}|.*\W.*").fullmatch
    draft.unresolved = {name: why for name, why in draft.unresolved.items() if name in names or is_kept(name)}
    draft.names = names
    beside_sources = {source.parent for source in draft.sources}
    headers = [Path(path) for path in texts if {Path(path).parent} != beside_sources]
    draft.include_dirs = [
        folder for folder in draft.include_dirs if any(header.is_relative_to(folder) for header in headers)
    ]

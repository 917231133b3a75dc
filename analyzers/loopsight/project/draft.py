"""Works out, for each build file, the settings that its kernels really need."""

import os.path
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.expanded import Expanded
from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.tokens import NAME
from loopsight.project.build import UNKNOWN, Build, text_of
from loopsight.project.cmake import read_cmake
from loopsight.project.make import read_makefile
from loopsight.project.walking import is_source, walk
from loopsight.settings.compiler_flags import read_command_line
from loopsight.settings.values import resolve_path
from loopsight.source.files import read_file
from loopsight.source.kinds import is_device_code

_MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
_SHAPES_HARDWARE = re.compile(
    r"-(?:Xs|-)?(?:fp-relaxed|fpc|no-interleaving|fmax|clock|profile|f?fp-\w+|no-fma|f(?:no-)?fast-math"
    r"|cl-fast-relaxed-math|(?:cl-|f)single-precision-constant|(?:opt-arg=-)?nocaching)(?:=\S+)?"
)
_SEARCH_ROUNDS = 4


@dataclass
class SettingsDraft:
    """The settings for the sources below `folder`."""

    folder: Path
    build_file: Path | None
    sources: list[Path] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)
    include_dirs: list[str] = field(default_factory=list)
    skip_headers: list[str] = field(default_factory=list)
    templates: bool = False
    board: str | None = None
    flags: list[str] = field(default_factory=list)
    missing_headers: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # all that its sources and their headers mention


def draft_project(root: Path) -> list[SettingsDraft]:
    files = list(walk(root))
    by_build: dict[Path | None, list[Path]] = defaultdict(list)
    for source in filter(is_source, files):
        by_build[_build_file(source, root)].append(source)
    drafter = _Drafter(root, files)
    drafts = (drafter.draft(build_file, sources) for build_file, sources in by_build.items())
    return sorted((draft for draft in drafts if draft.sources), key=lambda draft: draft.folder)


def _build_file(source: Path, root: Path) -> Path | None:
    """The nearest Makefile, or the nearest `CMakeLists.txt` that starts a project."""
    nearest = None
    for folder in source.parents[: len(source.relative_to(root).parts)]:
        if text := text_of(folder / "CMakeLists.txt"):
            nearest = nearest or folder / "CMakeLists.txt"
            if re.search(r"(?im)^[ \t]*project[ \t]*\(", text):
                return folder / "CMakeLists.txt"
        for name in _MAKEFILES:
            if (folder / name).is_file():
                return nearest or folder / name
    return nearest


class _Drafter:
    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self._root = root
        self._cache = PreprocessorCache()
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            self._by_name[path.name].append(path)

    def draft(self, build_file: Path | None, sources: Sequence[Path]) -> SettingsDraft:
        build = Build()
        if build_file:
            build = (read_makefile if build_file.name in _MAKEFILES else read_cmake)(build_file)
        command = read_command_line(build.words)
        draft = SettingsDraft(
            build_file.parent if build_file else self._root, build_file, board=command.board
        )
        draft.flags = [flag for flag in dict.fromkeys(command.flags) if _SHAPES_HARDWARE.fullmatch(flag)]
        draft.defines = {
            name: value for name, value in command.defines.items() if value and UNKNOWN not in value
        }
        draft.include_dirs = list(
            dict.fromkeys(resolve_path(each, draft.folder) for each in command.include_dirs)
        )
        for _ in range(_SEARCH_ROUNDS):
            designs = self._designs(draft, sources)
            missing = {name: source for source, design in designs.items() for name in design.missing_headers}
            draft.missing_headers = [
                name for name in missing if not self._supply(draft, name, missing[name], build)
            ]
            if len(draft.missing_headers) == len(missing):
                break
        draft.sources = list(designs)
        _keep_what_is_used(draft, designs.values())
        return draft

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
                    skip_headers=draft.skip_headers,
                    templates=True,
                )
            except (OSError, RefusedInput):
                continue  # `check` will say why
            if any(is_device_code(str(source), text) for text in design.texts.values()):
                designs[source] = design
        return designs

    def _supply(self, draft: SettingsDraft, header: str, source: Path, build: Build) -> bool:
        """From what the build would generate, or else from the nearest file of that name."""
        if Path(header).name in build.headers:
            draft.skip_headers.append(header)
            draft.defines |= _macros_of(Path(header).name, build.headers)
            return True
        parts = Path(header).parts
        folders = [
            str(path.parents[len(parts) - 1])
            for path in self._by_name.get(Path(header).name, [])
            if path.parts[-len(parts) :] == parts
        ]
        if folders:
            draft.include_dirs.append(max(folders, key=lambda each: len(os.path.commonpath([each, source]))))
        return bool(folders)


def _macros_of(header: str, generated: Mapping[str, str]) -> dict[str, str]:
    """Those whose value is known, with those of generated headers that it includes. `$` marks an unknown."""

    def read(path: str) -> str:
        return generated.get(Path(path).name, "")

    try:
        macros = preprocess([header], read, include_dirs=["."]).macros.values()
    except RefusedInput:
        return {}
    bodies = {m.name: m.definition[m.body_start :].strip() for m in macros if m.parameters is None}
    return {
        name: " ".join(body.split()) or "1"
        for name, body in bodies.items()
        if "$" not in body and not name.startswith("__")
    }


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
    draft.names = names
    beside_sources = {source.parent for source in draft.sources}
    headers = [Path(path) for path in texts if {Path(path).parent} != beside_sources]
    draft.include_dirs = [
        folder for folder in draft.include_dirs if any(header.is_relative_to(folder) for header in headers)
    ]

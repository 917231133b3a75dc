"""CMake's targets and properties, and the compiler's command that they give for each source."""

from __future__ import annotations

import os.path
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from loopsight.project.build import UNKNOWN, Invocation
from loopsight.project.cmake.scope import CMakeScope
from loopsight.source.kinds import OPENCL_SUFFIXES

Properties = defaultdict[str, list[str]]
_FOR_A_FOLDER = {
    "add_definitions": "COMPILE_FLAGS",
    "add_compile_definitions": "COMPILE_DEFINITIONS",
    "add_compile_options": "COMPILE_OPTIONS",
    "add_link_options": "LINK_OPTIONS",
    "link_libraries": "LINK_LIBRARIES",
    "include_directories": "INCLUDE_DIRECTORIES",
}
_PLACEMENTS = ("SYSTEM", "BEFORE", "AFTER", "STATIC", "SHARED", "OBJECT", "MODULE", "EXCLUDE_FROM_ALL")
_GENERATOR = re.compile(r"\$<((?:(?!\$<)[^>])*)>")


@dataclass
class CMakeFolder:
    path: Path
    scope: CMakeScope
    properties: Properties = field(default_factory=lambda: defaultdict(list))
    of_sources: defaultdict[str, Properties] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )

    def absolute(self, name: str) -> str:
        return name if name.startswith("$<") else os.path.normpath(self.path / name)


class CMakeTargets:
    def __init__(self) -> None:
        self.by_name: dict[str, tuple[CMakeFolder, Properties]] = {}

    def obey(self, name: str, arguments: list[str], folder: CMakeFolder) -> bool:
        """False if the command is not about targets."""
        words = [word for word in arguments if word not in _PLACEMENTS]
        match [name, *words]:
            case ["add_library", alias, "ALIAS", target] if target in self.by_name:
                self.by_name[alias] = folder, defaultdict(list, INTERFACE_LINK_LIBRARIES=[target])
            case ["add_executable" | "add_library", target, *sources]:
                # A folder's definitions and flags reach all its targets; the rest, only those that follow.
                inherited = {
                    key: list(values)
                    for key, values in folder.properties.items()
                    if key.endswith(("OPTIONS", "IES"))
                }
                self.by_name[target] = (
                    folder,
                    defaultdict(list, inherited, SOURCES=list(map(folder.absolute, sources))),
                )
            case [_, *values] if name in _FOR_A_FOLDER:
                values = list(map(folder.absolute, values)) if name == "include_directories" else values
                folder.properties[_FOR_A_FOLDER[name]] += values
            case [_, target, *values] if name.startswith("target_") and target in self.by_name:
                self._extend(self.by_name[target][1], name.removeprefix("target_").upper(), values, folder)
            case ["set_target_properties" | "set_source_files_properties", *rest] if "PROPERTIES" in rest:
                names, pairs = rest[: rest.index("PROPERTIES")], rest[rest.index("PROPERTIES") + 1 :]
                for properties in self._owners("TARGET" if "target" in name else "SOURCE", names, folder):
                    properties |= {key: [value] for key, value in zip(pairs[::2], pairs[1::2], strict=False)}
            case ["set_property", kind, *rest] if "PROPERTY" in rest[:-1]:
                names, (key, *values) = rest[: rest.index("PROPERTY")], rest[rest.index("PROPERTY") + 1 :]
                for properties in self._owners(kind, names, folder):
                    properties[key] = (
                        properties[key] * any(word.startswith("APPEND") for word in names) + values
                    )
            case _:
                return False
        return True

    def invocations(self) -> Iterator[Invocation]:
        """Each has the flags for linking too, as that is where the hardware is built."""
        for name, (folder, own) in self.by_name.items():
            used = self._used(own)
            scope, merged = (
                folder.scope,
                defaultdict(list, {key: list(values) for key, values in own.items()}),
            )
            for key in ("COMPILE_DEFINITIONS", "COMPILE_FLAGS", "INCLUDE_DIRECTORIES"):
                merged[key][:0] = folder.properties[key]
            for key, values in (item for each in used for item in list(each.items())):
                if key.startswith("INTERFACE_"):
                    merged[key.removeprefix("INTERFACE_")] += values
            kinds = ("", f"_{(scope.get('CMAKE_BUILD_TYPE') or '').upper()}")
            merged["COMPILE_FLAGS"][:0] = [scope.get(f"CMAKE_CXX_FLAGS{kind}") or "" for kind in kinds]
            links = [
                scope.get("CMAKE_EXE_LINKER_FLAGS") or "",
                *merged["LINK_FLAGS"],
                *merged["LINK_OPTIONS"],
            ]
            links += [each for each in _listed(merged["LINK_LIBRARIES"], scope) if each.startswith("-")]
            for user in (
                other for _, other in self.by_name.values() if any(own is each for each in self._used(other))
            ):
                links += [*user["LINK_FLAGS"], *user["LINK_OPTIONS"]]
            linking = [word for word in _split(_listed(links, scope), folder) if not word.startswith("-D")]
            for source in map(folder.absolute, _listed(merged["SOURCES"], scope)):
                if Path(source).suffix in OPENCL_SUFFIXES:  # listed only for an IDE to show
                    continue
                scope.run.spend(steps=len(linking))
                words = [
                    *_compiling(merged, folder),
                    *_compiling(folder.of_sources[source], folder),
                    *linking,
                ]
                yield Invocation((*words, source), folder.path, name)

    def _extend(self, properties: Properties, key: str, values: list[str], folder: CMakeFolder) -> None:
        reach = "PUBLIC"
        for value in values:
            if value in ("PUBLIC", "PRIVATE", "INTERFACE"):
                reach = value
                continue
            value = folder.absolute(value) if key in ("SOURCES", "INCLUDE_DIRECTORIES") else value
            properties[key] += [value] * (reach != "INTERFACE")
            properties[f"INTERFACE_{key}"] += [value] * (reach != "PRIVATE")

    def _owners(self, kind: str, names: list[str], folder: CMakeFolder) -> list[Properties]:
        if kind == "SOURCE":
            return [folder.of_sources[folder.absolute(name)] for name in names]
        targets = [self.by_name[name][1] for name in names if name in self.by_name]
        return targets if kind == "TARGET" else [folder.properties] * (kind == "DIRECTORY")

    def _used(self, properties: Properties) -> list[Properties]:
        """The libraries whose usage requirements reach it."""
        names = list(properties["LINK_LIBRARIES"])
        for name in (each for each in names if each in self.by_name):
            folder, used = self.by_name[name]
            folder.scope.run.spend()
            names += (each for each in used["INTERFACE_LINK_LIBRARIES"] if each not in names)
        return [self.by_name[name][1] for name in names if name in self.by_name]


def _compiling(properties: Properties, folder: CMakeFolder) -> list[str]:
    def listed(key: str) -> list[str]:
        return _listed(properties[key], folder.scope)

    words = [f"-D{macro.removeprefix('-D')}" for macro in listed("COMPILE_DEFINITIONS")]
    words += [f"-I{path}" for path in listed("INCLUDE_DIRECTORIES")]
    words += _split(listed("COMPILE_FLAGS"), folder)
    for option in listed("COMPILE_OPTIONS"):
        words += _split([option], folder) if option.startswith("SHELL:") else [option]
    return words


def _split(texts: list[str], folder: CMakeFolder) -> list[str]:
    commands = (
        each
        for text in texts
        for each in folder.scope.run.shell_commands(text.removeprefix("SHELL:"), folder.path)
    )
    return [word for words, _ in commands for word in words]


def _listed(values: list[str], scope: CMakeScope) -> list[str]:
    """With generator expressions evaluated, innermost first."""
    text, count = ";".join(values), 1
    while count:
        scope.run.spend(text)
        text, count = _GENERATOR.subn(lambda found: _generated(found[1], scope), text)
    return [each for each in text.split(";") if each]


def _generated(expression: str, scope: CMakeScope) -> str:
    name, _, text = expression.partition(":")
    match [name, *text.split(",")]:
        case ["0" | "INSTALL_INTERFACE", *_]:
            return ""
        case ["1" | "BUILD_INTERFACE", *_]:
            return text
        case ["BOOL" | "NOT", value]:
            return str(int(scope.is_true(value) == (name == "BOOL")))
        case ["AND" | "OR", *values]:
            return str(int((all if name == "AND" else any)(map(scope.is_true, values))))
        case ["IF", condition, then, otherwise]:
            return then if scope.is_true(condition) else otherwise
        case ["STREQUAL" | "EQUAL", left, right] if not UNKNOWN.search(text):
            return str(int(left == right))
        case ["CONFIG", *kinds] if text:
            return str(int((scope.get("CMAKE_BUILD_TYPE") or "").lower() in map(str.lower, kinds)))
        case ["COMPILE_LANGUAGE" | "LINK_LANGUAGE", *languages] if text:
            return str(int("CXX" in languages))
        case _ if UNKNOWN.fullmatch(name):
            return text * scope.is_true(name)
    return scope.run.unknown(f"$<{expression}>")

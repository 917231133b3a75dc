"""Finds settings of the macros that, between them, take every arm of the `#if`s that matter.

The preprocessor is run on the directives alone, which is quick, and one setting is kept for each outcome.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

from loopsight.analyses.components import components
from loopsight.errors import RefusedInput
from loopsight.fixes.builds.outline import Arm, IfGroup, Outline, words_in
from loopsight.fixes.builds.parameters import describe, guarded, macro_table
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.conditions import evaluate
from loopsight.preprocessor.expanded import Expanded
from loopsight.preprocessor.macros import BUILT_IN
from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.scanning import scan
from loopsight.preprocessor.tokens import NUMBER
from loopsight.settings.schema import Settings
from loopsight.source.files import reader_of

Changes = tuple[tuple[str, str | None], ...]
"""Macros with their new values; None undefines one."""

_MOST_TRIED = 300
_OF_THE_VENDOR = re.compile("FPGA|ALTERA|AOCL|COMPILER")
_ARITHMETIC = re.compile(r"[-+*/%^~?]|<<|>>|(?<!&)&(?!&)|(?<!\|)\|(?!\|)|\b(?!defined\b)\w+\s*\(")


@dataclass(frozen=True, slots=True)
class Cluster:
    """Macros that are tested together."""

    macros: frozenset[str]
    others: tuple[Changes, ...] | None
    """One for each outcome but the present; None if not all could be found."""


class Configurations:
    def __init__(self, paths: Iterable[str], settings: Settings, preprocessed: Expanded) -> None:
        self.paths, self.settings, self.texts = list(paths), settings, preprocessed.texts
        self.outline, self.table = Outline(self.texts), macro_table(preprocessed)
        self.fixed = guarded(self.outline)
        given, declarers = dict(settings.defines), self.outline.declarers
        self._predefined = {
            name: macro.definition
            for name, macro in preprocessed.macros.items()
            if macro.definition not in preprocessed.definitions and name not in given
        }
        defaults = {name for group in self.outline.groups for name in group.defaults}
        self.settable = (given.keys() | defaults) - self.fixed - self._predefined.keys()
        self._vendors = set(filter(_OF_THE_VENDOR.search, self._predefined))
        """Another board, release or compiler changes these. The language's own macros never change."""
        self._plain = {
            name: own
            for name in self.table.keys() - self.settable
            if (own := [each for each in declarers.get(name, ()) if each.is_macro and each.within is None])
        }
        self._clusters: dict[frozenset[IfGroup], Cluster] = {}
        self._skeletons = {path: _directives_alone(path, text) for path, text in self.texts.items()}
        self._cache = PreprocessorCache()

    def clusters(self, groups: Collection[IfGroup]) -> list[tuple[Cluster, list[IfGroup]]]:
        switches = {group: self._switches(group.tested) for group in groups if not group.only_defaults}
        found = components((group for group in switches if switches[group]), switches.__getitem__)
        for members in found:
            if (key := frozenset(members)) not in self._clusters:
                macros = frozenset(name for group in members for name in switches[group])
                self._clusters[key] = Cluster(macros, self._explore(sorted(macros), members))
        return [(self._clusters[frozenset(members)], members) for members in found]

    def defines(self, changes: Changes) -> tuple[tuple[str, str], ...]:
        values = dict[str, str | None](self.settings.defines) | dict(changes)
        return tuple((name, value) for name, value in values.items() if value is not None)

    def blanked(self, texts: Mapping[str, str], changes: Changes) -> dict[str, str]:
        """Without the definitions of these macros that would win over the command line. Offsets are kept."""
        edited = dict(texts)
        for path, start, end in (each.stretch for name, _ in changes for each in self._plain.get(name, ())):
            edited[path] = (
                edited[path][:start] + re.sub(r"[^\r\n]", " ", edited[path][start:end]) + edited[path][end:]
            )
        for name in (name for name, value in changes if value is None and name in self._vendors):
            edited = {path: re.sub(rf"\b{name}\b", "Z" * len(name), text) for path, text in edited.items()}
        return edited

    def closure(self, words: set[str]) -> set[str]:
        """With all that decides how these are defined."""
        found, pending = set(words), list(words)
        while pending:
            for item in self.outline.declarers.get(pending.pop(), ()):
                fresh = (
                    (item.uses | (item.within.tested if item.within else set())) - found
                    if item.is_macro
                    else ()
                )
                found.update(fresh)
                pending += fresh
        return found

    def _switches(self, tested: set[str]) -> set[str]:
        """Those that can be set. A plain `#define` of a number counts: it is there to be changed."""
        return {
            name
            for name in self.closure(tested) - self.fixed - (self._predefined.keys() - self._vendors)
            if not name.startswith("__has_") and name not in ("true", "false", "and", "or", "not")
            if name in self.settable | self._vendors
            or name not in self.table
            or (name in self._plain and not any(each.uses for each in self._plain[name]))
        }

    def _explore(self, macros: list[str], groups: list[IfGroup]) -> tuple[Changes, ...] | None:
        reached = [
            group for group in self.outline.groups if not group.only_defaults and set(macros) & group.tested
        ]
        arms = [arm for group in dict.fromkeys([*groups, *reached]) for arm in group.arms]
        options = [self._options(name, arms) for name in macros]
        if math.prod(map(len, options)) > _MOST_TRIED:
            return None
        outcomes: dict[frozenset[Arm] | None, Changes] = {}
        for changes in sorted((sum(each, ()) for each in product(*options)), key=len):
            outcomes.setdefault(self._taken(changes, groups), changes)
        found = [arms for arms in outcomes if arms is not None]
        for arm in (arm for group in groups for arm in group.arms if not arm.is_error):
            # Values beside the constants take every outcome of plain comparisons, but not of arithmetic.
            if self._computes(arm) and len({arm in taken for taken in found}) < 2:
                return None
        return tuple(changes for taken, changes in outcomes.items() if taken is not None and changes)

    def _bodies(self, arm: Arm) -> list[str]:
        """The condition, and the macros through which it goes."""
        items = (
            item
            for word in self.closure(words_in(arm.line.argument))
            for item in self.outline.declarers.get(word, ())
        )
        return [
            arm.line.argument,
            *(item.code.partition(" ")[2] for item in items if item.is_macro and item.uses),
        ]

    def _computes(self, arm: Arm) -> bool:
        is_open = arm.line.name.endswith("if") and self._switches(words_in(arm.line.argument) - {"defined"})
        return bool(is_open) and any(map(_ARITHMETIC.search, self._bodies(arm)))

    def _options(self, name: str, arms: list[Arm]) -> list[Changes]:
        """No change first, and then the nearest values."""
        present = describe(name, self.table)
        values: list[str | None] = ["1"] if present.text is None else []
        numbers: set[int] = set()
        for arm in (each for each in arms if name in self.closure(words_in(each.line.argument))):
            text = (
                re.sub(r"\bdefined\W+\w+", "", " ".join(self._bodies(arm)))
                if arm.line.name.endswith("if")
                else ""
            )
            if name not in words_in(text):
                values += [None] if present.text is not None and name not in self._defaulted else []
                continue
            known = [evaluate([each]).number for each in re.findall(rf"\b{NUMBER}", text)]
            known += [describe(word, self.table).value for word in words_in(text) - {name}]
            numbers |= {0, 1, *(each + step for each in known for step in (-1, 0, 1))}
            if self._computes(arm):
                numbers |= {present.value + 1, present.value * 2, present.value // 2, 1 << 20}
        if present.kind == "integer":
            numbers.discard(present.value)
        values += map(str, sorted(numbers, key=lambda each: (each < 1, abs(each - present.value))))
        return [(), *(((name, value),) for value in dict.fromkeys(values))]

    @property
    def _defaulted(self) -> set[str]:
        return {name for group in self.outline.groups if group.only_defaults for name in group.defaults}

    def _taken(self, changes: Changes, groups: list[IfGroup]) -> frozenset[Arm] | None:
        """None if the build stops at an `#error`."""
        read = reader_of(self.blanked(self._skeletons, changes))
        defines = [(each, "") for each in self._predefined.values() if each not in BUILT_IN]
        try:
            result = preprocess(
                self.paths, read, [*defines, *self.defines(changes)], self.settings.include_dirs, self._cache
            )
        except RefusedInput:
            return None
        if any(problem.kind == "error-directive" for problem in result.problems):
            return None
        return taken_arms(result, groups)


def taken_arms(preprocessed: Expanded, groups: Iterable[IfGroup]) -> frozenset[Arm]:
    starts = {(piece.path, piece.source) for piece in preprocessed.pieces}
    return frozenset(arm for group in groups for arm in group.arms if (group.path, arm.line.end) in starts)


def _directives_alone(path: str, text: str) -> str:
    scanned, parts, done = scan(path, text), [], 0
    for line in scanned.directives:
        if line.name != "pragma" or line.argument == "once":
            parts += ["\n" * (line.start - done), scanned.text[line.start : line.end]]
            done = line.end
    return "".join([*parts, "\n"])

"""One way of building a design, and the others that can reach a piece of its text."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product

from loopsight.analysis import Analysis, Cache, analyse_design
from loopsight.fixes.builds.configurations import Changes, Configurations, taken_arms
from loopsight.fixes.builds.outline import IfGroup, Stretch, TopLevel, overlap, words_in
from loopsight.fixes.builds.parameters import (
    BuildMacro,
    derived_names,
    describe,
    macro_table,
    macros_behind,
    value_words,
)
from loopsight.fixes.builds.symbols import Symbols, functions_of
from loopsight.ir.design import Design, Kernel
from loopsight.ir.statements import Function
from loopsight.lowering.core.source_map import chunk_map
from loopsight.lowering.design import lower_design
from loopsight.preprocessor.headers import is_toolchain_header
from loopsight.preprocessor.scanning import clean
from loopsight.settings.schema import Settings
from loopsight.source.files import read_file
from loopsight.source.positions import Span

MOST_BUILDS = 32
"""Of arms in combination. Macros that would take a rewrite past this are held to their present values."""
_SOME_NUMBER = "(16)"
_MOST_MISSING = 4
_OTHER_TYPES = ("float", "int", "unsigned short", "long", "double")


@dataclass(eq=False)
class Build:
    """The design under other macros. Offsets in its files are those of the original."""

    family: Family
    changes: Changes
    design: Design
    settings: Settings

    @cached_property
    def analysis(self) -> Analysis:
        family = self.family
        return analyse_design(self.design, family.paths, self.settings, family.cache, family.checkpoint)

    @property
    def label(self) -> str:
        given = [
            f"`-D{name}{f'={value}' * (value != '1')}`" for name, value in self.changes if value is not None
        ]
        absent = [f"`{name}`" for name, value in self.changes if value is None]
        parts = {"with": given, "without": absent}
        return " and ".join(f"{word} {' '.join(each)}" for word, each in parts.items() if each)

    @cached_property
    def macros(self) -> dict[str, BuildMacro]:
        """Those that the command line can set."""
        known, table = self.family.configurations, macro_table(chunk_map(self.design).preprocessed)
        names = known.settable | {name for name, _ in self.changes if name not in known.table}
        return {name: describe(name, table) for name in sorted(names) if name in table}

    @cached_property
    def left_out(self) -> list[Stretch]:
        groups = [each for each in self.family.configurations.outline.groups if not each.only_defaults]
        taken = taken_arms(chunk_map(self.design).preprocessed, groups)
        return [
            (each.path, arm.line.end, arm.end) for each in groups for arm in each.arms if arm not in taken
        ]

    def compiles(self, path: str, offset: int) -> bool:
        return not any(path == own and start < offset <= end for own, start, end in self.left_out)

    def stretch(self, span: Span) -> Stretch:
        place = self.design.sources.locate(span)
        return place.path, place.start, place.end

    def roots_at(self, stretches: Collection[Stretch]) -> list[Kernel | Function]:
        """The kernels and host functions that run code from these places."""
        roots: list[Kernel | Function] = [*self.design.kernels, *self.design.functions]
        return [
            root
            for root in roots
            if any(overlap(self.stretch(each.span), at) for each in functions_of(root) for at in stretches)
        ]


@dataclass(eq=False)
class Family:
    """All builds of one text. They are lowered when first asked for."""

    paths: tuple[str, ...]
    settings: Settings
    design: Design
    checkpoint: Callable[[], None] = lambda: None
    cache: Cache = field(default_factory=Cache)
    _builds: dict[Hashable, Build] = field(default_factory=dict)

    @cached_property
    def configurations(self) -> Configurations:
        return Configurations(self.paths, self.settings, chunk_map(self.design).preprocessed)

    @cached_property
    def present(self) -> Build:
        return Build(self, (), self.design, self.settings)

    def build(self, changes: Changes) -> Build:
        if changes and changes not in self._builds:
            self._builds[changes] = self.with_texts(
                changes, self.configurations.blanked(self.design.sources.texts, changes)
            )
        return self._builds[changes] if changes else self.present

    def completed(self, changes: Changes) -> Build:
        """With a number for each macro that an arm uses and nothing defines: its builds must give one."""
        build = self.build(changes)
        for _ in range(_MOST_MISSING):
            places = (gap.location for gap in build.design.gaps if gap not in self.design.gaps)
            typed = {build.design.sources.texts.get(at.path, "")[at.start : at.end] for at in places}
            missing = sorted(
                name
                for name in typed
                if name.isidentifier() and name.isupper() and name not in dict(build.changes)
            )
            if not missing:
                break
            build = self.build(build.changes + tuple((name, _SOME_NUMBER) for name in missing))
        return build

    def with_texts(self, changes: Changes, texts: Mapping[str, str]) -> Build:
        """A header that only another build includes comes from the disk."""
        settings = replace(self.settings, defines=self.configurations.defines(changes))
        design = lower_design(
            self.paths,
            settings,
            lambda path: texts[path] if path in texts else read_file(path),
            cache=self.cache.lowering,
            host_functions=bool(self.design.functions),
            checkpoint=self.checkpoint,
        )
        return Build(self, changes, design, settings)


@lru_cache(maxsize=2)
def family_of(paths: tuple[str, ...], settings: Settings, design: Design) -> Family:
    return Family(paths, settings, design)


class Reach:
    """What can reach some edits, and the code that runs them, in any build."""

    def __init__(self, family: Family, edited: list[Stretch]) -> None:
        self.family, self.edited, self.known = family, edited, family.configurations
        outline, present = self.known.outline, family.present
        roots = present.roots_at(edited) or list(family.design.kernels)
        code = [present.stretch(each.span) for root in roots for each in functions_of(root)]
        typed = (family.design.sources.texts[path][start:end] for path, start, end in code)
        self.words = words_in(" ".join(map(clean, typed)))
        needed = outline.needed_by(self.words)
        self.words.update(*(item.uses for item in needed))
        self._inner = [*edited, *code, *(item.stretch for item in needed)]
        users = outline.users_of(outline.at([*edited, *(present.stretch(root.span) for root in roots)]))
        self._callers = {name for item in users for name in item.declares}
        self.items: set[TopLevel] = (
            needed | users | outline.needed_by({word for each in users for word in each.uses})
        )
        self._clusters: dict[str, frozenset[str]] = {}
        self._symbols: dict[Build, Symbols] = {}

    def other_arms(self, *, combined: bool, numbers_apart: bool = False) -> tuple[list[Changes], set[str]]:
        """Also the macros whose arms are not all covered. `combined` tries the kernel's own together.

        With `numbers_apart`, those that only define numbers are still tried by themselves.
        """
        outer = [*self._inner, *(item.stretch for item in self.items)]
        groups = [each for each in self.known.outline.groups if _touches(each, outer)]
        inner: list[tuple[Changes, ...]] = []
        alone: list[Changes] = []
        missed: set[str] = set()
        for cluster, members in sorted(
            self.known.clusters(groups), key=lambda each: len(each[0].others or ())
        ):
            self._clusters |= dict.fromkeys(cluster.macros, cluster.macros)
            is_inner = any(_touches(group, self._inner) for group in members)
            is_inner &= not (numbers_apart and all(each.only_numbers for each in members))
            if cluster.others is None:
                missed |= cluster.macros if combined else set()
            elif not (is_inner and combined):
                alone += cluster.others if is_inner or combined else ()
            elif math.prod(map(len, inner)) * (1 + len(cluster.others)) <= MOST_BUILDS:
                inner.append(((), *cluster.others))
            else:
                missed |= cluster.macros
        together = sorted((sum(each, ()) for each in product(*inner)), key=len)
        return [*together[1:], *alone], missed

    def alternatives(self, changes: Changes) -> list[frozenset[str]]:
        """For each change, all the macros that may lead to the same arms, as in `#if A || B`."""
        return [
            self._clusters.get(name, frozenset([name])) for name, value in changes if value != _SOME_NUMBER
        ]

    def other_types(self) -> Iterator[Changes]:
        used = {word for item in self.items for word in item.uses}
        for name, macro in self.family.present.macros.items():
            if macro.kind == "type" and name in used:
                yield from (((name, other),) for other in _OTHER_TYPES if other != macro.text)

    def may_change_types(self) -> bool:
        present = self.family.present
        computes = any(
            not item.uses.isdisjoint(("template", "conditional", "conditional_t")) for item in self.items
        )
        return any(self.other_types()) or (computes and bool(self.numbers(present)))

    def macros_in(self, span: Span) -> set[str]:
        """Those that the command line can set, and on which this text may depend."""
        path, start, end = self.family.present.stretch(span)
        words = value_words(clean(self.family.design.sources.texts[path][start:end]))
        items = self.items | self.known.outline.needed_by(words)
        return macros_behind(words, derived_names(items, self.family.present.macros))

    def opaque(self, build: Build) -> set[str]:
        """The macros in use that the command line can turn into any code at all."""
        return {name for name, macro in build.macros.items() if macro.kind == "code" and name in self.words}

    def numbers(self, build: Build) -> list[BuildMacro]:
        """The macros in use that the command line can give another number."""
        used = self.words | {word for item in self.items for word in item.uses}
        return [
            each for each in build.macros.values() if each.kind in ("integer", "real") and each.name in used
        ]

    def symbols(self, build: Build) -> tuple[Build, Symbols]:
        """The build with each number as one token of its macro's own, and what depends on them there."""
        numbers = self.numbers(build)
        plain = tuple(
            (each.name, f"({each.value if each.kind == 'integer' else each.text})")
            for each in numbers
            if not each.is_literal
        )
        build = self.family.build(build.changes + plain)
        if build not in self._symbols:
            self._symbols[build] = Symbols(
                build.design, self.known.outline, self.items, [each.name for each in numbers]
            )
        return build, self._symbols[build]

    def varying(self, build: Build) -> tuple[set[str], set[str]]:
        """The macros that give the code values, and those that also give it its shape."""
        build, symbols = self.symbols(build)
        roots = build.roots_at(self.edited) or list(build.design.kernels)
        constants = (
            each for root in roots for function in functions_of(root) for each in symbols.constants(function)
        )
        values = {name for each in constants for name in symbols.behind(each.span)}
        return values, symbols.choosing(self._callers).union(*map(symbols.shaping, roots))

    def unexplained(self, build: Build, held: Collection[str]) -> set[str]:
        """A differential check of the taint analysis: macros whose doubling changes code with no symbol."""

        def rest(of: Build) -> list[list[object]]:
            plain, symbols = self.symbols(of)
            return [symbols.rest(root) for root in plain.roots_at(self.edited)]

        def differs(macro: BuildMacro) -> bool:
            other = self.family.build((*build.changes, (macro.name, str(macro.value * 2 or 1))))
            is_comparable = other.left_out == build.left_out and len(other.design.gaps) <= len(
                build.design.gaps
            )
            return is_comparable and rest(other) != rest(build)

        integers = (each for each in self.numbers(build) if each.kind == "integer" and each.name not in held)
        return {each.name for each in integers if differs(each)}

    def generalised(self, build: Build, macros: Collection[str]) -> Build:
        if not macros:
            return build
        plain, symbols = self.symbols(build)
        design = plain.design
        kernels = tuple(symbols.generalised(each, macros) for each in design.kernels)
        functions = tuple(symbols.generalised(each, macros) for each in design.functions)
        return Build(
            self.family, build.changes, replace(design, kernels=kernels, functions=functions), plain.settings
        )


def _touches(group: IfGroup, stretches: Iterable[Stretch]) -> bool:
    """What an unread header declares is not known, so it may touch anything."""
    included = (
        line.argument.strip('<>"') for arm in group.arms for line in arm.lines if line.name == "include"
    )
    return any(overlap(group.stretch, each) for each in stretches) or not all(
        map(is_toolchain_header, included)
    )

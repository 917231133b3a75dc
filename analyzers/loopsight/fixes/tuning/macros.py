"""Gives macros other values: in their `#define` if the design has one in force, and else as `-D` would."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.fix import Edit, apply_edits
from loopsight.fixes.trial import reanalyse
from loopsight.syntax.brackets import trimmed

Macros = tuple[tuple[str, str], ...]


def redefinitions(analysis: Analysis, macros: Iterable[tuple[str, str]]) -> tuple[list[Edit], Macros]:
    """The edits, and the values that are left to the compiler's command line."""
    edits, flags = [], []
    layouts = {path: Layout(text) for path, text in analysis.design.sources.texts.items()}
    for name, value in macros:
        if not any(re.search(rf"\b{re.escape(name)}\b", each.code) for each in layouts.values()):
            raise Refuse(f"the design does not use `{name}`")
        found = [
            Edit(path, *trimmed(layout.code, line.argument_start + len(name), line.end), value)
            for path, layout in layouts.items()
            for line in layout.directives
            if line.name == "define" and line.argument.split()[:1] == [name] and line.argument != name
        ]
        if name in dict(analysis.settings.defines) or not found:
            flags.append((name, value))
        elif len(found) == 1:
            edits += found
        else:
            raise Refuse(f"`{name}` has several definitions")
    return edits, tuple(flags)


def with_macros(analysis: Analysis, macros: Macros, cache: Cache, checkpoint: Callable[[], None]) -> Analysis:
    edits, flags = redefinitions(analysis, macros)
    settings = replace(
        analysis.settings, defines=tuple((dict(analysis.settings.defines) | dict(flags)).items())
    )
    return reanalyse(analysis, apply_edits(analysis.design.sources.texts, edits), settings, cache, checkpoint)

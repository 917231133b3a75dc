"""Gives macros other values: in their `#define` if the design has one in force, and else as `-D` would."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.fix import Edit, apply_edits
from loopsight.fixes.trial import reanalyse

Macros = tuple[tuple[str, str], ...]


def redefinitions(analysis: Analysis, macros: Iterable[tuple[str, str]]) -> tuple[list[Edit], Macros]:
    """The edits, and the values that are left to the compiler's command line."""
    edits, flags = [], []
    codes = {path: Layout(text).code for path, text in analysis.design.sources.texts.items()}
    for name, value in macros:
        if not any(re.search(rf"\b{re.escape(name)}\b", code) for code in codes.values()):
            raise Refuse(f"the design does not use `{name}`")
        defining = re.compile(rf"(?m)^[ \t]*#[ \t]*define[ \t]+{re.escape(name)}[ \t]+(\S.*?)[ \t]*$")
        found = [
            Edit(path, *each.span(1), value)
            for path, code in codes.items()
            for each in defining.finditer(code)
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

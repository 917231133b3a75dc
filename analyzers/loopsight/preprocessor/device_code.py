"""Tells whether a file is worth analysing, at a fraction of the cost of doing so."""

import re
from collections.abc import Callable, Container, Iterable
from itertools import pairwise

from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.scanning import scan
from loopsight.preprocessor.tokens import NAME
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader
from loopsight.source.kinds import is_device_code

_MOST_NAMED = 6


def holds_device_code(
    path: str, settings: Settings, read: FileReader, cache: PreprocessorCache | None = None
) -> bool:
    """Headers count, as a SYCL program often has all its kernels there. Raises as `preprocess` does."""
    if is_device_code(path, read(path)):
        return True
    texts = preprocess(
        [path],
        read,
        settings.defines,
        settings.include_dirs,
        cache,
        include_files=settings.include_files,
        templates=True,
    ).texts
    return any(is_device_code(path, text) for text in texts.values())


def guarding_macros(
    files: Iterable[tuple[str, str]], holds: Callable[[str, int, str], bool], given: Container[str]
) -> tuple[str, ...]:
    """The macros not given that are tested around the parts of files that `holds` picks.

    A part runs from one directive to the next. `holds` gets its path, offset and text.
    """
    guards: list[str] = []
    for path, text in files:
        scanned = scan(path, text)
        conditions: list[str] = []  # of the present arm of each open `#if`
        for directive, following in pairwise(scanned.directives):
            if directive.name.startswith("if"):
                conditions.append(directive.argument)
            elif directive.name.startswith("elif") and conditions:
                conditions[-1] = directive.argument
            elif directive.name == "endif":
                del conditions[-1:]
            if holds(path, directive.start, scanned.text[directive.start : following.start]):
                guards += (each[:200] for each in conditions[-_MOST_NAMED:])
    return undefined_macros(guards, given)[:_MOST_NAMED]


def undefined_macros(conditions: Iterable[str], given: Container[str]) -> tuple[str, ...]:
    names = dict.fromkeys(name for each in conditions for name in re.findall(NAME, each))
    return tuple(name for name in names if name not in given and name != "defined")

"""Tells whether a file is worth analysing, at a fraction of the cost of doing so."""

import re

from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.scanning import scan
from loopsight.preprocessor.tokens import NAME
from loopsight.settings.schema import Settings
from loopsight.source import figures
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


def why_no_kernel(path: str, text: str, settings: Settings) -> str | None:
    """For a file in which no kernel was found: which macros may hide one, if any does."""
    scanned = scan(path, text)
    conditions: list[str] = []  # of the present arm of each open `#if`
    guards: list[str] = []
    for directive, following in zip(scanned.directives, scanned.directives[1:], strict=False):
        if directive.name.startswith("if"):
            conditions.append(directive.argument)
        elif directive.name.startswith("elif") and conditions:
            conditions[-1] = directive.argument
        elif directive.name == "endif":
            del conditions[-1:]
        if is_device_code(path, scanned.text[directive.end : following.start]):
            guards += (name for each in conditions[-_MOST_NAMED:] for name in re.findall(NAME, each[:200]))
    given = {"defined", *dict(settings.defines)}
    names = figures.listing(
        [f"`{name}`" for name in dict.fromkeys(guards) if name not in given][:_MOST_NAMED]
    )
    if not names:
        return None
    return (
        f"there is no kernel with the present macros; this file's kernels depend on {names}, which `-D` sets"
    )

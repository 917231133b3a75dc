"""Finds the source files in a tree."""

import os
from collections.abc import Iterator
from pathlib import Path

from loopsight.settings.resolve import find_project, relative_to_project
from loopsight.source.kinds import CPP_SUFFIXES, OPENCL_SUFFIXES

_TOOL_FOLDERS = ("CMakeFiles", "node_modules", "site-packages", ".prj")


def walk(root: Path) -> Iterator[Path]:
    """Every file that is not hidden, made by a tool or excluded in `loopsight.toml`, in a fixed order."""
    for folder, subfolders, names in os.walk(root):
        project = find_project(Path(folder))
        wanted = {
            name
            for name in subfolders + names
            if not name.startswith(".")
            and not name.endswith(_TOOL_FOLDERS)
            and not (project and project.excludes(relative_to_project(Path(folder, name), project)))
        }
        subfolders[:] = sorted(wanted.intersection(subfolders))
        yield from (Path(folder, name) for name in sorted(wanted.intersection(names)))


def is_source(path: Path) -> bool:
    """Headers are not: they are analysed through the files that include them."""
    return path.suffix.lower() in OPENCL_SUFFIXES | CPP_SUFFIXES and path.is_file()

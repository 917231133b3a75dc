"""Finds the host program of an OpenCL source among the files near it, by the kernels that it names."""

import os.path
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from loopsight.errors import RefusedInput
from loopsight.preprocessor.headers import is_toolchain_header
from loopsight.source.files import read_file
from loopsight.source.kinds import HOST_SUFFIXES, OPENCL_SUFFIXES

# A pattern that starts with a plain word is searched for fastest.
_KERNEL = re.compile(
    r"kernel\b(?:(?<!\wkernel)|(?<=__kernel)(?<!\w__kernel))"
    r"[^;{}]{0,400}?\bvoid\s+(?:__attribute__\s*\(\(.{0,200}?\)\)\s*)*(\w+)\s*\("
)
_MAKES_KERNELS = re.compile(r"clCreateKernel|clEnqueue|Kernel\b|KernelFunctor|make_kernel")
_MAIN = re.compile(r"^[ \t]*(?:int|void)\s+main\s*\(", re.MULTILINE)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]{1,200})[">]', re.MULTILINE)
LEVELS_UP = 2
"""Of the folders around a source's own, in which its host is looked for."""
Reader = Callable[[Path], str]
"""Gives an empty text for a file that cannot be read."""


class Host(NamedTuple):
    files: tuple[Path, ...]
    include_dirs: tuple[Path, ...]


def text_or_nothing(path: Path) -> str:
    try:
        return read_file(str(path))
    except (OSError, RefusedInput):
        return ""


def kernel_names(text: str) -> frozenset[str]:
    return frozenset(_KERNEL.findall(text))


def uses_opencl(text: str) -> bool:
    return bool(_MAKES_KERNELS.search(text))


def find_host(source: Path, kernels: frozenset[str], near: Sequence[Path], read: Reader) -> Host | None:
    """None if no file fits, or two fit equally well."""

    def fit(path: Path) -> tuple[int, bool, int]:
        text = read(path)
        named = sum(f'"{name}"' in text for name in kernels) if uses_opencl(text) else 0
        return (
            _nearness(path, source) * bool(named),
            bool(re.search(rf'["/]{re.escape(source.stem)}[."]', text)),
            named,
        )

    sources = [each for each in near if each.suffix.lower() in HOST_SUFFIXES]
    fits = {each: own for each in sources if (own := fit(each))[0]}
    best = [each for each, own in fits.items() if own == max(fits.values())]
    if len(best) != 1:
        return None
    nearer = (
        each
        for each in near
        if each.suffix.lower() in OPENCL_SUFFIXES and _nearness(each, best[0]) > fits[best[0]][0]
    )
    if any(kernels & kernel_names(read(each)) for each in nearer):
        return None  # It belongs to another example with the same kernel.
    if not _MAIN.search(read(best[0])):
        callers = [each for each in sources if each.parent == best[0].parent and _MAIN.search(read(each))]
        best = callers + best if len(callers) == 1 else best
    return _with_dependencies(best, near, read)


def _nearness(first: Path, second: Path) -> int:
    return len(Path(os.path.commonpath([first.parent, second.parent])).parts)


def _with_dependencies(files: list[Path], near: Iterable[Path], read: Reader) -> Host:
    """The folders of its headers, and each source that has a header's name and no `main`."""
    by_name: dict[str, list[Path]] = {}
    for each in near:
        by_name.setdefault(each.name, []).append(each)
    folders: dict[Path, None] = {}
    pending = list(files)
    for includer in pending:
        for name in (each for each in _INCLUDE.findall(read(includer)) if not is_toolchain_header(each)):
            parts = Path(name).parts
            found = [each for each in by_name.get(Path(name).name, ()) if each.parts[-len(parts) :] == parts]
            header = Path(os.path.normpath(includer.parent / name))
            if not read(header) and found:
                header = max(found, key=lambda each: _nearness(each, includer))
                folders[header.parents[len(parts) - 1]] = None
            twins = [
                each for suffix in sorted(HOST_SUFFIXES) for each in by_name.get(header.stem + suffix, ())
            ]
            twin = max(twins, key=lambda each: _nearness(each, header), default=None)
            if (
                twin
                and twin not in pending
                and not _MAIN.search(read(twin))
                and _nearness(twin, header) >= len(header.parts) - 2
            ):
                files.append(twin)
                pending.append(twin)
            pending += [header] * (header not in pending)
    return Host(tuple(files), tuple(folders))

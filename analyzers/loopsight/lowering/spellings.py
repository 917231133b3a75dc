"""Which directive a pragma or attribute means, and which releases obey it as written."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from loopsight.ir.design import Dialect, Spelling
from loopsight.lowering.vendor_directives import (
    DIRECTIVES,
    INTELFPGA_DROPPED_IN,
    LAST_RELEASE_BEFORE,
    NEWEST,
    release,
)
from loopsight.source.positions import Span
from loopsight.syntax.tree import Annotation, Chunk

_ALTERA_CHANNELS = re.compile(r"_altera\b")
_ALTERA_NAME = re.compile(r"(?:read|write)_channel(?:_nb)?_altera$")
_EXTENSION = re.compile(r"\bcl_\w+")
_CHANNEL_EXTENSIONS = ("cl_intel_channels", "cl_altera_channels")
_ALTERA_DROPPED_IN = "17.1"
_RECENT_SYCL = re.compile(r"sycl/sycl\.hpp|\bfpga_(?:emulator_|simulator_)?selector_v\b|ext/altera/")
_VENDOR_NAMESPACES = ("intel", "intelfpga", "altera")
_OTHER_NAMES = {
    "alignas": "aligned",
    "gnu::aligned": "aligned",
    "gnu::packed": "packed",
    "opencl_unroll_hint": "unroll",
    "clang::loop_unroll": "unroll",
    "cl::reqd_work_group_size": "reqd_work_group_size",
    "intel::reqd_work_group_size": "reqd_work_group_size",
    "intel::stall_enable": "use_stall_enable_clusters",
    "stall_enable": "use_stall_enable_clusters",
    "max_concurrency": "max_concurrency",
}
_OTHER_VENDOR_ATTRIBUTES = {
    "intel::reqd_sub_group_size",
    "intel::device_indirectly_callable",
    "intel::fpga_pipeline",
    "intel::named_sub_group_size",
    "intel::sycl_explicit_simd",
}


class Meaning(NamedTuple):
    name: str
    """The directive's name in the IR."""
    current: str | None = None
    """Today's spelling, if the one written is not."""
    dropped_in: str | None = None

    def obeyed_by(self, compiler: str) -> bool:
        if self.dropped_in:
            return release(compiler) < release(self.dropped_in)
        return self.current is None


@cache
def _attribute_meanings() -> dict[str, Meaning]:
    meanings = {written: Meaning(name) for written, name in _OTHER_NAMES.items()}
    for name, directive in DIRECTIVES.items():
        if directive.opencl == "attribute":
            meanings[name] = Meaning(name)
        if directive.sycl and directive.sycl != "pragma":
            meanings[directive.sycl] = meanings[directive.sycl.replace("intel::", "altera::")] = Meaning(name)
        if directive.intelfpga:
            meanings[f"intelfpga::{directive.intelfpga}"] = Meaning(
                name, directive.sycl, INTELFPGA_DROPPED_IN
            )
    meanings["intel::ii"] = Meaning("ii", DIRECTIVES["ii"].sycl, "2024.2")
    for name in ("numreadports", "numwriteports"):
        meanings[name] = Meaning(name, "max_replicates", "21.3")
    return meanings


@cache
def meaning(form: str, written: str, dialect: Dialect) -> Meaning | None:
    """None for what is no concern of the vendor's compiler."""
    if form == "pragma":
        return _pragma_meaning(written, dialect)
    written = written.strip("_") if written.startswith("__") else written
    if known := _attribute_meanings().get(written):
        return known
    namespace, _, name = written.rpartition("::")
    if written in _OTHER_VENDOR_ATTRIBUTES or (namespace not in _VENDOR_NAMESPACES and dialect != "opencl"):
        return None
    if dialect == "opencl":
        current = {d.name: d.name for d in DIRECTIVES.values() if d.opencl == "attribute"}
    else:
        current = {
            spelling.rpartition("::")[2]: d.name
            for d in DIRECTIVES.values()
            if d.sycl and d.sycl != "pragma"
            for spelling in (d.sycl, d.name)
        }
    if meant := _closest(name, current):
        directive = DIRECTIVES[current[meant]]
        return Meaning(directive.name, directive.name if dialect == "opencl" else directive.sycl)
    return None


def _pragma_meaning(written: str, dialect: Dialect) -> Meaning | None:
    pragmas = [name for name, directive in DIRECTIVES.items() if directive.opencl == "pragma"]
    if written in ("unroll", "nounroll"):
        return Meaning("unroll")
    if written in pragmas:
        # The SYCL compiler takes these as attributes alone.
        return Meaning(written, DIRECTIVES[written].sycl if dialect == "sycl" else None)
    meant = _closest(written.lower(), pragmas if dialect == "opencl" else ["unroll"])
    if meant == "ii" and written == "II":
        return Meaning("ii")
    return Meaning(meant, meant) if meant else None


def _closest(written: str, known: Iterable[str], likeness: float = 0.8) -> str | None:
    return next(iter(difflib.get_close_matches(written, list(known), n=1, cutoff=likeness)), None)


def meaning_of(annotation: Annotation, dialect: Dialect) -> Meaning | None:
    return meaning(annotation.form, annotation.name, dialect)


def find_spellings(chunk: Chunk, dialect: Dialect) -> Iterator[Spelling]:
    """`ignored` is as the newest release has it; see `under_compiler`."""
    for annotation in chunk.annotations:
        if annotation.name == "OPENCL" and (
            extension := _EXTENSION.search(chunk.text, annotation.start, annotation.end)
        ):
            yield from _misspelt_extension(extension, chunk)
        found = meaning_of(annotation, dialect)
        if found and found.current:
            span = Span(chunk.id, *annotation.name_range)
            yield Spelling(span, annotation.name, found.current, True, found.dropped_in)
    for suffix in _ALTERA_CHANNELS.finditer(chunk.text) if dialect == "opencl" else ():
        if name := _ALTERA_NAME.search(chunk.text, max(suffix.start() - 20, 0), suffix.end()):
            current = name[0].replace("_altera", "_intel")
            yield Spelling(Span(chunk.id, *name.span()), name[0], current, True, _ALTERA_DROPPED_IN)


def _misspelt_extension(name: re.Match[str], chunk: Chunk) -> Iterator[Spelling]:
    if name[0] not in _CHANNEL_EXTENSIONS and (meant := _closest(name[0], _CHANNEL_EXTENSIONS, 0.9)):
        yield Spelling(Span(chunk.id, *name.span()), name[0], meant, True)


def under_compiler(spelling: Spelling, compiler: str) -> Spelling:
    obeyed = spelling.dropped_in is not None and release(compiler) < release(spelling.dropped_in)
    return replace(spelling, ignored=not obeyed)


def default_compiler(dialect: Dialect, spellings: Iterable[Spelling], texts: Iterable[str]) -> str:
    """The newest release that obeys every spelling, unless other code needs a later one."""
    dropped = [spelling.dropped_in for spelling in spellings if spelling.dropped_in]
    if not dropped or (dialect == "sycl" and any(map(_RECENT_SYCL.search, texts))):
        return NEWEST[dialect]
    return LAST_RELEASE_BEFORE[min(dropped, key=release)]

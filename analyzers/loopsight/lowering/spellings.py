"""Which directive a pragma or attribute means, and which releases obey it as written."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from loopsight.ir.design import Dialect, Spelling
from loopsight.lowering.vendor_directives import (
    DIRECTIVES,
    INTELFPGA_DROPPED_IN,
    LAST_RELEASE_BEFORE,
    NEWEST,
    VendorDirective,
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
_FIRST_RECENT_SYCL = (2023, 0)
_ALTERA_HEADERS = re.compile(r"\bext(?:/|::)altera\b")
_VENDOR_NAMESPACES = ("intel", "intelfpga", "altera")
_IN_BOTH_DIALECTS = {
    "aligned": "aligned",
    "alignas": "aligned",
    "gnu::aligned": "aligned",
    "packed": "packed",
    "gnu::packed": "packed",
    "opencl_unroll_hint": "unroll",
    "reqd_work_group_size": "reqd_work_group_size",
}
_IRRELEVANT = {
    "attribute": re.compile(
        r"(?:gnu::|clang::)?(?:always_inline|noinline|flatten|const|pure|hot|cold|(?:maybe_)?unused|used|weak"
        r"|overloadable|convergent|noduplicate|nothrow|no_?return|nodiscard|warn_unused_result|deprecated"
        r"|fallthrough|(?:un)?likely|no_unique_address|visibility|format|nonnull|may_alias|annotate|nodebug"
        r"|optnone|endian|nosvm|ext_vector_type|vector_size|ap_int|address_space|opencl_(?:global|local|private"
        r"|constant|generic)\w*)"
        r"|(?:sycl::|intel::|intel_)?(?:vec_type_hint|work_group_size_hint|reqd_sub_group_size|device_has"
        r"|named_sub_group_size|device_indirectly_callable|sycl_explicit_simd)"
    ),
    "pragma": re.compile(r"|OPENCL|STDC|GCC|clang|omp|pack|message|warning|(?:end)?region|mark|comment|weak"),
}
"""These change no hardware, or are read elsewhere."""


class FrontEnd(NamedTuple):
    """The compiler that reads a design."""

    name: str
    is_altera: bool = False
    """It comes after oneAPI, and has Altera's namespaces."""


class Meaning(NamedTuple):
    name: str
    """The directive's name in the IR."""
    current: str | None = None
    """Today's spelling, if the one written is not."""
    dropped_in: str | None = None
    is_altera: bool = False

    def obeyed_by(self, compiler: FrontEnd) -> bool:
        if self.dropped_in:
            return release(compiler.name) < release(self.dropped_in)
        return self.current is None or (self.is_altera and compiler.is_altera)


@cache
def _attribute_meanings(is_opencl: bool) -> dict[str, Meaning]:
    meanings = {written: Meaning(name) for written, name in _IN_BOTH_DIALECTS.items()}
    if is_opencl:
        meanings |= {name: Meaning(name) for name, each in DIRECTIVES.items() if each.opencl == "attribute"}
        return meanings | {
            "max_concurrency": Meaning("private_copies"),
            "stall_enable": Meaning("use_stall_enable_clusters"),
            "numreadports": Meaning("numreadports", "max_replicates", "21.3"),
            "numwriteports": Meaning("numwriteports", "max_replicates", "21.3"),
        }
    for name, each in DIRECTIVES.items():
        if each.sycl and each.sycl != "pragma":
            meanings[each.sycl.replace("intel::", "altera::")] = Meaning(name, each.sycl, is_altera=True)
            meanings[each.sycl] = Meaning(name)
        if each.intelfpga:
            meanings[f"intelfpga::{each.intelfpga}"] = Meaning(name, each.sycl, INTELFPGA_DROPPED_IN)

    def former(name: str, dropped_in: str | None) -> Meaning:
        return Meaning(name, DIRECTIVES[name].sycl, dropped_in)

    # DPC++ 2024.2.1 calls the first deprecated, and does not know the others. When each went is assumed.
    return meanings | {
        "intel::ii": former("ii", "2025.0"),
        "intel::reqd_work_group_size": former("reqd_work_group_size", "2023.0"),
        "intel::stall_enable": former("use_stall_enable_clusters", None),
        "cl::reqd_work_group_size": Meaning("reqd_work_group_size"),
        "clang::loop_unroll": Meaning("unroll"),
    }


def plain_name(annotation: Annotation) -> str:
    return annotation.name.strip("_") if annotation.name.startswith("__") else annotation.name


def is_irrelevant(annotation: Annotation) -> bool:
    return bool(_IRRELEVANT[annotation.form].fullmatch(plain_name(annotation)))


def directive_called(written: str) -> VendorDirective | None:
    """By the name that it has in any dialect, form or namespace."""
    name = written.rpartition("::")[2]
    known = _attribute_meanings(False).get(f"intel::{name}")
    return DIRECTIVES.get(known.name if known else name)


@cache
def _attribute_meaning(written: str, dialect: Dialect) -> Meaning | None:
    if known := _attribute_meanings(dialect == "opencl").get(written):
        return known
    namespace, _, name = written.rpartition("::")
    if dialect == "opencl":
        if namespace or directive_called(name):
            return None
        current = {d.name: d.name for d in DIRECTIVES.values() if d.opencl == "attribute" and d.offered}
    elif namespace and _closest(namespace.lower(), (*_VENDOR_NAMESPACES, "sycl"), 0.75):
        current = {
            spelling.rpartition("::")[2]: d.name
            for d in DIRECTIVES.values()
            if d.sycl and d.sycl != "pragma"
            for spelling in (d.sycl, d.name)
        }
    else:
        return None
    if meant := _closest(name.lower(), current):
        directive = DIRECTIVES[current[meant]]
        return Meaning(directive.name, directive.name if dialect == "opencl" else directive.sycl)
    return None


@cache
def _pragma_meaning(written: str, dialect: Dialect) -> Meaning | None:
    if written in ("unroll", "nounroll"):
        return Meaning("unroll")
    if known := DIRECTIVES.get(written):
        # The SYCL compiler takes these as attributes alone.
        if known.opencl != "pragma" or (dialect == "sycl" and not known.sycl):
            return None
        return Meaning(written, known.sycl if dialect == "sycl" else None)
    pragmas = [name for name, each in DIRECTIVES.items() if each.opencl == "pragma" and each.offered]
    meant = _closest(written.lower(), [*(pragmas if dialect == "opencl" else ["unroll"]), "nounroll"])
    if meant == "ii" and written == "II":
        return Meaning("ii")
    return Meaning("unroll" if meant == "nounroll" else meant, meant) if meant else None


def _closest(written: str, known: Iterable[str], likeness: float = 0.8) -> str | None:
    return next(iter(difflib.get_close_matches(written, list(known), n=1, cutoff=likeness)), None)


def meaning_of(annotation: Annotation, dialect: Dialect) -> Meaning | None:
    """None for what is not the vendor's, or is written in a form that this dialect lacks."""
    if is_irrelevant(annotation):
        return None
    meaning = _pragma_meaning if annotation.form == "pragma" else _attribute_meaning
    return meaning(plain_name(annotation), dialect)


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


def under_compiler(spellings: Iterable[Spelling], compiler: FrontEnd) -> Iterator[Spelling]:
    for each in spellings:
        if not (compiler.is_altera and each.current == each.written.replace("altera::", "intel::")):
            obeyed = each.dropped_in is not None and release(compiler.name) < release(each.dropped_in)
            yield replace(each, ignored=not obeyed)


def choose_compiler(
    asked: str | None, dialect: Dialect, spellings: Iterable[Spelling], texts: Collection[str]
) -> FrontEnd:
    """By default the newest release that obeys every spelling, unless other code needs a later one."""
    is_altera = any("altera" in text and _ALTERA_HEADERS.search(text) for text in texts)
    dropped = [spelling.dropped_in for spelling in spellings if spelling.dropped_in]
    if dialect == "sycl" and dropped and any(map(_RECENT_SYCL.search, texts)):
        dropped = [each for each in dropped if release(each) > _FIRST_RECENT_SYCL and not is_altera]
    newest = LAST_RELEASE_BEFORE[min(dropped, key=release)] if dropped else NEWEST[dialect]
    return FrontEnd(asked or newest, is_altera)

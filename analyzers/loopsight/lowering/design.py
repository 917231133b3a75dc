"""The front end in one call: files in, a design out."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

from loopsight.checking.blame import Blame, blame
from loopsight.checking.program import check_program, language_of
from loopsight.errors import RefusedInput
from loopsight.ir.design import Design, Dialect, Gap
from loopsight.ir.statements import Function
from loopsight.ir.types import DOUBLE, FLOAT
from loopsight.lowering.audit.clang_pragmas import FloatPragmas
from loopsight.lowering.audit.extensions import audit_channels
from loopsight.lowering.audit.launches import stray_launches
from loopsight.lowering.cache import LoweringCache
from loopsight.lowering.core import predefined
from loopsight.lowering.core.entities import Lowered, LoweringProblem, undefined
from loopsight.lowering.core.gaps import DEFINE_THEM, find_gaps
from loopsight.lowering.core.scope import TranslationUnit
from loopsight.lowering.core.source_map import ChunkMap
from loopsight.lowering.libraries.ac_types.ac_library import AcTypes
from loopsight.lowering.libraries.opencl.opencl_library import OpenCL
from loopsight.lowering.opencl_design import lower_opencl
from loopsight.lowering.spellings import choose_compiler, under_compiler
from loopsight.lowering.vendor_directives import NEWEST, release
from loopsight.preprocessor.device_code import guarding_macros
from loopsight.preprocessor.preprocess import preprocess
from loopsight.settings.schema import Settings
from loopsight.source.figures import quoted
from loopsight.source.files import FileReader, read_file
from loopsight.source.kinds import CPP_SUFFIXES, is_device_code

__all__ = ["LoweringCache", "lower_design"]

_OPENCL_KERNEL = re.compile(r"^[^\"/\n]*\b(?:__)?kernel\s+(?:void|__attribute)", re.MULTILINE)
_SYCL = re.compile(r"sycl\.hpp|\bsycl::|namespace\s+sycl\b")
_PYTHON_FRAMES = 20_000


class _OpenCLLibraries(AcTypes, OpenCL): ...


def lower_design(
    paths: Sequence[str],
    settings: Settings,
    read: FileReader = read_file,
    *,
    cache: LoweringCache | None = None,
    host_functions: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> Design:
    """Reads `paths` as one design. Raises `RefusedInput` past a limit; any other fault becomes a gap."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
    cache = cache or LoweringCache()
    dialect = _dialect(paths, read, host_functions)
    if has_cpp := dialect != "opencl" or bool(settings.host_files):
        from loopsight.lowering import cpp_design, launching, sycl_design  # slow to import
    defines = predefined.macros(dialect, settings.compiler or NEWEST[dialect], settings.flags) + _board_macro(
        settings.board, dialect
    )
    # A SYCL design's other host files are read with it, as its `main` may be there.
    hosts = [
        each
        for each in settings.host_files
        if dialect == "sycl" and not any(Path(each).resolve() == Path(path).resolve() for path in paths)
    ]
    read_all = partial(
        preprocess,
        read=read,
        defines=defines + settings.defines,
        include_dirs=settings.include_dirs,
        cache=cache.preprocessing,
        include_files=settings.include_files,
        skip_headers=settings.skip_headers,
        templates=settings.templates,
    )
    preprocessed = read_all([*paths, *hosts])
    if dialect == "sycl" and (companions := list(_companions(preprocessed.texts, read))):
        preprocessed = read_all([*paths, *hosts, *companions])
    checkpoint()
    chunks = cache.split(preprocessed.text, dialect)
    placements = {parsed.id: placement for parsed, placement in chunks.items()}
    sources = ChunkMap(preprocessed, placements, {parsed.id: parsed.root for parsed in chunks})
    spellings = [spelling for parsed in chunks for spelling in parsed.spellings]
    compiler = choose_compiler(settings.compiler, dialect, spellings, preprocessed.texts.values())
    single = any(flag.endswith("single-precision-constant") for flag in settings.flags)
    library = _OpenCLLibraries() if dialect == "opencl" else sycl_design.CppLibraries()
    unit = TranslationUnit(dialect, compiler, library, checkpoint, FLOAT if single else DOUBLE)
    unit.float_pragmas = FloatPragmas(parsed.root for parsed in chunks).at
    lowered: list[Lowered] = []
    functions: tuple[Function, ...] = ()
    host = None
    found = Blame([], [], set(), unparsed=False)
    try:
        if dialect == "opencl":
            lowered = lower_opencl(chunks, unit, cache)
            language = language_of(preprocessed.text, settings.flags, float_literals=single)
            texts = ((parsed.id, parsed.text) for parsed in chunks)
            checked = check_program(texts, language, cache.checking, checkpoint)
            is_newest = release(compiler.name) >= release(NEWEST[dialect])
            found = blame(checked, preprocessed, sources, is_newest=is_newest, one_file=len(paths) == 1)
        elif dialect == "sycl":
            stated = launching.stated_values(sources.texts, settings)
            lowered, host = sycl_design.lower_sycl_design(list(chunks), unit, sources, paths, stated, cache)
        if host_functions and dialect != "opencl":
            functions = cpp_design.lower_functions(
                list(chunks), TranslationUnit("cpp", compiler, library, checkpoint)
            )
            unit.problems += cpp_design.headless_bodies(chunks)
    except RecursionError:
        raise RefusedInput("declarations depend on one another too deeply to be read") from None
    # Both ends declare an OpenCL pipe, and either may give its depth.
    pipes = sorted((pipe for each in lowered for pipe in each.channels), key=lambda pipe: pipe.depth)
    channels = {pipe.name: pipe for pipe in pipes} | unit.channels
    problems = _unexplained([unit.problems, *(each.problems for each in lowered)], found)
    notices = [notice for parsed in chunks for notice in parsed.notices(compiler)]
    if dialect == "opencl" and not preprocessed.missing_headers:
        notices += audit_channels((parsed.root for parsed in chunks), compiler)
    gaps = find_gaps(problems, sources, dialect, {each.name for each in found.missing})
    if not host_functions:
        # Once a header or macro is asked for, that explains the functions that are not defined.
        is_explained = any(gap.remedy for gap in gaps)
        suspects = [each for parsed in chunks for each in parsed.suspects if each.meant or not is_explained]
        gaps += tuple(stray_launches(suspects, preprocessed.text, sources, preprocessed.missing_headers))
    for path in () if lowered or gaps or host_functions else paths:
        if guards := guarding_macros(
            [(path, preprocessed.texts[path])],
            lambda path, _, text: is_device_code(path, text),
            dict(settings.defines),
        ):
            reason = (
                f"there is no kernel with the present macros; this file's kernels depend on {quoted(guards)}"
            )
            gaps += (Gap(preprocessed.locate(path, 0, 0), reason, DEFINE_THEM, macros=guards),)
    design = Design(
        dialect,
        compiler.name,
        sources,
        tuple(each.kernel for each in lowered),
        tuple(channels.values()),
        (*found.gaps, *gaps),
        tuple(under_compiler(spellings, compiler)),
        functions,
        notices=tuple(notices),
    )
    return (
        launching.with_host(design, host, settings, read, cache, checkpoint)
        if has_cpp and lowered and not host_functions
        else design
    )


def _companions(texts: Mapping[str, str], read: FileReader) -> Iterator[str]:
    """A header's `SYCL_EXTERNAL` functions are linked into the kernels from the source of the same name."""
    known = {Path(path).resolve() for path in texts}
    for header in (path for path, text in texts.items() if "SYCL_EXTERNAL" in text):
        for path in (Path(header).with_suffix(suffix) for suffix in (*sorted(CPP_SUFFIXES), ".dp.cpp")):
            with suppress(OSError):
                if path.resolve() not in known and read(str(path)):
                    yield str(path)


def _board_macro(board: str, dialect: Dialect) -> tuple[tuple[str, str], ...]:
    """aoc defines one. A `board_spec.xml` lies in a folder of its board's name."""
    path = PurePath(board)
    name = path.parent.name if path.name == "board_spec.xml" else path.stem
    return ((f"AOCL_BOARD_{name}", "1"),) if dialect == "opencl" else ()


def _unexplained(groups: Iterable[Sequence[LoweringProblem]], found: Blame) -> list[list[LoweringProblem]]:
    """The problems that no error accounts for, and the names that are missing anywhere in the design."""
    missing = [[undefined(each.name, each.span).problem] for each in found.missing]

    def is_explained(problem: LoweringProblem) -> bool:
        return found.unparsed or problem.span.chunk in found.refused or (problem.is_syntax and bool(missing))

    return missing + [[each for each in group if not is_explained(each)] for group in groups]


def _dialect(paths: Sequence[str], read: FileReader, host_functions: bool) -> Dialect:
    if any(PurePath(path).suffix.lower() in (".cl", ".ocl", ".clh") for path in paths):
        return "opencl"
    texts = [read(path) for path in paths]
    if any(map(_OPENCL_KERNEL.search, texts)) and not any(map(_SYCL.search, texts)):
        return "opencl"
    # SYCL may come in through a header alone, so C++ is read as SYCL unless host functions are wanted.
    plain = host_functions or all(PurePath(path).suffix == ".c" for path in paths)
    return "cpp" if plain and not any(map(_SYCL.search, texts)) else "sycl"

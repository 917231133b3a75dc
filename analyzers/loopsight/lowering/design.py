"""The front end in one call: files in, a design out."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import PurePath

from loopsight.errors import RefusedInput
from loopsight.ir.design import Design, Dialect
from loopsight.lowering import predefined
from loopsight.lowering.cache import LoweringCache
from loopsight.lowering.gaps import find_gaps
from loopsight.lowering.opencl_design import lower_opencl
from loopsight.lowering.scope import Unit
from loopsight.lowering.source_map import ChunkMap
from loopsight.lowering.spellings import default_compiler, under_compiler
from loopsight.lowering.vendor_directives import NEWEST
from loopsight.preprocessor.preprocess import preprocess
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader, read_file

__all__ = ["LoweringCache", "lower_design"]

_OPENCL_KERNEL = re.compile(r"^[^\"/\n]*\b(?:__)?kernel\s+(?:void|__attribute)", re.MULTILINE)
_PYTHON_FRAMES = 20_000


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
    dialect = _dialect(paths, read)
    defines = predefined.macros(dialect, settings.compiler or NEWEST[dialect]) + settings.defines
    preprocessed = preprocess(paths, read, defines, settings.include_dirs, cache.preprocessing)
    checkpoint()
    chunks = cache.split(preprocessed.text, dialect)
    sources = ChunkMap(preprocessed, {parsed.id: offset for parsed, offset in chunks.items()})
    spellings = [spelling for parsed in chunks for spelling in parsed.spellings]
    compiler = settings.compiler or default_compiler(dialect, spellings, preprocessed.texts.values())
    unit = Unit(dialect, compiler, checkpoint)
    try:
        lowered = lower_opencl(chunks, unit, cache)
    except RecursionError:
        raise RefusedInput("declarations depend on one another too deeply to be read") from None
    channels = {channel.name: channel for each in lowered for channel in each.channels} | unit.channels
    problems = [*unit.problems, *(problem for each in lowered for problem in each.problems)]
    return Design(
        dialect,
        compiler,
        sources,
        tuple(each.kernel for each in lowered),
        tuple(channels.values()),
        find_gaps(problems, sources, all_is_device_code=dialect == "opencl"),
        tuple(under_compiler(spelling, compiler) for spelling in spellings),
    )


def _dialect(paths: Sequence[str], read: FileReader) -> Dialect:
    if any(PurePath(path).suffix.lower() in (".cl", ".ocl", ".clh") for path in paths):
        return "opencl"
    return "opencl" if any(_OPENCL_KERNEL.search(read(path)) for path in paths) else "sycl"

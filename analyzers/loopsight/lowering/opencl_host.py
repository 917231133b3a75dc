"""Reads the host program of an OpenCL design, with a description of the API in place of its headers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import PurePath

from loopsight.ir.design import HostCode
from loopsight.ir.expressions import Call
from loopsight.ir.statements import Block, Evaluate, Function
from loopsight.ir.types import VOID
from loopsight.ir.walk import walk
from loopsight.lowering.cache import LoweringCache, Parsed
from loopsight.lowering.core import predefined
from loopsight.lowering.core.scope import TranslationUnit
from loopsight.lowering.core.source_map import ChunkMap
from loopsight.lowering.cpp_design import function_words, lower_functions
from loopsight.lowering.libraries.ac_types.ac_library import AcTypes
from loopsight.lowering.libraries.opencl.opencl_library import OpenCL
from loopsight.lowering.libraries.opencl_host.host_library import OpenCLHost
from loopsight.lowering.libraries.std.std_library import Std
from loopsight.lowering.spellings import choose_compiler
from loopsight.lowering.vendor_directives import NEWEST
from loopsight.preprocessor.preprocess import preprocess
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader
from loopsight.source.positions import NO_SPAN

_DESCRIPTIONS = {f"<{name}>": name for name in ("api.hpp", "aocl_utils.hpp", "bindings.hpp")}
_DESCRIBED = re.compile(
    r"(?:.*/)?(?:aocl_utils\.h|scoped_ptrs\.h|(?:cl2?|opencl)\.h(?:pp)?|cl_(?:ext\w*|platform)\.h)"
)
_COMMAND = re.compile(r"clEnqueue\w+|enqueue[A-Z]\w+|EnqueueArgs")


class _Libraries(OpenCLHost, AcTypes, Std, OpenCL): ...


class _Skipped(tuple[str, ...]):
    """The user's own list, and every copy of the headers that are described."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or bool(_DESCRIBED.fullmatch(str(name)))


@cache
def _description(name: str) -> str:
    return (files("loopsight.lowering.libraries.opencl_host") / name).read_text(encoding="utf-8")


def lower_host(
    paths: Sequence[str],
    settings: Settings,
    read: FileReader,
    cache: LoweringCache,
    checkpoint: Callable[[], None],
) -> HostCode:
    """The files are read as one, so that calls between them are followed."""
    preprocessed = preprocess(
        [*_DESCRIPTIONS, *paths],
        lambda path: _description(_DESCRIPTIONS[path]) if path in _DESCRIPTIONS else read(path),
        predefined.macros("cpp", NEWEST["cpp"]) + settings.defines,
        settings.include_dirs,
        cache.preprocessing,
        skip_headers=_Skipped(settings.skip_headers),
    )
    chunks = cache.split(preprocessed.text, "cpp")
    sources = ChunkMap(preprocessed, {each.id: at for each, at in chunks.items()}, {})
    described = frozenset(each.id for each in chunks if sources.locate(each.root.span).path in _DESCRIPTIONS)
    own = [each for each in chunks if each.id not in described]
    library = _Libraries(has_references=any(PurePath(path).suffix != ".c" for path in paths))
    unit = TranslationUnit("cpp", choose_compiler(None, "cpp", [], []), library, checkpoint)
    words = function_words(own)
    is_entry = (
        (lambda routine: routine.name == "main")
        if "main" in words
        else (lambda routine: routine.node.chunk.id not in described)
    )
    functions = lower_functions(list(chunks), unit, is_entry)
    commands = frozenset(word for each in own for word in each.words if _COMMAND.fullmatch(word))
    destructors = frozenset(re.findall(r"\w+", " ".join(_destructors(own))))
    words |= {"a destructor": destructors} if destructors & commands else {}
    missing = tuple(
        f"the host's header `{name}`, which was not found, changes no `#if`"
        for name in dict.fromkeys(preprocessed.missing_headers)
    )
    return HostCode(_entry(functions), sources, words, commands, described, missing)


def _destructors(chunks: Iterable[Parsed]) -> Iterator[str]:
    for node in (each for parsed in chunks if "~" in parsed.text for each in parsed.root.descendants()):
        if node.kind == "function_definition" and (head := node.get("declarator")) and "~" in head.text:
            yield node.text


def _entry(functions: Sequence[Function]) -> Function:
    if main := next((each for each in functions if each.name == "main"), None):
        return main
    called = {node.function for each in functions for node in walk(each.body) if isinstance(node, Call)}
    calls = (Call(each.result, each.span, each, ()) for each in functions if each not in called)
    return Function("", NO_SPAN, (), VOID, Block(NO_SPAN, tuple(Evaluate(each.span, each) for each in calls)))

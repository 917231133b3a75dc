"""Turns the problems met into gaps, one for each cause."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from loopsight.checking import builtins
from loopsight.ir.design import Dialect, Gap
from loopsight.lowering.core.entities import LoweringProblem
from loopsight.lowering.core.source_map import ChunkMap
from loopsight.preprocessor.device_code import guarding_macros, undefined_macros
from loopsight.preprocessor.expanded import PreprocessorProblem
from loopsight.settings.schema import named
from loopsight.source.figures import listing, quoted
from loopsight.source.positions import Span

_NAMES_SHOWN = 4
_FROM_THE_BUILD = "`loopsight init` can take that from your build"
DEFINE_THEM = f"give the macros that your build gives in {named('defines')}; {_FROM_THE_BUILD}"
ADD_FOLDER = f"add the header's folder to {named('include-dirs')}"
_SKIP = "if no kernel needs the header, list it in `skip-headers`"


def _causes(groups: Iterable[Sequence[LoweringProblem]], sources: ChunkMap) -> dict[str, LoweringProblem]:
    """A syntax error may be behind any other problem, and an undefined name behind any in its kernel."""
    problems = {
        problem
        for group in groups
        for problem in [each for each in group if each.undefined or each.is_syntax] or group
    }
    causes: dict[str, LoweringProblem] = {}
    for problem in sorted(problems, key=lambda problem: (sources.absolute(problem.span), problem.message)):
        if problem.is_syntax:
            return {problem.message: problem}
        causes.setdefault(problem.undefined or problem.message, problem)
    return causes


def find_gaps(
    groups: Iterable[Sequence[LoweringProblem]], sources: ChunkMap, dialect: Dialect, missing: Container[str]
) -> tuple[Gap, ...]:
    """Each group holds the problems of one kernel. No library has the `missing` names."""
    for found in sources.preprocessed.problems:
        if found.kind in ("malformed", "unresolved"):
            is_error = dialect == "opencl" and found.kind == "malformed"
            return (replace(_of_directive(found, sources), is_error=is_error),)
    causes = _causes(groups, sources)
    names = [f"`{problem.undefined}`" for problem in causes.values() if problem.undefined]
    gaps = []
    header_missing = False
    for found in sources.preprocessed.problems:
        message = found.message
        if found.kind in ("missing-header", "unreadable-header"):
            if not names and dialect != "opencl":
                continue
            if names and not header_missing:
                shown = (
                    names
                    if len(names) <= _NAMES_SHOWN
                    else [*names[: _NAMES_SHOWN - 1], f"{len(names) - _NAMES_SHOWN + 1} other names"]
                )
                message += f"; it may be what defines {listing(shown)}"
            header_missing = True
        gaps.append(replace(_of_directive(found, sources), message=message))
    for problem in causes.values():
        if not (problem.undefined and header_missing):
            gaps.append(_gap(problem, sources, dialect, missing))
    return tuple(gaps)


def _of_directive(found: PreprocessorProblem, sources: ChunkMap) -> Gap:
    at, defined = found.location, sources.preprocessed.macros
    match found.kind:
        case "missing-header":
            return Gap(at, found.message, f"{ADD_FOLDER}; {_FROM_THE_BUILD}; {_SKIP}", header=found.names[0])
        case "unreadable-header":
            return Gap(at, found.message, _SKIP, header=found.names[0])
        case "unresolved":
            return Gap(at, found.message, DEFINE_THEM, macros=undefined_macros(found.names, defined))
        case "error-directive":
            file = [(at.path, sources.texts[at.path])]
            macros = guarding_macros(file, lambda _path, start, _text: start == at.start, defined)
            return Gap(at, found.message, DEFINE_THEM, macros=macros)
    return Gap(at, found.message)


def _gap(problem: LoweringProblem, sources: ChunkMap, dialect: Dialect, missing: Container[str]) -> Gap:
    where, name, message = sources.locate(problem.span), problem.undefined, problem.message
    if name and dialect == "opencl" and name not in missing and builtins.find(name):
        return Gap(where, f"`{name}` is a part of OpenCL that is not modelled")
    if name and name in missing and not name.isupper():
        remedy = (
            f"declare it, or analyse the file that does; if it is a macro of the build's, {_define(name)}"
        )
        return Gap(where, message, remedy, macros=(name,))
    if name and (guards := _guards_of(name, sources)):
        return Gap(
            where, f"{message}, as its definition depends on {quoted(guards)}", DEFINE_THEM, macros=guards
        )
    if name and (name.isupper() or _is_in_directive(problem.span, sources)):
        return Gap(
            where, f"{message}; it may be a macro that the build supplies", _define(name), macros=(name,)
        )
    if dialect != "opencl" and message.endswith("is not defined"):
        return Gap(where, f"{message}, or is a part of the library that is not modelled")
    return Gap(where, message, is_error=problem.is_error)


def _define(name: str) -> str:
    return (
        f"give its value in the setting `defines` (on the command line, `-D{name}=VALUE`); {_FROM_THE_BUILD}"
    )


def _guards_of(name: str, sources: ChunkMap) -> tuple[str, ...]:
    """The macros of the `#if`s around the definitions of a name, if the build has left them all out."""
    defining = re.compile(
        rf"\b(?:define\s+{re.escape(name)}\b|(?:int|auto|\w+_t|using)\s+{re.escape(name)}\s*=)"
    )
    if name in sources.preprocessed.macros or defining.search(sources.preprocessed.text):
        return ()
    texts = ((path, text) for path, text in sources.texts.items() if name in text)
    return guarding_macros(
        texts, lambda _path, _start, text: bool(defining.search(text)), sources.preprocessed.macros
    )


def _is_in_directive(span: Span, sources: ChunkMap) -> bool:
    root = sources.trees.get(span.chunk)
    return root is not None and any(each.start <= span.start < each.end for each in root.chunk.annotations)

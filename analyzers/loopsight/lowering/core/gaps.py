"""Turns the problems met into gaps, one for each cause."""

import re
from collections.abc import Container, Iterable, Sequence

from loopsight.ir.design import Dialect, Gap
from loopsight.lowering.core.entities import LoweringProblem
from loopsight.lowering.core.source_map import ChunkMap
from loopsight.preprocessor.device_code import guarding_macros
from loopsight.source.figures import listing
from loopsight.source.positions import Span

_NAMES_SHOWN = 4
_IN_SETTINGS = "`loopsight init` can take such settings from your build"
_REMEDIES = {
    "missing-header": f"{_IN_SETTINGS}; if no kernel needs the header, name it with `--skip-header`",
    "unreadable-header": "if no kernel needs the header, name it with `--skip-header`",
    "unresolved": f"if it uses a macro that the build supplies, give that with `-D`; {_IN_SETTINGS}",
    "error-directive": f"give the macros that it asks for with `-D`; {_IN_SETTINGS}",
}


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
            return (Gap(found.location, found.message, _REMEDIES.get(found.kind, ""), is_error),)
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
        gaps.append(Gap(found.location, message, _REMEDIES.get(found.kind, "")))
    for problem in causes.values():
        if not (problem.undefined and header_missing):
            gaps.append(_gap(problem, sources, dialect, missing))
    return tuple(gaps)


def _gap(problem: LoweringProblem, sources: ChunkMap, dialect: Dialect, missing: Container[str]) -> Gap:
    where, name, message = sources.locate(problem.span), problem.undefined, problem.message
    if name and name in missing and not name.isupper():
        return Gap(
            where, message, "declare it; or name the file that does, or pass the `-D` that the build has"
        )
    if name and (guards := _guards_of(name, sources)):
        remedy = f"give the macros that your build gives, with `-D` or in `loopsight.toml`; {_IN_SETTINGS}"
        return Gap(where, f"{message}, as its definition depends on {guards}", remedy)
    if name and (name.isupper() or _is_in_directive(problem.span, sources)):
        remedy = f"give it with `-D`, or under `defines` in `loopsight.toml`; {_IN_SETTINGS}"
        return Gap(where, f"{message}; if the build supplies it, pass `-D{name}=...`", remedy)
    if dialect != "opencl" and message.endswith("is not defined"):
        return Gap(where, f"{message}, or is a part of the library that is not modelled")
    return Gap(where, message, is_error=problem.is_error)


def _guards_of(name: str, sources: ChunkMap) -> str:
    """The macros of the `#if`s around the definitions of a name, if the build has left them all out."""
    defining = re.compile(
        rf"\b(?:define\s+{re.escape(name)}\b|(?:int|auto|\w+_t|using)\s+{re.escape(name)}\s*=)"
    )
    if name in sources.preprocessed.macros or defining.search(sources.preprocessed.text):
        return ""
    texts = ((path, text) for path, text in sources.texts.items() if name in text)
    return guarding_macros(texts, lambda _, text: bool(defining.search(text)), sources.preprocessed.macros)


def _is_in_directive(span: Span, sources: ChunkMap) -> bool:
    root = sources.trees.get(span.chunk)
    return root is not None and any(each.start <= span.start < each.end for each in root.chunk.annotations)

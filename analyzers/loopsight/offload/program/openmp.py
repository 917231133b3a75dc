"""What the author of an OpenMP loop has promised about it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from loopsight.analyses.liveness import declared_in
from loopsight.analyses.reductions import Combiner
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.declarations import Variable, directive_number, find_directive
from loopsight.ir.queries import assigned, sole_statement, variables_in
from loopsight.ir.types import BOOL, Array, Container, Scalar, Struct
from loopsight.ir.walk import walk
from loopsight.source.positions import SourceMap

_COMBINERS: dict[object, Combiner] = {
    "+": "sum",
    "-": "sum",
    "*": "product",
    "min": "minimum",
    "max": "maximum",
    "&": "and",
    "|": "or",
    "^": "xor",
}
_OF_TRUTH_VALUES: dict[object, Combiner] = {"&&": "and", "||": "or"}
_SYNCHRONISES = re.compile(r"\bomp\s+(?:atomic|critical|ordered|flush|scan)\b")


@dataclass(frozen=True, slots=True)
class Promise:
    """No iteration of `loops` needs another, but through `reductions`, if each has its own `private`."""

    loops: tuple[s.Loop, ...]
    """The one with the pragma, and those that it collapses."""
    private: tuple[Variable, ...]
    reductions: dict[Variable, Combiner]


def promise_of(loop: s.Loop, sources: SourceMap) -> Promise | None:
    """None also where the threads take turns, or keep data of their own that a work-item would lack."""
    if not find_directive(loop.directives, "omp_parallel") or _synchronises(loop, sources):
        return None
    loops = [loop]
    while len(loops) < (directive_number(loop.directives, "omp_collapse") or 1):
        if not isinstance(inner := sole_statement(loops[-1].body), s.Loop):
            break
        loops.append(inner)
    outer = {each.name: each for each in variables_in(loop) - declared_in(loop)}
    private = [count.counter.name for count in map(counted_loop, loops) if count]
    reductions = {}
    for clause in loop.directives:
        names = [name for each in clause.arguments if (name := str(each).partition("[")[0]) in outer]
        if clause.name == "omp_private":
            private += names
        elif clause.name == "omp_reduction":
            for variable in map(outer.__getitem__, names):
                if not isinstance(variable.type, Scalar):
                    return None
                known = _COMBINERS | (_OF_TRUTH_VALUES if variable.type == BOOL else {})
                if combiner := known.get(clause.arguments[0]):
                    reductions[variable] = combiner
        elif clause.name.endswith("private") and any(_is_own_memory(outer[name], loop) for name in names):
            return None
    variables = tuple(outer[name] for name in dict.fromkeys(private) if name in outer)
    if any(isinstance(each.type, Container) for each in variables):
        return None
    return Promise(tuple(loops), variables, reductions)


def _synchronises(loop: s.Loop, sources: SourceMap) -> bool:
    called = (node.function.body for node in walk(loop, into_calls=True) if isinstance(node, e.Call))
    return (
        find_directive(loop.directives, "omp_ordered") is not None
        or any(_SYNCHRONISES.search(sources.expanded(each.span)) for each in (loop, *called))
        or any("threadprivate" in text for text in sources.texts.values())
    )


def _is_own_memory(variable: Variable, loop: s.Loop) -> bool:
    is_written = isinstance(variable.type, Array | Struct) and variable in assigned(loop)
    return is_written or isinstance(variable.type, Container)

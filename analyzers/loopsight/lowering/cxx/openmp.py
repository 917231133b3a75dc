"""OpenMP's worksharing loops. The clauses name their variables, which are not looked up here."""

import re
from collections.abc import Iterator

from loopsight.ir.declarations import Directive
from loopsight.source.positions import Span

_SHARED_LOOP = re.compile(r"\bomp\s+(?:(?:target|teams|distribute)\s+)*(?:parallel\s+)?for\b")
_CLAUSE = re.compile(r"\b(\w+)\b\s*(?:\(((?:[^()]|\([^()]*\))*)\))?")
_LISTS = ("private", "firstprivate", "lastprivate", "linear", "reduction")


def loop_directives(pragma: str, span: Span) -> Iterator[Directive]:
    """`omp_parallel`, and `omp_NAME` for clauses. That of a reduction starts with its operator."""
    if not (start := _SHARED_LOOP.search(pragma)):
        return
    yield Directive("omp_parallel", (), span)
    for name, text in _CLAUSE.findall(pragma, start.end()):
        text = "".join(text.split())
        if name == "collapse" and text.isdecimal():
            yield Directive("omp_collapse", (int(text),), span)
        elif name == "ordered":
            yield Directive("omp_ordered", (), span)
        elif name in _LISTS:
            yield Directive(f"omp_{name}", tuple(re.split(r"[,:](?![^\[]*\])", text)), span)

"""Pragmas and attributes as directives of the IR, with their arguments evaluated."""

import re
from collections.abc import Iterable, Iterator

from loopsight.ir.declarations import Directive
from loopsight.ir.expressions import Expression
from loopsight.ir.types import Scalar
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.entities import Entity, Text, Unreadable
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions
from loopsight.lowering.spellings import meaning_of
from loopsight.source.positions import Span
from loopsight.syntax.brackets import closing, trimmed
from loopsight.syntax.parse import parse_fragment
from loopsight.syntax.tree import Annotation, Chunk, Node, Unparsed

_CLAUSE = re.compile(r"(\w+)\s*(?=\()|\bindependent\b")
_FLOAT_CLAUSE = re.compile(r"\b(reassociate|contract)\s*\(\s*(\w+)\s*\)")
_CLANG_UNROLL = re.compile(r"\bloop\s+unroll(_count)?\s*\((.*)\)")
_OPENMP_LOOP = re.compile(r"\bomp\s+(?:parallel\s+)?for\b")
_WORK_GROUP_SIZES = ("reqd_work_group_size", "max_work_group_size")


def between(chunk: Chunk, first: int, last: int, scope: Scope) -> tuple[Directive, ...]:
    """The directives written just before any code from offset `first` to `last`."""
    annotations = chunk.annotations_at(first, last)
    return tuple(lower_all(annotations, chunk, scope)) if annotations else ()


def before(node: Node, scope: Scope) -> tuple[Directive, ...]:
    return between(node.chunk, node.start, node.start, scope)


def float_pragmas(annotations: Iterable[Annotation], chunk: Chunk) -> tuple[Directive, ...]:
    """`#pragma clang fp`, which governs the block that it opens."""
    return tuple(
        Directive(f"fp_{clause[1]}", (clause[2],), Span(chunk.id, annotation.start, annotation.end))
        for annotation in annotations
        if annotation.form == "pragma" and annotation.name == "clang"
        for clause in _FLOAT_CLAUSE.finditer(chunk.text, annotation.start, annotation.end)
    )


def lower_all(annotations: Iterable[Annotation], chunk: Chunk, scope: Scope) -> Iterator[Directive]:
    unit = scope.unit
    for annotation in annotations:
        if annotation.name == "clang":
            yield from _clang_unroll(annotation, chunk, scope)
        elif annotation.name == "omp" and _OPENMP_LOOP.search(chunk.text, annotation.start, annotation.end):
            yield Directive("omp_parallel", (), Span(chunk.id, annotation.start, annotation.end))
        meaning = meaning_of(annotation, unit.dialect)
        if meaning and meaning.obeyed_by(unit.compiler):
            yield from _lower(meaning.name, annotation, chunk, scope)


def _clang_unroll(annotation: Annotation, chunk: Chunk, scope: Scope) -> Iterator[Directive]:
    if match := _CLANG_UNROLL.search(chunk.text, annotation.start, annotation.end):
        span, argument = Span(chunk.id, annotation.start, annotation.end), Span(chunk.id, *match.span(2))
        if match[1]:
            yield Directive(
                "unroll", (_argument(_evaluate(chunk, *match.span(2), scope), scope),), span, (argument,)
            )
        else:
            yield Directive("unroll", (1,) if "disable" in match[2] else (), span)


def _lower(name: str, annotation: Annotation, chunk: Chunk, scope: Scope) -> Iterator[Directive]:
    span = Span(chunk.id, annotation.start, annotation.end)
    ranges = list(annotation.arguments)
    if annotation.form == "pragma" and ranges and name in ("ivdep", "loop_fuse"):
        ranges = list(_clause_arguments(chunk.text, *ranges[0]))
        name += (
            "_independent"
            if name == "loop_fuse" and "independent" in chunk.text[span.start : span.end]
            else ""
        )
    values = [_evaluate(chunk, start, end, scope) for start, end in ranges]
    spans = [Span(chunk.id, start, end) for start, end in ranges]
    if name == "ivdep":
        yield from _ivdep(values, spans, span, scope)
        return
    arguments = [_argument(value, scope) for value in values]
    if annotation.name == "nounroll":
        arguments = [1]
    elif annotation.name.endswith("no_global_work_offset"):
        arguments = [int(arguments == [0])]
    elif name in _WORK_GROUP_SIZES and scope.unit.dialect == "sycl":
        arguments, spans = arguments[::-1], spans[::-1]
    yield Directive(name, tuple(arguments), span, tuple(spans))


def _clause_arguments(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """What stands in the parentheses of `safelen(4) array(a)`."""
    while clause := _CLAUSE.search(text, start, end):
        start = clause.end()
        if clause[1] and (after := closing(text[:end], start)):
            yield trimmed(text, start + 1, after - 1)
            start = after


def _ivdep(values: list[Entity | None], spans: list[Span], span: Span, scope: Scope) -> Iterator[Directive]:
    arrays: list[Expression | None] = []
    lengths: dict[Span, int | str | None] = {}
    for value, where in zip(values, spans, strict=True):
        array = value and (scope.unit.library.value(value, where, scope, whole=True) or value)
        if isinstance(array, Expression) and not isinstance(array.type, Scalar):
            arrays.append(array)
        else:
            lengths[where] = _argument(value, scope)
    for array in arrays or [None]:
        yield Directive("ivdep", tuple(lengths.values()), span, tuple(lengths), array)


def _evaluate(chunk: Chunk, start: int, end: int, scope: Scope) -> Entity | None:
    text = chunk.text[start:end].rstrip("; \t")
    node = parse_fragment(chunk, start, start + len(text))
    try:
        return expressions.evaluate(node, scope) if node else None
    except Unreadable as error:
        scope.unit.report(error)
    except Unparsed:
        pass
    return None


def _argument(value: Entity | None, scope: Scope) -> int | str | None:
    if isinstance(value, Text):
        return value.value
    return fold_integer(value, scope.unit) if isinstance(value, Expression) else None

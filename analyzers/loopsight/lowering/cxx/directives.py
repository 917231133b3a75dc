"""Pragmas and attributes as directives of the IR, with their arguments evaluated."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from loopsight.ir.declarations import Directive, Notice
from loopsight.ir.expressions import Expression, Name
from loopsight.ir.types import Scalar
from loopsight.ir.walk import walk
from loopsight.lowering.audit.arguments import (
    Ranges,
    Value,
    argument_ranges,
    check_quotes,
    check_values,
    span_of,
)
from loopsight.lowering.audit.clang_pragmas import UNROLL_HINT
from loopsight.lowering.core.constants import fold
from loopsight.lowering.core.entities import IR_TYPES, LibraryName, Text, Unreadable, unknown, unwrapped
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions
from loopsight.lowering.cxx.openmp import loop_directives
from loopsight.lowering.spellings import meaning_of, plain_name
from loopsight.lowering.vendor_directives import DIRECTIVES
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_fragment
from loopsight.syntax.tree import Annotation, Chunk, Node, Unparsed

_WORK_GROUP_SIZES = ("reqd_work_group_size", "max_work_group_size")


class _Argument(NamedTuple):
    span: Span
    value: Value = None
    array: Expression | None = None
    notice: Notice | None = None


def between(chunk: Chunk, first: int, last: int, scope: Scope) -> tuple[Directive, ...]:
    """The directives written just before any code from offset `first` to `last`."""
    annotations = chunk.annotations_at(first, last)
    return tuple(lower_all(annotations, chunk, scope)) if annotations else ()


def before(node: Node, scope: Scope) -> tuple[Directive, ...]:
    return between(node.chunk, node.start, node.start, scope) if node.chunk.annotations else ()


def lower_all(annotations: Iterable[Annotation], chunk: Chunk, scope: Scope) -> Iterator[Directive]:
    unit = scope.unit
    for annotation in annotations:
        span = span_of(annotation, chunk)
        if meaning := meaning_of(annotation, unit.dialect):
            ranges = argument_ranges(meaning.name, annotation, chunk)
            if meaning.obeyed_by(unit.compiler) and not isinstance(ranges, Notice):
                yield from _lower(meaning.name, plain_name(annotation), span, ranges, chunk, scope)
        elif hint := UNROLL_HINT.match(chunk.text, annotation.name_range[0], annotation.end):
            written = "unroll_count" if hint[1] else "nounroll" if hint[2] == "disable" else "unroll"
            ranges = [hint.span(2)] if hint[1] else [hint.span(4)] if hint[4] else []
            yield from _lower("unroll", written, span, ranges, chunk, scope)
        elif annotation.name == "omp":
            yield from loop_directives(chunk.text[annotation.start : annotation.end], span)


def _lower(
    name: str, written: str, span: Span, ranges: Ranges, chunk: Chunk, scope: Scope
) -> Iterator[Directive]:
    given = [_argument(name, written, span, Span(chunk.id, *each), chunk, scope) for each in ranges]
    arrays: list[Expression | None] = [each.array for each in given if each.array]
    notice = next((each.notice for each in given if each.notice), None)
    given = [each for each in given if not each.array]
    if written != "alignas":
        notice = notice or check_values(DIRECTIVES[name], written, [each.value for each in given], span)
    if name == "ivdep" and sum(each.value is not None for each in given) > 1 and len(ranges) == 2:
        notice = Notice("refused", span, f"`{written}` takes one array and one length", "remove the other")
    if name in _WORK_GROUP_SIZES and scope.unit.dialect == "sycl":
        given.reverse()
    values = [None if isinstance(each.value, float) else each.value for each in given]
    if notice and notice.kind == "ignored":
        name = f"ignored {name}"
        # A template's argument may switch it off on purpose.
        notice = replace(notice, is_sure=all(chunk.text[a.span.start].isdigit() for a in given))
    elif written == "nounroll":
        values = [1]
    elif written.endswith("no_global_work_offset"):
        values = [int(values == [0])]
    elif written == "loop_fuse" and "independent" in chunk.text[span.start : span.end]:
        name = "loop_fuse_independent"
    for array in arrays or [None]:
        yield Directive(name, tuple(values), span, tuple(each.span for each in given), array, notice)


def _argument(name: str, written: str, whole: Span, span: Span, chunk: Chunk, scope: Scope) -> _Argument:
    """One that cannot be evaluated is a problem of the kernel, unless it is surely the user's mistake."""
    unit, text = scope.unit, chunk.text[span.start : span.end]
    is_array = name == "ivdep" and chunk.text[whole.start : span.start].rstrip("( \t").endswith("array")

    def refused(message: str, remedy: str) -> _Argument:
        return _Argument(span, notice=Notice("refused", whole, message, remedy))

    if unquoted := check_quotes(DIRECTIVES[name], written, [text], whole):
        return _Argument(span, notice=unquoted)
    node = parse_fragment(chunk, span.start, span.end)
    try:
        if node is None:
            raise Unparsed
        entity = unwrapped(expressions.evaluate(node, scope))
        if isinstance(entity, LibraryName):
            raise unknown(entity, span)
        if isinstance(entity, Text):
            return _Argument(span, entity.value)
        if written == "alignas" and isinstance(entity, IR_TYPES):
            return _Argument(span, entity.align)
        value = unit.library.value(entity, span, scope, whole=True) or entity
        if not isinstance(value, Expression):
            raise Unparsed
        if name == "ivdep" and not isinstance(value.type, Scalar):
            return _Argument(span, array=value)
        if is_array:
            return refused(f"`{text}` is neither an array nor a pointer", "name the array that the loop uses")
        if isinstance(number := fold(value, unit), int | float):
            return _Argument(span, number)
        if any(isinstance(each, Name) and each.variable not in unit.constants for each in walk(value)):
            return refused(
                f"`{written}` needs a constant, but `{text}` is a run-time value", "give a constant"
            )
        raise Unparsed
    except Unreadable as error:
        if is_array and error.problem.undefined and not text.isupper():
            return refused(
                f"`{error.problem.undefined}` is not declared here", "name an array that is in scope"
            )
        unit.report(error)
    except Unparsed:
        unit.report(Unreadable(span, f"the argument `{text}` of `{written}` cannot be evaluated"))
    return _Argument(span)

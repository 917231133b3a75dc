"""Copy on chip the row that a loop reads at columns which depend on data.

`t[(i - 1) * w + c - weight]` cannot be part of a burst, and may be any element that the loop stores. Reading
an on-chip copy of the row removes both problems. It assumes that such a column stays within the row.
"""

from collections.abc import Iterator
from typing import NamedTuple

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.subscripts import Reference
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, plus, tight
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import bare, is_pure
from loopsight.ir.statements import Loop
from loopsight.source.figures import listing
from loopsight.source.positions import Span

_BORDER = 2
"""Elements of a row that a loop over it may leave out."""
_AT_ONCE = (2, 4, 8, 16)


class _Row(NamedTuple):
    array: Variable
    start: Polynomial
    length: Polynomial


class _Read(NamedTuple):
    load: Reference
    start: str | None
    """As it is typed, if its names are known in front of the loop."""
    column: str
    is_inside: bool
    """Whether the column is proven to lie within the row."""


def propose(view: KernelView, loop: Loop) -> Step | None:
    rows: dict[_Row, list[_Read]] = {}
    for load in view.references(loop.body) if view.level(loop) else ():
        if found := _read_of(view, load, loop):
            rows.setdefault(found[0], []).append(found[1])
    rows = {
        row: reads
        for row, reads in rows.items()
        if not all(each.is_inside for each in reads) and _is_left_alone(view, row, loop)
    }
    return _copy(Writer(view), loop, rows) if rows else None


def _read_of(view: KernelView, load: Reference, loop: Loop) -> tuple[_Row, _Read] | None:
    """Splits a subscript, as it is typed, into the terms that choose the row and the rest."""
    subscripts, pointer = view.subscripts, getattr(load.place, "pointer", None)
    is_plain = isinstance(pointer, ir.Offset) and getattr(pointer.pointer, "variable", None) is load.array
    if not (is_plain and pointer and load.array and view.is_buffer(load.array) and load.cases):
        return None
    if load.writes or load.in_helper or getattr(pointer.type, "volatile", True) or not is_pure(pointer):
        return None
    outer = [
        subscripts.counters[each].symbol for each in view.site.code.loops_around(loop) if view.level(each)
    ]
    given = {each for each in subscripts.variables if subscripts.is_given(Polynomial.of(each))}
    steady = {*outer, *given, *subscripts.constants}
    start, row, column = Polynomial.of(0), [], []
    for sign, term in _terms(pointer.count, 1):
        values = {case.value for case in subscripts.values.get(term, ())}
        if len(values) == 1 and (value := values.pop()).symbols <= steady and value.symbols & {*outer}:
            start += value * sign
            row.append((sign, term))
        else:
            column.append((sign, term))
    length = next(filter(None, (start.split(each)[0] for each in outer)), None)
    level = view.level(loop)
    spare = subscripts.number(length - level.extent) if length and level else None
    if not length or spare is None or not 0 <= spare <= _BORDER:
        return None
    is_inside = all(
        subscripts.proves(value - start, when) and subscripts.proves(start + length - 1 - value, when)
        for when, value in load.cases
    )
    counters = {each.symbol for each in subscripts.counters.values()}
    is_from_data = any(case.value.symbols - steady - counters for case in load.cases)
    used = view.slice([term for _, term in row], loop)
    typed = _sum(view, row) if used and not used.declarations else None
    read = _Read(load, typed, _sum(view, column), is_inside and not is_from_data)
    return (_Row(load.array, start, length), read) if is_inside or is_from_data else None


def _terms(expression: ir.Expression, sign: int) -> Iterator[tuple[int, ir.Expression]]:
    inner = bare(expression)
    if isinstance(inner, ir.Binary) and inner.operator in ("add", "sub"):
        yield from _terms(inner.left, sign)
        yield from _terms(inner.right, sign if inner.operator == "add" else -sign)
    else:
        yield sign, inner


def _sum(view: KernelView, terms: list[tuple[int, ir.Expression]]) -> str:
    def operand(term: ir.Expression) -> str:
        text = view.quote.text(term)
        return text if isinstance(term, ir.Binary) and term.operator == "mul" else tight(text)

    return plus(*("-" * (sign < 0) + operand(term) for sign, term in terms))


def _is_left_alone(view: KernelView, row: _Row, loop: Loop) -> bool:
    proves = view.subscripts.proves
    return all(
        each.array is row.array
        and each.cases
        and each.place.type == getattr(row.array.type, "pointee", None)
        and all(
            proves(value - row.start - row.length, when) or proves(row.start - 1 - value, when)
            for when, value in each.cases
        )
        for each in view.references(loop)
        if each.writes and view.may_overlap(row.array, each.array)
    )


def _copy(writer: Writer, loop: Loop, rows: dict[_Row, list[_Read]]) -> Step:
    writer.view.require_plain(loop)
    at_once = writer.factor("COPIED_AT_ONCE", _AT_ONCE, _AT_ONCE[1], "elements of a row a cycle")
    lines, replacements, counter = list[str](), dict[Span, str](), writer.name("column")
    for row, reads in rows.items():
        name, length, sample = writer.name(f"{row.array.name}_row"), writer.spell(row.length), reads[0].load
        element = writer.element_at(sample, plus(reads[0].start or writer.spell(row.start), counter))
        lines += [
            f"{writer.element_of(sample)} {name}[{writer.at_most(row.length)[0]}];",
            writer.unroll(at_once),
            *writer.loop(counter, length, f"{name}[{counter}] = {element};"),
            "",
        ]
        replacements |= {each.load.place.span: f"{name}[{each.column}]" for each in reads}
        columns = listing(list(dict.fromkeys(f"`{each.column}`" for each in reads if not each.is_inside)))
        writer.assumptions.append(f"`{row.array.name}` has whole rows of `{length}`, with room for {columns}")
    writer.replace(loop, lines, writer.quote.lines([loop], replacements))
    arrays = listing(list(dict.fromkeys(f"`{row.array.name}`" for row in rows)))
    return writer.step(f"Look {arrays} up in a copy of the row on chip")

"""Copy on chip what a loop reads again in every iteration.

A load whose subscript does not depend on an outer loop moves in front of that loop. It fills an array with
one element for each iteration of the loops that it does depend on. That makes a table of weights, a cached
vector or the panel of a tiled product. It assumes that the buffer holds every element that the subscript can
name, and names a maximum for each size that is not constant.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from loopsight.analyses.subscripts import Reference
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.restructuring.kernel_view import KernelView, Level, Slice
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat, plus, tight
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import form, unconverted
from loopsight.ir.statements import Loop
from loopsight.ir.types import Struct
from loopsight.source.figures import listing
from loopsight.source.positions import Span


@dataclass(frozen=True, slots=True)
class _Table:
    load: Reference
    levels: list[Level]
    """The loops that it has a dimension for, outermost first."""
    tests: list[tuple[Expression, bool]]
    """Those in front of the load that the copy can make too."""
    slice: Slice
    is_refilled: bool


def propose(view: KernelView, loop: Loop, depth: int) -> Step | None:
    """In front of the loop around `loop` that lies this deep in the kernel."""
    nest = [*reversed(view.site.code.loops_around(loop)), loop]
    if depth >= len(nest) or view.is_unrolled(outer := nest[depth]):
        return None
    loads = (
        each for each in view.references(outer.body) if view.is_buffer(each.array) and not each.in_helper
    )
    tables = [table for each in loads if (table := _table(view, each, outer))]
    return _stage(Writer(view), outer, tables) if tables else None


def _table(view: KernelView, load: Reference, outer: Loop) -> _Table | None:
    if not isinstance(load.place, ir.Dereference) or (used := view.slice([load.place], outer)) is None:
        return None
    levels = [view.level(each) for each in load.loops if each in used.loops]
    if outer in used.loops or None in levels or len(levels) != len(used.loops):
        return None
    found = [each for each in levels if each]
    limits = [part for each in found for part in (each.first, each.counted.bound, each.counted.step)]
    around = view.slice(limits, outer)
    if around is None or around.loops or around.declarations or any(each.range.stride < 0 for each in found):
        return None
    tests = [
        (test, answer)
        for test, answer in view.conditions(load.place, outer)
        if (own := view.slice([test], outer)) and own.loops <= used.loops and not own.loads
    ]
    whole = view.slice([load.place, *(test for test, _ in tests)], outer)
    return _Table(load, found, tests, whole, load.loops[0] is not outer) if whole else None


def _stage(writer: Writer, outer: Loop, tables: list[_Table]) -> Step | None:
    view, copies, replacements, arrays = writer.view, list[str](), dict[Span, str](), dict[str, None]()
    done: dict[object, str] = {}
    for table in tables:
        assert table.load.array is not None
        key = (
            form(table.load.place),
            *(each.loop for each in table.levels),
            *(form(t) for t, _ in table.tests),
        )
        if key not in done:
            with writer.optional():
                lines, done[key] = _copy(writer, table)
                copies += [*lines, ""]
        if key in done:
            replacements[_whole_read(view, table).span] = done[key]
            arrays[f"`{table.load.array.name}`"] = None
    if not replacements:
        return None
    writer.assumptions += [f"{name} holds every element that its subscript can name" for name in arrays]
    writer.replace(outer, copies, view.quote.lines([outer], view.without_unused(outer, replacements)))
    return writer.step(f"Copy {listing(list(arrays))} on chip before the loop that reads it again")


def _whole_read(view: KernelView, table: _Table) -> Expression:
    """`inside ? a[i] : 0` is all in the table, if the copy makes the same test."""
    choice = view.site.code.parents[table.load.place]
    if isinstance(choice, ir.Conditional) and choice.then is table.load.place:
        other = unconverted(choice.otherwise)
        is_zero = isinstance(other, ir.Constant) and other.value == 0 and str(other.value)[0] != "-"
        if is_zero and (choice.condition, True) in table.tests:
            return choice
    return table.load.place


def _copy(writer: Writer, table: _Table) -> tuple[Lines, str]:
    """The lines that fill the table, and the text of its element."""
    view, load = writer.view, table.load
    assert load.array is not None
    walked = sorted(table.levels, key=lambda each: _is_contiguous(load, each))
    laid_out = sorted(walked, key=lambda each: view.is_unrolled(each.loop))
    lengths = [_length(writer, each) for each in laid_out]
    capacity = view.site.analysis.estimate.target.device.on_chip_bytes
    if math.prod(length for _, length in lengths) * load.place.type.size > capacity:
        raise Refuse("the copy would not fit on chip")
    name = writer.name(f"{load.array.name}_copy" if table.levels else f"{load.array.name}_value")
    element = name + "".join(f"[{_position(writer, each)}]" for each in laid_out)
    value = view.quote.text(load.place)
    tests = [writer.test(*each) for each in table.tests]
    if tests and not isinstance(load.place.type, Struct):
        tests, value = [], f"{' && '.join(tests)} ? {value} : {writer.zero(load.place.type)}"
    if not (table.levels or table.slice.declarations or tests):
        return [f"const {writer.element_of(load)} {name} = {value};"], name
    lines = flat(writer.declarations(table.slice.declarations), writer.when(tests, f"{element} = {value};"))
    is_hot = table.is_refilled or not all(view.is_unrolled(each.loop) for each in walked)
    for level in reversed(walked):
        lines = writer.block(writer.quote.header(level.loop), lines)
        if is_hot and level is walked[-1] and view.is_unrolled(level.loop) and _is_contiguous(load, level):
            word = view.site.analysis.estimate.target.board.port_bits // 8
            width = max(1, word // load.place.type.size)
            lines = [writer.unroll(width), *lines]
    declaration = f"{writer.element_of(load)} {name}{''.join(f'[{text}]' for text, _ in lengths)};"
    return [
        declaration,
        *(lines if walked else ["{", *(writer.layout.step + each for each in lines), "}"]),
    ], element


def _is_contiguous(load: Reference, level: Level) -> bool:
    slopes = {case.value.split(level.range.symbol)[0].constant for case in load.cases}
    return level.range.stride == 1 and bool(slopes) and slopes <= {1, -1}


def _length(writer: Writer, level: Level) -> tuple[str, int]:
    text, most = writer.at_most(level.extent)
    if level.range.stride == 1:
        return text, most
    step = tight(writer.quote.text(level.counted.step))
    return f"({text} + {step} - 1) / {step}", -(-most // level.range.stride)


def _position(writer: Writer, level: Level) -> str:
    offset = plus(level.counter.name, writer.spell(level.range.first * -1))
    return (
        offset
        if level.range.stride == 1
        else f"{tight(offset)} / {tight(writer.quote.text(level.counted.step))}"
    )

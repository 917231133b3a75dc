"""Copy on chip what a loop reads again in every iteration.

A load whose subscript does not depend on an outer loop moves in front of that loop. It fills an array with
one element for each iteration of the loops that it does depend on. That makes a table of weights, a cached
vector or the panel of a tiled product. An element that is updated in place is written back after the
loop. It assumes that the buffer holds every element that the subscript can
name, and names a maximum for each size that is not constant.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.subscripts import Reference
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.restructuring.kernel_view import ORDERED, KernelView, Level, Slice
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat, plus, tight
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import form, unconverted
from loopsight.ir.statements import Loop, Return
from loopsight.ir.types import Struct
from loopsight.ir.walk import walk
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
    is_updated: bool


def propose(view: KernelView, loop: Loop, depth: int, updated: bool) -> Step | None:
    """In front of the loop around `loop` that lies this deep: what it only reads, or what it updates."""
    nest = [*reversed(view.site.code.loops_around(loop)), loop]
    if depth >= len(nest) or view.is_unrolled(outer := nest[depth]):
        return None
    loads = (
        each for each in view.references(outer.body) if view.is_buffer(each.array) and not each.in_helper
    )
    tables = [table for each in loads if (table := _table(view, each, outer)) and table.is_updated == updated]
    return _stage(Writer(view), outer, tables) if tables else None


def _table(view: KernelView, load: Reference, outer: Loop) -> _Table | None:
    if not isinstance(load.place, ir.Dereference):
        return None
    is_updated = _is_updated_in_place(view, load, outer)
    read = load.place.pointer if is_updated else load.place
    if (used := view.slice([read], outer)) is None or (is_updated and not _is_one_to_one(view, load, used)):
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
    whole = view.slice([read, *(test for test, _ in tests)], outer)
    return _Table(load, found, tests, whole, load.loops[0] is not outer, is_updated) if whole else None


def _is_updated_in_place(view: KernelView, reference: Reference, outer: Loop) -> bool:
    """Whether the loop reads and writes the buffer, always at this element and under these tests."""

    def likeness(each: Reference) -> object:
        return each.array, each.in_helper, form(each.place), each.loops, [*view.conditions(each.place, outer)]

    alike = [each for each in view.references(outer) if view.may_overlap(reference.array, each.array)]
    is_plain = not getattr(reference.array and reference.array.type, "volatile", True) and not any(
        isinstance(node, (Return, *ORDERED)) for node in walk(outer, into_calls=True)
    )
    return (
        is_plain
        and any(each.reads for each in alike)
        and any(each.writes for each in alike)
        and not any(each.in_helper for each in alike)
        and all(likeness(each) == likeness(reference) for each in alike)
    )


def _is_one_to_one(view: KernelView, reference: Reference, used: Slice) -> bool:
    """Whether the copy holds no element twice: each loop steps over all that those inside it reach."""
    subscripts, value, reach = view.subscripts, reference.subscript, Polynomial.of(0)
    if value is None or used.loads or not used.loops:
        return False
    for counter in (subscripts.counters[each] for each in reversed(reference.loops) if each in used.loops):
        slope, value = value.split(counter.symbol)
        if not subscripts.is_given(slope) or not subscripts.proves(slope * counter.stride - reach - 1, ()):
            return False
        reach += slope * (counter.last - counter.first)
    return not any(subscripts.varies_in(value, each) for each in used.loops)


def _stage(writer: Writer, outer: Loop, tables: list[_Table]) -> Step | None:
    view, copies, replacements, arrays = writer.view, list[str](), dict[Span, str](), dict[str, None]()
    done: dict[object, str] = {}
    returned: Lines = []
    promised: dict[Loop, list[str]] = {}
    """The compiler does not see that each iteration has an element of the copy to itself."""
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
                if table.is_updated:
                    returned += ["", *_copy_back(writer, table, done[key])]
                    rolled = [each.loop for each in table.levels if not view.is_unrolled(each.loop)]
                    for loop in rolled[-1:]:
                        promised.setdefault(loop, []).append(done[key].partition("[")[0])
        if key in done:
            replacements[_whole_read(view, table).span] = done[key]
            arrays[f"`{table.load.array.name}`"] = None
    if not replacements:
        return None
    writer.assumptions += [f"{name} holds every element that its subscript can name" for name in arrays]
    texts = dict(view.without_unused(outer, replacements))
    for loop, names in sorted(promised.items(), key=lambda each: -each[0].span.start):
        texts[loop.span] = flat(map(writer.ivdep, names), view.quote.lines([loop], texts))
    writer.replace(outer, copies, view.quote.lines([outer], texts), returned)
    use = "updates" if returned else "reads"
    return writer.step(f"Copy {listing(list(arrays))} on chip before the loop that {use} it again")


def _whole_read(view: KernelView, table: _Table) -> Expression:
    """`inside ? a[i] : 0` is all in the table, if the copy makes the same test."""
    choice = view.site.code.parents[table.load.place]
    if not table.is_updated and isinstance(choice, ir.Conditional) and choice.then is table.load.place:
        other = unconverted(choice.otherwise)
        is_zero = isinstance(other, ir.Constant) and other.value == 0 and str(other.value)[0] != "-"
        if is_zero and (choice.condition, True) in table.tests:
            return choice
    return table.load.place


def _copy(writer: Writer, table: _Table) -> tuple[Lines, str]:
    """The lines that fill the table, and the text of its element."""
    view, load = writer.view, table.load
    assert load.array is not None
    laid_out = sorted(_walked(table), key=lambda each: view.is_unrolled(each.loop))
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
    declaration = f"{writer.element_of(load)} {name}{''.join(f'[{text}]' for text, _ in lengths)};"
    return [declaration, *_for_each(writer, table, writer.when(tests, f"{element} = {value};"))], element


def _copy_back(writer: Writer, table: _Table, element: str) -> Lines:
    store = f"{writer.quote.text(table.load.place)} = {element};"
    return _for_each(writer, table, writer.when((writer.test(*each) for each in table.tests), store))


def _walked(table: _Table) -> list[Level]:
    return sorted(table.levels, key=lambda each: _is_contiguous(table.load, each))


def _for_each(writer: Writer, table: _Table, body: Lines) -> Lines:
    """Loops over the table's elements, in the order of their addresses."""
    view, load, walked = writer.view, table.load, _walked(table)
    lines = flat(writer.declarations(table.slice.declarations), body)
    is_hot = table.is_refilled or not all(view.is_unrolled(each.loop) for each in walked)
    for level in reversed(walked):
        lines = writer.block(writer.quote.header(level.loop), lines)
        if is_hot and level is walked[-1] and view.is_unrolled(level.loop) and _is_contiguous(load, level):
            word = view.site.analysis.estimate.target.board.port_bits // 8
            lines = [writer.unroll(max(1, word // load.place.type.size)), *lines]
    return lines if walked else writer.scope(lines)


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

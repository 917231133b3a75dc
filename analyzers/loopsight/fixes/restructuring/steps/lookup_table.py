"""Copy on chip a table that is read at places which depend on data.

Each such read of DDR opens a row for one element. The table's length is the greatest subscript that the types
and tests allow. Where the subscript is read from memory and nothing bounds it, the length is taken to be the
kernel's one size argument, and that is named as an assumption.
"""

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.subscripts import Reference
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer
from loopsight.ir import expressions as ir
from loopsight.ir.queries import is_integer, mentions
from loopsight.ir.statements import Loop

_COPIED_AT_ONCE = 4
"""A wider store would make each of the table's many replicates wider too."""


def propose(view: KernelView, loop: Loop) -> Step | None:
    outermost = [loop, *view.site.code.loops_around(loop)][-1]
    for gather in (each for each in view.references(loop) if is_gather(view, each)):
        loads = [each for each in view.references(outermost) if each.array is gather.array]
        is_whole = all(
            each.place.type == gather.place.type and each.cases and not each.in_helper for each in loads
        )
        if is_whole and view.is_left_alone(gather.array, outermost) and (length := length_of(view, loads)):
            return _copy(Writer(view), outermost, loads, length)
    return None


def is_gather(view: KernelView, reference: Reference) -> bool:
    if not (
        view.is_buffer(reference.array) and isinstance(reference.place, ir.Dereference) and reference.loops
    ):
        return False
    used = view.slice([reference.place.pointer], reference.loops[-1])
    named = {each.symbol for each in view.subscripts.counters.values()}
    symbols = {symbol for case in reference.cases for symbol in case.value.symbols} - named
    varies = any(view.subscripts.varies_in(Polynomial.of(each), reference.loops[-1]) for each in symbols)
    return varies and (used is None or used.loads)


def length_of(view: KernelView, references: list[Reference]) -> Polynomial | None:
    cases, subscripts = [case for each in references for case in each.cases], view.subscripts
    room = view.site.analysis.estimate.target.device.on_chip_bytes // references[0].place.type.size
    bounds = [each for each in subscripts.upper_bounds(cases) if (subscripts.number(each) or 0) < room]
    if bounds:
        return min(bounds, key=lambda each: subscripts.number(each) is not None) + 1
    sizes = {
        symbol: each
        for symbol, each in subscripts.variables.items()
        if each in view.arguments and is_integer(each.type)
    }
    unused = [symbol for symbol, each in sizes.items() if not mentions(each, view.kernel.body)]
    is_guessable = len(unused or sizes) == 1 and any(_is_index_from_data(view, each) for each in references)
    return Polynomial.of((unused or [*sizes])[0]) if is_guessable else None


def _is_index_from_data(view: KernelView, reference: Reference) -> bool:
    """As in `x[column[j]]`. Nothing ties any other subscript to a size argument."""
    subscript = reference.subscript
    return (
        subscript is not None
        and any(subscript == Polynomial.of(each) for each in subscript.symbols)
        and any(
            unit.pattern.kind == "random" and unit.memory.variable is reference.array
            for unit in view.site.estimate.units
        )
    )


def _copy(writer: Writer, loop: Loop, loads: list[Reference], length: Polynomial) -> Step | None:
    view, array = writer.view, loads[0].array
    assert array is not None
    table = array.name
    name, counter, count = writer.name(f"{array.name}_copy"), writer.name("e", "entry"), writer.spell(length)
    replacements = {}
    for load in loads:
        pointer = load.place.pointer if isinstance(load.place, ir.Dereference) else None
        if not (isinstance(pointer, ir.Offset) and getattr(pointer.pointer, "variable", None) is array):
            return None
        replacements[load.place.span] = f"{name}[{view.quote.text(pointer.count)}]"
    writer.assumptions.append(f"`{table}` has `{count}` elements, and no subscript lies outside them")
    writer.replace(
        loop,
        f"{writer.element_of(loads[0])} {name}[{writer.at_most(length)[0]}];",
        writer.unroll(_COPIED_AT_ONCE),
        writer.loop(counter, count, f"{name}[{counter}] = {writer.element_at(loads[0], counter)};"),
        "",
        view.quote.lines([loop], replacements),
    )
    return writer.step(f"Look `{table}` up in a copy on chip")

"""Carry what one iteration stores to the next in a variable, in place of a load.

`out[i - 1]` is what the last iteration wrote to `out[i]`, so only the elements before the first are loaded.
It assumes that those exist, unless a test shows that the loop never reads them.
"""

from loopsight.analyses.polynomial import Polynomial
from loopsight.fixes.editing.quoting import statements_of
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat
from loopsight.ir import expressions as ir
from loopsight.ir.queries import jumps
from loopsight.ir.statements import Evaluate, Loop

_FARTHEST = 8


def propose(view: KernelView, loop: Loop) -> Step | None:
    level, last = view.level(loop), next(reversed(statements_of(loop.body)), None)
    update = last.expression if isinstance(last, Evaluate) else None
    store = next(
        (
            each
            for each in view.references(loop)
            if isinstance(update, ir.Assign) and each.place is update.target
        ),
        None,
    )
    if (
        not (level and store and isinstance(update, ir.Assign) and last and view.is_buffer(store.array))
        or store.reads
        or any(jumps(loop))
    ):
        return None
    subscripts, own, counter = view.subscripts, store.subscript, level.range.symbol
    if (
        own is None
        or level.range.stride != 1
        or own.split(counter)[0].constant != 1
        or subscripts.varies_in(own.split(counter)[1], loop)
    ):
        return None
    behind = {}
    for each in (
        each
        for each in view.references(loop)
        if view.may_overlap(store.array, each.array) and each is not store
    ):
        is_alike = (each.array, each.place.type, each.loops) == (store.array, store.place.type, store.loops)
        distance = (
            subscripts.number(own - each.subscript) if is_alike and each.subscript is not None else None
        )
        if each.writes or each.in_helper or not 0 < (distance or 0) <= _FARTHEST:
            return None
        behind[each] = distance or 0
    if not behind or store.array is None or getattr(store.array.type, "volatile", False):
        return None
    writer, quote = Writer(view), view.quote
    names = [
        writer.name(f"{store.array.name}_back{back}" if back > 1 else f"{store.array.name}_last")
        for back in range(1, max(behind.values()) + 1)
    ]
    texts = {each.place.span: names[back - 1] for each, back in behind.items()}
    kind, start = writer.element_of(store), []
    for back, name in enumerate(names, 1):
        # An element before the first is loaded only if the loop as it is would load it.
        lead = Polynomial.of(counter) - level.range.first
        is_needed = not all(
            subscripts.proves(lead - distance, case.when)
            for each, distance in behind.items()
            if distance >= back
            for case in each.cases
        )
        element = writer.element_at(store, writer.spell(own.substitute(counter, level.range.first) - back))
        zero = writer.zero(store.place.type)
        writer.assumptions += [f"`{element}` exists if the loop runs"] * is_needed
        loaded = f"{writer.spell(level.extent)} > 0 ? {element} : {zero}"
        start.append(f"{kind} {name} = {loaded if is_needed else zero};")
    value = quote.text(update.value, texts)
    if len(names) == 1:
        hand_on = [f"{names[0]} = {value};"]
    else:
        new = writer.name(f"{store.array.name}_new")
        hand_on = [
            f"const {kind} {new} = {value};",
            *(f"{a} = {b};" for a, b in zip(names[::-1], [*names[-2::-1], new], strict=True)),
        ]
    stored = f"{quote.text(update.target)} = {names[0]};"
    writer.replace(loop, start, quote.lines([loop], {**texts, last.span: flat(hand_on, stored)}))
    return writer.step(f"Carry `{store.array.name}` from each iteration to the next in a variable")

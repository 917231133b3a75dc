"""Give an inner loop a constant trip count, so that it can be unrolled.

A loop over the taps of a filter or the coordinates of a point runs to a named maximum, and a test skips the
iterations past its own end. It is tried only where the size is stated, and assumes that it is never larger.
"""

from loopsight.fixes.restructuring.kernel_view import KernelView, Level
from loopsight.fixes.restructuring.launch_sizes import value_of
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, tight
from loopsight.ir.statements import Loop
from loopsight.source.figures import listing


def propose(view: KernelView, loop: Loop, most_copies: int) -> Step | None:
    levels, copies = list[Level](), view.copies(loop.body)
    for each in [loop, *view.site.code.loops_around(loop)][:-1]:
        if any(own.writes and view.is_buffer(own.array) for own in view.references(each)):
            break
        level = view.level(each)
        is_given = (
            level
            and view.subscripts.is_given(level.range.first)
            and view.subscripts.is_given(level.range.last)
        )
        trips = value_of(view, level.extent) if level and is_given and level.range.stride == 1 else None
        if (
            not (level and trips)
            or (copies := copies * trips) > most_copies
            or view.rolled_loops(each.body) != [e.loop for e in reversed(levels)]
        ):
            break
        levels.append(level)
    if not any(view.trips(each.loop) is None for each in levels):
        return None
    writer, quote, lines = Writer(view), view.quote, None
    for at, level in enumerate(levels):
        name, counter = level.counter.name, level.range
        body = quote.inside(level.loop.body, {levels[at - 1].loop.span: lines} if lines else {})
        starts_early = view.subscripts.number(counter.first) is None
        first = (
            f"-{tight(writer.at_most(counter.first * -1, exactly=True)[0])}"
            if starts_early
            else quote.text(level.first)
        )
        tests = [f"{name} >= {quote.text(level.first)}"] * starts_early + [
            writer.test(level.condition, True)
        ] * (view.trips(level.loop) is None)
        end, _ = writer.at_most(counter.last + 1, exactly=True)
        header = f"for ({writer.type_of(level.counter)} {name} = {first}; {name} < {end}; {name}++)"
        lines = [writer.unroll(), *writer.block(header, writer.when(tests, body))]
    writer.replace(levels[-1].loop, quote.comments(levels[-1].loop), lines)
    names = listing([f"`{each.counter.name}`" for each in reversed(levels)])
    return writer.step(f"Unroll the loop{'s' * (len(levels) > 1)} over {names} up to a maximum")

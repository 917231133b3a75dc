"""Unroll the short inner loops of a nest completely.

The loop around them then starts one whole iteration a cycle. Nothing is assumed.
"""

from loopsight.fixes.editing import directives
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.source.figures import listing


def propose(view: KernelView, loop: Loop, most_copies: int) -> Step | None:
    """`most_copies` bounds how often a statement is built."""
    outermost = [loop, *view.site.code.loops_around(loop)][-1]
    inner = (node for node in walk(outermost.body, into_calls=True) if isinstance(node, Loop))
    chosen = [each for each in inner if not view.is_unrolled(each) and view.copies(each) <= most_copies]
    if not chosen:
        return None
    writer = Writer(view)
    for each in chosen:
        directives.set_unroll(writer.patch, each, view.trips(each) or 1, full=True)
    counters = (view.subscripts.variables[view.subscripts.counters[each].symbol] for each in chosen)
    names = list(dict.fromkeys(f"`{counter.name}`" for counter in counters))
    return writer.step(f"Unroll the loop{'s' * (len(chosen) > 1)} over {listing(names)}")

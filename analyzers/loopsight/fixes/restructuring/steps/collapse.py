"""Flatten two loops that walk through rows without a gap.

If `y` and `x` appear only as `y * width + x`, one loop does the same, with no start-up and no ragged end for
each row. It assumes that the sizes are not negative.
"""

from loopsight.analyses.polynomial import Polynomial
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk


def propose(view: KernelView, loop: Loop) -> Step | None:
    levels = view.nest(loop)[-2:]
    if (
        len(levels) < 2
        or view.between(levels)
        or any(each.range.first or each.loop.directives for each in levels)
    ):
        return None
    outer, inner = levels
    linear = Polynomial.of(outer.range.symbol) * inner.extent + Polynomial.of(inner.range.symbol)
    values, nodes = view.subscripts.values, list(walk(loop.body))
    flat = [
        node
        for node in nodes
        if isinstance(node, Expression) and [case.value for case in values.get(node, ())] == [linear]
        if not isinstance(node, ir.Name | ir.Convert) and view.slice([node], loop.body) is not None
    ]
    covered = {each for node in flat for each in walk(node)}
    counters = [
        node
        for node in nodes
        if isinstance(node, ir.Name) and node.variable in (outer.counter, inner.counter)
    ]
    if not counters or not covered.issuperset(counters) or len({node.type for node in flat}) > 1:
        return None
    writer = Writer(view)
    name, kind = writer.name("i", "at", "position"), writer.type_of(inner.counter)
    if flat[0].type != inner.counter.type:
        return None
    writer.assumptions.append("sizes are not negative")
    header = f"for ({kind} {name} = 0; {name} < {writer.spell(outer.extent * inner.extent)}; {name}++)"
    body = view.quote.inside(loop.body, {node.span: name for node in flat})
    writer.replace(
        outer.loop, view.quote.comments(outer.loop), view.quote.comments(loop), writer.block(header, body)
    )
    return writer.step(f"Flatten the loops over `{outer.counter.name}` and `{inner.counter.name}`")

"""Write `while` and `do` loops that count as `for` loops.

The other steps know a loop by its header. The counter must be declared for this loop alone, and advance at
the end of each iteration. A `do` loop runs once whatever its test says, so it is assumed to hold at
the start. A test such as `i + TAPS <= n` becomes `i <= n - TAPS`.
"""

from dataclasses import replace

from loopsight.fixes.editing.quoting import statements_of
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer
from loopsight.ir import expressions as ir
from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.queries import declared, holder, jumps, mentions, unconverted, variables_in
from loopsight.ir.statements import Block, Continue, Declare, Evaluate, Loop
from loopsight.ir.types import Scalar
from loopsight.ir.walk import walk


def propose(view: KernelView) -> Step | None:
    writer = Writer(view)
    rewritten = [loop for loop in view.loops if _rewrite(writer, loop) or _isolate_counter(writer, loop)]
    return writer.step("Write counting loops as plain `for` loops") if rewritten else None


def _rewrite(writer: Writer, loop: Loop) -> bool:
    view, site, test = writer.view, writer.site, loop.condition
    if loop.start or loop.step or not isinstance(test, ir.Binary) or not isinstance(loop.body, Block):
        return False
    found = _advance(loop, test)
    if found is None:
        return False
    step, last = found
    start = _declaration(view, loop, step)
    if start is None or variables_in(step) & declared(loop.body):
        return False
    # As a `for` loop, which is counted only if nothing else moves the counter or the bound.
    left = test.left if last else step.target
    rest = replace(loop.body, statements=tuple(each for each in loop.body.statements if each is not last))
    counted = counted_loop(
        replace(
            loop, start=(start,), condition=replace(test, left=left), step=step, body=rest, tests_first=True
        )
    )
    pieces = [loop.span, loop.header, start.span, step.span, test.span]
    if not (counted and counted.first and all(map(site.sources.editable, pieces))):
        return False
    name = {} if last else {step.span: start.variable.name}
    condition = writer.quote.text(test, name)
    writer.patch.replace(
        loop.header, f"for ({writer.declaration(start)[0]} {condition}; {writer.quote.text(step)})"
    )
    for gone in filter(None, (start, last)):
        place = site.place(gone.span)
        writer.patch.remove(place.path, place.start, place.end)
    if not loop.tests_first:
        writer.patch.splice(view.quote.path, site.place(loop.body.span).end, site.place(loop.span).end, "")
        first = writer.quote.text(counted.first)
        names = {each.span: first for each in (*mentions(start.variable, test), step)}
        writer.assumptions.append(f"`{writer.quote.text(test, names)}` holds")
    return True


def _isolate_counter(writer: Writer, loop: Loop) -> bool:
    match loop.condition, loop.step:
        case (
            ir.Binary(
                operator="lt" | "le" as comparison,
                left=ir.Binary(operator="add" | "sub" as operator, left=ir.Name() as name, right=offset),
                right=bound,
            ) as test,
            ir.Assign(target=ir.Name(variable=counter)),
        ) if name.variable is counter:
            is_signed = isinstance(bound.type, Scalar) and bound.type.kind == "int"
            used = writer.view.slice([offset, bound], loop)
            if is_signed and used and not used.loops and writer.site.sources.editable(test.span):
                end, moved = (writer.site.operand(each.span) for each in (bound, offset))
                sign, symbol = "-" if operator == "add" else "+", "<" if comparison == "lt" else "<="
                writer.patch.replace(test.span, f"{counter.name} {symbol} {end} {sign} {moved}")
                return True
    return False


def _advance(loop: Loop, test: ir.Binary) -> tuple[ir.Assign, Evaluate | None] | None:
    """The counter's update, and its statement unless it is the `++i` of a `do` loop's test."""
    if isinstance(step := unconverted(test.left), ir.Assign):
        return None if loop.tests_first or step.yields_old else (step, None)
    last = statements_of(loop.body)[-1:]
    is_skipped = any(isinstance(each, Continue) for each in jumps(loop))
    if (
        last
        and isinstance(last[0], Evaluate)
        and isinstance(last[0].expression, ir.Assign)
        and not is_skipped
    ):
        return last[0].expression, last[0]
    return None


def _declaration(view: KernelView, loop: Loop, step: ir.Assign) -> Declare | None:
    """The counter's, if it can move into the header: it is in the same block, and only the loop uses it."""
    code, counter = view.site.code, holder(step.target)
    start = code.declarations.get(counter) if counter else None
    if not (start and start.initial and code.parents[start] is code.parents[loop]):
        return None
    is_alone = sum(each.span == start.span for each in code.declarations.values()) == 1
    is_private = len(mentions(start.variable, view.kernel.body)) == len(mentions(start.variable, loop))
    is_steady = all(
        isinstance(node, ir.Constant | ir.Convert | ir.Unary | ir.Binary)
        or (isinstance(node, ir.Name) and node.variable not in view.changed)
        for node in walk(start.initial)
    )
    return start if is_alone and is_private and is_steady and start.variable not in view.escaped else None

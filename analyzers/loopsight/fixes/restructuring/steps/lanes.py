"""Do several iterations a cycle, so that loads and stores fill DDR's words.

The loop advances by a number of lanes, and a test keeps the last ones from running past its end, so it is
right for any size. Sums and extremes are first taken over the lanes, which leaves one operation from each
cycle to the next. For floating-point sums it assumes that other rounding is acceptable.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from loopsight.fixes.draft import OTHER_ROUNDING, Refuse
from loopsight.fixes.editing.quoting import Lines, statements_of
from loopsight.fixes.editing.type_names import sycl_namespace
from loopsight.fixes.legality.reductions import reductions_of
from loopsight.fixes.restructuring.kernel_view import KernelView, Level
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import LANE_COUNTS, Writer, flat
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.queries import bare, declared, form, is_integer, is_pure, mentions
from loopsight.ir.statements import Evaluate, If, Loop
from loopsight.ir.types import Scalar, Vector
from loopsight.ir.walk import Node, children, walk
from loopsight.source.positions import Span

_OPERATORS = {"add": "+=", "mul": "*=", "xor": "^=", "or": "|=", "and": "&="}
_TRIPS_COMMENT = re.compile(
    r"\s*(?://\s*loopsight:\s*trips\s*=\s*\S+\s*$|/\*\s*loopsight:\s*trips\s*=\s*\S+\s*\*/)"
)


@dataclass(slots=True)
class _Partials:
    """The variables that take a cycle's share of each reduction."""

    start: Lines = field(default_factory=list)
    names: dict[Span, str] = field(default_factory=dict)
    merge: Lines = field(default_factory=list)


def propose(view: KernelView, loop: Loop) -> Step | None:
    level = view.level(loop)
    if level is None or level.range.stride < 1 or view.rolled_loops(loop) != [loop]:
        return None
    view.require_plain(loop)
    writer, quote = Writer(view), view.quote
    trips = next((count for region, count in view.bindings.trips if region.source is loop), None)
    counts = [each for each in LANE_COUNTS if each <= (view.trips(loop) or each)]
    start = min(view.modest_lanes(loop), counts[-1])
    lanes = writer.factor("LANES", counts, start, "iterations a cycle", trips)
    first, lane = writer.name(f"{level.counter.name}0", f"{level.counter.name}_first"), writer.name("lane")
    partials = _partials(writer, loop)
    step = "" if level.range.stride == 1 else f" * {view.site.operand(level.counted.step.span)}"
    body = quote.inside(loop.body, partials.names)
    body = flat(
        partials.start,
        writer.unrolled(
            lane,
            lanes,
            f"const {writer.type_of(level.counter)} {level.counter.name} = {first} + {lane}{step};",
            writer.when([quote.text(level.condition)], _TRIPS_COMMENT.sub("", body[0]) or None, body[1:])
            if body
            else None,
        ),
        partials.merge,
    )
    writer.replace(
        loop,
        filter(None, (_TRIPS_COMMENT.sub("", line) for line in quote.comments(loop))),
        _promises(writer, level),
        f"// loopsight: trips={-(-trips // start)}" if trips else None,
        writer.block(writer.strided(level, first, lanes + step), body),
    )
    return writer.step(f"Do several iterations of the loop over `{level.counter.name}` a cycle")


def _promises(writer: Writer, level: Level) -> Lines:
    """An `ivdep` without a length still holds."""
    loop = level.loop
    stated = find_directive(loop.directives, "ivdep")
    if stated and not stated.arguments:
        return [writer.ivdep(writer.quote.text(stated.array) if stated.array else None)]
    return []


def _partials(writer: Writer, loop: Loop) -> _Partials:
    found, view = _Partials(), writer.view
    carried = sorted(view.changes(loop.body) - declared(loop), key=lambda each: each.span)
    carried = [each for each in carried if isinstance(each.type, Scalar | Vector)]
    done = {
        variable
        for node in walk(loop.body)
        if isinstance(node, If)
        for variable in _best_with_place(writer, loop, node, carried, found)
    }
    for variable in (each for each in carried if each not in done):
        if not _running_sum(writer, loop, variable, found):
            _reduction(writer, loop, variable, found)
    return found


def _partial(writer: Writer, loop: Loop, variable: Variable, start: str, found: _Partials) -> str:
    name = writer.name(f"{variable.name}_part")
    found.start.append(f"{writer.type_of(variable)} {name} = {start};")
    found.names |= writer.renamed(loop.body, variable, name)
    return name


def _reduction(writer: Writer, loop: Loop, variable: Variable, found: _Partials) -> None:
    """Any other variable is handed from lane to lane as it is."""
    try:
        reductions = reductions_of(writer.site, loop, [variable.span])
    except Refuse:
        return
    for reduction in reductions:
        operator, own = reduction.operator, variable.name
        writer.assumptions += reduction.assumptions
        if operator in _OPERATORS:
            start = {"mul": "1", "and": "~0"}.get(operator) or writer.zero(variable.type)
            found.merge.append(
                f"{own} {_OPERATORS[operator]} {_partial(writer, loop, variable, start, found)};"
            )
        elif worst := writer.worst(variable.type, greatest=operator in (">", "max", "fmax")):
            part = _partial(writer, loop, variable, worst, found)
            function = f"{sycl_namespace(writer.site)}::{operator}" if writer.site.is_sycl else operator
            found.merge += (
                writer.when([f"{part} {operator} {own}"], f"{own} = {part};")
                if operator in ("<", ">")
                else [f"{own} = {function}({own}, {part});"]
            )


def _running_sum(writer: Writer, loop: Loop, variable: Variable, found: _Partials) -> bool:
    """`total += x`, where the loop also reads the total so far: a prefix sum."""
    updates = [
        node
        for node in walk(loop.body)
        if isinstance(node, ir.Assign)
        and isinstance(node.target, ir.Name)
        and node.target.variable is variable
    ]

    def olds(update: ir.Assign) -> list[Node]:
        """The operands of the update that are the variable's old value."""
        operands = children(update.value)
        return [
            each
            for each in operands
            if isinstance(each, ir.Current) or getattr(each, "variable", None) is variable
        ]

    reads = [
        each
        for each in mentions(variable, loop.body)
        if all(each not in (update.target, *olds(update)) for update in updates)
    ]

    def adds(update: ir.Assign) -> bool:
        total = update.value
        is_sum = isinstance(total, ir.Binary) and total.operator == "add" and len(olds(update)) == 1
        return (
            is_sum
            and isinstance(writer.site.code.parents[update], Evaluate)
            and len(mentions(variable, total)) == isinstance(olds(update)[0], ir.Name)
        )

    is_wide = isinstance(variable.type, Scalar) and variable.type.bits >= 32
    if not (is_wide and reads and all(map(adds, updates))) or variable in writer.view.escaped:
        return False
    part = _partial(writer, loop, variable, writer.zero(variable.type), found)
    found.names |= {each.span: f"({variable.name} + {part})" for each in reads}
    found.merge.append(f"{variable.name} += {part};")
    writer.assumptions += [OTHER_ROUNDING] * (not is_integer(variable.type))
    return True


def _best_with_place(
    writer: Writer, loop: Loop, choice: If, carried: list[Variable], found: _Partials
) -> list[Variable]:
    """`if (x < best) { best = x; where = i; }`: the variables that it sets, if they are handled here."""
    test, updates = (
        choice.condition,
        [getattr(each, "expression", None) for each in statements_of(choice.then)],
    )
    values = {
        each.target.variable: each
        for each in updates
        if isinstance(each, ir.Assign) and isinstance(each.target, ir.Name)
    }
    if (
        choice.otherwise
        or len(values) != len(updates)
        or len(values) < 2
        or not set(carried).issuperset(values)
    ):
        return []
    if not (isinstance(test, ir.Binary) and test.operator in ("lt", "gt") and is_pure(test)):
        return []
    for old, new in ((test.left, test.right), (test.right, test.left)):
        best = old.variable if isinstance(old, ir.Name) else None
        greatest = (test.operator == "gt") == (old is test.right)
        if best is None or best not in values or form(bare(values[best].value)) != form(bare(new)):
            continue
        uses = {name for each in values for name in mentions(each, loop.body)}
        is_whole = (
            not any(isinstance(node, ir.Current) for node in walk(choice.then))
            and not writer.view.escaped & values.keys()
        )
        if (
            uses == {old, *(each.target for each in values.values())}
            and is_whole
            and (worst := writer.worst(best.type, greatest=greatest))
        ):
            parts = {
                each: _partial(writer, loop, each, worst if each is best else writer.zero(each.type), found)
                for each in values
            }
            taken = (f"{each.name} = {part};" for each, part in parts.items())
            found.merge += writer.when([f"{parts[best]} {'>' if greatest else '<'} {best.name}"], taken)
            return list(values)
    return []

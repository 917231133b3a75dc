"""Fuses the loops of one range that lie within a parallel loop, and moves them outside the serial ones.

`for i { for j A; for k for j B; }` becomes `for i for j { A; for k B; }`. That is right if the new loop over
`j` carries no dependence, which the caller proves: all that touches one element then keeps its order.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from loopsight.analyses.liveness import declared_in, is_needed_after, is_read_first
from loopsight.fixes.editing.quoting import statements_of
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import CountedLoop, counted_loop
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import assigned, is_pure, jumps, sole_statement, variables_in
from loopsight.ir.types import Array
from loopsight.ir.walk import substituted, walk
from loopsight.offload.program.sites import LoopVisit


@dataclass(frozen=True, slots=True)
class Reordering:
    site: LoopVisit
    """With the new order. Its nodes keep the spans of the user's text."""
    around: s.Loop
    """The loop that gains the header, as it is written."""
    fused: tuple[s.Loop, ...]
    """The loops that lose theirs."""


def reordered(site: LoopVisit, depth: int) -> Reordering | None:
    """Within the last of the first `depth` loops, which are perfectly nested."""
    around: s.Statement = site.loop
    for _ in range(depth - 1):
        around = sole_statement(around.body) if isinstance(around, s.Loop) else around
    if not isinstance(around, s.Loop):
        return None
    expanded = site.program.sources.expanded
    alike: dict[str, list[CountedLoop]] = {}
    for loop in (node for node in walk(around.body) if isinstance(node, s.Loop)):
        if (count := counted_loop(loop)) and count.is_plain:
            alike.setdefault("".join(expanded(loop.header).split()), []).append(count)
    counts = next((each for each in alike.values() if _can_fuse(site, around, each)), None)
    if counts is None:
        return None
    first, counters = counts[0].loop, {each.counter: counts[0].counter for each in counts}
    bodies = {each.loop: s.Block(each.loop.span, (substituted(each.loop.body, counters),)) for each in counts}
    moved = replace(first, span=around.body.span, body=substituted(around.body, bodies), directives=())
    return Reordering(site.changed({around.body: moved}), around, tuple(each.loop for each in counts))


def _can_fuse(site: LoopVisit, around: s.Loop, counts: list[CountedLoop]) -> bool:
    fused, body = {each.loop: each.counter for each in counts}, around.body
    rest = list(_between(body, fused))
    serial = {each: counted_loop(each) for each in rest if isinstance(each, s.Loop)}
    declarations = [
        each for each in rest if isinstance(each, s.Declare) and each.initial and is_pure(each.initial)
    ]
    if not serial or len(rest) > len(serial) + len(declarations):
        return False
    if any(any(jumps(loop)) for loop in (around, *serial, *fused)):
        return False
    if not all(count and count.is_plain for count in serial.values()):
        return False
    changing = assigned(body) | declared_in(body)
    if any(_header_variables(loop) & changing - {counter} for loop, counter in fused.items()):
        return False
    used = set[Variable]().union(*map(_header_variables, serial), *map(variables_in, declarations))
    if used & set[Variable]().union(*map(assigned, fused), fused.values()):
        return False
    if any(each.name == counts[0].counter.name for each in used | {each.variable for each in declarations}):
        return False
    called = (node.function.body for node in walk(body, into_calls=True) if isinstance(node, e.Call))
    if any(variables_in(each) & {*fused.values()} for each in called):
        return False
    # Memory is left to the dependence test; a variable must not pass from one of the loops to another.
    variables = {each for each in assigned(body) if not isinstance(each.type, Array)}
    for loop, counter in fused.items():
        given = {counter} | {count.counter for each, count in serial.items() if count and loop in walk(each)}
        if any(is_read_first(each, loop.body) for each in variables - given - declared_in(loop.body)):
            return False
    return not any(is_needed_after(each, site.loop, site.function) for each in variables - declared_in(body))


def _between(statement: s.Statement, fused: dict[s.Loop, Variable]) -> Iterator[s.Statement]:
    """All that lies outside the loops that would be fused."""
    for each in statements_of(statement):
        if isinstance(each, s.Block):
            yield from _between(each, fused)
        elif each not in fused:
            yield each
            if isinstance(each, s.Loop):
                yield from _between(each.body, fused)


def _header_variables(loop: s.Loop) -> set[Variable]:
    return variables_in(replace(loop, body=s.Block(loop.span, ())))

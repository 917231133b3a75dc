"""Finds where a loop makes its arrays change places, however that is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from loopsight.analyses.liveness import declared_in
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import declared, mentions, unconverted, variables_in
from loopsight.ir.types import VOID, Pointer
from loopsight.ir.walk import Node, walk
from loopsight.offload.program.sites import LoopVisit

_SWAP = re.compile(r"(?:std::)?swap\((\w+),(\w+)\);|(\w+)\.swap\((\w+)\);")


class Swap(NamedTuple):
    statements: tuple[s.Statement, ...]
    pairs: tuple[tuple[Variable, Variable], ...]
    """Exchanging these in turn has the same effect."""


def swaps_in(site: LoopVisit) -> list[Swap]:
    return list(_in_blocks(site, site.loop.body))


def _in_blocks(site: LoopVisit, statement: s.Statement) -> Iterator[Swap]:
    match statement:
        case s.Block():
            for moves, group in groupby(statement.statements, _only_moves_pointers):
                statements = tuple(group)
                if moves and (pairs := _exchanges(site, statements)):
                    yield Swap(statements, pairs)
                else:
                    yield from (swap for each in statements for swap in _in_blocks(site, each))
        case s.Evaluate() if pair := _swapped_vectors(site, statement):
            yield Swap((statement,), (pair,))
        case s.Loop():
            yield from _in_blocks(site, statement.body)
        case s.If():
            yield from (
                swap
                for each in (statement.then, statement.otherwise)
                if each
                for swap in _in_blocks(site, each)
            )


def _swapped_vectors(site: LoopVisit, statement: s.Statement) -> tuple[Variable, Variable] | None:
    """The library's `swap` leaves their elements where they are. Any other way copies them."""
    found = _SWAP.fullmatch("".join(site.program.sources.expanded(statement.span).split()))
    if not found or any(isinstance(node, e.Call) for node in walk(statement)):
        return None
    named = {each.name: each for each in variables_in(statement)}
    first, second = (named.get(name) for name in found.groups() if name)
    return (first, second) if first and second and first is not second else None


def _only_moves_pointers(statement: s.Statement) -> bool:
    return all(map(_is_part_of_a_move, walk(statement, into_calls=True)))


def _is_part_of_a_move(node: Node) -> bool:
    match node:
        case s.Loop(tests_first=False, condition=e.Expression() as test):  # A macro's `do { } while (0)`.
            return isinstance(number := unconverted(test), e.Constant) and not number.value
        case e.Offset() | e.Index() | e.Member() | e.Opaque():
            return False
        case e.Expression():
            return (
                isinstance(node.type, Pointer)
                or node.type == VOID
                or isinstance(unconverted(node), e.Constant)
            )
    return isinstance(node, s.Block | s.Declare | s.Evaluate)


def _exchanges(site: LoopVisit, statements: tuple[s.Statement, ...]) -> tuple[tuple[Variable, Variable], ...]:
    """Nothing, unless they permute the pointers that the rest of the loop uses."""
    block = s.Block(statements[0].span, statements)
    pointers = [
        each
        for each in sorted(variables_in(block) - declared_in(block), key=lambda each: each.span)
        if len(mentions(each, site.loop)) > len(mentions(each, block))
    ]
    if any(len(mentions(each, site.loop)) > len(mentions(each, block)) for each in declared(block)):
        return ()
    now, wanted = site.targets(pointers, s.Block(block.span, ())), site.targets(pointers, block)
    if len(set(now)) < len(now) or set(now) != set(wanted):
        return ()
    pairs = []
    for at, target in enumerate(wanted):
        if (other := now.index(target)) != at:
            now[at], now[other] = now[other], now[at]
            pairs.append((pointers[at], pointers[other]))
    return tuple(pairs)

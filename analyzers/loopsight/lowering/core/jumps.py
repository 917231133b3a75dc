"""Goto elimination by flags, as the IR has no jumps: a `goto` forwards and outwards, a `case` inwards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Assign, Constant, Expression, Name, Opaque, Unary
from loopsight.ir.types import BOOL, INT, VOID
from loopsight.ir.walk import walk
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import Unreadable
from loopsight.lowering.core.scope import TranslationUnit

_Change = Callable[[Sequence[st.Statement]], tuple[st.Statement, ...]]


@dataclass(eq=False, slots=True)
class Goto(st.Statement):
    label: str


@dataclass(eq=False, slots=True)
class GotoLabel(st.Statement):
    name: str


@dataclass(eq=False, slots=True)
class CaseLabel(st.Statement):
    values: range | None
    """None for `default`."""


def entered(
    statements: Sequence[st.Statement], sought: Expression, labels: list[CaseLabel]
) -> tuple[st.Statement, ...]:
    """Statements that are passed over until the label is reached whose number, from 1, `sought` holds."""
    span, zero = sought.span, Constant(INT, sought.span, 0)

    def seeks(within: st.Statement) -> Expression:
        numbers = [Constant(INT, span, at) for at, label in enumerate(labels, 1) if label in walk(within)]
        tests = [operators.binary("==", sought, number, span) for number in numbers]
        return operators.reduced("||", [Constant(BOOL, span, 0), *tests], span)

    def running() -> Expression:
        return operators.binary("==", sought, zero, span)

    def guarded(each: st.Statement) -> st.Statement:
        if isinstance(each, CaseLabel):
            return st.If(each.span, seeks(each), st.Evaluate(span, Assign(INT, span, sought, zero)))
        if not any(node in labels for node in walk(each)):
            return st.If(each.span, running(), each)
        enters = operators.binary("||", running(), seeks(each), span)
        if isinstance(each, st.If):
            each.condition = operators.conditional(running(), each.condition, seeks(each.then), span)
        elif isinstance(each, st.Loop):
            each.start = entered(each.start, sought, labels)
            if each.condition:
                each.condition = operators.conditional(running(), each.condition, seeks(each), span)
        change_parts(each, lambda part: entered(part, sought, labels))
        return st.If(each.span, enters, each)

    done: list[st.Statement] = []
    for each in statements:
        if isinstance(each, st.Declare):  # It must stay visible to what follows.
            done.append(replace(each, initial=None))
            if each.initial:
                place = Name(each.variable.type, each.span, each.variable)
                done.append(
                    guarded(st.Evaluate(each.span, Assign(place.type, each.span, place, each.initial)))
                )
        else:
            done.append(guarded(each))
    return tuple(done)


def structured(body: st.Block, unit: TranslationUnit) -> st.Block:
    """The body without any `Goto` or `GotoLabel`."""
    blocks = [node for node in walk(body) if isinstance(node, st.Block)]
    for block in reversed(blocks):
        for label in [each for each in block.statements if isinstance(each, GotoLabel)]:
            at = block.statements.index(label)
            flag = Name(BOOL, label.span, Variable(label.name, BOOL, label.span))
            before = block.statements[:at]
            if any(_jumps_to(label.name, each) for each in before):
                cleared = st.Declare(label.span, flag.variable, Constant(BOOL, label.span, 0))
                before = (cleared, *_skipping(before, flag, breaks=False))
            block.statements = (*before, *block.statements[at + 1 :])
    return replace(body, statements=tuple(_given_up(each, unit) for each in body.statements))


def _jumps_to(label: str, statement: st.Statement) -> bool:
    return any(isinstance(node, Goto) and node.label == label for node in walk(statement))


def _skipping(statements: Sequence[st.Statement], flag: Name, *, breaks: bool) -> tuple[st.Statement, ...]:
    """`breaks` tells that a loop or switch lies between these statements and the label."""
    done: list[st.Statement] = []
    for at, each in enumerate(statements):
        span = each.span
        if not _jumps_to(flag.variable.name, each):
            done.append(each)
            continue
        if isinstance(each, Goto):
            done.append(st.Evaluate(span, Assign(BOOL, span, flag, Constant(BOOL, span, 1))))
            return (*done, st.Break(span)) if breaks else tuple(done)
        leaves = isinstance(each, st.Loop | st.Switch)
        change_parts(each, partial(_skipping, flag=flag, breaks=breaks or leaves))
        done.append(each)
        if breaks and leaves:
            done.append(st.If(span, flag, st.Break(span)))
        elif not breaks and (rest := _skipping(statements[at + 1 :], flag, breaks=False)):
            return (*done, st.If(span, Unary(BOOL, span, "not", flag), st.Block(span, rest)))
    return tuple(done)


def _given_up(statement: st.Statement, unit: TranslationUnit) -> st.Statement:
    if isinstance(statement, Goto):
        unit.report(
            Unreadable(statement.span, "a `goto` that jumps backwards or into a block is not understood")
        )
        return st.Evaluate(statement.span, Opaque(VOID, statement.span, "goto"))
    change_parts(statement, lambda part: tuple(_given_up(each, unit) for each in part))
    return st.Block(statement.span, ()) if isinstance(statement, GotoLabel) else statement


def change_parts(statement: st.Statement, change: _Change) -> None:
    def single(part: st.Statement) -> st.Statement:
        changed = change([part])
        return changed[0] if len(changed) == 1 else st.Block(part.span, changed)

    match statement:
        case st.Block():
            statement.statements = change(statement.statements)
        case st.If():
            statement.then = single(statement.then)
            statement.otherwise = statement.otherwise and single(statement.otherwise)
        case st.Loop():
            statement.body = single(statement.body)
        case st.Switch():
            statement.cases = tuple((label, single(body)) for label, body in statement.cases)

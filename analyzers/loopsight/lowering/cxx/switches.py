"""`switch`, in every form: ranges, labels inside other statements, and a body that is no block."""

from __future__ import annotations

from collections.abc import Iterator

from loopsight.ir import statements as st
from loopsight.ir.arithmetic import wrap
from loopsight.ir.expressions import Constant, Expression
from loopsight.ir.types import INT, Scalar
from loopsight.ir.walk import walk
from loopsight.lowering.core import jumps, operators
from loopsight.lowering.core.conversions import convert, promoted
from loopsight.lowering.core.entities import Unreadable, unsupported
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions, statements, variables
from loopsight.syntax.tree import Node

_LISTED_RANGE = 16
"""A longer range of values is tested by its two ends."""


def switch(node: Node, selector: Expression, scope: Scope) -> Iterator[st.Statement]:
    selector, body = convert(selector, promoted(selector.type)), node["body"]
    if not isinstance(of := selector.type, Scalar):
        raise Unreadable(selector.span, "a `switch` needs an integer")
    inner = scope.child()
    inner.names["case"] = of
    lowered = statements.sequence(body.children if body.kind == "compound_statement" else [body], inner)
    flat = list(_flattened(list(lowered)))
    start = next((at for at, each in enumerate(flat) if _labels(each)), len(flat))
    # Nothing runs before the first label, but what is declared there exists.
    yield from (st.Declare(each.span, each.variable) for each in flat[:start] if isinstance(each, st.Declare))
    flat = flat[start:]
    labels = [label for each in flat for label in _labels(each)]
    if all(
        label in flat and len((label.values or ())[: _LISTED_RANGE + 1]) <= _LISTED_RANGE for label in labels
    ):
        yield st.Switch(node.span, selector, tuple(_cases(flat)))
    else:
        yield from _with_flag(node, selector, labels, flat, inner)


def case(node: Node, scope: Scope) -> Iterator[st.Statement]:
    value, of = node.get("value"), scope.find("case")
    if not isinstance(of, Scalar):
        raise unsupported(node)
    values = None
    if value:
        is_range = value.kind == "binary_expression" and value["operator"].text == ".."
        ends = [
            wrap(expressions.integer(end, scope), of) for end in (value.children if is_range else [value])
        ]
        values = range(ends[0], ends[-1] + 1)
    yield jumps.CaseLabel(node.span, values)
    yield from statements.sequence((child for child in node.children if child is not value), scope)


def _labels(statement: st.Statement) -> list[jumps.CaseLabel]:
    return [node for node in walk(statement) if isinstance(node, jumps.CaseLabel)]


def _flattened(lowered: list[st.Statement]) -> Iterator[st.Statement]:
    for each in lowered:
        yield from (
            _flattened(list(each.statements)) if isinstance(each, st.Block) and _labels(each) else [each]
        )


def _cases(flat: list[st.Statement]) -> Iterator[tuple[int | None, st.Statement]]:
    starts = [(at, each) for at, each in enumerate(flat) if isinstance(each, jumps.CaseLabel)]
    for (at, label), end in zip(starts, [*(at for at, _ in starts[1:]), len(flat)], strict=False):
        *others, last = label.values or [None]
        yield from ((value, st.Block(label.span, ())) for value in others)
        yield last, st.Block(label.span, tuple(flat[at + 1 : end]))


def _with_flag(
    node: Node, selector: Expression, labels: list[jumps.CaseLabel], flat: list[st.Statement], scope: Scope
) -> Iterator[st.Statement]:
    """A variable holds the number of the label that is still to be reached, or 0 once it is."""
    span = selector.span
    kept, sought = (variables.temporary(of, span, scope) for of in (selector.type, INT))
    default = next((at for at, label in enumerate(labels, 1) if label.values is None), -1)
    choice: Expression = Constant(INT, span, default)
    for at, label in enumerate(labels, 1):
        if label.values:
            low = operators.binary(">=", kept, Constant(kept.type, span, label.values[0]), span)
            high = operators.binary("<=", kept, Constant(kept.type, span, label.values[-1]), span)
            matches = operators.binary("&&", low, high, span)
            choice = operators.conditional(matches, Constant(INT, span, at), choice, span)
    yield st.Evaluate(span, operators.assign("", kept, selector, span))
    yield st.Evaluate(span, operators.assign("", sought, choice, span))
    body = st.Block(node.span, jumps.entered(flat, sought, labels))
    yield st.Switch(node.span, Constant(INT, span, 0), ((None, body),))

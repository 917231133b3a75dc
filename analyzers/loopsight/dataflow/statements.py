"""Executes IR statements, which adds their operations to the graph."""

from __future__ import annotations

from functools import partial, reduce

from loopsight.dataflow import storage, unrolling
from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Directed
from loopsight.dataflow.values import as_aggregate
from loopsight.ir import statements as s


def execute(b: Builder, statement: s.Statement) -> None:
    match statement:
        case s.Declare():
            storage.declare(b, statement.variable, statement.initial)
        case s.Evaluate():
            b.evaluate(statement.expression)
        case s.Block():
            b.check_effort()
            first_id = b.ops.count + 1
            for inner in statement.statements:
                if not b.alive:
                    break
                execute(b, inner)
            for directive in statement.directives:
                b.graph.directed.append(Directed(directive, b.region, range(first_id, b.ops.count + 1)))
        case s.If():
            otherwise = partial(execute, b, statement.otherwise) if statement.otherwise else lambda: None
            b.branch(
                b.condition(statement.condition),
                partial(execute, b, statement.then),
                otherwise,
                statement.span,
            )
        case s.Loop():
            b.check_effort()
            unrolling.build_loop(b, statement)
        case s.Switch():
            _switch(b, statement)
        case s.Break():
            b.jump("break")
        case s.Continue():
            b.jump("continue")
        case s.Return():
            _return(b, statement)


def _return(b: Builder, statement: s.Return) -> None:
    function = b.innermost("return")
    if statement.value:
        value = b.evaluate(statement.value)
        if function and function.result:
            for offset, leaf in as_aggregate(value).items():
                b.registers.write(function.result, offset, leaf)
    b.jump("return")


def _switch(b: Builder, switch: s.Switch) -> None:
    ops, selector = b.ops, b.scalar(switch.selector)
    matches = {
        value: ops.binary("eq", selector, ops.constant(value, selector.type), switch.span)
        for value, _ in switch.cases
        if value is not None
    }
    unmatched = ops.negation(reduce(ops.either, matches.values(), ops.false))
    b.open("break")
    entered = ops.false
    for value, body in switch.cases:
        entered = ops.either(entered, unmatched if value is None else matches[value])
        if b.alive and not any(
            b.branch(entered, partial(_falls_through, b, body), lambda: False, switch.span)
        ):
            entered = ops.false
    b.close(switch.span)


def _falls_through(b: Builder, body: s.Statement) -> bool:
    execute(b, body)
    return b.alive

"""Executes IR statements, which adds their operations to the graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from loopsight.dataflow import storage, unrolling
from loopsight.dataflow.build_facts import Refuted
from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import Directed
from loopsight.dataflow.values import as_aggregate
from loopsight.ir import statements as s
from loopsight.ir.design import Launch

_CHEAP_STEPS = 1500


def _block(b: Builder, block: s.Block) -> None:
    b.check_effort()
    first_id, dead = b.ops.count + 1, b.ops.false
    for inner in block.statements:
        if b.guard is dead:
            break
        b.execute(inner)
    for directive in block.directives:
        b.graph.directed.append(Directed(directive, b.region, range(first_id, b.ops.count + 1)))


def _if(b: Builder, test: s.If) -> None:
    otherwise = partial(b.execute, test.otherwise) if test.otherwise else lambda: None
    b.branch(b.condition(test.condition), partial(b.execute, test.then), otherwise, test.span)


def _loop(b: Builder, loop: s.Loop) -> None:
    b.check_effort()
    unrolling.build_loop(b, loop)
    if (
        b.facts.learned
        and b.facts.restarts
        and b.steps < _CHEAP_STEPS
        and not (b.region.parent or b.unrolls_open)
    ):
        raise Refuted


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
    b.execute(body)
    return b.alive


EXECUTORS: dict[type, Callable[[Builder, Any], object]] = {
    s.Declare: lambda b, declare: storage.declare(b, declare.variable, declare.initial),
    s.Evaluate: lambda b, statement: b.evaluate(statement.expression),
    s.Block: _block,
    s.If: _if,
    s.Loop: _loop,
    s.Switch: _switch,
    s.Break: lambda b, _: b.jump("break"),
    s.Continue: lambda b, _: b.jump("continue"),
    s.Return: _return,
    Launch: lambda _b, _launch: None,
}

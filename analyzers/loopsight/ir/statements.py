"""Statements and functions. A statement's span includes its semicolon or braces."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.types import Type
from loopsight.source.positions import Span


@dataclass(eq=False, slots=True)
class Statement:
    span: Span


@dataclass(eq=False, slots=True)
class Block(Statement):
    statements: tuple[Statement, ...]
    directives: tuple[Directive, ...] = ()
    """`loop_fuse`, and `fp_reassociate` or `fp_contract` with "on", "off" or "fast"."""


@dataclass(eq=False, slots=True)
class Declare(Statement):
    variable: Variable
    initial: Expression | None = None


@dataclass(eq=False, slots=True)
class Evaluate(Statement):
    expression: Expression


@dataclass(eq=False, slots=True)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None = None


@dataclass(eq=False, slots=True)
class Switch(Statement):
    """Each case has its value, or None for `default`, and falls through unless it breaks."""

    selector: Expression
    cases: tuple[tuple[int | None, Statement], ...]


@dataclass(eq=False, slots=True)
class Loop(Statement):
    """Every loop form. The span starts at `for`, `while` or `do`, after any directives."""

    header: Span
    """The keyword and its parentheses; the keyword alone for `do`."""
    start: tuple[Statement, ...]
    condition: Expression | None
    step: Expression | None
    body: Statement
    tests_first: bool = True
    directives: tuple[Directive, ...] = ()


@dataclass(eq=False, slots=True)
class Break(Statement):
    pass


@dataclass(eq=False, slots=True)
class Continue(Statement):
    pass


@dataclass(eq=False, slots=True)
class Return(Statement):
    value: Expression | None = None


@dataclass(eq=False, slots=True)
class Function:
    """One instantiation of a helper, method or lambda. Calls never recurse.

    A lambda's body may name its enclosing function's variables.
    """

    name: str
    span: Span
    parameters: tuple[Variable, ...]
    result: Type
    body: Block
    is_exported: bool = False
    """Of a host function that launches: whether it may have callers that were not followed."""

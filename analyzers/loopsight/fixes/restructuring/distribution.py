"""Loop distribution with scalar expansion: one body, run by many lanes or work-items in step.

The statements that all must pass together form the spine: inner loops for unroll-and-jam, barriers for a
work-group. Each run of statements between them gets a loop over the lanes. A variable that outlives its run
is worked out again if it can be, and otherwise becomes an array with an element for each lane.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines, Replacements, statements_of
from loopsight.fixes.restructuring.kernel_view import Slice
from loopsight.fixes.restructuring.writer import Writer, flat
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import jumps, variables_in
from loopsight.ir.statements import Block, Continue, Declare, If, Loop, Return, Statement
from loopsight.ir.types import Array, Pointer
from loopsight.ir.walk import Node, walk


@dataclass(frozen=True, slots=True)
class Run:
    statements: list[Statement]
    is_outermost: bool
    """Whether no loop or branch of the spine is around it."""


class Distribution:
    def __init__(
        self,
        writer: Writer,
        scope: Statement,
        body: Sequence[Statement],
        *,
        is_spine: Callable[[Node], bool],
        is_uniform: Callable[[Slice], bool],
        also_used: Sequence[Expression] = (),
    ) -> None:
        """`is_uniform` tells whether what has this slice within `scope` is the same in all lanes."""
        self.writer, self.view, self.scope, self.body = writer, writer.view, scope, body
        self._is_spine, self._is_uniform, self._also_used = is_spine, is_uniform, also_used
        self.shared: set[Declare] = set()
        """The same in all lanes, and so declared once."""
        self.repeated: list[Declare] = []
        self.expanded: list[Declare] = []
        self._classify(body)

    def is_uniform(self, *expressions: Expression) -> bool:
        used = self.view.slice(expressions, self.scope)
        return used is not None and self._is_uniform(used)

    def _holds_spine(self, statement: Statement) -> bool:
        return any(map(self._is_spine, walk(statement, into_calls=True)))

    def _classify(self, statements: Sequence[Statement]) -> None:
        for is_spine, group in groupby(statements, self._holds_spine):
            run = list(group)
            later = statements[statements.index(run[-1]) + 1 :]
            outlive = set().union(*map(variables_in, later), *map(variables_in, self._also_used))
            for statement in run:
                if is_spine:
                    self._classify_spine(statement)
                elif isinstance(statement, Declare) and (
                    statement.variable in outlive or statement.variable.space == "local"
                ):
                    self._classify_variable(statement)

    def _classify_spine(self, statement: Statement) -> None:
        line = self.view.line(statement)
        if isinstance(statement, Loop):
            is_whole = not any(map(self._holds_spine, statements_of(statement.body)))
            if any(not (is_whole and isinstance(jump, Continue)) for jump in jumps(statement)):
                raise Refuse(f"the loop at line {line} may be left early")
            if not self._has_uniform_header(statement):
                raise Refuse(f"the trips of the loop at line {line} may differ between lanes")
            self._classify(statements_of(statement.body))
        elif isinstance(statement, If):
            if not self.is_uniform(statement.condition):
                raise Refuse(f"the lanes may take different branches at line {line}")
            self._classify(statements_of(statement.then))
            self._classify(statements_of(statement.otherwise))
        elif isinstance(statement, Block):
            self._classify(statement.statements)
        elif not self._is_spine(getattr(statement, "expression", statement)):
            raise Refuse(f"line {line} cannot be split")

    def _has_uniform_header(self, loop: Loop) -> bool:
        own = {each.variable for each in loop.start if isinstance(each, Declare)}
        changed = self.view.changes(loop.body)
        for part in (*loop.start, loop.condition, loop.step):
            for node in walk(part) if part else ():
                is_leaf = isinstance(node, ir.Name | ir.WorkItem | ir.Dereference | ir.Call)
                variable = getattr(node, "variable", None)
                if (
                    is_leaf
                    and variable not in own
                    and not (isinstance(node, Expression) and self.is_uniform(node))
                ):
                    return False
        return loop.tests_first and not own & changed

    def _classify_variable(self, declaration: Declare) -> None:
        variable, view = declaration.variable, self.view
        used = view.slice([declaration.initial], self.scope) if declaration.initial else None
        if variable.space == "local":
            self.shared.add(declaration)
        elif used and view.is_definition(declaration, self.scope) and self._is_uniform(used):
            self.shared.update([*used.declarations, declaration])
        elif used and view.is_definition(declaration, self.scope) and not used.loads:
            self.repeated.append(declaration)
        elif (
            isinstance(variable.type, Pointer)
            or variable.directives
            or (isinstance(variable.type, Array) and declaration.initial)
        ):
            raise Refuse(f"`{variable.name}` cannot be given a copy for each lane")
        else:
            self.expanded.append(declaration)

    def lines(
        self,
        lengths: str,
        run_lines: Callable[[Run], Lines],
        replacements: Replacements,
        dropped: Statement | None = None,
    ) -> Lines:
        """`lengths` is what an expanded variable's name is followed by, such as `[LANES]`."""

        def block(statements: Sequence[Statement], is_outermost: bool) -> Lines:
            lines: Lines = []
            for is_spine, group in groupby(statements, self._holds_spine):
                run = list(group)
                if is_spine:
                    lines += [line for each in run if each is not dropped for line in spine(each)]
                    continue
                shared = [each for each in run if isinstance(each, Declare) and each in self.shared]
                lines += self.writer.declarations(
                    [each for each in shared if each.variable.space != "local"], replacements
                )
                lines += [
                    self.writer.array_like(each.variable, lengths) for each in self.expanded if each in run
                ]
                rest = [each for each in run if each not in self.shared]
                if any(
                    each not in self.repeated
                    and (each not in self.expanded or getattr(each, "initial", None))
                    for each in rest
                ):
                    lines += [*run_lines(Run(rest, is_outermost)), ""]
            return lines

        def spine(statement: Statement) -> Lines:
            writer, quote = self.writer, self.view.quote
            if isinstance(statement, Loop):
                inside = block(statements_of(statement.body), False)
                header = quote.header(statement, replacements)
                return flat(
                    quote.comments(statement), quote.directives(statement), writer.block(header, inside), ""
                )
            if isinstance(statement, If):
                then, otherwise = (
                    block(statements_of(arm), False) for arm in (statement.then, statement.otherwise)
                )
                lines = writer.block(
                    f"if ({quote.text(statement.condition, replacements)})", then, braced=True
                )
                return writer.joined(lines, writer.block("else", otherwise, braced=True) if otherwise else [])
            return writer.scope(block(statement.statements, False)) if isinstance(statement, Block) else []

        return block(self.body, True)

    def own_copy(
        self, run: Run, subscripts: str, replacements: Replacements, also: Sequence[Expression] = ()
    ) -> tuple[Lines, Lines]:
        """One lane's code: the earlier definitions that the run, or `also`, needs; and its statements."""
        if any(isinstance(node, Return) for each in run.statements for node in walk(each)):
            raise Refuse("a lane may return early")
        texts = dict(replacements)
        for each in self.expanded:
            texts |= self.writer.renamed(self.scope, each.variable, each.variable.name + subscripts)
        instead: dict[Declare, Lines] = {
            each: [f"{each.variable.name}{subscripts} = {self.view.quote.text(each.initial, texts)};"]
            if each.initial
            else []
            for each in self.expanded
        }
        kept = [each for each in run.statements if each not in self.repeated]
        wanted = set().union(*map(variables_in, kept), *map(variables_in, also))
        needed: dict[Declare, None] = {}
        for declaration in (each for each in self.repeated if each.variable in wanted):
            used = self.view.slice([declaration.initial] if declaration.initial else [], self.scope)
            needed |= dict.fromkeys([*(used.declarations if used else ()), declaration])
        earlier = [each for each in needed if each not in self.shared and self._is_inside(each)]
        rest = [each for each in kept if each not in earlier]
        lines, definitions = self.writer.statements(rest, texts, instead), list[str]()
        tested = [self.view.quote.text(each) for each in also]
        for each in reversed(earlier):
            if any(re.search(rf"\b{each.variable.name}\b", line) for line in (*definitions, *lines, *tested)):
                definitions[:0] = self.writer.declaration(each, texts)
        return definitions, lines

    def _is_inside(self, declaration: Declare) -> bool:
        return any(each in self.body for each in (declaration, *self.view.site.code.around(declaration)))

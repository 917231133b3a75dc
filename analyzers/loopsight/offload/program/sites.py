"""The ways in which the host program reaches each loop, with the sizes and buffers that it brings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from loopsight.host.interpreter import Interpreter, Program
from loopsight.host.values import Known, Outside, Place, Root, Store, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.types import BOOL
from loopsight.ir.walk import substituted, walk


@dataclass(eq=False, frozen=True, slots=True)
class LoopVisit:
    """One way in which the program reaches a loop."""

    program: Program
    loop: s.Loop
    function: s.Function
    store: Store

    def evaluate(self, expression: e.Expression) -> Value:
        return Interpreter(self.program, self.store.copy(), self.function).value(expression)

    def inner(self, counters: Mapping[Variable, Known] | None = None) -> list[LoopVisit]:
        """The loops that its body runs where its counters have these values, or else at first."""
        finder = _LoopFinder(self.program, self.store.copy(), self.function)
        if counters is None:
            finder.run(s.Block(self.loop.span, self.loop.start))
        else:
            finder.pass_over(self.loop)
            finder.store.roots.update(counters.items())
        finder.run(self.loop.body)
        return finder.sites

    def targets(self, pointers: Sequence[Variable], after: s.Statement) -> list[Root | None]:
        """Where they lead once the statement has run, had each led to an array of its own."""
        interpreter = Interpreter(self.program, Store(), self.function)
        interpreter.store.roots.update({each: Place(Outside(Place(each))) for each in pointers})
        interpreter.run(after)
        values = (interpreter.store.read(Place(each)) for each in pointers)
        return [each.root if isinstance(each, Place) and not each.others else None for each in values]

    def changed(self, changes: Mapping[Any, Any]) -> LoopVisit:
        """With other IR for some parts of the loop."""
        loop = substituted(self.loop, changes)
        body = substituted(self.function.body, {self.loop: loop})
        return replace(self, loop=loop, function=replace(self.function, body=body))

    def of_statements(self, statements: Sequence[s.Statement]) -> LoopVisit:
        """Neighbouring statements, as the body of a loop that runs once."""
        span = statements[0].span._replace(end=statements[-1].span.end)
        body, never = s.Block(span, tuple(statements)), e.Constant(BOOL, span, 0)
        once = s.Loop(span, statements[0].span, (), never, None, body, tests_first=False)
        changes = {statements[0]: once} | {each: s.Block(each.span, ()) for each in statements[1:]}
        function = replace(self.function, body=substituted(self.function.body, changes))
        return replace(self, loop=once, function=function)

    def following(self) -> Sequence[s.Statement]:
        """The loop, and what comes after it in its block."""
        blocks = (node.statements for node in walk(self.function.body) if isinstance(node, s.Block))
        return next((each[each.index(self.loop) :] for each in blocks if self.loop in each), [self.loop])


def outermost_sites(program: Program, functions: tuple[s.Function, ...], path: str) -> list[LoopVisit]:
    """From `main` and from each other function of the file that nothing calls."""
    called = {n.function for f in functions for n in walk(f.body) if isinstance(n, e.Call)}
    sites = []
    for function in functions:
        if function not in called and program.sources.locate(function.span).path == path:
            finder = _LoopFinder(program, Store(), function)
            finder.run(function.body)
            sites += finder.sites
    return sites


def visits_within(sites: Iterable[LoopVisit], is_wanted: Callable[[s.Loop], bool]) -> Iterator[LoopVisit]:
    """Every way to these loops, in the first iteration of the loops around them and in a later one."""
    for site in sites:
        loops = (node for node in walk(site.loop.body, into_calls=True) if isinstance(node, s.Loop))
        if is_wanted(site.loop):
            yield site
        elif any(map(is_wanted, loops)):
            yield from visits_within([*site.inner(), *site.inner({})], is_wanted)


class _LoopFinder(Interpreter):
    def __init__(self, program: Program, store: Store, function: s.Function) -> None:
        super().__init__(program, store, function)
        self.sites: list[LoopVisit] = []

    def reach(self, statement: s.Statement) -> None:
        if isinstance(statement, s.Loop) and self.written is None:
            self.sites.append(LoopVisit(self.program, statement, self.function, self.store.copy()))
        super().reach(statement)

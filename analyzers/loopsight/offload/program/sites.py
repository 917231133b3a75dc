"""The ways in which the host program reaches each loop, with the sizes and buffers that it brings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from loopsight.host.interpreter import Interpreter, Program
from loopsight.host.values import Known, Store, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.walk import walk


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

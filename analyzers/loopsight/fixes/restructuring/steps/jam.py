"""Unroll an outer loop and jam its copies into the inner one.

Several iterations of a parallel loop then go through the inner loop together, each with its own variables.
What they all read is loaded once, and what lies side by side is loaded as a word. The blocks of iterations
move outside the other parallel loops, so that a block's data can stay on chip as a tile. Each iteration does
what it did, in the same order. Nothing is assumed.
"""

from __future__ import annotations

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines, statements_of
from loopsight.fixes.restructuring.distribution import Distribution, Run
from loopsight.fixes.restructuring.kernel_view import KernelView, Level, conjuncts
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat, plus
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import declared, is_integer, jumps, variables_in
from loopsight.ir.statements import Declare, If, Loop, Statement
from loopsight.ir.types import Array, Scalar, Vector
from loopsight.ir.walk import Node, walk
from loopsight.source.positions import Span

_COPIES = (4, 8, 16, 32, 48, 64, 80, 96, 128, 160, 192, 256)
_AT_ONCE = (1, 2, 4)


def propose(view: KernelView, loop: Loop, outwards: int) -> Step | None:
    """Of the parallel loops around `loop`, it takes the one that is `outwards` from the innermost."""
    for outer in view.site.code.loops_around(loop):
        band = [] if view.is_unrolled(outer) else view.nest(outer)
        while band and not view.are_parallel([each.loop for each in band]):
            band = band[1:]
        if band:
            level = band[-1 - outwards] if outwards < len(band) else None
            return (
                _Jam(Writer(view), band, level, loop).step() if level and _gains(view, loop, level) else None
            )
    return None


def _gains(view: KernelView, inner: Loop, level: Level) -> bool:
    """Whether the copies would share a load, or a word, or read nothing."""
    loads = [each for each in view.references(inner.body) if view.is_buffer(each.array) and each.reads]
    slopes = (case.value.split(level.range.symbol)[0] for each in loads for case in each.cases)
    return not loads or any(each.constant in (0, 1) for each in slopes)


class _Jam:
    def __init__(self, writer: Writer, band: list[Level], level: Level, inner: Loop) -> None:
        self.writer, self.view, self.band, self.level = writer, writer.view, band, level
        view, self.scope = writer.view, band[0].loop
        view.require_plain(self.scope)
        if any(jumps(band[-1].loop)):
            raise Refuse(f"an iteration of the loop at line {view.line(band[-1].loop)} may end early")
        self.guards: list[tuple[Expression, bool]] = []
        body = [*view.between(band), *self._unguarded(list(statements_of(band[-1].loop.body)))]
        self.parts = Distribution(
            writer,
            self.scope,
            body,
            also_used=[test for test, _ in self.guards],
            is_spine=lambda node: isinstance(node, Loop) and not view.is_unrolled(node),
            is_uniform=lambda used: (
                level.loop not in used.loops and not any(view.is_unrolled(each) for each in used.loops)
            ),
        )
        name = level.counter.name
        self.copies = writer.factor(
            f"{name.upper()}_BLOCK",
            _COPIES,
            view.modest((16, 8, 4), view.copies(inner.body)),
            f"values of {name} that are worked on together",
        )
        self.first, self.lane = writer.name(f"{name}0", f"{name}_first"), writer.name("copy")
        self._at_once: str | None = None

    def _unguarded(self, body: list[Statement]) -> list[Statement]:
        """A test around all the work joins the test of whether a copy exists."""
        *before, last = body
        if not (isinstance(last, If) and last.otherwise is None):
            return body
        used = self.view.slice([last.condition], self.scope)
        if (
            used is None
            or used.loads
            or not all(
                isinstance(each, Declare) and self.view.is_definition(each, self.scope) for each in before
            )
        ):
            return body
        self.guards += conjuncts(last.condition)
        return [*before, *statements_of(last.then)]

    def step(self) -> Step:
        writer, level = self.writer, self.level
        lines = self.parts.lines(f"[{self.copies}]", self._run, {})
        for other in reversed([each for each in self.band if each is not level]):
            lines = flat(
                writer.quote.comments(other.loop), writer.block(writer.quote.header(other.loop), lines)
            )
        writer.replace(
            self.scope,
            writer.quote.comments(level.loop),
            writer.block(writer.strided(level, self.first, self.copies), lines),
        )
        return writer.step(f"Work on a block of `{level.counter.name}` together in the inner loop")

    def _run(self, run: Run) -> Lines:
        """Outside the inner loops, a few copies at a time reach DDR, each in its turn in a shift register."""
        writer, nodes = self.writer, [node for each in run.statements for node in walk(each)]
        own = [each for each in self.parts.expanded if each in run.statements]
        named = {node.variable for node in nodes if isinstance(node, ir.Name)}
        given = [each for each in self.parts.expanded if each.variable in named and each not in own]
        is_last = run.statements[-1] is self.parts.body[-1]
        is_plain = not any(isinstance(each.variable.type, Array) for each in (*own, *given))
        if not (run.is_outermost and is_plain and self._own_accesses(run) and (is_last or not given)):
            return writer.unrolled(self.lane, self.copies, self._lane(run, self.lane, self.lane))
        untouched = [
            each
            for each in own
            if each.variable not in named and (not each.initial or self.parts.is_uniform(each.initial))
        ]
        rest = Run([each for each in run.statements if each not in untouched], True)
        if self._at_once is None:
            self._at_once = writer.factor(
                "AT_ONCE", _AT_ONCE, _AT_ONCE[-1], "copies that start or end in a cycle"
            )
        few, turn, kept = self._at_once, writer.name("turn"), f"{self.copies} - {self._at_once}"
        moving = [each.variable.name for each in (*own, *given) if each not in untouched]
        shift = writer.unrolled(
            self.lane, kept, (f"{name}[{self.lane}] = {name}[{self.lane} + {few}];" for name in moving)
        )
        place = self.lane if is_last else f"{kept} + {self.lane}"
        work = writer.unrolled(self.lane, few, self._lane(rest, f"{turn} + {self.lane}", place))
        starts = [each for each in untouched if each.initial]
        return flat(
            writer.unrolled(self.lane, self.copies, self._lane(Run([*starts], True), self.lane, self.lane))
            if starts
            else None,
            writer.block(
                f"for (int {turn} = 0; {turn} < {self.copies}; {turn} += {few})",
                *([work] if not moving else [work, shift] if is_last else [shift, work]),
            ),
        )

    def _own_accesses(self, run: Run) -> list[Node]:
        """The loads and stores whose place may differ between the copies."""
        found = (each for statement in run.statements for each in self.view.references(statement))
        return [
            each.place
            for each in found
            if self.view.is_buffer(each.array) and (each.writes or self._differs(each.place))
        ]

    def _differs(self, place: Expression) -> bool:
        used = self.view.slice([place], self.scope)
        return used is None or self.level.loop in used.loops

    def _lane(self, run: Run, number: str, place: str) -> Lines:
        """A copy past the loop's end may do arithmetic on zeros, which keeps sums free of branches."""
        writer, level = self.writer, self.level
        tests = [writer.test(level.condition, True), *(writer.test(*each) for each in self.guards)]
        accesses, texts = self._own_accesses(run), dict[Span, str]()
        is_harmless = self._is_harmless(run)
        if self.guards:
            found = (each for statement in run.statements for each in self.view.references(statement))
            accesses = [each.place for each in found if self.view.is_buffer(each.array)]
        for load in accesses if is_harmless else ():
            assert isinstance(load, Expression)
            if any(each in accesses for each in walk(load) if each is not load):
                is_harmless, texts = False, {}
                break
            texts[load.span] = (
                f"({' && '.join(tests)} ? {writer.quote.text(load)} : {writer.zero(load.type)})"
            )
        is_tested = bool(texts) or not is_harmless
        earlier, lines = self.parts.own_copy(
            run, f"[{place}]", texts, [test for test, _ in self.guards] * is_tested
        )
        counter = f"const {writer.type_of(level.counter)} {level.counter.name} = {plus(self.first, number)};"
        uses_counter = (
            is_tested or earlier or any(level.counter in variables_in(each) for each in run.statements)
        )
        return flat(
            counter if uses_counter else None, earlier, lines if is_harmless else writer.when(tests, lines)
        )

    def _is_harmless(self, run: Run) -> bool:
        view, own = self.view, declared(self.scope)
        for statement in run.statements:
            for each in view.references(statement):
                is_fixed = (
                    view.is_buffer(each.array) and not each.in_helper and view.slice([each.place], self.scope)
                )
                is_private = each.array in own and all(self._is_same_index(node) for node in walk(each.place))
                is_zeroable = isinstance(each.place.type, Scalar | Vector) or not self._differs(each.place)
                if not (
                    is_private
                    or (is_fixed and is_zeroable and not each.writes)
                    or (not each.writes and not self._differs(each.place))
                ):
                    return False
            for node in walk(statement, into_calls=True):
                divides = (
                    isinstance(node, ir.Binary) and node.operator in ("div", "rem") and is_integer(node.type)
                )
                if (divides and not isinstance(getattr(node, "right", None), ir.Constant)) or (
                    isinstance(node, Loop) and not view.is_unrolled(node)
                ):
                    return False
        return True

    def _is_same_index(self, node: Node) -> bool:
        return not isinstance(node, ir.Index) or not self._differs(node.index)

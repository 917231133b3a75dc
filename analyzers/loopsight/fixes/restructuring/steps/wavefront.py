"""Fill a table along its anti-diagonals, several rows at once.

Where each cell needs its left, upper and upper-left neighbours, as in sequence alignment, each lane takes one
row and stays one column behind the lane above. The neighbours are then in registers. Each lane gathers a word
of cells, and in every cycle one lane's word is ready for DDR. It is right for any size, and assumes that the
inputs hold every element that their subscripts can name.
"""

from __future__ import annotations

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.stencils import Neighbour, coordinates, neighbour
from loopsight.analyses.subscripts import Reference
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines, statements_of
from loopsight.fixes.restructuring.kernel_view import KernelView, Level
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.steps.single_store import always_stores
from loopsight.fixes.restructuring.writer import Writer, flat, plus
from loopsight.ir import expressions as ir
from loopsight.ir.queries import declared, form, jumps
from loopsight.ir.statements import Loop
from loopsight.ir.types import INT
from loopsight.source.positions import Span

Offsets = tuple[int, int]
_ROWS = (2, 4, 8, 16, 32, 64)
_OWN, _LEFT, _UP, _DIAGONAL = (0, 0), (0, -1), (-1, 0), (-1, -1)


def propose(view: KernelView, loop: Loop) -> Step | None:
    levels, subscripts = view.nest(loop)[-2:], view.subscripts
    stores = [each for each in view.references(loop.body) if each.writes and view.is_buffer(each.array)]
    nest = [each.loop for each in levels]
    table = next(filter(None, (neighbour(subscripts, each, nest) for each in stores if len(nest) == 2)), None)
    if table is None or table.is_clamped or any(each.array is not table.reference.array for each in stores):
        return None
    cells = {}
    for each in view.references(nest[0]):
        if view.may_overlap(table.reference.array, each.array):
            allowed = [_LEFT, _UP, _DIAGONAL] * (not each.writes) + [_OWN] * (not each.reads)
            if (
                offsets := next((own for own in allowed if _is_at(view, each, table, nest, own)), None)
            ) is None:
                return None
            cells[each] = offsets
    if not {_UP, _DIAGONAL} & set(cells.values()):
        return None
    view.require_plain(nest[0])
    if any(jumps(loop)) or not always_stores(statements_of(loop.body), {each.place for each in stores}):
        raise Refuse("not every iteration stores its cell")
    if carried := view.changes(nest[0]) - declared(nest[0]):
        raise Refuse(f"`{min(each.name for each in carried)}` depends on the order of the cells")
    return _Wavefront(Writer(view), levels, table, cells).step()


def _is_at(
    view: KernelView, reference: Reference, table: Neighbour, nest: list[Loop], offsets: Offsets
) -> bool:
    own = table.reference
    is_alike = (reference.array, reference.place.type) == (own.array, own.place.type) and nest[
        1
    ] in reference.loops
    cell = table.grid.at(
        [a + b for a, b in zip(coordinates(view.subscripts, table, nest), offsets, strict=True)]
    )
    cases = reference.cases if is_alike and not reference.in_helper else ()
    return bool(cases) and all(view.subscripts.proves_equal(cell, case.value, case.when) for case in cases)


class _Wavefront:
    def __init__(
        self,
        writer: Writer,
        levels: list[Level],
        table: Neighbour,
        cells: dict[Reference, Offsets],
    ) -> None:
        self.writer, self.view, self.table, self.cells = writer, writer.view, table, cells
        self.down, self.across = levels
        if any(each.counter.type != INT for each in levels):
            raise Refuse("a lane's column may be negative, which its counter's type cannot hold")
        self.i, self.j, self.scope = self.down.counter.name, self.across.counter.name, self.down.loop
        self.rows = writer.factor("ROWS", _ROWS, 16, "rows in the wavefront, and cells in a word")
        self.top, self.time = writer.name(f"{self.i}0", f"{self.i}_first"), writer.name("t", "step")
        self.lane, self.k, self.turn = writer.name("lane"), writer.name("k", "cell_at"), writer.name("turn")
        self.kind, self.zero = writer.element_of(table.reference), writer.zero(table.reference.place.type)
        self.row_test, self.column_test = (writer.test(each.condition, True) for each in levels)
        self.first_column = writer.spell(self.across.range.first)
        self.declarations: Lines = []
        self.row_inputs: dict[str, tuple[Lines, str]] = {}
        self.advance: Lines = []

    def _has_border(self, dimension: int) -> bool:
        """Whether the row above the first, or the column left of the first, may be read."""
        level, subscripts = (self.down, self.across)[dimension], self.view.subscripts
        lead = Polynomial.of(level.range.symbol) - level.range.first - 1
        behind = (each for each, offsets in self.cells.items() if offsets[dimension])
        return not all(subscripts.proves(lead, case.when) for each in behind for case in each.cases)

    def _cell(self, up: int, column: Polynomial | None = None) -> str:
        row, own = coordinates(self.view.subscripts, self.table, [self.down.loop, self.across.loop])
        own = own if column is None else own.substitute(self.across.range.symbol, column)
        return self.writer.element_in(self.table.reference, self.table.grid, [row - up, own])

    def step(self) -> Step:
        writer, quote, lane, rows = self.writer, self.writer.quote, self.lane, self.rows
        has_top, has_left = self._has_border(0), self._has_border(1)
        if not self.view.subscripts.proves(self.table.grid.strides[0] - self.across.extent - has_left, ()):
            raise Refuse("the table's rows may overlap")
        left, diagonal = writer.name("left", "left_cell"), writer.name("diagonal", "corner")
        cell, words = writer.name("cell", "new_cell"), writer.name("words")
        self.declarations += [f"{self.kind} {left}[{rows}], {diagonal}[{rows}], {words}[{rows}][{rows}];"]
        above, up = writer.name("above"), writer.name("up", "upper")
        below_top = [] if has_top else [f"{self.i} > {writer.spell(self.down.range.first)}"]
        for name, back, tests in ((left, 0, []), (diagonal, 1, below_top)) if has_left else ():
            self.row_inputs[name] = (
                [],
                self._if([self.row_test, *tests], self._cell(back, self.across.range.first - 1), self.zero),
            )
        names = {_OWN: cell, _LEFT: f"{left}[{lane}]", _UP: up, _DIAGONAL: f"{diagonal}[{lane}]"}
        cells = {each.place.span: names[offsets] for each, offsets in self.cells.items()}
        texts = self.view.without_unused(self.scope, cells | self._inputs())
        between = (each for each in self.view.between([self.down, self.across]) if each.span not in texts)
        body = flat(
            writer.declarations(between, texts),
            quote.inside(self.across.loop.body, texts),
        )
        compute = writer.unrolled_down(
            lane,
            f"{rows} - 1",
            "0",
            self._counters(lane, f"{self.time} - {lane}"),
            f"const {self.kind} {up} = {lane} > 0 ? {left}[{lane} > 0 ? {lane} - 1 : 0] : {above};",
            writer.when(
                self._inside(),
                f"{self.kind} {cell};",
                body,
                f"{left}[{lane}] = {cell};",
                f"{diagonal}[{lane}] = {up};",
            ),
            writer.unrolled(
                self.k, f"{rows} - 1", f"{words}[{lane}][{self.k}] = {words}[{lane}][{self.k} + 1];"
            ),
            f"{words}[{lane}][{rows} - 1] = {left}[{lane}];",
        )
        steps = f"({writer.spell(self.across.extent)} + {rows} - 1) / {rows} * {rows} + {rows} - 1"
        assert self.table.reference.array is not None
        sweep = writer.loop(
            self.time,
            steps,
            f"{self.kind} {above};",
            writer.scope(
                self._counters("0", self.time),
                f"{above} = {self._if([self.column_test, *below_top], self._cell(1), self.zero)};",
            ),
            self.advance,
            "",
            compute,
            "",
            self._store(words, cell),
        )
        block = flat(
            self.declarations,
            self._start_rows(),
            "",
            "// No row that this loop stores is one that it loads.",
            writer.ivdep(self.table.reference.array.name),
            sweep,
        )
        header = writer.strided(self.down, self.top, rows)
        runs = (
            []
            if self.view.subscripts.proves(self.across.extent - 1, ())
            else [f"{writer.spell(self.across.extent)} > 0"]
        )
        writer.replace(
            self.scope,
            quote.comments(self.scope),
            quote.comments(self.across.loop),
            writer.when(runs, writer.block(header, block)),
        )
        return writer.step(f"Fill `{self.table.reference.array.name}` as a wavefront over several rows")

    def _inside(self) -> list[str]:
        return [self.row_test, f"{self.j} >= {self.first_column}", self.column_test]

    def _counters(self, row: str, column: str) -> str:
        return f"const int {self.i} = {plus(self.top, row)}, {self.j} = {plus(column, self.first_column)};"

    @staticmethod
    def _if(tests: list[str], value: str, otherwise: str) -> str:
        return f"{' && '.join(tests)} ? {value} : {otherwise}"

    def _inputs(self) -> dict[Span, str]:
        """Brings each input to its lane at the time that it is needed there."""
        view, texts, known = self.view, dict[Span, str](), dict[object, str]()
        for load in (each for each in view.references(self.scope) if view.is_buffer(each.array)):
            is_input = (
                isinstance(load.place, ir.Dereference) and load not in self.cells and not load.in_helper
            )
            used = (
                view.slice([load.place.pointer], self.scope)
                if isinstance(load.place, ir.Dereference)
                else None
            )
            if (
                is_input
                and used
                and not used.loads
                and used.loops
                and used.loops <= {self.down.loop, self.across.loop}
            ):
                if (key := form(load.place)) not in known:
                    known[key] = self._input(load, used.loops, self.writer.declarations(used.declarations))
                texts[load.place.span] = known[key]
        return texts

    def _input(self, load: Reference, loops: set[Loop], definitions: Lines) -> str:
        writer, lane, rows, k = self.writer, self.lane, self.rows, self.k
        assert load.array is not None
        name, kind = writer.name(f"{load.array.name}_lanes"), writer.element_of(load)
        tests = [
            writer.test(test, answer)
            for test, answer in self.view.conditions(load.place, self.scope)
            if (used := self.view.slice([test], self.scope))
            and used.loops <= loops
            and not (used.loads or used.declarations)
        ]
        own = [self.row_test] * (self.down.loop in loops) + [self.column_test] * (self.across.loop in loops)
        value = self._if([*own, *tests], writer.quote.text(load.place), writer.zero(load.place.type))
        writer.assumptions.append(f"`{load.array.name}` holds every element that its subscript can name")
        self.declarations.append(f"{kind} {name}{f'[{rows}]' * len(loops)};")
        if loops == {self.down.loop}:
            self.row_inputs[name] = definitions, value
        elif loops == {self.across.loop}:
            self.advance += writer.unrolled_down(
                lane, f"{rows} - 1", "1", f"{name}[{lane}] = {name}[{lane} - 1];"
            )
            self.advance += writer.scope(
                f"const int {self.j} = {plus(self.time, self.first_column)};",
                definitions,
                f"{name}[0] = {value};",
            )
        else:
            word, turn = writer.name("word"), f"{self.time} % {rows}"
            older = f"{name}[{lane}][{k} + 1 < {rows} ? {k} + 1 : {k}]"
            self.advance += writer.unrolled(
                k,
                rows,
                self._counters(turn, f"{self.time} / {rows} * {rows} + {k}"),
                definitions,
                f"const {kind} {word} = {value};",
                writer.unrolled(lane, rows, f"{name}[{lane}][{k}] = {lane} == {turn} ? {word} : {older};"),
            )
            return f"{name}[{lane}][0]"
        return f"{name}[{lane}]"

    def _start_rows(self) -> Lines:
        writer, lane, rows = self.writer, self.lane, self.rows
        shifts = [f"{name}[{lane}] = {name}[{lane} + 1];" for name in self.row_inputs]
        loads = (
            writer.scope(definitions, f"{name}[{rows} - 1] = {value};")
            if definitions
            else [f"{name}[{rows} - 1] = {value};"]
            for name, (definitions, value) in self.row_inputs.items()
        )
        first = f"const int {self.i} = {self.top} + {self.turn};"
        return (
            writer.loop(self.turn, rows, first, writer.unrolled(lane, f"{rows} - 1", shifts), *loads)
            if shifts
            else []
        )

    def _store(self, words: str, cell: str) -> Lines:
        writer, lane, rows, k, turn = self.writer, self.lane, self.rows, self.k, self.turn
        return flat(
            f"const int {turn} = ({self.time} + 1) % {rows};  // the lane whose word is full",
            writer.unrolled(
                k,
                rows,
                f"{self.kind} {cell} = {self.zero};",
                writer.unrolled(lane, rows, f"{cell} = {lane} == {turn} ? {words}[{lane}][{k}] : {cell};"),
                self._counters(turn, f"({self.time} + 1) / {rows} * {rows} - {rows} + {k}"),
                writer.when(self._inside(), f"{self._cell(0)} = {cell};"),
            ),
        )

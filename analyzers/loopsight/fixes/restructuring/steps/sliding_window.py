"""Take a stencil's neighbours from a window on chip, so that each element comes from DDR once.

The input streams through a shift register, and in two or three dimensions through line and plane buffers,
several elements a cycle. The nest becomes one loop, whose results lag behind the input by the stencil's
reach. Borders may be guarded, or clamped to the nearest element. It assumes that the input holds the whole
grid, corners included, and names a maximum for each size that a buffer depends on.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.stencils import Neighbour, coordinates, fits_clamping, neighbour, reach
from loopsight.analyses.subscripts import Case
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.restructuring.kernel_view import KernelView, Level
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import LANE_COUNTS, Writer, flat, plus, tight
from loopsight.ir.statements import Loop
from loopsight.ir.types import INT
from loopsight.source.figures import listing
from loopsight.source.positions import Span

_LONGEST_REACH = 1024
_LEAST_CHUNKS = 8
"""A line buffer's word is read again a row later. Rows are padded to this, so that its store has landed."""


@dataclass(frozen=True, slots=True)
class _Stream:
    """The neighbours in one grid."""

    loads: list[Neighbour]
    lows: list[Polynomial]
    highs: list[Polynomial]
    """The least and greatest offset in each dimension."""
    is_clamped: bool


def propose(view: KernelView, loop: Loop, dimensions: int) -> Step | None:
    levels = view.nest(loop)[-dimensions:]
    streams = list(_streams(view, levels)) if len(levels) == dimensions else []
    if not any(view.subscripts.number(each.highs[0] - each.lows[0]) for each in streams):
        return None
    view.require_plain(levels[0].loop)
    return _Window(Writer(view), levels, streams).step()


def _streams(view: KernelView, levels: Sequence[Level]) -> Iterator[_Stream]:
    nest, subscripts, grids = [each.loop for each in levels], view.subscripts, dict[object, list[Neighbour]]()
    for load in view.references(nest[-1].body):
        is_input = view.is_buffer(load.array) and not load.writes and not load.in_helper
        if is_input and view.can_read_ahead(load, nest) and (found := neighbour(subscripts, load, nest)):
            grids.setdefault((load.array, load.place.type, found.grid), []).append(found)
    for loads in grids.values():
        ends = [reach(subscripts, offsets) for offsets in zip(*(each.offsets for each in loads), strict=True)]
        spans = [subscripts.number(high - low) or 0 for low, high in ends]
        is_clamped = any(each.is_clamped for each in loads)
        if is_clamped and not all(each.is_clamped or fits_clamping(subscripts, each, nest) for each in loads):
            continue
        if 0 < max(spans) <= _LONGEST_REACH:
            yield _Stream(loads, [low for low, _ in ends], [high for _, high in ends], is_clamped)


class _Window:
    def __init__(self, writer: Writer, levels: list[Level], streams: list[_Stream]) -> None:
        self.writer, self.view, self.levels, self.streams = writer, writer.view, levels, streams
        self.subscripts, self.nest = writer.view.subscripts, [each.loop for each in levels]
        self.index = "long" if len(levels) == 1 and levels[0].counter.type.size > INT.size else "int"
        self.lanes = writer.factor(
            "LANES", LANE_COUNTS, writer.view.modest_lanes(levels[-1].loop), "elements a cycle"
        )
        self.lane, self.tap = writer.name("lane"), writer.name("k", "tap")
        self.rows = [writer.name("p", "plane"), writer.name("r", "line")][3 - len(levels) :]
        self.chunk, self.slot = writer.name("chunk"), writer.name("slot")
        self.incoming = [writer.name(f"{each.counter.name}_in") for each in levels]
        dimensions, zero = range(len(levels)), Polynomial.of(0)
        self.lags = [
            reach(self.subscripts, [zero, *(each.highs[d] for each in streams)])[1] for d in dimensions
        ]
        self.starts = [self._start(d) for d in dimensions]
        self.extents = [levels[d].range.last + self.lags[d] - self.starts[d] + 1 for d in dimensions]

    def spell(self, value: Polynomial) -> str:
        return self.writer.spell(value, signed=self.index)

    def _cases(self, stream: _Stream, dimension: int) -> list[Case]:
        return [
            Case(case.when, coordinates(self.subscripts, load, self.nest)[dimension])
            for load in stream.loads
            for case in load.reference.cases
        ]

    def limits(self, stream: _Stream, dimension: int) -> tuple[list[Polynomial], list[Polynomial]]:
        """Outside these, the loops as they are read nothing."""
        counter, cases = self.levels[dimension].range, self._cases(stream, dimension)
        if stream.is_clamped:
            return [counter.first], [counter.last]
        lows, highs = (
            self.subscripts.lower_bounds(cases, self.nest[0]),
            self.subscripts.upper_bounds(cases, self.nest[0]),
        )
        return lows or [counter.first + stream.lows[dimension]], highs or [
            counter.last + stream.highs[dimension]
        ]

    def _start(self, dimension: int) -> Polynomial:
        """The first coordinate that streams in. Along a row, what would never be read is left out."""
        first, proves = self.levels[dimension].range.first, self.subscripts.proves
        earliest = (
            first
            + reach(self.subscripts, [Polynomial.of(0), *(each.lows[dimension] for each in self.streams)])[0]
        )
        if dimension < len(self.levels) - 1:
            return earliest
        lows = [self.limits(each, dimension)[0] for each in self.streams]
        for low in (each for own in lows for each in own):
            if proves(first - low, ()) and all(any(proves(each - low, ()) for each in own) for own in lows):
                earliest = low if proves(low - earliest, ()) else earliest
        if any(each.is_clamped for each in self.streams) and self.subscripts.number(earliest - first) != 0:
            raise Refuse("one input is clamped at the border, and another is read beyond it")
        return earliest

    def step(self) -> Step:
        writer, quote, outer = self.writer, self.writer.quote, self.nest[0]
        most = self._most_chunks() if len(self.levels) > 1 else None
        stores = [_Store(self, each, most) for each in self.streams]
        texts = {span: text for each in stores for span, text in each.neighbours()}
        neighbours = self.view.without_unused(outer, texts)
        arrays = list(dict.fromkeys(f"`{each.array}`" for each in stores))
        body = flat(
            *(each.advance() for each in stores),
            self._compute(
                flat(
                    *(quote.comments(each) for each in self.nest[1:]),
                    writer.declarations(
                        each for each in self.view.between(self.levels) if each.span not in neighbours
                    ),
                    quote.inside(self.nest[-1].body, neighbours),
                )
            ),
        )
        promises = [writer.ivdep(name, most[1]) for each in stores for name in each.buffers if most]
        promises += [writer.ivdep(each.name) for each in self.view.updated_independently(self.nest)]
        writer.assumptions += [f"{name} holds the whole grid that the loops read from" for name in arrays]
        writer.replace(
            outer,
            quote.comments(outer),
            *(each.declarations for each in stores),
            self._loop(promises, body, most),
        )
        source = ("a shift register", "line buffers", "line and plane buffers")[len(self.levels) - 1]
        return writer.step(f"Take the neighbours in {listing(arrays)} from {source}")

    def _most_chunks(self) -> tuple[str, str]:
        """The constants between which a row's chunks lie: the greatest, and the least."""
        writer = self.writer
        least = writer.constant(
            "MIN_CHUNKS", _LEAST_CHUNKS, "narrower rows are padded, which keeps the ivdep true"
        )
        chunks = f"({writer.at_most(self.extents[-1])[0]} + {self.lanes} - 1) / {self.lanes}"
        return writer.constant("MAX_CHUNKS", f"{chunks} > {least} ? {chunks} : {least}"), least

    def _loop(self, promises: Lines, body: Lines, most: tuple[str, str] | None) -> Lines:
        writer, start, along = self.writer, self.spell(self.starts[-1]), self.incoming[-1]
        runs = [
            f"{self.spell(each.extent)} > 0"
            for each in self.levels
            if not self.subscripts.proves(each.extent - 1, ())
        ]
        if most is None:
            end = self.spell(self.starts[-1] + self.extents[-1])
            header = f"for ({self.index} {along} = {start}; {along} < {end}; {along} += {self.lanes})"
            loop = flat(promises, writer.block(header, body))
            return (
                loop
                if self.subscripts.proves(self.levels[0].extent - self.extents[0], ())
                else writer.when(runs, loop)
            )
        chunks, steps, step = writer.name("chunks"), writer.name("steps"), writer.name("step", "t")
        wanted = f"({self.spell(self.extents[-1])} + {self.lanes} - 1) / {self.lanes}"
        total = " * ".join([*(tight(self.spell(each)) for each in self.extents[:-1]), chunks])
        firsts = [
            f"{name} = {self.spell(first)}"
            for name, first in zip(self.incoming[:-1], self.starts, strict=False)
        ]
        firsts += [f"{name} = 0" for name in (self.chunk, self.slot)[: len(self.levels) - 1]]
        needed = writer.name("needed", "chunks_needed")
        return flat(
            f"const int {needed} = {wanted};",
            f"const int {chunks} = {needed} > {most[1]} ? {needed} : {most[1]};",
            f"const int {steps} = {' && '.join(runs)} ? {total} : 0;"
            if runs
            else f"const int {steps} = {total};",
            f"int {', '.join(firsts)};",
            "",
            promises,
            writer.loop(
                step,
                steps,
                f"const int {along} = {plus(f'{self.chunk} * {self.lanes}', start)};",
                "",
                body,
                "",
                self._count(chunks),
            ),
        )

    def _count(self, chunks: str) -> Iterator[str]:
        """Counters with no division: each comes round when the one inside it does."""
        row_ends, y = self.writer.name("row_ends"), self.incoming[-2]
        yield f"const bool {row_ends} = {self.chunk} == {chunks} - 1;"
        if len(self.levels) == 2:
            yield f"{y} += {row_ends};"
        else:
            plane_ends = self.writer.name("plane_ends")
            rows = tight(self.spell(self.extents[1]))
            yield f"const bool {plane_ends} = {self.slot} == {rows} * {chunks} - 1;"
            yield f"{self.incoming[0]} += {plane_ends};"
            yield f"{y} = {plane_ends} ? {self.spell(self.starts[1])} : {y} + {row_ends};"
            yield f"{self.slot} = {plane_ends} ? 0 : {self.slot} + 1;"
        yield f"{self.chunk} = {row_ends} ? 0 : {self.chunk} + 1;"

    def _compute(self, body: Lines) -> Lines:
        before, tests, after = [], [], []
        for level, incoming, lag, start in zip(
            self.levels, self.incoming, self.lags, self.starts, strict=True
        ):
            is_row, name = level is self.levels[-1], level.counter.name
            value = plus(incoming, self.lane if is_row else "0", self.spell(lag * -1))
            if level.counter.type == INT:
                before.append(f"const {self.writer.type_of(level.counter)} {name} = {value};")
            else:
                after.append(f"const {self.writer.type_of(level.counter)} {name} = {value};")
            own = name if level.counter.type == INT else value
            if not self.subscripts.proves(start - lag - level.range.first, ()):
                tests.append(f"{own} >= {self.spell(level.range.first)}")
            tests += [f"{own} < {self.spell(level.range.last + 1)}"] * is_row
        return self.writer.unrolled(self.lane, self.lanes, before, self.writer.when(tests, after, body))


class _Store:
    """What holds one stream on chip. The newest elements are at the far corner of its window."""

    def __init__(self, window: _Window, stream: _Stream, most: tuple[str, str] | None) -> None:
        self.window, self.writer, self.stream = window, window.writer, stream
        first = stream.loads[0].reference
        assert first.array is not None
        self.array, self.kind = first.array.name, self.writer.element_of(first)
        self.spans = [lag - low for lag, low in zip(window.lags, stream.lows, strict=True)]
        self.far = [self.writer.spell(each) for each in self.spans]
        self.counts = [self.writer.spell(each + 1) for each in self.spans[:-1]]
        self.name = self.writer.name(f"{self.array}_window")
        self.declarations = [self._array(self.name, *self.counts, plus(window.lanes, self.far[-1]))]
        self.buffers: dict[str, int] = {}
        """The delay lines, each with the dimension that it holds."""
        for dimension in (d for d in range(len(self.counts)) if most and self.far[d] != "0"):
            assert most is not None
            is_line = dimension == len(self.counts) - 1
            name = self.writer.name(f"{self.array}_{'lines' if is_line else 'planes'}")
            words = most[0] if is_line else f"{tight(self.writer.at_most(window.extents[1])[0])} * {most[0]}"
            self.declarations.append(
                self._array(name, words, *self.counts[:dimension], self.far[dimension], window.lanes)
            )
            self.buffers[name] = dimension

    def _array(self, name: str, *lengths: str) -> str:
        return f"{self.kind} {_at(name, *lengths)};"

    def neighbours(self) -> Iterator[tuple[Span, str]]:
        for load in self.stream.loads:
            *rows, along = (
                self.writer.spell(a - b) for a, b in zip(load.offsets, self.stream.lows, strict=True)
            )
            yield load.reference.place.span, _at(self.name, *rows, plus(self.window.lane, along))

    def _each_row(self, *parts: str | Lines, dimensions: int | None = None) -> Lines:
        lines = flat(*parts)
        for counter, count in reversed(list(zip(self.window.rows, self.counts, strict=True))[:dimensions]):
            lines = self.writer.unrolled(counter, count, lines)
        return lines

    def advance(self) -> Lines:
        window, writer, old = self.window, self.writer, self.far[-1]
        here, tap = partial(_at, self.name, *window.rows), window.tap
        shift = self._each_row(writer.unrolled(tap, old, f"{here(tap)} = {here(f'{tap} + {window.lanes}')};"))
        repeats = self.stream.is_clamped and not window.subscripts.proves(self.stream.lows[-1], ())
        border = self._each_row(writer.unrolled(tap, old, f"{here(tap)} = {here(old)};"))
        at_start = f"{window.incoming[-1]} == {window.spell(window.starts[-1])}"
        start, load = self._load()
        return flat(
            shift if old != "0" else None,
            start,
            writer.unrolled(
                window.lane, window.lanes, load, *(self._delay(*each) for each in self.buffers.items())
            ),
            writer.block(f"if ({at_start})", border) if repeats else None,
            "",
        )

    def _load(self) -> tuple[Lines, Lines]:
        """What goes before the lanes, and in each. The counters take the values of what streams in."""
        window, writer, stream = self.window, self.writer, self.stream
        lines, tests = list[str](), list[str]()
        for dimension, (level, incoming) in enumerate(zip(window.levels, window.incoming, strict=True)):
            is_row, name = level is window.levels[-1], level.counter.name
            lows, highs = window.limits(stream, dimension)
            end, proves = window.starts[dimension] + window.extents[dimension] - 1, window.subscripts.proves
            lows = [each for each in lows if not proves(window.starts[dimension] - each, ())]
            highs = [each for each in highs if is_row or not proves(each - end, ())]
            value = plus(incoming, window.lane) if is_row else incoming
            if stream.is_clamped and not is_row:
                value = (
                    "".join(
                        f"{incoming} {sign} {window.spell(each)} ? {window.spell(each)} : "
                        for sign, limits in (("<", lows), (">", highs))
                        for each in limits
                    )
                    + incoming
                )
            else:
                tests += [f"{name} >= {window.spell(each)}" for each in lows]
                tests += [f"{name} < {window.spell(each + 1)}" for each in highs]
            lines.append(f"const {window.index} {name} = {value};")
        definitions, element = self._element()
        lines += definitions
        newest, inside = _at(self.name, *self.far[:-1], plus(self.far[-1], window.lane)), " && ".join(tests)
        zero = writer.zero(stream.loads[0].reference.place.type)
        if not stream.is_clamped or window.subscripts.proves(stream.highs[-1] * -1, ()):
            return [], [*lines, f"{newest} = {inside} ? {element} : {zero};"]
        # Past the end of a row, its last element repeats. Only one choice lies between two chunks.
        latest, earlier = (
            writer.name(f"{self.array}_latest"),
            _at(self.name, *self.far[:-1], writer.spell(self.spans[-1] - 1)),
        )
        has_any = f"{window.incoming[-1]} < {window.spell(window.levels[-1].range.last + 1)}"
        lines += [
            *writer.when(tests, f"{latest} = {element};"),
            f"{newest} = {has_any} ? {latest} : {earlier};",
        ]
        return [f"{self.kind} {latest} = {zero};"], lines

    def _element(self) -> tuple[Lines, str]:
        """The element at the counters, and the definitions that it needs: in the user's words if possible."""
        window, view, writer = self.window, self.writer.view, self.writer
        centres = (
            each.reference.place
            for each in self.stream.loads
            if not any(each.offsets) and not each.is_clamped
        )
        sliced = [(used, place) for place in centres if (used := view.slice([place], window.nest[0]))]
        for used, place in sliced:
            if not used.declarations or (view.site.is_sycl and len(window.levels) > 1):
                return writer.declarations(used.declarations), view.quote.text(place)
        load, counters = self.stream.loads[0], [Polynomial.of(each.range.symbol) for each in window.levels]
        return [], writer.element_in(load.reference, load.grid, counters)

    def _delay(self, buffer: str, dimension: int) -> Lines:
        """Each row of the window takes what the row after it had a line, or a plane, ago."""
        window, counter = self.window, self.window.rows[dimension]
        outer, inner = (
            window.rows[:dimension],
            [*self.far[dimension + 1 : -1], plus(self.far[-1], window.lane)],
        )
        word = window.chunk if dimension == len(self.counts) - 1 else window.slot
        held = _at(buffer, word, *outer, counter, window.lane)
        take = f"{_at(self.name, *outer, counter, *inner)} = {held};"
        give = f"{held} = {_at(self.name, *outer, f'{counter} + 1', *inner)};"
        loops = (self.writer.unrolled(counter, self.far[dimension], line) for line in (take, give))
        return self._each_row(*loops, dimensions=dimension)


def _at(name: str, *subscripts: str) -> str:
    return name + "".join(f"[{each}]" for each in subscripts)

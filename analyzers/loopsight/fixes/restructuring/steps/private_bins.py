"""Count into bins on chip, one set for each lane, and add them to the buffer at the end.

A lane's latest counts are forwarded from registers, because the RAM has not taken them yet, so the loop keeps
II 1 even when every sample falls into one bin. The number of bins must follow from the types and tests. It
assumes that no subscript is negative, and for `float` bins that other rounding is acceptable.
"""

from loopsight.analyses.subscripts import Reference
from loopsight.fixes.draft import OTHER_ROUNDING
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.steps.lookup_table import is_gather, length_of
from loopsight.fixes.restructuring.writer import Writer, flat
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import bare, form, is_integer, jumps
from loopsight.ir.statements import Evaluate, Loop, Return
from loopsight.ir.types import Scalar

_RECENT = (4, 8)


def propose(view: KernelView, loop: Loop) -> Step | None:
    outermost = [loop, *view.site.code.loops_around(loop)][-1]
    for store in (each for each in view.references(loop) if each.writes and is_gather(view, each)):
        statement = next(
            each for each in view.site.code.around(store.place) if not isinstance(each, Expression)
        )
        others = [each for each in view.references(outermost) if view.may_overlap(store.array, each.array)]
        lanes = [view.level(each) for each in store.loops[store.loops.index(loop) + 1 :]]
        if not isinstance(statement, Evaluate) or set(others) != {
            each for each in view.references(statement) if each.array is store.array
        }:
            continue
        amount, length = _amount(view, statement, store, len(others)), length_of(view, others)
        if any(isinstance(jump, Return) for jump in jumps(outermost)) or len(lanes) > 1 or None in lanes:
            continue
        if (
            amount
            and length
            and not any(each and (each.range.first or each.range.stride != 1) for each in lanes)
        ):
            writer = Writer(view)
            count = writer.spell(length)
            lane = next(((each.counter.name, writer.spell(each.extent)) for each in lanes if each), None)
            return _Bins(writer, store, count, writer.at_most(length)[0], lane).step(
                outermost, loop, statement, amount
            )
    return None


def _amount(view: KernelView, statement: Evaluate, store: Reference, references: int) -> str | None:
    """What `bins[b] += x`, `bins[b]++` or `bins[b] = bins[b] + x` adds."""
    update = statement.expression
    if not (
        isinstance(update, ir.Assign)
        and update.target is store.place
        and isinstance(store.place.type, Scalar)
    ):
        return None
    total = bare(update.value)
    if not (
        isinstance(total, ir.Binary)
        and total.operator == "add"
        and is_integer(total.type) == is_integer(update.type)
    ):
        return None
    old, amount = bare(total.left), bare(total.right)
    if not (
        (isinstance(old, ir.Current) and references == 1)
        or (form(old) == form(store.place) and references == 2)
    ):
        return None
    return "1" if isinstance(amount, ir.Constant) and amount.value == 1 else view.quote.text(amount)


class _Bins:
    def __init__(
        self, writer: Writer, store: Reference, count: str, most: str, lane: tuple[str, str] | None
    ) -> None:
        assert store.array is not None
        self.writer, self.store, self.count, self.most, self.array = (
            writer,
            store,
            count,
            most,
            store.array.name,
        )
        self.lane, self.lanes = lane or ("", "")
        self.own = f"[{self.lane}]" if lane else ""
        self.kind, self.zero = writer.element_of(store), writer.zero(store.place.type)
        self.counts, self.bin, self.age = (
            writer.name(f"{self.array}_counts"),
            writer.name("bin", "slot"),
            writer.name("age"),
        )
        self.recent_bin, self.recent_count = writer.name("recent_bin"), writer.name("recent_count")
        self.recent = writer.factor(
            "RECENT", _RECENT, _RECENT[0], "updates that the RAM may not have taken yet"
        )

    def step(self, outermost: Loop, loop: Loop, statement: Evaluate, amount: str) -> Step | None:
        writer, quote, place = self.writer, self.writer.quote, self.store.place
        pointer = place.pointer if isinstance(place, ir.Dereference) else None
        if not (
            isinstance(pointer, ir.Offset) and getattr(pointer.pointer, "variable", None) is self.store.array
        ):
            return None
        update = {statement.span: self._update(quote.text(pointer.count), amount)}
        counting = flat(
            quote.comments(loop),
            writer.ivdep(self.counts, self.recent),
            quote.lines([loop], update)[len(quote.comments(loop)) :],
        )
        nest = (
            counting
            if loop is outermost
            else quote.lines([outermost], {loop.span: counting[len(quote.comments(loop)) :]})
        )
        writer.assumptions.append(f"the subscript of `{self.array}` is from 0 to below `{self.count}`")
        writer.assumptions += [] if is_integer(place.type) else [OTHER_ROUNDING]
        writer.replace(outermost, self._start(), "", nest, "", self._merge())
        return writer.step(f"Count `{self.array}` on chip{', with bins for each lane' * bool(self.lane)}")

    def _each_lane(self, *parts: str | Lines) -> Lines:
        return (
            self.writer.unrolled(self.lane, self.lanes, *parts) if self.lane and self.lanes else flat(*parts)
        )

    def _start(self) -> Lines:
        writer, lanes = self.writer, f"[{self.lanes}]" if self.lanes else ""
        latest = f"{self.own}[{self.age}]"
        banking = {"numbanks": self.lanes, "bankwidth": f"sizeof({self.kind})"} if self.lanes else {}
        return flat(
            writer.with_attributes(f"{self.kind} {self.counts}[{self.most}]{lanes}", banking),
            writer.loop(
                self.bin, self.count, self._each_lane(f"{self.counts}[{self.bin}]{self.own} = {self.zero};")
            ),
            f"int {self.recent_bin}{lanes}[{self.recent}];",
            f"{self.kind} {self.recent_count}{lanes}[{self.recent}];",
            self._each_lane(
                writer.unrolled(
                    self.age,
                    self.recent,
                    f"{self.recent_bin}{latest} = 0;",
                    f"{self.recent_count}{latest} = {self.zero};",
                )
            ),
        )

    def _update(self, subscript: str, amount: str) -> Lines:
        writer, total = self.writer, self.writer.name("count", "bin_count")
        bins, counts, age = self.recent_bin + self.own, self.recent_count + self.own, self.age
        return flat(
            f"const int {self.bin} = {subscript};",
            f"{self.kind} {total} = {self.counts}[{self.bin}]{self.own};",
            writer.unrolled(
                age, self.recent, f"{total} = {bins}[{age}] == {self.bin} ? {counts}[{age}] : {total};"
            ),
            f"{total} += {amount};",
            f"{self.counts}[{self.bin}]{self.own} = {total};",
            writer.unrolled(
                age,
                f"{self.recent} - 1",
                f"{bins}[{age}] = {bins}[{age} + 1];",
                f"{counts}[{age}] = {counts}[{age} + 1];",
            ),
            f"{bins}[{self.recent} - 1] = {self.bin};",
            f"{counts}[{self.recent} - 1] = {total};",
        )

    def _merge(self) -> Lines:
        """A bin that nothing fell into may not exist in the buffer."""
        writer, total = self.writer, self.writer.name("total", "bin_total")
        return writer.loop(
            self.bin,
            self.count,
            f"{self.kind} {total} = {self.zero};",
            self._each_lane(f"{total} += {self.counts}[{self.bin}]{self.own};"),
            writer.when(
                [f"{total} != {self.zero}"], f"{writer.element_at(self.store, self.bin)} += {total};"
            ),
        )

"""Writes a reduction in another order. Its three stages are each optional:

term    what one iteration contributes is gathered in a temporary, and joins the sum once
total   the loop adds to a variable of its own, which starts at zero and is merged afterwards
slots   that variable is a shift register of partial results
"""

import math
from collections.abc import Iterator
from itertools import takewhile

from loopsight.analyses.reductions import Reduction
from loopsight.fixes.draft import Basis, Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import dimensions, literal, operand, type_name
from loopsight.fixes.legality.memory_uses import require_no_return
from loopsight.fixes.legality.reductions import WrittenReduction, assumption_of, reductions_of
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import find_directive
from loopsight.ir.queries import declared, is_integer, jumps, mentions
from loopsight.ir.statements import Continue, Loop
from loopsight.ir.walk import walk
from loopsight.source.figures import listing
from loopsight.source.positions import Location

_IDENTITIES = {"add": 0, "xor": 0, "or": 0, "mul": 1}
_SYMBOLS = {"add": "+", "and": "&", "or": "|", "xor": "^", "mul": "*"}
_UNROLL = "#pragma unroll"
MOST_SLOTS = 128


def slow_reductions(site: Site) -> list[WrittenReduction]:
    """The reductions that the finding rests on."""
    carried = [each.span for each in site.loop.recurrences if each.cause == "data-dependency"]
    found = {fact.phi.variable for fact in site.rests_on if isinstance(fact, Reduction)}
    return [each for each in reductions_of(site, site.loop.source, carried) if each.variable in found]


def has_lanes(site: Site, reductions: list[WrittenReduction]) -> bool:
    """Whether unrolling gives an iteration of the site's loop several copies of an update."""
    nearest = (site.code.loops_around(update)[0] for each in reductions for update in each.updates)
    return any(loop is not site.loop.source or site.loop.unroll > 1 for loop in nearest)


def names_of(reductions: list[WrittenReduction]) -> str:
    return listing(list(dict.fromkeys(f"`{each.variable.name}`" for each in reductions)))


def slot_counts(site: Site, *, one_step: bool) -> Iterator[int]:
    """How many partial results cover the latency of a whole iteration, or of one operation in it."""
    if isinstance(site.choice, int):
        return iter([site.choice])
    recurrences = [each for each in site.loop.recurrences if each.cause == "data-dependency"]
    if one_step:
        least = math.ceil(max((step.cycles for each in recurrences for step in each.steps), default=1)) + 1
    else:
        least = max(max(each.ii, math.ceil(each.cycles)) for each in recurrences)
    return (slots for slots in (least, least + 1, least + max(3, least // 4)) if slots <= MOST_SLOTS)


def regroup(
    site: Site,
    action: str,
    reductions: list[WrittenReduction],
    *,
    term: bool = False,
    total: bool = False,
    slots: int = 0,
) -> Draft:
    patch = Patch(site)
    regroup_into(patch, site.loop.source, reductions, term=term, total=total, slots=slots)
    return draft_of(patch, action, reductions, slots or None)


def draft_of(
    patch: Patch, action: str, reductions: list[WrittenReduction], slots: int | None = None
) -> Draft:
    # Only an extreme of floats is judged by the value that it starts from.
    basis: Basis = "values" if any(each.operator not in _SYMBOLS for each in reductions) else "structure"
    return Draft(action, patch.edits(), assumption_of(reductions), basis=basis, choice=slots)


def regroup_into(
    patch: Patch,
    loop: Loop,
    reductions: list[WrittenReduction],
    *,
    term: bool = False,
    total: bool = False,
    slots: int = 0,
) -> None:
    site = patch.site
    require_no_return(site, loop)
    counters = [patch.counter, *(patch.names.fresh(*"jlmpqr") for _ in range(3))]
    writers = [_Writer(patch, loop, each, counters, slots) for each in reductions]
    is_blocked = term and (find_directive(loop.directives, "unroll") is not None and site.loop.unroll > 1)
    if term and (
        jump := next((j for j in jumps(loop) if not (is_blocked and isinstance(j, Continue))), None)
    ):
        raise Refuse(f"line {site.line(jump.span)} ends an iteration early")
    places: dict[str, list[list[str]]] = {"before": [], "top": [], "bottom": [], "after": []}
    for writer in writers:
        carrier = writer.reduction.variable.name
        if total or slots:
            carrier, start, end = writer.total()
            places["before"].append(start)
            places["after"].append(end)
        if term:
            name, start = writer.term(
                "block" if is_blocked else "term", is_once=not is_blocked and writer.is_once
            )
            places["top"].append(start)
            places["bottom"].append(writer.rotation() + writer.merge(carrier, name))
        else:
            writer.rename(carrier)
            places["top"].append(writer.rotation())
        patch.require_replaced(writer.reduction.variable.name, loop.span)
    before, top, bottom, after = (_fused(patch, loop, each) for each in places.values())
    if before:
        patch.before(loop, before)
        patch.after(loop, after)
    if is_blocked:
        _block(patch, loop, top)
    elif top:
        patch.at_top(loop.body, top)
    if bottom:
        patch.at_bottom(loop.body, bottom)


def _fused(patch: Patch, loop: Loop, stretches: list[list[str]]) -> list[str]:
    """The lines of several reductions. If each has the same short loop, they share one."""
    joined = [line for lines in stretches for line in lines]
    if len(stretches) < 2 or not all(_UNROLL in lines for lines in stretches):
        return joined
    headers, first, bodies, last = set(), [], [], []
    for lines in stretches:
        at = lines.index(_UNROLL)
        body = list(takewhile(lambda line: line.startswith("\t"), lines[at + 2 :]))
        headers.add(lines[at + 1])
        first += lines[:at]
        bodies += [line[1:] for line in body]
        last += lines[at + 2 + len(body) :]
    shared = patch.block(loop.span, [_UNROLL, *headers], bodies)
    return [*first, *shared, *last] if len(headers) == 1 else joined


def _block(patch: Patch, loop: Loop, top: list[str]) -> None:
    """Turns a partly unrolled loop into one over blocks, around a fully unrolled one."""
    site, count = patch.site, patch.site.code.counted(loop)
    unroll, *others = sorted(loop.directives, key=lambda each: each.name != "unroll")
    is_wide = count and is_integer(count.counter.type) and count.counter.type.bits >= 32
    if not (
        count
        and is_wide
        and count.declares
        and count.is_plain
        and count.first
        and count.stride == 1
        and loop.condition
        and loop.step
    ):
        raise Refuse("the unrolled loop does not simply count up by one")
    if count.comparison not in ("lt", "le"):
        raise Refuse("a whole block could step over the bound of its `!=`")
    if site.text(loop.step.span).replace(count.counter.name, "").strip("+=1 "):
        raise Refuse("the step of the unrolled loop depends on a macro or a constant")
    if any(each.name == "ivdep" and each.arguments for each in others):
        raise Refuse("its `safelen` would count blocks instead of iterations")
    factor, counter = site.operand(unroll.argument_spans[0]), count.counter.name
    block = patch.names.derived(counter, "block")
    directives.remove(patch, unroll)
    for span in (count.counter.span, *(name.span for name in mentions(count.counter, loop.condition))):
        patch.replace(span, block)
    patch.replace(loop.step.span, f"{block} += {factor}")
    lanes = "\n".join([*top, *_unrolled(patch.counter, factor)])
    index = (
        f"const {type_name(site, count.counter.type, count.counter)} {counter} = {block} + {patch.counter};"
    )
    (first, last), (low, high) = site.code.range_of(count.first), site.code.range_of(count.bound)
    is_literal = factor.isdigit() and all(site.text(end.span).isdigit() for end in (count.first, count.bound))
    if (
        is_literal
        and counter not in (each.name for each in declared(loop.body))
        and first == last
        and low == high
        and (high - first + (count.comparison == "le")) % int(factor) == 0
    ):
        patch.enclose(loop.body, [lanes], [index])
    else:
        patch.enclose(loop.body, [lanes, f"{index}\nif ({site.text(loop.condition.span)})"])


def _unrolled(counter: str, bound: object, first: int = 0) -> list[str]:
    return [_UNROLL, f"for (int {counter} = {first}; {counter} < {bound}; {counter}++)"]


class _Writer:
    """The lines for one reduction. In a template, `{at}` stands for the subscripts of each element."""

    def __init__(
        self, patch: Patch, loop: Loop, reduction: WrittenReduction, counters: list[str], slots: int
    ) -> None:
        self.patch, self.site, self.reduction, self.slots = patch, patch.site, reduction, slots
        self.name, self.type = (
            reduction.variable.name,
            type_name(self.site, reduction.element, reduction.variable),
        )
        self.loop = loop
        self.slot, *self.indices = counters
        self.lengths = dimensions(self.site, reduction.variable)
        if len(self.lengths) > len(self.indices):
            raise Refuse(f"`{self.name}` has too many dimensions")
        self.parts = patch.names.derived(self.name, "parts") if slots else ""

    @property
    def is_once(self) -> bool:
        """Whether an iteration does one plain `+=` or `*=` at most, whose operand can be the term itself."""
        (update, *others), symbol = self.reduction.updates, _SYMBOLS.get(self.reduction.operator)
        is_exact = update.value.type == update.target.type and isinstance(update.value, ir.Binary)
        if others or not is_exact or self.site.code.loops_around(update)[0] is not self.loop or self.lengths:
            return False
        operator = self.site.syntax(update.span)[0].part("operator")
        return operator.text == f"{symbol}=" and self.site.sources.editable(operator.span) is not None

    def rename(self, name: str) -> None:
        for mention in self.reduction.mentions:
            place = self.site.sources.editable(mention.span) or self._as_argument(mention)
            self.patch.splice(place.path, place.start, place.end, name)

    def _as_argument(self, mention: ir.Name) -> Location:
        """Where the name is given to a macro, as in `m = MAX(m, x)`."""
        spelt, call = self.site.sources.spelling(mention.span), self.site.sources.locate(self.loop.span)
        is_inside = spelt.path == call.path and call.start <= spelt.start < call.end
        is_name = is_inside and self.site.sources.texts[spelt.path][spelt.start : spelt.end] == self.name
        return spelt if is_name else self.site.place(mention.span)

    def term(self, suffix: str, *, is_once: bool) -> tuple[str, list[str]]:
        name = self.patch.names.derived(self.name, suffix)
        self.rename(name)
        if is_once:
            self.patch.replace(self.site.syntax(self.reduction.updates[0].span)[0]["operator"].span, "=")
        return name, self._start(name)

    def total(self) -> tuple[str, list[str], list[str]]:
        """What the loop is to update, and the lines for before and after it."""
        if not self.slots:
            name = self.patch.names.derived(self.name, "local")
            return name, self._start(name), self.merge(self.name, name)
        each, newest = f"{self.parts}[{self.slot}]", f"{self.parts}[0]"
        start = [f"{self.type} {self.parts}[{self.slots + 1}]{self._shape};"]
        start += _nest(_unrolled(self.slot, self.slots), self._each(f"{each}{{at}} = {self._identity};"))
        outer = self.site.code.loops_around(self.loop)
        if not outer or self.reduction.variable in declared(outer[0].body):
            return newest, start, _nest(_unrolled(self.slot, self.slots), self.merge(self.name, each))
        # The outer loop carries the variable too, and should wait for one operation only.
        gathered = _nest(_unrolled(self.slot, self.slots, first=1), self.merge(newest, each))
        return newest, start, gathered + self.merge(self.name, newest)

    def rotation(self) -> list[str]:
        if not self.slots:
            return []
        parts, slot = self.parts, self.slot
        header = [_UNROLL, f"for (int {slot} = {self.slots}; {slot} > 0; {slot}--)"]
        shift = _nest(header, self._each(f"{parts}[{slot}]{{at}} = {parts}[{slot} - 1]{{at}};"))
        return shift + self._each(f"{parts}[0]{{at}} = {parts}[{self.slots}]{{at}};")

    def merge(self, into: str, part: str) -> list[str]:
        if symbol := _SYMBOLS.get(self.reduction.operator):
            return self._each(f"{into}{{at}} {symbol}= {part}{{at}};")
        if self.reduction.operator in ("<", ">"):
            test = f"{part}{{at}} {self.reduction.operator} {into}{{at}}"
            return self._each(f"if ({test}) {into}{{at}} = {part}{{at}};")
        calls = (node for node in walk(self.reduction.updates[0]) if isinstance(node, ir.Builtin))
        call = next(each for each in calls if each.name == self.reduction.operator)
        function = self.site.text(call.span).partition("(")[0]
        return self._each(f"{into}{{at}} = {function}({into}{{at}}, {part}{{at}});")

    @property
    def _identity(self) -> str:
        """Where a term may count twice, as in an extreme, the present value serves."""
        value = _IDENTITIES.get(self.reduction.operator)
        return (
            f"{self.name}{{at}}"
            if value is None
            else literal(self.site, value, self.reduction.element, self.type)
        )

    @property
    def _shape(self) -> str:
        return "".join(f"[{length}]" for length in self.lengths)

    def _start(self, name: str) -> list[str]:
        if not self.lengths:
            return self._each(f"{self.type} {name} = {self._identity};")
        return [f"{self.type} {name}{self._shape};", *self._each(f"{name}{{at}} = {self._identity};")]

    def _each(self, template: str) -> list[str]:
        loops = list(zip(self.indices, self.lengths, strict=False))
        lines = [template.replace("{at}", "".join(f"[{index}]" for index, _ in loops))]
        for index, length in reversed(loops):
            lines = _nest(_unrolled(index, operand(length)), lines)
        return lines


def _nest(header: list[str], body: list[str]) -> list[str]:
    return [*header, *("\t" + line for line in body)]

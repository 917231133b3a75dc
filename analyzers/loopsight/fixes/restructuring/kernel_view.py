"""A kernel as the transformations see it: loop nests, backward slices and array references."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.subscripts import CounterRange, Reference, Subscripts
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines, Quoter, Replacements, statements_of
from loopsight.fixes.legality.proofs import builds_of, least_distances, require_plain_accesses
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.counted_loops import CountedLoop, counted_loop
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, declared, holder, jumps, mentions, origin
from loopsight.ir.statements import Block, Continue, Declare, Loop, Statement
from loopsight.ir.types import Pointer
from loopsight.ir.walk import Node, children, walk
from loopsight.source.positions import Span
from loopsight.timing.bindings import Bindings, bind

ORDERED = (ir.ChannelRead, ir.ChannelWrite, ir.Synchronise, ir.Print, ir.GroupCopy, ir.Opaque, ir.Atomic)
_MODEST_COPIES = 256
_NAME = re.compile(r"\b[A-Za-z_]")


@dataclass(frozen=True, slots=True)
class Level:
    """A counted loop with a counter of its own, which only its test ends."""

    loop: Loop
    counted: CountedLoop
    range: CounterRange

    @property
    def counter(self) -> Variable:
        return self.counted.counter

    @property
    def first(self) -> Expression:
        assert self.counted.first is not None
        return self.counted.first

    @property
    def condition(self) -> Expression:
        assert self.loop.condition is not None
        return self.loop.condition

    @property
    def extent(self) -> Polynomial:
        return self.range.last - self.range.first + 1


@dataclass(slots=True)
class Slice:
    """What an expression is computed from, within some statement."""

    loops: set[Loop] = field(default_factory=set)
    declarations: list[Declare] = field(default_factory=list)
    """In an order in which they can run."""
    loads: bool = False
    ids: list[ir.WorkItem] = field(default_factory=list)


class KernelView:
    def __init__(self, site: Site) -> None:
        self.site, self.kernel = site, site.kernel
        if len(site.instantiations) > 1:
            raise Refuse("the kernel is in a template that is instantiated more than once")
        self.quote = Quoter(site)
        self.own: list[Node] = list(walk(self.kernel.body))
        """Without the functions that it calls."""
        self.changed = assigned(self.kernel.body)
        self.arguments = [parameter.variable for parameter in self.kernel.parameters]

    @cached_property
    def subscripts(self) -> Subscripts:
        def name_of(expression: Expression) -> str | None:
            place = self.site.sources.editable(expression.span)
            text = self.site.text(expression.span) if place else ""
            is_variable = any(
                isinstance(node, ir.Name | ir.Current | ir.Call | ir.WorkItem) for node in walk(expression)
            )
            return text if _NAME.search(text) and not is_variable else None

        return Subscripts(self.kernel, name_of)

    @cached_property
    def bindings(self) -> Bindings:
        """Sizes that the user or the host gives: good for choosing, and no proof."""
        return bind(self.site.estimate.graph, self.site.analysis.settings, self.site.sources)

    @cached_property
    def loops(self) -> list[Loop]:
        return [node for node in self.own if isinstance(node, Loop)]

    def line(self, node: Node) -> int:
        return self.site.line(node.span)

    def references(self, within: Node) -> list[Reference]:
        places = set(walk(within, into_calls=True))
        return [each for each in self.subscripts.references if each.place in places]

    def is_buffer(self, array: Variable | None) -> bool:
        """Whether it lies in DDR."""
        of = array.type if array else None
        return array in self.arguments and isinstance(of, Pointer) and of.space != "local"

    def is_left_alone(self, array: Variable | None, within: Node) -> bool:
        """Whether nothing in there may write it, under any name."""
        if array is None or array.volatile or getattr(array.type, "volatile", False):
            return False
        return not any(
            each.writes and self.may_overlap(array, each.array) for each in self.references(within)
        )

    def may_overlap(self, one: Variable | None, other: Variable | None) -> bool:
        memories = {memory.variable: memory for memory in self.site.estimate.graph.memories}
        if one is other or one is None or other is None:
            return True
        if one in memories and other in memories:
            return memories[one].may_alias(memories[other])
        return self.is_buffer(one) and self.is_buffer(other) and not getattr(one.type, "restrict", False)

    def level(self, loop: Loop) -> Level | None:
        counted, counter = counted_loop(loop), self.subscripts.counters.get(loop)
        if not (counted and counter and counted.declares and counted.is_plain):
            return None
        is_steady = self.slice([counted.bound, counted.step], loop) is not None
        ends_early = any(not isinstance(jump, Continue) for jump in jumps(loop))
        return Level(loop, counted, counter) if is_steady and not ends_early else None

    def trips(self, loop: Loop) -> int | None:
        """If constant."""
        counter = self.subscripts.counters.get(loop)
        distance = self.subscripts.number(counter.last - counter.first) if counter else None
        return max(0, distance // counter.stride + 1) if counter and distance is not None else None

    def is_unrolled(self, loop: Loop) -> bool:
        directive, trips = find_directive(loop.directives, "unroll"), self.trips(loop)
        return directive is not None and trips is not None and (directive.number or trips) >= trips

    def rolled_loops(self, within: Node) -> list[Loop]:
        found = (node for node in walk(within, into_calls=True) if isinstance(node, Loop))
        return [loop for loop in found if not self.is_unrolled(loop)]

    @cached_property
    def innermost(self) -> list[Loop]:
        """The loops that will be pipelines with no loop in them."""
        return [loop for loop in self.loops if self.rolled_loops(loop) == [loop]]

    def nest(self, loop: Loop) -> list[Level]:
        """The rectangular, perfect nest of unit steps that ends with `loop`, outermost first.

        Definitions may stand between its headers.
        """
        levels: list[Level] = []
        while (level := self.level(loop)) and level.range.stride == 1 and not self.is_unrolled(loop):
            limits = [part for each in levels for part in (each.first, each.counted.bound)]
            used = self.slice(limits, loop)
            if used is None or used.loops or used.declarations:
                break
            levels.insert(0, level)
            outer = next((each for each in self.site.code.around(loop) if not isinstance(each, Block)), None)
            if not isinstance(outer, Loop) or statements_of(outer.body)[-1] is not loop:
                break
            before = statements_of(outer.body)[:-1]
            if not all(isinstance(each, Declare) and self.is_definition(each, outer) for each in before):
                break
            loop = outer
        return levels

    def between(self, levels: Sequence[Level]) -> list[Declare]:
        """The definitions between the headers of a nest."""
        return [
            each
            for level in levels[:-1]
            for each in statements_of(level.loop.body)[:-1]
            if isinstance(each, Declare)
        ]

    def is_definition(self, declaration: Declare, within: Statement) -> bool:
        """Whether the variable only names a value that can be worked out again anywhere in `within`."""
        initial, variable = declaration.initial, declaration.variable
        is_fixed = variable not in self.changed and not variable.volatile and variable.space == "private"
        return initial is not None and is_fixed and self.slice([initial], within) is not None

    def slice(self, expressions: Iterable[Expression], within: Statement) -> Slice | None:
        """None if they have effects, or read something that `within` changes other than its counters."""
        found, own, changing = Slice(), declared(within), assigned(within)
        counters = {
            self.subscripts.variables[self.subscripts.counters[node].symbol]: node
            for node in walk(within)
            if isinstance(node, Loop) and node in self.subscripts.counters
        }

        def follow(expression: Expression) -> bool:
            for node in walk(expression):
                if isinstance(node, (*ORDERED, ir.Assign)) or (
                    isinstance(node, ir.Call) and not is_function(node)
                ):
                    return False
                if isinstance(node, ir.WorkItem):
                    found.ids.append(node)
                elif isinstance(node, ir.Dereference):
                    found.loads = True
                    if not self.is_left_alone(self._array_of(node), within):
                        return False
                elif isinstance(node, ir.Name) and not follow_variable(node.variable):
                    return False
            return True

        def follow_variable(variable: Variable) -> bool:
            if variable in counters and variable in own:
                found.loops.add(counters[variable])
            elif variable in own:
                declaration = self.site.code.declarations[variable]
                if declaration not in found.declarations:
                    if not declaration.initial or variable in changing or not follow(declaration.initial):
                        return False
                    found.declarations.append(declaration)
            elif variable in changing:
                return False
            return not variable.volatile

        return found if all(map(follow, expressions)) else None

    def _array_of(self, load: ir.Dereference) -> Variable | None:
        return next((each.array for each in self.subscripts.references if each.place is load), origin(load))

    def copies(self, node: Node) -> float:
        """How often the statements in it are built at most, with all its loops unrolled."""
        called = [node.function.body] if isinstance(node, ir.Call) else []
        inside = max((self.copies(each) for each in (*children(node), *called)), default=1)
        return inside * (self.trips(node) or math.inf) if isinstance(node, Loop) else inside

    def modest_lanes(self, loop: Loop) -> int:
        """A number of lanes to start from, with which the loop is still quick to estimate."""
        counter, buffers = self.subscripts.counters[loop].symbol, self.references(loop.body)
        slopes = [
            self.subscripts.number(case.value.split(counter)[0])
            for each in buffers
            if self.is_buffer(each.array)
            for case in each.cases
        ]
        is_scattered = None in slopes and not any(slopes)
        return 1 if is_scattered else self.modest((8, 4, 2, 1), self.copies(loop.body))

    @staticmethod
    def modest(factors: Sequence[int], copies: float) -> int:
        return next((each for each in factors if each * copies <= _MODEST_COPIES), factors[-1])

    def without_unused(self, within: Statement, replacements: Mapping[Span, str]) -> Replacements:
        """The replacements, and the removal of each definition that only the replaced code used."""
        gone = {each for node in walk(within) if node.span in replacements for each in walk(node)}
        kept = " ".join(replacements.values())
        found: dict[Span, str | Lines] = dict(replacements)
        declarations = [node for node in walk(within) if isinstance(node, Declare)]
        for each in reversed(declarations):
            uses, is_alone = (
                mentions(each.variable, within),
                sum(other.span == each.span for other in declarations) == 1,
            )
            is_named = re.search(rf"\b{each.variable.name}\b", kept)
            is_unused = uses and gone.issuperset(uses) and not is_named and self.is_definition(each, within)
            is_in_block = isinstance(self.site.code.parents[each], Block)
            if is_unused and is_alone and is_in_block and self.site.sources.editable(each.span):
                found[each.span] = []
                gone |= set(walk(each))
        return found

    def changes(self, within: Node) -> set[Variable]:
        """The kernel's own variables that it may change."""
        return assigned(within) & {*declared(self.kernel.body), *self.arguments}

    @cached_property
    def escaped(self) -> set[Variable | None]:
        return {holder(node.place) for node in self.site.code.nodes if isinstance(node, ir.AddressOf)}

    def are_parallel(self, nest: Sequence[Loop]) -> bool:
        """Whether the iterations of a nest may run in any order, or interleaved."""
        written = {each.array for each in self.references(nest[0]) if each.writes} - declared(nest[0])
        return not self.changes(nest[0]) - declared(nest[0]) and all(
            self._is_independent(each, nest) for each in written
        )

    def _is_independent(self, array: Variable | None, nest: Sequence[Loop]) -> bool:
        for loop in nest:
            builds = builds_of(self.site, loop)
            for _, region in builds:
                require_plain_accesses(self.site, region, "must happen in the present order")
            if not (array and builds) or least_distances(self.site, loop).get(array.span, 0) < math.inf:
                return False
        return True

    def updated_independently(self, nest: Sequence[Loop]) -> list[Variable]:
        """The buffers that a nest writes and touches again, with no dependence between iterations."""
        references = [each for each in self.references(nest[0]) if self.is_buffer(each.array)]
        sites = Counter(each.array for each in references)
        both = dict.fromkeys(
            each.array for each in references if each.writes and (each.reads or sites[each.array] > 1)
        )
        return [each for each in both if each and self._is_independent(each, nest)]

    def can_read_ahead(self, load: Reference, nest: Sequence[Loop]) -> bool:
        """Whether it gives the same value at any earlier time in the nest."""
        if self.is_left_alone(load.array, nest[0]):
            return True
        references = self.references(nest[0])
        before = references[: references.index(load)]
        is_first = len(load.loops) == load.loops.index(nest[-1]) + 1 and not any(
            each.writes and self.may_overlap(load.array, each.array) for each in before
        )
        return (
            is_first
            and not getattr(load.array and load.array.type, "volatile", True)
            and self._is_independent(load.array, nest)
        )

    def require_plain(self, within: Statement, but: type | tuple[type, ...] = ()) -> None:
        """Refuses what must keep its one place and its order, and names that hide others."""
        for node in walk(within, into_calls=True):
            if isinstance(node, ORDERED) and not isinstance(node, but):
                raise Refuse(f"line {self.line(node)} has an effect that cannot be repeated or moved")
        names = {node.variable for node in walk(within) if isinstance(node, ir.Name)} | declared(within)
        for variable in declared(within):
            scope = self.site.code.parents[self.site.code.declarations[variable]]
            for other in (each for each in names if each.name == variable.name and each is not variable):
                theirs = (
                    self.site.code.parents.get(self.site.code.declarations[other])
                    if other in self.site.code.declarations
                    else None
                )
                if theirs is None or theirs in self.site.code.around(scope):
                    raise Refuse(f"one `{variable.name}` hides another")

    def conditions(self, node: Node, within: Statement) -> Iterator[tuple[Expression, bool]]:
        """The tests in `within` that lead to `node`, outermost first, each with the answer that does."""
        chain = [node, *self.site.code.around(node)]
        for inner, outer in reversed(list(pairwise(chain[: chain.index(within) + 1]))):
            test = getattr(outer, "condition", None)
            if test is not None and test is not inner and not isinstance(outer, Loop):
                yield from conjuncts(test, inner is getattr(outer, "then", None))


def is_function(call: ir.Call) -> bool:
    """Whether its result follows from the values of its arguments, and it changes nothing outside itself."""
    nodes = list(walk(call.function.body, into_calls=True))
    own = {each for node in (call, *nodes) if isinstance(node, ir.Call) for each in node.function.parameters}
    own |= {node.variable for node in nodes if isinstance(node, Declare)}
    return not any(
        isinstance(node, (*ORDERED, ir.Dereference, ir.WorkItem))
        or (isinstance(node, ir.Name) and node.variable not in own and node.variable.initial is None)
        for node in nodes
    )


def conjuncts(test: Expression, answer: bool = True) -> Iterator[tuple[Expression, bool]]:
    """The tests, each with its answer, that together mean that `test` has this answer."""
    match test:
        case ir.Unary(operator="not", operand=operand) if test.type.size == 1 and operand.type == test.type:
            yield from conjuncts(operand, not answer)
        case ir.Conditional(condition=first, then=second, otherwise=ir.Constant(value=0)) if answer and (
            test.otherwise.span == test.span
        ):
            yield from (*conjuncts(first), *conjuncts(second))
        case ir.Conditional(condition=first, then=ir.Constant(value=1), otherwise=second) if not answer and (
            test.then.span == test.span
        ):
            yield from (*conjuncts(first, False), *conjuncts(second, False))
        case _:
            yield test, answer

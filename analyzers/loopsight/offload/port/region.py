"""Ports a region: its host code stays, its nests become kernels, and their buffers outlive them all."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from loopsight.analyses.components import components
from loopsight.analyses.liveness import declared_in
from loopsight.analyses.source_facts import SourceFacts
from loopsight.fixes.fix import Edit
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import origin, pointed_from, unconverted, variables_in
from loopsight.ir.types import Array, Pointer
from loopsight.ir.walk import Node, children, walk
from loopsight.offload.port.arrays import PortedArray
from loopsight.offload.port.extents import Extents, allocated_extent
from loopsight.offload.port.plans import PortedLoop, RegionPlan
from loopsight.offload.port.premises import condition
from loopsight.offload.port.proof import GeneralLoop
from loopsight.offload.port.rewrite import (
    KernelPort,
    entered_dimension,
    length_note,
    overlap_note,
    queue_line,
    queue_name,
)
from loopsight.offload.port.source import CannotPort, LoopSource, NoSuchForm
from loopsight.offload.port.text import LoopText, Splice
from loopsight.offload.program.residents import spans_in, touched_at
from loopsight.offload.program.sites import LoopVisit, visits_within
from loopsight.offload.program.swaps import swaps_in
from loopsight.source import figures

Buffers = Mapping[Variable, str]


def rewrite_region(site: LoopVisit, plan: RegionPlan) -> PortedLoop:
    """Raises `CannotPort`."""
    return _RegionPort(site, plan).result()


class _RegionPort:
    def __init__(self, site: LoopVisit, plan: RegionPlan) -> None:
        self.site, self.plan, self.sources = site, plan, site.program.sources
        self.swaps = swaps_in(site)
        # Without its swaps, each name stands for a role, and is touched as far as that role needs.
        steady = site.changed(
            {each: s.Block(each.span, ()) for swap in self.swaps for each in swap.statements}
        )
        self.source = LoopSource(steady)
        self.source.require_plain_directives()
        if re.search(r"\bgoto\b", self.source.code):
            raise CannotPort("it uses `goto`")
        self.text, self.general = LoopText(self.source), GeneralLoop(steady, plan.present)
        self.visits = {each.loop: each for each in visits_within([site], self._is_kernel)}
        if {self._start(loop) for loop in self.visits} != plan.kernels.keys():
            raise NoSuchForm("not all of its nests are reached")
        self.queue = queue_name(self.source)
        self.notes: list[str] = []
        self.premises: list[str] = []
        self.copies: dict[s.Function, tuple[str, Edit]] = {}
        """The functions that hold nests, each with the name and the text of its copy for the device."""

    def _start(self, loop: s.Loop) -> int | None:
        place = self.sources.locate(loop.span)
        return place.start if place.path == self.source.path else None

    def _is_kernel(self, loop: s.Loop) -> bool:
        return loop is not self.site.loop and self._start(loop) in self.plan.kernels

    def _launches(self, node: Node) -> bool:
        return any(each in self.visits for each in walk(node, into_calls=True))

    def result(self) -> PortedLoop:
        general, text = self.general, self.text
        entered = entered_dimension(self.source, general)
        arrays = [PortedArray(each, self.source) for each in self._resident()]
        buffers = {each.variable: self.source.names.derived(each.name, "buffer") for each in arrays}
        lengths = self._lengths(arrays, Extents(general, general.regions[: len(entered)]))
        body = text.on_host(self._splices(self.site.loop, buffers))
        first = next(iter(self.plan.kernels.values()))
        lines = [
            queue_line(self.queue, first),
            *(each.buffer(buffers[each.variable], lengths[each]) for each in arrays),
        ]
        premises = list(dict.fromkeys([*map(condition, general.premises.used), *self.premises]))
        tests = [*(each.is_entered for each in entered if not each.is_constant), *premises]
        edit = text.replaced_by(text.guarded(tests, [*lines, *body], text.on_host() if premises else None))
        names = figures.listing([f"`{each.name}`" for each in arrays])
        notes = [
            f"The device holds {names} until the region ends; no other name may reach them before."
        ] * bool(names)
        notes += overlap_note([each.name for each in arrays if each.may_overlap], general)
        if premises:
            notes.append(
                f"The port is right only where `{' && '.join(premises)}`; otherwise the code runs as before."
            )
        edits = (*(copy for _, copy in self.copies.values()), edit)
        return PortedLoop(text.include(), tuple(sorted(edits)), tuple(dict.fromkeys((*notes, *self.notes))))

    def _resident(self) -> list[Variable]:
        """The arrays that a kernel touches, and those that they change places with."""
        regions = (each for each in self.general.facts.graph.top.regions() if each.source)
        inside = [each for each in regions if each.source and self._start(each.source) in self.plan.kernels]
        inside = [each for each in inside if each.source is not self.general.outlined.loop]
        names = {each.name for each in touched_at(self.general.facts.graph, spans_in(self.visits))}
        for region in inside:
            if region.source and self.plan.kernels[self._start(region.source) or 0].restructured:
                self.general.demand_entry(region)
        found = [
            each
            for each in self.general.outlined.free
            if each.name in names and isinstance(self.source.type_of(each), Array | Pointer)
        ]
        for group in self._swapped:
            found += group if any(each in found for each in group) else []
        for variable in found:
            self.source.require_nameable(variable)
        return list(dict.fromkeys(found))

    @cached_property
    def _swapped(self) -> list[list[Variable]]:
        pairs = [pair for swap in self.swaps for pair in swap.pairs]
        variables = dict.fromkeys(each for pair in pairs for each in pair)
        return [list(each) for each in components(variables, lambda own: [p for p in pairs if own in p])]

    def _lengths(self, arrays: Sequence[PortedArray], extents: Extents) -> dict[PortedArray, str]:
        """An array that changes places is touched as far as any of the others."""
        whole_rows = {
            name
            for each in self.plan.kernels.values()
            if each.restructured
            for name in each.restructured.whole_rows
        }
        if whole_rows and any(visit.function is not self.site.function for visit in self.visits.values()):
            whole_rows = {each.name for each in arrays}  # A function has its own names for them.
        opaque = (node for node in walk(self.site.loop, into_calls=True) if isinstance(node, e.Opaque))
        lent = {
            pointed_from(each) for call in opaque for each in call.operands if isinstance(each.type, Pointer)
        }
        swapped = {each for group in self._swapped for each in group if allocated_extent(each, self.source)}
        # What an unknown function reads of an array does not follow from any subscript.
        touches = {
            each: [] if each.variable in lent | swapped else self.general.accesses(each.name)
            for each in arrays
        }
        own = {each.variable: each.length(extents, touches[each], whole_rows) for each in arrays}
        self.general.premises.simplify(extents.known)
        found = {}
        for array in arrays:
            group = next((each for each in self._swapped if array.variable in each), [array.variable])
            group = [array.variable] if own[array.variable].is_whole else group
            texts = list(dict.fromkeys(own[each].text for each in group))
            widened = ", ".join(f"std::int64_t({each})" for each in texts)
            found[array] = f"std::max({{{widened}}})" if texts[1:] else texts[0]
            if texts[1:] or not own[array.variable].is_exact:
                self.notes.append(length_note(array.name, found[array]))
        return found

    def _splices(self, statement: s.Statement, buffers: Buffers) -> Iterator[Splice]:
        parts = children(statement)
        inner = [
            each
            for each in parts
            if isinstance(each, s.Statement) and each not in getattr(statement, "start", ())
        ]
        swap = next((each for each in self.swaps if statement in each.statements), None)
        if isinstance(statement, s.Loop) and statement in self.visits:
            yield self._kernel(self.visits[statement], buffers)
        elif swap:
            lines = [f"std::swap({buffers[a]}, {buffers[b]});" for a, b in swap.pairs if a in buffers]
            if lines and statement is swap.statements[-1]:
                yield self._followed_by(swap.statements, lines)
        elif not (self._launches(statement) or _touches(statement, buffers)):
            return
        elif isinstance(statement, s.Block | s.If) or (inner and self._launches(statement)):
            header = [each for each in parts if each not in inner]
            if any(_touches(each, buffers) or self._launches(each) for each in header):
                if self._launches(statement):
                    raise CannotPort(f"the test at line {self._line(statement)} needs what is on the device")
                yield self._on_host(statement, buffers)
            else:
                yield from (splice for each in inner for splice in self._splices(each, buffers))
        elif self._launches(statement):
            yield from self._call(statement, buffers)
        else:
            yield self._on_host(statement, buffers)

    def _line(self, node: Node) -> int:
        return self.sources.locate(node.span).line

    def _kernel(self, visit: LoopVisit, buffers: Buffers) -> Splice:
        kernel = KernelPort(visit, self.plan.kernels[self._start(visit.loop) or 0], buffers)
        kernel.require_ranges_on_host()
        if visit.function is self.site.function:
            steady = [each for each in kernel.premises if self._is_steady(each)]
            self.premises += steady
            kernel.premises = [each for each in kernel.premises if each not in steady]
        self.notes += kernel.notes()
        return Splice(kernel.text.start, kernel.text.end, kernel.lines(self.queue))

    def _is_steady(self, test: str) -> bool:
        """Whether it can be made once, in front of the region."""
        function, loop = self.site.function, self.site.loop
        code, local = SourceFacts(function), declared_in(function.body) | {*function.parameters}
        named = [each for each in variables_in(loop) if re.search(rf"\b{re.escape(each.name)}\b", test)]
        return all(each in local - declared_in(loop) and not code.may_change(each, loop) for each in named)

    def _followed_by(self, statements: Sequence[s.Statement], lines: list[str]) -> Splice:
        layout = self.text.layout
        start, end = (
            self.sources.locate(statements[0].span).start,
            self.sources.locate(statements[-1].span).end,
        )
        if layout.code[end - 1] not in ";}":
            end = layout.code.index(";", end) + 1  # The semicolon after a macro.
        if layout.code[layout.code_end(start) - 1] in ";{}":
            return Splice(end, end, ["", *lines])
        return Splice(start, end, self.text.braced("", [*self.text.quoted(start, end, ()), *lines]))

    def _on_host(self, statement: s.Statement, buffers: Buffers) -> Splice:
        """It waits for the kernels, and sees what they wrote."""
        if isinstance(statement, s.Declare):
            name, line = statement.variable.name, self._line(statement)
            raise CannotPort(
                f"`{name}` starts from what is on the device: declare it before line {line} sets it"
            )
        assignments = (node for node in walk(statement, into_calls=True) if isinstance(node, e.Assign))
        if any(isinstance(each.type, Pointer) for each in assignments):
            raise CannotPort(f"line {self._line(statement)} may keep a pointer to what is on the device")
        source = LoopSource(self.site.of_statements([statement]))
        written = {origin(node.target) for node in walk(statement) if isinstance(node, e.Assign)}
        lines = []
        for variable in (each for each in buffers if each in variables_in(statement)):
            source.require_not_in_callees(variable)
            lines += PortedArray(variable, source).on_host(buffers[variable], is_written=variable in written)
        text = LoopText(source)
        return Splice(text.start, text.end, text.braced("", [*lines, *text.on_host()]))

    def _call(self, statement: s.Statement, buffers: Buffers) -> Iterator[Splice]:
        """The function gets a copy that takes the queue and the buffers too."""
        call, *others = (
            node for node in walk(statement) if isinstance(node, e.Call) and self._launches(node)
        )
        function = call.function
        given = {
            parameter: array
            for parameter, argument in zip(function.parameters, call.arguments, strict=False)
            if (array := _whole_array(argument)) and array in buffers
        }
        named = [node for node in walk(statement) if isinstance(node, e.Name) and node.variable in buffers]
        given |= {each: each for each in buffers if each in variables_in(function.body) and each not in given}
        where = self.source.where(call)
        is_plain = re.fullmatch(rf"{re.escape(function.name)}\s*\(.*\)", self.source.text(call))
        if others or not is_plain or len(named) != sum(each in function.parameters for each in given):
            raise CannotPort(f"line {where.line} does not simply pass its arrays to `{function.name}`")
        if len(set(given.values())) < len(given):
            raise CannotPort(f"`{function.name}` would have two names for one buffer")
        more = ", ".join([self.queue, *(buffers[each] for each in given.values())])
        yield Splice(where.start, where.start + len(function.name), [self._copy(function, list(given))])
        yield Splice(where.end - 1, where.end - 1, [", " * bool(call.arguments) + more])

    def _copy(self, function: s.Function, arrays: list[Variable]) -> str:
        layout, body = self.text.layout, self.source.where(function.body)
        start = max(layout.code.rfind(mark, 0, body.start) for mark in ";{}") + 1
        start = max([start, *(each.end for each in layout.directives if each.end <= body.start)])
        head = re.fullmatch(
            rf"\s*((?:\w+\s+)+){re.escape(function.name)}\s*\(([^=]*)\)\s*", layout.code[start : body.start]
        )
        is_nested = layout.code.count("{", 0, start) > layout.code.count("}", 0, start)
        if not head or is_nested or re.search(r"\bstatic\b", self.sources.expanded(function.body.span)):
            raise CannotPort(f"a nest is in `{function.name}`, which is no plain function: inline it first")
        if body.end > self.text.start:
            raise CannotPort(
                f"a nest is in `{function.name}`, which is defined further down: move it up first"
            )
        source = LoopSource(self.site.of_statements([function.body]))
        buffers = {each: source.names.derived(each.name, "buffer") for each in arrays}
        parameters = [" ".join(head[2].split())] * bool(function.parameters) + [f"sycl::queue &{self.queue}"]
        parameters += [f"{PortedArray(each, source).buffer_type} &{buffers[each]}" for each in arrays]
        name = (
            self.copies[function][0]
            if function in self.copies
            else source.names.derived(function.name, "on_device")
        )
        result = " ".join(word for word in head[1].split() if word not in ("static", "inline", "extern"))
        first, *rest = self.text.quoted(body.start, body.end, self._splices(function.body, buffers))
        lines = [f"static {result} {name}({', '.join(parameters)}) {first}", *rest]
        edit = Edit(self.source.path, body.end, body.end, layout.newline(body.end).join(["", "", *lines]))
        if self.copies.setdefault(function, (name, edit)) != (name, edit):
            raise CannotPort(f"the calls of `{function.name}` would need different ports")
        return name


def _touches(node: Node, buffers: Buffers) -> bool:
    """Asking a vector for its size touches nothing."""
    nodes = list(walk(node, into_calls=True))
    sized = {
        part for each in nodes if isinstance(each, e.Opaque) and each.what == "size" for part in walk(each)
    }
    return any(isinstance(each, e.Name) and each.variable in buffers and each not in sized for each in nodes)


def _whole_array(argument: e.Expression) -> Variable | None:
    argument = unconverted(argument)
    argument = argument.place if isinstance(argument, e.AddressOf) else argument
    if isinstance(argument, e.Dereference) and argument.span == argument.pointer.span:  # A reference.
        argument = argument.pointer
    return argument.variable if isinstance(argument, e.Name) else None

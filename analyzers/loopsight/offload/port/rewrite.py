"""Puts the kernel in the loop's place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from loopsight.analyses.liveness import is_needed_after, leaves_early
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.answers import Unproven
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.queries import origin, variables_in
from loopsight.ir.types import Pointer, Scalar
from loopsight.ir.walk import walk
from loopsight.offload.port.data import Plumber
from loopsight.offload.port.extents import Extents
from loopsight.offload.port.plans import Plan, PortedLoop, meaning_of
from loopsight.offload.port.premises import condition
from loopsight.offload.port.proof import GeneralLoop
from loopsight.offload.port.ranges import Dimension, dimension_of
from loopsight.offload.port.source import CannotPort, LoopSource, NoSuchForm
from loopsight.offload.port.text import LoopText, Splice
from loopsight.offload.program.reordering import reordered
from loopsight.offload.program.sites import LoopVisit
from loopsight.source import figures

_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)


def rewrite(site: LoopVisit, plan: Plan) -> PortedLoop:
    """Raises `CannotPort`."""
    kernel = KernelPort(site, plan, {})
    queue = queue_name(kernel.source)
    lines = kernel.lines(queue, [queue_line(queue, plan)])
    notes = (*overlap_note(kernel.plumbing.arrays, kernel.general), *kernel.notes())
    return PortedLoop(kernel.text.include(), (kernel.text.replaced_by(lines),), notes, tuple(kernel.launch))


def queue_name(source: LoopSource) -> str:
    return source.names.fresh("queue", "device_queue")


def queue_line(name: str, plan: Plan) -> str:
    return f"static sycl::queue {name}{'' if plan.dimensions else '{sycl::accelerator_selector_v}'};"


def overlap_note(arrays: Sequence[str], general: GeneralLoop) -> Iterator[str]:
    if arrays and len(general.outlined.free) > 1:
        yield f"{figures.listing([f'`{name}`' for name in arrays])} must not overlap the loop's other data."


def length_note(name: str, length: str) -> str:
    return f"`{name}` must have at least `{length}` elements, even where the loop stops short of the last."


def entered_dimension(source: LoopSource, general: GeneralLoop) -> list[Dimension]:
    """The outer loop of serial code, if the port can test whether it runs. Otherwise nothing."""
    site, loop = source.site, general.outlined.loop
    dimension = dimension_of(loop, source) if general.regions else None
    # Where the test fails, the counter would not be set.
    if (
        dimension
        and general.has_range(loop)
        and not is_needed_after(dimension.counter, site.loop, site.function)
    ):
        return [dimension]
    return []


class KernelPort:
    """`resident` names the buffers that exist already."""

    def __init__(self, site: LoopVisit, plan: Plan, resident: Mapping[Variable, str]) -> None:
        self.plan, self.resident = plan, resident
        if plan.restructured and plan.restructured.meaning != meaning_of(site):
            raise NoSuchForm("its kernel was restructured for another build")
        self.reordering = reordered(site, plan.reordered_at) if plan.reordered_at else None
        if plan.reordered_at and not self.reordering:
            raise NoSuchForm("its inner loops cannot be reordered")
        self.source = source = LoopSource(self.reordering.site if self.reordering else site)
        _require_movable(source)
        self.text = LoopText(source)
        self.general = general = GeneralLoop(source.site, plan.present)
        general.require_kernel()
        self.ranges = list(self._ranges())
        self._require_reordering()
        self.entered = self.ranges or entered_dimension(source, general)
        if plan.restructured and not plan.dimensions:
            general.demand_entry(general.facts.graph.top)
        extents = Extents(general, general.regions[: len(self.entered)])
        self.handler = source.names.fresh("handler", "cgh")
        whole_rows = plan.restructured.whole_rows if plan.restructured else ()
        self.plumber = Plumber(source, extents, self.ranges, self.handler, resident, whole_rows)
        self.plumbing = self.plumber.connect_all()
        general.premises.simplify(extents.known)
        self.premises = [*map(condition, general.premises.used)]
        self.premises += [
            f"{name} <= {most}" for name, most in (plan.restructured.limits if plan.restructured else ())
        ]
        own = self._parallel_for() if plan.dimensions else self._single_task()
        self.launch = list(plan.restructured.launch) if plan.restructured else own

    def lines(self, queue: str, first: Sequence[str] = ()) -> list[str]:
        text, plumbing = self.text, self.plumbing
        opening = f"{queue}.submit([&](sycl::handler &{self.handler}) "
        submit = text.braced(opening, [*plumbing.accessors, *self.launch], ");")
        # An empty loop touches nothing, so no buffer may be made for it.
        tests = [*(each.is_entered for each in self.entered if not each.is_constant), *self.premises]
        if not (first or tests or plumbing.buffers):
            return submit
        otherwise = [*self.plumber.host_accessors(), *text.on_host()] if self.premises else None
        return text.guarded(tests, [*first, *plumbing.buffers, *submit], otherwise)

    def notes(self) -> Iterator[str]:
        yield from (length_note(*each) for each in self.plumbing.unsure)
        if self.premises:
            tests = " && ".join(self.premises)
            yield f"The kernel is right only where `{tests}`; otherwise the loop runs as before."
        yield from (f"It takes your `{word}` to be true." for word in self.general.vouchers)
        for assumption in self.plan.restructured.assumptions if self.plan.restructured else ():
            yield f"It assumes that {assumption}."

    def _ranges(self) -> Iterator[Dimension]:
        """The loops that are proven fit to be a range."""
        for depth, region in enumerate(self.general.regions[: self.plan.dimensions]):
            assert region.source
            dimension = dimension_of(region.source, self.source)
            form = Unproven("its header does not have the form `for (i = first; i < bound; i += step)`")
            answer = (
                self.general.has_range(region.source) if dimension else form
            ) and self.general.is_parallel(region)
            if isinstance(answer, Unproven) and not depth:
                raise CannotPort(answer.reason)
            if not (answer and dimension):
                return
            yield dimension

    def _require_reordering(self) -> None:
        depth, regions = self.plan.reordered_at, self.general.regions
        if len(self.ranges) > depth or not depth:
            return
        if self.plan.dimensions or len(regions) <= depth or not self.general.is_parallel(regions[depth]):
            raise NoSuchForm("its inner loops are not proven to allow another order")

    def _parallel_for(self) -> list[str]:
        text, lines = self.text, self.plumbing
        rank, index = len(self.ranges), self.source.names.fresh("index", "item")
        counters = [
            f"const {each.type} {each.counter.name} = {each.value(f'{index}[{at}]')};"
            for at, each in enumerate(self.ranges)
        ]
        body = self.ranges[-1].loop.body
        where = self.source.where(body)
        start, end = where.start, where.end
        if isinstance(body, s.Block) and text.layout.code[start] == "{":
            start, end = start + 1, end - 1
        else:
            start = text.layout.with_directives(start)
        kept = text.on_device(start, end, self._fused_headers(), is_body=True)
        if leaves_early(body, (s.Continue,)):
            kept = text.braced("do ", kept, " while (false);")
        comments = [*self._comments(text.start, start), *self._comments(end, text.end)]
        arguments = [self._range(), *(argument for argument, _ in lines.reductions)]
        parameters = [f"sycl::id<{rank}> {index}", *(parameter for _, parameter in lines.reductions)]
        opening = (
            f"{self.handler}.parallel_for({', '.join(arguments)}, {self._captures}({', '.join(parameters)}) "
        )
        return text.braced(opening, [*comments, *counters, *lines.before, *kept, *lines.after], ");")

    def _range(self) -> str:
        size = f"sycl::range<{len(self.ranges)}>({', '.join(each.count for each in self.ranges)})"
        nodes = [node for each in self.ranges for node in _header_nodes(each.loop)]
        if not any(isinstance(node, e.Dereference | e.Index | e.AddressOf) for node in nodes):
            return size
        # Within the command group, an array's name is its accessor.
        name = self.source.names.fresh("items", "item_range")
        self.plumbing.buffers.append(f"const auto {name} = {size};")
        return name

    def _comments(self, start: int, end: int) -> list[str]:
        """Of text that is dropped."""
        layout = self.text.layout
        if re.search(r"#(?!\s*pragma)", layout.code[max(start, self.text.whole.start) : end]):
            raise CannotPort("preprocessor directives lie between its loop headers")
        return [
            line.strip() for found in _COMMENT.findall(layout.text[start:end]) for line in found.splitlines()
        ]

    def _single_task(self) -> list[str]:
        text, lines = self.text, self.plumbing
        splices = [*self._fused_headers(), *self._directives()]
        if self.reordering:
            end = self.source.where_span(self.reordering.around.header).end
            header = self.source.where_span(self.reordering.fused[0].header)
            splices.append(
                Splice(end, end, [f" {' '.join(text.layout.code[header.start : header.end].split())}"])
            )
        opening = f"{self.handler}.single_task({self._captures}() [[intel::kernel_args_restrict]] "
        kept = text.on_device(text.start, text.end, splices, is_body=False)
        return text.braced(opening, [*lines.before, *kept, *lines.after], ");")

    def _fused_headers(self) -> Iterator[Splice]:
        layout = self.text.layout
        for loop in self.reordering.fused if self.reordering else ():
            header = self.source.where_span(loop.header)
            rest = layout.text[header.end : self.text.end]
            yield Splice(layout.with_directives(header.start), self.text.end - len(rest.lstrip()), [])

    def _directives(self) -> Iterator[Splice]:
        """The unrolling that was estimated, and OpenMP's promises as the FPGA's compiler spells them."""
        promised = self.general.promised_loops()
        for loop in (node for node in walk(self.source.site.loop) if isinstance(node, s.Loop)):
            is_innermost = not any(isinstance(node, s.Loop) for node in walk(loop.body, into_calls=True))
            is_unrolled = (
                is_innermost and self.plan.unroll > 1 and not find_directive(loop.directives, "unroll")
            )
            lines = [f"#pragma unroll {self.plan.unroll}"] * is_unrolled + ["[[intel::ivdep]]"] * (
                loop.span in promised
            )
            if lines:
                start = self.source.where(loop).start
                yield Splice(start, start, [*lines, ""])

    @property
    def _captures(self) -> str:
        return f"[{', '.join(['=', *self.plumbing.captures])}]"

    def require_ranges_on_host(self) -> None:
        """The host evaluates them, and its copy of a resident array is stale."""
        for node in (node for each in self.entered for node in _header_nodes(each.loop)):
            is_element = isinstance(node, e.Dereference | e.Index) and isinstance(node.type, Scalar)
            if (
                isinstance(node, e.Expression)
                and is_element
                and (array := origin(node)) in self.resident
                and array
            ):
                raise CannotPort(f"the bounds of a nest are read from `{array.name}`, which is on the device")


def _header_nodes(loop: s.Loop) -> Iterator[e.Expression | s.Statement]:
    for part in filter(None, (*loop.start, loop.condition, loop.step)):
        yield from walk(part, into_calls=True)


def _require_movable(source: LoopSource) -> None:
    loop = source.site.loop
    if leaves_early(loop, (s.Return,)):
        raise CannotPort("it returns from its function")
    if word := re.search(r"\b(?:goto|throw|try|asm|__asm__|new|delete|__func__|thread_local)\b", source.code):
        raise CannotPort(f"it uses `{word[0]}`, which a kernel cannot")
    for node in walk(loop, into_calls=True):
        match node:
            case s.Declare(initial=e.Expression() as value) if variables_in(value) and re.search(
                r"\bstatic\b", source.expanded(node)
            ):
                raise CannotPort(f"`{node.variable.name}` is `static`, which a kernel's variable cannot be")
            case e.Convert(type=Pointer(pointee=to), operand=e.Expression(type=Pointer(pointee=of))) if (
                to != of
            ):
                raise CannotPort("it casts a pointer to another type")
    source.require_plain_directives()

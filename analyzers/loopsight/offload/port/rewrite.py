"""Puts the kernel in the loop's place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from loopsight.analyses.liveness import is_needed_after, leaves_early
from loopsight.fixes.fix import Edit
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.answers import Unproven
from loopsight.ir.declarations import find_directive
from loopsight.ir.queries import variables_in
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.offload.port.data import Plumber, Plumbing
from loopsight.offload.port.extents import Extents
from loopsight.offload.port.premises import Premises, condition
from loopsight.offload.port.proof import GeneralLoop
from loopsight.offload.port.ranges import Dimension, dimension_of
from loopsight.offload.port.source import CannotPort, LoopSource
from loopsight.offload.program.sites import LoopVisit
from loopsight.source import figures
from loopsight.source.lines import BYTE_ORDER_MARK

_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_HOST_PRAGMA = re.compile(r"\s*#\s*pragma\s+(?:omp|acc|GCC|clang|simd|vector)\b")


@dataclass(frozen=True, slots=True)
class Plan:
    """What the estimate chose."""

    dimensions: int
    """At most so many loops become a `parallel_for`. With none, it is a single task for the FPGA."""
    unroll: int
    present: Mapping[str, int]
    """The values that the loop was estimated for. No proof rests on them."""


@dataclass(frozen=True, slots=True)
class PortedLoop:
    edits: tuple[Edit, ...]
    notes: tuple[str, ...]


def rewrite(site: LoopVisit, plan: Plan) -> PortedLoop:
    """Raises `CannotPort`."""
    source = LoopSource(site)
    _require_movable(source)
    general = GeneralLoop(site, plan.present)
    parallel = plan.dimensions > 0
    dimensions = list(_dimensions(source, general, plan.dimensions))
    if not parallel:  # Where the guard fails, the counter would not be set.
        dimensions = [
            each for each in dimensions if not is_needed_after(each.counter, site.loop, site.function)
        ]
    reductions = map(general.facts.reduction, general.regions[0].phis)
    combiners = {each.phi.name or "": each.combiner for each in reductions if each}
    writer = _Writer(source, dimensions, general.premises, parallel=parallel, unroll=plan.unroll)
    extents = Extents(general, general.regions[: len(dimensions)])
    plumber = Plumber(source, extents, dimensions if parallel else [], combiners, writer.handler)
    for variable in general.outlined.free:
        plumber.connect(variable)
    general.premises.simplify(extents.known)
    edits = (*_include(source), writer.edit(plumber.lines))
    return PortedLoop(edits, tuple(_notes(general, plumber.lines)))


def _require_movable(source: LoopSource) -> None:
    loop, layout = source.site.loop, source.layout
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
    whole = source.where(loop)
    start = layout.with_directives(whole.start)
    lines = [
        each
        for each in layout.directives
        if start <= each.start < whole.end or each.start <= start < each.end
    ]
    if any(re.match(r"omp\s+(?:for|taskloop|distribute)\b", each.argument.strip()) for each in lines):
        raise CannotPort("it is shared among the threads of an OpenMP region, each of which would run it all")
    if any(each.name in ("define", "undef", "include") for each in lines):
        raise CannotPort("it defines macros or includes a file")


def _dimensions(source: LoopSource, general: GeneralLoop, most: int) -> Iterator[Dimension]:
    """The loops that are proven fit to be a range. With `most` at 0, the outer one, if it can be counted."""
    for depth, region in enumerate(general.regions[: most or 1]):
        assert region.source
        dimension = dimension_of(region.source, source)
        form = Unproven("its header does not have the form `for (i = first; i < bound; i += step)`")
        answer = general.has_range(region.source) if dimension else form
        answer = answer and (not most or general.is_parallel(region))
        if isinstance(answer, Unproven) and most and not depth:
            raise CannotPort(answer.reason)
        if not (answer and dimension):
            return
        yield dimension


def _notes(general: GeneralLoop, lines: Plumbing) -> Iterator[str]:
    if lines.arrays and len(general.outlined.free) > 1:
        names = figures.listing([f"`{name}`" for name in lines.arrays])
        yield f"{names} must not overlap the loop's other data."
    for name, length in lines.unsure:
        yield f"`{name}` must have at least `{length}` elements, even where the loop stops short of the last."
    if general.premises.used:
        tests = " && ".join(map(condition, general.premises.used))
        yield f"The kernel is right only where `{tests}`; otherwise the loop runs as before."
    if general.is_vouched_for:
        yield "It takes your `ivdep` to be true."


def _include(source: LoopSource) -> Iterator[Edit]:
    """Before all other code, as the user's macros could break the header."""
    layout = source.layout
    if not re.search(r"#\s*include\s*<(?:sycl|CL)/sycl\.hpp>", layout.code):
        first = len(layout.code) - len(layout.code.removeprefix(BYTE_ORDER_MARK).lstrip())
        is_include = re.match(r"#\s*include", layout.code[first:])
        at = first if is_include else layout.line_start(layout.with_comments(first))
        at = at if not layout.code[at:first].strip() and layout.starts_line(first) else layout.line_start(0)
        yield Edit(
            source.path, at, at, "#include <sycl/sycl.hpp>" + layout.newline(at) * (1 if is_include else 2)
        )


class _Writer:
    def __init__(
        self,
        source: LoopSource,
        dimensions: list[Dimension],
        premises: Premises,
        *,
        parallel: bool,
        unroll: int,
    ) -> None:
        self.source, self.layout, self.dimensions = source, source.layout, dimensions
        self.premises, self.parallel, self.unroll = premises, parallel, unroll
        self.queue, self.handler = (
            source.names.fresh("queue", "device_queue"),
            source.names.fresh("handler", "cgh"),
        )
        self.whole = source.where(source.site.loop)
        self.start = self.layout.with_directives(self.whole.start)

    def edit(self, lines: Plumbing) -> Edit:
        selector = "" if self.parallel else "{sycl::accelerator_selector_v}"
        launch = self._parallel_for(lines) if self.parallel else self._single_task(lines)
        submit = self._braced(
            f"{self.queue}.submit([&](sycl::handler &{self.handler}) ", [*lines.accessors, *launch], ");"
        )
        statements = [f"static sycl::queue {self.queue}{selector};", *lines.buffers, *submit]
        remark = " // The buffers copy their results back here."
        block = self._braced(
            self._guard(), statements, remark * (self._ends_line or bool(self.premises.used))
        )
        if self.premises.used:
            block += self._braced("else ", self._dedented(self.start, self.whole.end, on_host=True), "")
        if self._guard() and re.match(r"\s*else\b", self.layout.code[self.whole.end :]):
            block = self._braced("", block, "")
        indent, newline = self.layout.indent(self.whole.start), self.layout.newline(self.whole.start)
        text = newline.join(indent + line if line else line for line in block)
        if self.layout.starts_line(self.start):
            return Edit(self.source.path, self.layout.line_start(self.start), self.whole.end, text)
        return Edit(self.source.path, self.start, self.whole.end, text.lstrip())

    @property
    def _ends_line(self) -> bool:
        return not self.layout.text[self.whole.end : self.layout.line_end(self.whole.end)].strip()

    def _braced(self, opening: str, inside: Iterable[str], closing: str) -> list[str]:
        return [opening + "{", *(self.layout.step + line if line else line for line in inside), "}" + closing]

    def _guard(self) -> str:
        """An empty loop touches nothing, so no buffer may be made for it."""
        tests = [each.is_entered for each in self.dimensions if not each.is_constant]
        tests += map(condition, self.premises.used)
        return f"if ({' && '.join(dict.fromkeys(tests))}) " if tests else ""

    def _parallel_for(self, lines: Plumbing) -> list[str]:
        rank, index = len(self.dimensions), self.source.names.fresh("index", "item")
        counters = [
            f"const {each.type} {each.counter.name} = {each.value(f'{index}[{at}]')};"
            for at, each in enumerate(self.dimensions)
        ]
        body = self.dimensions[-1].loop.body
        where = self.source.where(body)
        start, end = where.start, where.end
        if isinstance(body, s.Block) and self.layout.code[start] == "{":
            start, end = start + 1, end - 1
        else:
            start = self.layout.with_directives(start)
        kept = self._dedented(start, end)
        if leaves_early(body, (s.Continue,)):
            kept = self._braced("do ", kept, " while (false);")
        comments = [*self._comments(self.start, start), *self._comments(end, self.whole.end)]
        arguments = [f"sycl::range<{rank}>({', '.join(each.count for each in self.dimensions)})"]
        headers = (
            part for each in self.dimensions for part in (*each.loop.start, each.loop.condition) if part
        )
        if any(
            isinstance(node, e.Dereference | e.Index | e.AddressOf) for part in headers for node in walk(part)
        ):
            # Within the command group, an array's name is its accessor.
            size = self.source.names.fresh("items", "item_range")
            lines.buffers.append(f"const auto {size} = {arguments[0]};")
            arguments = [size]
        arguments += [argument for argument, _ in lines.reductions]
        parameters = [f"sycl::id<{rank}> {index}", *(parameter for _, parameter in lines.reductions)]
        kernel = f"{_captures(lines)}({', '.join(parameters)})"
        opening = f"{self.handler}.parallel_for({', '.join(arguments)}, {kernel} "
        return self._braced(opening, [*comments, *counters, *lines.before, *kept, *lines.after], ");")

    def _comments(self, start: int, end: int) -> list[str]:
        """Of text that is dropped."""
        if re.search(r"#(?!\s*pragma)", self.layout.code[max(start, self.whole.start) : end]):
            raise CannotPort("preprocessor directives lie between its loop headers")
        return [
            line.strip()
            for found in _COMMENT.findall(self.layout.text[start:end])
            for line in found.splitlines()
        ]

    def _single_task(self, lines: Plumbing) -> list[str]:
        opening = f"{self.handler}.single_task({_captures(lines)}() [[intel::kernel_args_restrict]] "
        return self._braced(
            opening, [*lines.before, *self._dedented(self.start, self.whole.end), *lines.after], ");"
        )

    def _dedented(self, start: int, end: int, *, on_host: bool = False) -> list[str]:
        layout = self.layout
        text, indent = layout.text[start:end], layout.indent(start)
        if re.search(r'\\\r?\n|R"', text):
            raise CannotPort("it has a continued line or a raw string, which could not be indented")
        for loop in sorted(() if on_host or self.parallel else self._unrolled_loops(), reverse=True):
            own = layout.indent(loop)
            lead = "" if layout.starts_line(loop) or loop == start else f"\n{own}"
            text = f"{text[: loop - start]}{lead}#pragma unroll {self.unroll}\n{own}{text[loop - start :]}"
        first, *rest = (
            line.rstrip() for line in re.split(r"\r\n?|\n", text) if on_host or not _HOST_PRAGMA.match(line)
        )
        if not layout.starts_line(start) and ((self.parallel and not on_host) or not first):
            indent = min(
                (re.split(r"\S", line)[0] for line in rest if line.strip()[:1] not in ("", "#")),
                key=len,
                default="",
            )
        lines = [first.strip(), *(line.removeprefix(indent) for line in rest)]
        return "\n".join(lines).strip("\n").split("\n")

    def _unrolled_loops(self) -> list[int]:
        loops = (
            [node for node in walk(self.source.site.loop) if isinstance(node, s.Loop)]
            if self.unroll > 1
            else []
        )
        innermost = [
            loop for loop in loops if not any(isinstance(n, s.Loop) for n in walk(loop.body, into_calls=True))
        ]
        return [
            self.source.where(loop).start
            for loop in innermost
            if not find_directive(loop.directives, "unroll")
        ]


def _captures(lines: Plumbing) -> str:
    return f"[{', '.join(['=', *lines.captures])}]"

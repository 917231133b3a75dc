"""Puts the kernel in the loop's place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from loopsight.analyses.liveness import is_needed_after, leaves_early
from loopsight.fixes.fix import Edit
from loopsight.ir import statements as s
from loopsight.ir.declarations import find_directive
from loopsight.ir.walk import walk
from loopsight.offload.nests import Nest, nest_at
from loopsight.offload.port.data import Plumber, Plumbing, declared_type
from loopsight.offload.port.ranges import Dimension, dimension_of
from loopsight.offload.port.source import CannotPort, LoopSource
from loopsight.offload.workload import sole_statement
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.lines import BYTE_ORDER_MARK

_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_HOST_PRAGMA = re.compile(r"\s*#\s*pragma\s+(?:omp|acc|GCC|clang|simd|vector)\b")


@dataclass(frozen=True, slots=True)
class PortedLoop:
    edits: tuple[Edit, ...]
    notes: tuple[str, ...]


def rewrite(nest: Nest, settings: Settings, *, parallel: bool, unroll: int = 1) -> PortedLoop:
    """As a `parallel_for`, or else as a single task for the FPGA. Raises `CannotPort`."""
    assert nest.outlined
    site, work = nest.outlined.site, nest.work
    if work.host_only or (parallel and not work.order.is_parallel):
        raise CannotPort(work.host_only or work.order.why)
    if leaves_early(site.loop, (s.Return,)):
        raise CannotPort("it returns from its function")
    if shared := [f"`{name}`" for name in nest.outlined.starts]:
        raise CannotPort(f"{figures.listing(shared)} may lie in one array, and buffers must not overlap")
    source = LoopSource(site)
    symbolic = nest_at(site, settings, "none")
    assert symbolic
    dimensions = _dimensions(source, len(work.parallel_loops) if parallel else 1)
    if parallel and not dimensions:
        raise CannotPort("its header does not have the form `for (i = first; i < bound; i += step)`")
    writer = _Writer(source, dimensions, parallel=parallel, unroll=unroll)
    combiners = {each.phi.name or "": each.combiner for each in work.order.reductions}
    plumber = Plumber(source, symbolic, dimensions if parallel else [], combiners, writer.handler)
    for variable in nest.outlined.free:
        plumber.connect(variable)
    edits = (*_include(source), writer.edit(plumber.lines))
    return PortedLoop(edits, tuple(_notes(nest, symbolic, plumber.lines, source, parallel=parallel)))


def _dimensions(source: LoopSource, most: int) -> list[Dimension]:
    loops = [source.site.loop]
    while len(loops) < most and isinstance(inner := sole_statement(loops[-1].body), s.Loop):
        loops.append(inner)
    return [each for each in takewhile(bool, (dimension_of(loop, source) for loop in loops)) if each]


def _notes(
    nest: Nest, symbolic: Nest, lines: Plumbing, source: LoopSource, *, parallel: bool
) -> Iterator[str]:
    assert nest.outlined
    if lines.arrays and len(lines.buffers) > 1:
        names = figures.listing([f"`{name}`" for name in lines.arrays])
        yield f"{names} must not overlap the loop's other data."
    if parallel and nest.work.order.independence == "conditional":
        yield f"The {nest.work.order.why}."
    elif parallel and len(symbolic.work.parallel_loops) < len(nest.work.parallel_loops):
        sizes = [f"`{name}` = {known.number:,}" for name, known in nest.outlined.values.items()]
        given = figures.listing(sizes) or "the present sizes"
        yield f"The iterations were shown to be independent only for {given}."
    if nest.work.float_operations:
        yield "Floating-point results may round differently."
    language = "as C++17 " if source.path.endswith(".c") else ""
    yield f"Build the file {language}with `icpx -fsycl{'' if parallel else ' -fintelfpga'}`."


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
        self, source: LoopSource, dimensions: list[Dimension], *, parallel: bool, unroll: int
    ) -> None:
        self.source, self.layout, self.dimensions = source, source.layout, dimensions
        self.parallel, self.unroll = parallel, unroll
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
        block = self._braced(
            self._guard(), statements, " // The buffers copy their results back here." * self._ends_line
        )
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
        site = self.source.site
        tests = [
            each.is_entered
            for each in self.dimensions
            if not each.is_constant and not is_needed_after(each.counter, site.loop, site.function)
        ]
        return f"if ({' && '.join(dict.fromkeys(tests))}) " if tests else ""

    def _parallel_for(self, lines: Plumbing) -> list[str]:
        rank, index = len(self.dimensions), self.source.names.fresh("index", "item")
        counters = [
            f"const {self._counter_type(each)} {each.counter.name} = {each.value(f'{index}[{at}]')};"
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
        arguments += [argument for argument, _ in lines.reductions]
        parameters = [f"sycl::id<{rank}> {index}", *(parameter for _, parameter in lines.reductions)]
        kernel = f"{_captures(lines)}({', '.join(parameters)})"
        opening = f"{self.handler}.parallel_for({', '.join(arguments)}, {kernel} "
        return self._braced(opening, [*comments, *counters, *lines.before, *kept, *lines.after], ");")

    def _counter_type(self, dimension: Dimension) -> str:
        (start,) = dimension.loop.start
        if not isinstance(start, s.Declare):
            return declared_type(dimension.counter)
        written = re.split(r"[(;]", self.source.declaration(dimension.counter))[-1].split()
        return " ".join(written) if "auto" not in written else f"std::decay_t<decltype({dimension.first})>"

    def _comments(self, start: int, end: int) -> list[str]:
        """Of text that is dropped."""
        if re.search(r"#(?!\s*pragma)", self.layout.code[start:end]):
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

    def _dedented(self, start: int, end: int) -> list[str]:
        layout = self.layout
        text, indent = layout.text[start:end], layout.indent(start)
        if re.search(r'\\\r?\n|R"', text):
            raise CannotPort("it has a continued line or a raw string, which could not be indented")
        for loop in sorted(self._unrolled_loops(), reverse=True):
            own = layout.indent(loop)
            lead = "" if layout.starts_line(loop) or loop == start else f"\n{own}"
            text = f"{text[: loop - start]}{lead}#pragma unroll {self.unroll}\n{own}{text[loop - start :]}"
        first, *rest = (line.rstrip() for line in re.split(r"\r\n?|\n", text) if not _HOST_PRAGMA.match(line))
        if not layout.starts_line(start) and (self.parallel or not first):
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

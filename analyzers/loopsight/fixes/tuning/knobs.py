"""What may be varied in a kernel, and over which values."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from loopsight.analyses.patterns import per_work_item
from loopsight.analysis import Analysis
from loopsight.dataflow.graph import Access, ChannelCall
from loopsight.fixes.tuning.groups import group_size, stated_group
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import find_directive
from loopsight.ir.statements import Loop
from loopsight.ir.walk import Node, walk
from loopsight.model.estimates import KernelEstimate

_POWERS = (1, 2, 4, 8, 16, 32, 64)
_MOST_FACTOR = 256
_MOST_FACTORS = 10


@dataclass(eq=False, slots=True)
class Knob:
    loop: Loop
    trips: int | None
    inner: list[Knob] = field(default_factory=list)

    @property
    def factors(self) -> list[int]:
        return factors_for(self.trips)

    def all(self) -> Iterator[Knob]:
        yield self
        for knob in self.inner:
            yield from knob.all()


def factors_for(trips: int | None) -> list[int]:
    """Divisors of the trip count, or powers of two if it is not known or has none."""
    divisors = [n for n in range(1, min(trips or 0, _MOST_FACTOR) + 1) if trips and trips % n == 0]
    if len(divisors) > _MOST_FACTORS:
        divisors = [n for n in divisors if n in _POWERS or n == trips or (n < 16 and n % 2)]
    is_sparse = not trips or (trips > 16 and not any(1 < n <= 16 for n in divisors))
    return (
        sorted({*divisors, *(n for n in _POWERS if n < (trips or _MOST_FACTOR))}) if is_sparse else divisors
    )


def trips_of(estimate: KernelEstimate, loop: Loop) -> int | None:
    """In iterations of the source, if every copy of the loop has the same constant number."""
    unrolled = {each.trips for each in estimate.graph.unrolled if each.source is loop}
    kept = (each.trips for each in estimate.loops if each.source is loop)
    counts = unrolled or {trips.constant if trips and trips.exact else None for trips in kept}
    return counts.pop() if len(counts) == 1 else None


def loop_knobs(analysis: Analysis, estimate: KernelEstimate, macros: Collection[str] = ()) -> list[Knob]:
    """The outermost ones, which hold the others."""
    sources, knobs = analysis.design.sources, {}
    outermost: list[Knob] = []
    for loop in dict.fromkeys(each.source for each in estimate.loops):
        unroll = find_directive(loop.directives, "unroll")
        place = sources.locate(unroll.span if unroll else loop.header)
        typed = sources.texts[place.path][place.start : place.end]
        is_varied = any(macro in typed.split() for macro in macros)
        if sources.editable(loop.span) and not is_varied and _is_worth_varying(estimate, loop):
            knobs[loop] = Knob(loop, trips_of(estimate, loop))
    inside = {loop: set(walk(loop.body, into_calls=True)) for loop in knobs}
    for loop, knob in knobs.items():
        holders = sorted(
            (outer for outer in knobs if loop in inside[outer]), key=lambda outer: len(inside[outer])
        )
        (knobs[holders[0]].inner if holders else outermost).append(knob)
    return outermost


def _is_worth_varying(estimate: KernelEstimate, loop: Loop) -> bool:
    """Not one that only shifts or combines registers, nor one whose channel calls would multiply."""
    if _holds(loop, ir.ChannelRead, ir.ChannelWrite, ir.Synchronise):
        return False
    copies = [each for each in estimate.graph.unrolled if each.source is loop and each.region is None]
    effects = (
        each
        for each in estimate.graph.top.effects()
        if isinstance(each, Access) and each.memory.space == "global"
    )
    marks = [*(each.id for each in effects), *(each.iteration.id for each in estimate.graph.top.regions())]
    return not copies or any(mark in copy.ids for copy in copies if not copy.automatic for mark in marks)


def _holds(root: Node, *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in walk(root, into_calls=True))


def simd_widths(analysis: Analysis, estimate: KernelEstimate) -> list[int]:
    """None but 1 where the compiler would not vectorise, or a new work-group size could change the result."""
    kernel, size, has_size = estimate.kernel, group_size(analysis, estimate), stated_group(analysis, estimate)
    queries = {node.query for node in walk(kernel.body, into_calls=True) if isinstance(node, ir.WorkItem)}
    needs_size = queries - {"global_id", "global_size"} or _holds(kernel.body, ir.Synchronise)
    if (
        not size
        or not _is_replicable(estimate)
        or (needs_size and not has_size)
        or _has_divergent_loop(estimate)
    ):
        return [1]
    return [width for width in _POWERS[:5] if size[0] % width == 0]


def compute_units(analysis: Analysis, estimate: KernelEstimate) -> list[int]:
    present = find_directive(estimate.kernel.directives, "num_compute_units")
    is_plain = analysis.design.dialect == "opencl" and (present is None or len(present.arguments) == 1)
    return [1, 2, 3, 4, 6, 8] if is_plain and _is_replicable(estimate) else [estimate.compute_units]


def _is_replicable(estimate: KernelEstimate) -> bool:
    has_channels = any(isinstance(each, ChannelCall) for each in estimate.graph.top.effects())
    return estimate.kernel.kind == "ndrange" and not has_channels


def _has_divergent_loop(estimate: KernelEstimate) -> bool:
    varying, evolution = per_work_item(estimate.graph, dimension=0), estimate.facts.evolution
    regions = list(estimate.graph.top.regions())[1:]
    tests = (
        (trips.distance.symbols if (trips := evolution.trips(each)) else {each.proceed}) for each in regions
    )
    return any(symbols & varying for symbols in tests)

"""Finds what there is to estimate in a file: its loop nests with their sizes, and its kernels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.build import BuildOptions
from loopsight.dataflow.graph import Region
from loopsight.host.interpreter import Program
from loopsight.host.values import Known
from loopsight.ir import expressions as e
from loopsight.ir.design import Design, Kernel
from loopsight.ir.queries import unconverted
from loopsight.ir.statements import Loop
from loopsight.ir.types import Array, Pointer, Scalar
from loopsight.ir.walk import Node, children, walk
from loopsight.offload.machines import constants
from loopsight.offload.port.proof import GeneralLoop
from loopsight.offload.program.outline import BuiltIn, Outlined, outline, parameter_name
from loopsight.offload.program.reordering import reordered
from loopsight.offload.program.sites import LoopVisit, outermost_sites
from loopsight.offload.workload import Workload
from loopsight.settings.schema import Settings
from loopsight.source.positions import Location
from loopsight.timing.bindings import bind


@dataclass(eq=False, frozen=True, slots=True)
class Nest:
    location: Location
    work: Workload
    outlined: Outlined | None = None
    """None for a kernel that the user wrote."""
    reordered: Nest | None = None
    """The same nest with more parallel loops outermost."""
    reordered_at: int = 0
    """Of such a nest: the depth at which it differs from the user's."""

    @property
    def present(self) -> dict[str, int]:
        return (
            {name: int(known.number) for name, known in self.outlined.values.items()} if self.outlined else {}
        )

    @property
    def _values(self) -> list[Known]:
        return list(self.outlined.values.values()) if self.outlined else []

    @property
    def sized(self) -> bool:
        return self.work.sized and not any(known.nominal for known in self._values)

    @property
    def assumed_sizes(self) -> dict[str, int]:
        """The host's variables that nothing gave a value, with those that stood in."""
        assumed = self.outlined.site.program.assumed if self.outlined else {}
        used = {each for known in self._values for each in known.assumptions}
        return {
            name: int(known.number)
            for name, known in assumed.items()
            if known.nominal and known.assumptions <= used
        }

    @property
    def assumptions(self) -> list[str]:
        return sorted({each.text for known in self._values for each in known.assumptions}) + self.work.guesses


def kernel_workload(
    kernel: Kernel, design: Design, settings: Settings, checkpoint: Callable[[], None] = lambda: None
) -> Workload:
    lengths = {
        each.variable.name: each.elements * each.variable.type.pointee.size
        for each in kernel.parameters
        if each.elements and isinstance(each.variable.type, Pointer)
    }
    facts = KernelFacts(kernel, BuildOptions(keep_loops=True, checkpoint=checkpoint))
    return Workload(kernel.name, facts, bind(facts.graph, settings, design.sources), design.sources, lengths)


def nest_at(site: LoopVisit, settings: Settings, built_in: BuiltIn = "all") -> Nest | None:
    """None for a loop that never runs or has no effect."""
    nest = _outlined(site, settings, built_in)
    runs = nest.outlined and any(loop.region.source is nest.outlined.loop for loop in nest.work.loops)
    return nest if runs else None


def sequence_at(first: Nest, last: Loop, settings: Settings) -> Nest:
    """All from one loop to a later one of the same block."""
    assert first.outlined
    site = first.outlined.site
    statements = site.following()
    return _outlined(site.of_statements(statements[: statements.index(last) + 1]), settings, "all")


def _outlined(site: LoopVisit, settings: Settings, built_in: BuiltIn) -> Nest:
    sources, outlined = site.program.sources, outline(site, built_in)
    facts = KernelFacts(outlined.kernel, BuildOptions(keep_loops=True, checkpoint=site.program.checkpoint))
    location = sources.locate(site.loop.span)
    title = f"{site.function.name}, line {location.line}"
    work = Workload(title, facts, bind(facts.graph, settings, sources), sources, outlined.array_bytes)
    return Nest(location, work, outlined)


def with_reorderings(nests: Sequence[Nest], settings: Settings) -> list[Nest]:
    """For the sizes of one loop, if a port could prove the other order right."""
    depth = len(nests[0].work.parallel_loops)
    orders = [reordered(each.outlined.site, depth) if each.outlined and depth else None for each in nests]
    general = orders[0] and GeneralLoop(orders[0].site, nests[0].present)
    if not (general and general.regions[depth:] and general.is_parallel(general.regions[depth])):
        return list(nests)
    found = []
    for nest, order in zip(nests, orders, strict=True):
        if other := order and nest_at(order.site, settings):
            other.work.executions = nest.work.executions
        found.append(replace(nest, reordered=replace(other, reordered_at=depth)) if other else nest)
    return found


def outermost_nests(
    design: Design, path: str, settings: Settings, checkpoint: Callable[[], None]
) -> list[Nest]:
    """Sizes that stay open are chosen once for the whole file, and the program is then followed again."""

    def follow(program: Program) -> list[Nest]:
        return [
            nest
            for site in outermost_sites(program, design.functions, path)
            if (nest := nest_at(site, settings))
        ]

    program = Program(design.sources, checkpoint, {name: Known(value) for name, value in settings.params})
    nests = follow(program)
    late = _nominal_sizes(nests) | {
        parameter_name(name): Known(value)
        for nest in nests
        for name, value in nest.work.counts.inputs.values.items()
    }
    return follow(replace(program, assumed=late)) if late else nests


def inner_nests(nests: Sequence[Nest], settings: Settings) -> list[Nest]:
    """The loops within, each in iterations that are spread evenly over the loop around it."""
    policy, found = constants("policy"), []
    count = max(policy["fewest_samples"], policy["samples"] // len(nests))
    for nest in (each for each in nests if each.outlined):
        sites = _inner_sites(nest, (np.arange(count) + 0.5) / count)
        within = [inner for site in sites if (inner := nest_at(site, settings))]
        samples = Counter(inner.work.graph.kernel.span for inner in within)
        for inner in within:
            span = inner.work.graph.kernel.span
            copies = (each for each in outer_region(nest).loops if each.source and each.source.span == span)
            starts = sum(nest.work.counts.of[each].starts for each in copies)
            inner.work.executions = nest.work.executions * starts / samples[span]
        found += [inner for inner in within if inner.work.executions]
    return found


def inner_sites_at_the_ends(nest: Nest) -> list[LoopVisit]:
    """The loops within, as they are in the first and last iterations."""
    return [*nest.outlined.site.inner(), *_inner_sites(nest, (0, 1))] if nest.outlined else []


def _inner_sites(nest: Nest, places: Iterable[float]) -> Iterator[LoopVisit]:
    """`places` run from 0 for the first iteration to 1 for the last."""
    assert nest.outlined
    counts, region = nest.work.counts, outer_region(nest)
    points = counts.of[region].points
    counters = {
        phi.variable: points.each(points.of(phi))
        for phi in region.phis
        if phi.variable and counts.inputs.evolution.is_counter(phi) and isinstance(phi.variable.type, Scalar)
    }
    for at in dict.fromkeys(min(int(place * len(points)), len(points) - 1) for place in places):
        known = {
            each: Known(int(values[at]), nominal=not nest.sized, sampled=True)
            for each, values in counters.items()
        }
        yield from nest.outlined.site.inner(known)


def outer_region(nest: Nest) -> Region:
    assert nest.outlined
    return next(region for region in nest.work.graph.top.loops if region.source is nest.outlined.loop)


def _nominal_sizes(nests: Sequence[Nest]) -> dict[str, Known]:
    sizes: dict[str, int] = {}
    for nest in nests:
        for name, size in _suitable_sizes(nest.work, nest.work.graph.top, []):
            sizes[name] = min(size, sizes.get(name, size))
    return {
        name: Known(size, nominal=True).doubted(
            f"`{name}` is {size:,} (state its size with `// loopsight: {name}=N`)"
        )
        for name, size in sizes.items()
    }


def _suitable_sizes(
    work: Workload, region: Region, around: list[tuple[str, int]]
) -> Iterator[tuple[str, int]]:
    """Sizes at which a nest is large but not absurd: the deeper it is, the smaller."""
    policy = constants("policy")
    names = [parameter_name(name) for name in sorted(work.counts.of[region].trips.unbound)]
    if region.loops and not _moves_an_address(work, region):
        yield from ((name, policy["nominal_repeats"]) for name in names)
        names = []
    elif len(names) == 1 and (length := _declared_length(region)):
        yield names[0], length
    sizes, test = policy["nominal_sizes"], region.source and region.source.condition
    for name in names:
        degree, factor = _growth(test, name) if test else (1, 1)
        around = around + ([(name, factor)] * degree or [(name, 1)])
    size = sizes[min(len(around), len(sizes)) - 1]
    yield from ((name, max(size // factor, sizes[-1])) for name, factor in around)
    for loop in region.loops:
        yield from _suitable_sizes(work, loop, around)


def _growth(node: Node, name: str) -> tuple[int, int]:
    """The degree and factor of its leading term. A size that suits `n` would make `n * n` overflow."""
    parts = [_growth(each, name) for each in children(node)]
    match node, parts:
        case e.Name(variable=variable), _:
            return int(variable.name == name), 1
        case e.Constant(value=int(value)), _:
            return 0, max(abs(value), 1)
        case e.Binary(operator="mul"), [(degree, factor), (other_degree, other_factor)]:
            return degree + other_degree, factor * other_factor
        case e.Binary(operator="shl"), [(degree, factor), (0, shift)]:
            return degree, factor << min(shift, 64)
    return max(parts, default=(0, 1))


def _moves_an_address(work: Workload, region: Region) -> bool:
    level = work.of[region].level
    return level is not None and any(reference.stride(level) != 0 for reference in work.references)


def _declared_length(region: Region) -> int | None:
    """Of the shortest array that the loop's counter indexes."""
    counters = {phi.variable for phi in region.phis}
    lengths = [
        node.base.type.length
        for node in (walk(region.source) if region.source else ())
        if isinstance(node, e.Index) and isinstance(node.base.type, Array) and node.base.type.length
        if isinstance(index := unconverted(node.index), e.Name) and index.variable in counters
    ]
    return min(lengths, default=None)

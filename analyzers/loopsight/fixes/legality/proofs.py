"""Dependence proofs for a loop, over every kernel, call and instantiation that runs it."""

import math
from collections.abc import Collection

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.liveness import declared_in
from loopsight.dataflow.graph import Access, Memory, Op, Region
from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site
from loopsight.ir.expressions import Binary, Convert
from loopsight.ir.statements import Loop
from loopsight.ir.types import BOOL
from loopsight.ir.walk import walk
from loopsight.source.positions import NO_SPAN, Span

STREAMING: tuple[Op, ...] = ("read", "write", "print")
"""Effects that neither touch memory nor order it."""


def builds_of(site: Site, loop: Loop) -> list[tuple[KernelFacts, Region]]:
    """One for each time that the loop is built. Nothing is unrolled, so distances are the source's."""
    sources, found = {copy.source for copy in site.copies(loop)}, []
    for estimate in site.analysis.estimate.kernels:
        if any(each.source in sources for each in estimate.loops):
            if not estimate.kernel.complete:
                raise Refuse(f"part of `{estimate.kernel.name}` could not be read")
            facts = estimate.facts.rolled(site.checkpoint)
            found += [(facts, each) for each in facts.graph.top.regions() if each.source in sources]
    return found


def require_plain_accesses(site: Site, region: Region, why: str, *, also: Collection[Op] = ()) -> None:
    """Refuses unless all that the loop does is to load and store where the graph can follow it."""
    nodes = list(walk(region.source, into_calls=True)) if region.source else []
    # The graph does not know the result of a test of pointers either, but that touches nothing.
    tests = {node.span for node in nodes if isinstance(node, Binary | Convert) and node.type == BOOL}
    for effect in region.effects():
        if effect.op in ("opaque", "undefined-store") or (
            effect.op == "undefined" and effect.span not in tests
        ):
            raise Refuse(f"line {site.line(effect.span)} may touch any memory")
        if effect.op not in ("load", "store", "undefined", *also):
            raise Refuse(f"line {site.line(effect.span)} {why}")


def least_distances(site: Site, loop: Loop) -> dict[Span, float]:
    """How close two iterations that meet may be, for each memory of the loop, by where it is declared."""
    distances: dict[Span, float] = {}
    for facts, region in builds_of(site, loop):
        for access in (each for each in region.effects() if isinstance(each, Access)):
            distances.setdefault(declared_at(access.memory), math.inf)
        for dependence in facts.dependences(region):
            for access in (dependence.earlier, dependence.later):
                for span in map(declared_at, (access.memory, *access.others)):
                    distances[span] = min(distances.get(span, math.inf), dependence.distance)
        # An array that is in registers here may be in RAM for another size or release.
        for use in facts.graph.dynamic_registers:
            is_outer = use.variable not in declared_in(region.source or loop)
            if is_outer and region.source and facts.code.may_change(use.variable, region.source):
                distances[use.variable.span] = 1
    return distances


def declared_at(memory: Memory) -> Span:
    return memory.variable.span if memory.variable else NO_SPAN

"""Dependence proofs for a loop, over every kernel, call and instantiation that runs it."""

import math
from collections.abc import Collection

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.liveness import declared_in
from loopsight.dataflow.graph import Access, Memory, Op, Region
from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site
from loopsight.ir.expressions import Expression, Name
from loopsight.ir.statements import Loop
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.source.positions import NO_SPAN, Span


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
    for effect in region.effects():
        memories = (effect.memory, *effect.others) if isinstance(effect, Access) else ()
        if effect.op in ("opaque", "undefined", "undefined-store"):
            raise Refuse(f"line {site.line(effect.span)} may touch any memory")
        if effect.op not in ("load", "store", *also) or any(each.volatile for each in memories):
            raise Refuse(f"line {site.line(effect.span)} {why}")
    for node in walk(region.source, into_calls=True) if region.source else ():
        is_pointer = isinstance(node, Expression) and isinstance(node.type, Pointer) and node.type.volatile
        if is_pointer or (isinstance(node, Name) and node.variable.volatile):
            raise Refuse(f"line {site.line(node.span)} uses a volatile value")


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

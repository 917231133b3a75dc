"""The loops that a `loop_fuse` directive merges into the loop before them."""

from __future__ import annotations

from itertools import pairwise, product

from loopsight.analyses.footprints import comparable, footprints_in, may_conflict
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Exit, Region
from loopsight.ir.declarations import find_directive


def fused_loops(facts: KernelFacts) -> dict[Region, Region]:
    """Each fused loop, with the first loop of its group."""
    heads: dict[Region, Region] = {}
    for stretch in facts.graph.directed:
        directive = stretch.directive
        if not directive.name.startswith("loop_fuse"):
            continue
        for outer in stretch.region.regions():
            if outer.depth - stretch.region.depth >= (directive.number or 1):
                continue
            for first, second in pairwise(outer.body):
                if not (isinstance(first, Region) and isinstance(second, Region)):
                    continue
                asked = all(
                    loop.iteration.id in stretch.ids and _may_fuse(loop, facts) for loop in (first, second)
                )
                if asked and (directive.name.endswith("independent") or _keeps_order(first, second, facts)):
                    heads[second] = heads.get(first, first)
    return heads


def _may_fuse(loop: Region, facts: KernelFacts) -> bool:
    trips = facts.evolution.trips(loop)
    return bool(
        trips and trips.exact and loop.source and not find_directive(loop.source.directives, "nofusion")
    )


def _keeps_order(first: Region, second: Region, facts: KernelFacts) -> bool:
    """Whether no iteration of `second` needs a later one of `first`."""
    results = (arg for region in second.regions() for node in region.nodes for arg in node.args)
    if any(isinstance(arg, Exit) and arg.loop is first for arg in results):
        return False
    overtaking = [Polynomial.of(first.iteration) - Polynomial.of(second.iteration) - 1]
    pairs = product(footprints_in(facts.evolution, first), footprints_in(facts.evolution, second))
    return all(
        comparable(a, b) and not facts.prover.may_overlap(a.access, b.access, overtaking)
        for a, b in pairs
        if may_conflict(a, b)
    )

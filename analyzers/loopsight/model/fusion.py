"""The loops that a `loop_fuse` directive merges into the loop before them."""

from __future__ import annotations

from itertools import pairwise, product

from loopsight.analyses.footprints import Footprint, comparable, footprints_in, may_conflict
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Exit, Region
from loopsight.ir.declarations import find_directive


def fused_loops(evolution: ScalarEvolution) -> dict[Region, Region]:
    """Each fused loop, with the first loop of its group."""
    heads: dict[Region, Region] = {}
    for stretch in evolution.graph.directed:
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
                    loop.iteration.id in stretch.ids and _may_fuse(loop, evolution)
                    for loop in (first, second)
                )
                if asked and (
                    directive.name.endswith("independent") or _keeps_order(first, second, evolution)
                ):
                    heads[second] = heads.get(first, first)
    return heads


def _may_fuse(loop: Region, evolution: ScalarEvolution) -> bool:
    trips = evolution.trips(loop)
    return bool(
        trips and trips.exact and loop.source and not find_directive(loop.source.directives, "nofusion")
    )


def _keeps_order(first: Region, second: Region, evolution: ScalarEvolution) -> bool:
    """Whether no iteration of `second` needs a later one of `first`."""
    results = (arg for region in second.regions() for node in region.nodes for arg in node.args)
    if any(isinstance(arg, Exit) and arg.loop is first for arg in results):
        return False

    def trails(a: Footprint, b: Footprint) -> bool:
        lag = (a.address - b.address.substitute(second.iteration, Polynomial.of(first.iteration))).constant
        stride = a.address.split(first.iteration)[0].constant
        return comparable(a, b) and lag is not None and bool(stride) and lag * (stride or 0) >= 0

    pairs = product(footprints_in(evolution, first), footprints_in(evolution, second))
    return all(trails(a, b) for a, b in pairs if may_conflict(a, b))

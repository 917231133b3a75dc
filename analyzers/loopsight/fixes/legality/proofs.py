"""The facts on which a loop's rewrite must be proven."""

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.graph import Region
from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site
from loopsight.ir.statements import Loop


def builds_of(site: Site, loop: Loop) -> list[tuple[KernelFacts, Region]]:
    """One for each time that the loop is built. Nothing is unrolled, so distances are the source's."""
    sources, found = {copy.source for copy in site.copies(loop)}, []
    for estimate in site.analysis.estimate.kernels:
        if any(each.source in sources for each in estimate.loops):
            if not estimate.kernel.complete:
                raise Refuse(f"part of `{estimate.kernel.name}` could not be read")
            facts = estimate.facts.rolled(site.checkpoint)
            found += [(facts, each) for each in facts.graph.top.regions() if each.source in sources]
    effects = (effect for _, region in found for effect in region.effects())
    if opaque := next((each for each in effects if each.op in ("opaque", "undefined-store")), None):
        raise Refuse(f"line {site.line(opaque.span)} may touch any memory")
    return found

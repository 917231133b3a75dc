"""How addresses move, and which values differ between work-items."""

from __future__ import annotations

from typing import Literal

from loopsight.analyses.facts import Pattern
from loopsight.analyses.footprints import Footprint
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import reached, sources
from loopsight.dataflow.graph import Effect, Exit, Graph, Node, Phi, Region
from loopsight.ir.expressions import OWN_IDS

BUFFER_ALIGNMENT = 1024  # bytes; the vendor's runtime aligns every buffer to this


def spread(graph: Graph, seeds: set[Node]) -> set[Node]:
    """The seeds, and all that is computed from them."""
    steps = []
    for node in graph.nodes():
        steps += [(operand, node) for operand in node.args]
        if isinstance(node, Phi) and node.next:
            steps.append((node.next, node))
        elif isinstance(node, Exit):
            steps.append((node.loop.proceed, node))
    return reached(seeds, steps)


def per_work_item(graph: Graph, *, dimension: int | None = None) -> set[Node]:
    """The values that may differ between the work-items of a group, along one dimension or any."""
    ids = {n for n in graph.top.nodes if n.op in OWN_IDS and dimension in (None, n.value)}
    private = {e for e in graph.top.effects() if e.op in ("atomic", "read")} if ids else set()
    return spread(graph, ids | private)


def item_stride(address: Polynomial, varying: set[Node]) -> Polynomial | None:
    """The step between neighbouring work-items, if it is fixed."""
    stride = Polynomial.of(0)
    for symbol in address.symbols & varying:
        slope, _ = address.split(symbol)
        if symbol.op not in OWN_IDS or slope.symbols & varying:
            return None
        stride += slope
    return stride


def pattern_of(evolution: ScalarEvolution, footprint: Footprint, along_items: set[Node]) -> Pattern:
    """`along_items` holds what varies with the first dimension's id; it is empty in a single task."""
    address, region = footprint.address, footprint.access.region
    stride: Polynomial | None
    if address.symbols & along_items:
        moving = address.symbols & along_items
        stride = item_stride(address, along_items)
    else:
        moving = {symbol for symbol in address.symbols if region.source and symbol.region is region}
        slope, _ = address.split(region.iteration)
        stride = slope if moving <= {region.iteration} and region.iteration not in slope.symbols else None
    kind: Literal["invariant", "contiguous", "strided", "irregular", "random"]
    if stride is None:
        kind = "random" if _from_data(moving, region, along_items) else "irregular"
    else:
        kind = "invariant" if not stride else "contiguous" if stride.constant == footprint.size else "strided"
    alignment = min(address.alignment or BUFFER_ALIGNMENT, BUFFER_ALIGNMENT)
    return Pattern(kind, address, stride, alignment, _repeats(evolution, address, region))


def _from_data(moving: set[Node], region: Region, along_items: set[Node]) -> bool:
    """Whether a value read anew for each execution goes into the address. One that only steers does not."""
    seen: set[Node] = set()
    pending = list(moving)
    while pending:
        node = pending.pop()
        if node in seen or not (node in along_items or (region.source and region.holds(node.region))):
            continue
        if isinstance(node, Effect):
            return True
        seen.add(node)
        pending += node.args[1:] if node.op == "select" else node.args
        if isinstance(node, Phi) and node.next:
            pending.append(node.next)
    return False


def _repeats(evolution: ScalarEvolution, address: Polynomial, region: Region) -> bool:
    if evolution.graph.kernel.kind == "ndrange":
        inputs = {node.op for node in sources(address.symbols, evolution.graph.top)}
        if not (inputs & {"global_id", "load"} or {"group_id", "local_id"} <= inputs):
            return True
    moved_by = {symbol.region for symbol in address.symbols}
    while region.parent:
        if region not in moved_by and not any(
            s.op != "iteration" and region.holds(s.region) for s in address.symbols
        ):
            return True
        region = region.parent
    return False

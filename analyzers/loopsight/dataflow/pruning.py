"""Removes what no result depends on."""

from __future__ import annotations

from collections.abc import Collection

from loopsight.dataflow.graph import Access, Effect, Exit, Graph, Node, Phi, Region

_WITHOUT_EFFECT = {"load", "undefined"}


def prune(graph: Graph, overwritten: Collection[Access]) -> None:
    effects = [effect for effect in graph.top.effects() if effect not in overwritten]
    roots = [
        e for e in effects if e.op not in _WITHOUT_EFFECT or (isinstance(e, Access) and e.memory.volatile)
    ]
    while True:
        live, regions = _reach(roots)
        accesses = [e for e in effects if e in live and isinstance(e, Access)]
        read = {memory for a in accesses if a.op != "store" for memory in (a.memory, *a.others)}
        unread = {a for a in accesses if a.memory.space == "local" and a.memory not in read}
        if not unread or not graph.kernel.complete:
            break
        roots = [root for root in roots if root not in unread]
    for region in list(graph.top.regions()):
        region.body = [
            item for item in region.body if item in (live if isinstance(item, Effect) else regions)
        ]
        region.phis = [phi for phi in region.phis if phi in live]
    for node in sorted(live, key=lambda node: node.id):
        node.region.nodes.append(node)
    used = {memory for a in accesses for memory in (a.memory, *a.others)}
    graph.memories = [memory for memory in graph.memories if memory in used]
    graph.is_rolled = not graph.unrolled
    graph.unrolled = [u for u in graph.unrolled if (u.region or u.within) in regions or not u.within.source]
    graph.dynamic_registers = [use for use in graph.dynamic_registers if use.node in live]


def _reach(roots: list[Effect]) -> tuple[set[Node], set[Region]]:
    live: set[Node] = set()
    regions: set[Region] = set()
    pending: list[Node] = list(roots)
    while pending:
        node = pending.pop()
        if node in live:
            continue
        live.add(node)
        pending += node.args
        if isinstance(node, Phi) and node.next:
            pending.append(node.next)
        region: Region | None = node.loop if isinstance(node, Exit) else node.region
        while region and region not in regions:
            regions.add(region)
            pending += (region.guard, region.proceed)
            region = region.parent
    return live, regions

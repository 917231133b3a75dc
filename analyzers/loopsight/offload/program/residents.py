"""The arrays that stay on the device while a region runs: those that its kernels touch."""

from collections.abc import Container, Iterable

from loopsight.dataflow.graph import Access, Graph, Memory
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.source.positions import Span


def spans_in(kernels: Iterable[Loop]) -> set[Span]:
    """These tell a kernel's accesses, as the graph has some of its loads in front of its loop."""
    return {node.span for loop in kernels for node in walk(loop, into_calls=True)}


def touched_at(graph: Graph, spans: Container[Span]) -> list[Memory]:
    accesses = (each for each in graph.top.effects() if isinstance(each, Access) and each.span in spans)
    return [memory for each in accesses for memory in (each.memory, *each.others)]

"""The one way to ask about a kernel. Each answer is worked out when it is first wanted, and kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from loopsight.analyses.dependence import carried_dependences
from loopsight.analyses.facts import Dependence
from loopsight.analyses.prover import Prover
from loopsight.analyses.reductions import reduction_of
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.source_facts import SourceFacts
from loopsight.dataflow.build import BuildOptions, build_graph
from loopsight.dataflow.graph import Region
from loopsight.ir.design import Kernel
from loopsight.ir.expressions import AddressOf
from loopsight.ir.queries import origin
from loopsight.ir.statements import Function
from loopsight.ir.types import VOID
from loopsight.ir.walk import walk

# Of one loop's dependences, no more than these are put to the prover while the user types.
_MOST_PROOFS = 32


class KernelFacts:
    def __init__(self, kernel: Kernel, options: BuildOptions) -> None:
        self.graph, self._options = build_graph(kernel, options), options
        self._rolled: KernelFacts | None = None
        self.evolution = ScalarEvolution(self.graph)
        self.ranges = self.evolution.ranges
        self.prover = Prover(self.evolution)
        parameters = tuple(each.variable for each in kernel.parameters)
        self.code = SourceFacts(Function(kernel.name, kernel.span, parameters, VOID, kernel.body))
        if lengths := _row_lengths(kernel):
            self.prover.pitches = {
                n for n in self.graph.top.nodes if n.op == "argument" and n.value in lengths
            }
        self.reduction = cache(reduction_of)
        self._suspected = cache(lambda loop: carried_dependences(self.evolution, loop))
        self._distance, self._may_meet = cache(self.prover.least_distance), cache(self.prover.may_meet)

    def rolled(self, checkpoint: Callable[[], None] = lambda: None) -> KernelFacts:
        """Of the same kernel with nothing unrolled, and for any compute unit: iterations are the source's."""
        if self._rolled is None:
            options = replace(self._options, keep_loops=True, compute_id=None, checkpoint=checkpoint)
            self._rolled = KernelFacts(self.graph.kernel, options)
        return self._rolled

    def dependences(self, loop: Region) -> list[Dependence]:
        """All that the loop carries through memory and no test rules out, whatever a compiler would see."""
        tested = ((each, self._distance(each)) for each in self._suspected(loop))
        return [replace(each, distance=distance) for each, distance in tested if distance]

    def settled(self, assumed: Dependence) -> Dependence:
        """A dependence that the compiler assumes, as "disproved" if the loop has none through that memory."""
        memory = assumed.later.memory
        if assumed.certainty == "possible":
            own = [d for d in self._suspected(assumed.loop) if memory in (d.earlier.memory, d.later.memory)]
            if len(own) <= _MOST_PROOFS and not any(map(self._may_meet, own)):
                return replace(assumed, certainty="disproved")
        return assumed


def _row_lengths(kernel: Kernel) -> set[str]:
    """SYCL forbids a subscript to leave its row. A pointer into the accessor's memory may do so."""
    rows = {each.variable: each.row_lengths for each in kernel.parameters if each.row_lengths}
    nodes = walk(kernel.body, into_calls=True) if rows else ()
    pointed_into = {origin(node) for node in nodes if isinstance(node, AddressOf)}
    return {each.name for variable in rows.keys() - pointed_into for each in rows[variable]}

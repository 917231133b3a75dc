"""The operations that carry a value from one iteration to the next."""

from dataclasses import dataclass

from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Effect, Node, Phi
from loopsight.model.estimates import LoopEstimate, Recurrence

SUMS = frozenset({"add", "sub", "mad", "fma"})
_REDUCTIONS = (SUMS, {"mul"}, {"min", "fmin"}, {"max", "fmax"})


@dataclass(frozen=True, slots=True)
class Chain:
    phi: Phi
    nodes: tuple[Node, ...]
    """Those that lead from the carried value to its next value, in order."""

    @property
    def updates(self) -> list[Node]:
        """Without those that only choose between values."""
        return [node for node in self.nodes if node.op != "select"]

    @property
    def is_reduction(self) -> bool:
        """Whether one kind of operation adds independent terms to it, and only its last value is used."""
        own = {self.phi, *self.nodes}
        for node in self.nodes:
            carried = [operand in own for operand in node.args]
            scales = node.op in ("mad", "fma") and any(carried[:2])
            negates = node.op == "sub" and carried[1]
            if carried[0] if node.op == "select" else scales or negates or sum(carried) > 1:
                return False
        operations = {node.op for node in self.updates} - {"lanes"}
        return (
            bool(operations) and any(operations <= kind for kind in _REDUCTIONS) and not self._is_needed_early
        )

    @property
    def is_counter(self) -> bool:
        """Whether each iteration only moves it by a fixed step."""
        if len(self.nodes) != 1 or self.nodes[0].op not in ("add", "sub"):
            return False
        region = self.phi.region
        return all(n is self.phi or n.op == "constant" or n.region is not region for n in self.nodes[0].args)

    @property
    def _is_needed_early(self) -> bool:
        region = self.phi.region
        others = [phi.next for phi in region.phis if phi.next and phi is not self.phi]
        users = [region.proceed, *others, *(node for node in region.nodes if isinstance(node, Effect))]
        return self.phi in sources(users, region, earlier_iterations=False)


def chain_of(phi: Phi) -> Chain:
    upstream = sources([phi.next] if phi.next else [], phi.region, earlier_iterations=False)
    reached: dict[Node, None] = {phi: None}
    for node in sorted(upstream, key=lambda node: node.id):
        if any(operand in reached for operand in node.args):
            reached[node] = None
    return Chain(phi, tuple(reached)[1:])


def carrying(loop: LoopEstimate, recurrence: Recurrence) -> Chain | None:
    """None where the value comes round through a shift register, or the like."""
    phis = loop.region.phis if loop.region else []
    chains = (chain_of(phi) for phi in phis if phi.variable and phi.variable.span == recurrence.span)
    return next((chain for chain in chains if chain.nodes), None)

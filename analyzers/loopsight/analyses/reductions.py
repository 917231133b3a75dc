"""Recurrence classification: the chain that carries a value round a loop, and whether it is a reduction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from loopsight.analyses.ranges import unconverted
from loopsight.analyses.traversal import dependents, sources
from loopsight.dataflow.graph import Effect, Exit, Node, Phi
from loopsight.dataflow.operations import conjuncts
from loopsight.ir.answers import Unproven

Combiner = Literal["sum", "product", "minimum", "maximum", "and", "or", "xor"]
_COMBINERS: dict[str, Combiner] = {
    "add": "sum",
    "sub": "sum",
    "mul": "product",
    "fmin": "minimum",
    "fmax": "maximum",
    "and": "and",
    "or": "or",
    "xor": "xor",
}
_ORDERINGS = ("lt", "le", "gt", "ge")


@dataclass(frozen=True, slots=True)
class Reduction:
    """One kind of operation adds independent terms to the value, and only its last value is used."""

    phi: Phi
    combiner: Combiner

    @property
    def rounds(self) -> bool:
        """Whether another order of the terms may give another result."""
        return self.phi.type.kind == "float" and self.combiner in ("sum", "product")


@dataclass(frozen=True, slots=True)
class Chain:
    phi: Phi
    nodes: tuple[Node, ...]
    """Those that lead from the carried value to its next value, in order."""

    @property
    def updates(self) -> list[Node]:
        """Without those that only choose between values."""
        joins = () if self.phi.type.kind == "bool" else ("and", "or", "not")
        return [n for n in self.nodes if n.op != "select" and not (n.op in joins and n.type.kind == "bool")]

    @property
    def is_counter(self) -> bool:
        """Whether each iteration only moves it by a fixed step."""
        if len(self.nodes) != 1 or self.nodes[0].op not in ("add", "sub"):
            return False
        region = self.phi.region
        return all(n is self.phi or n.op == "constant" or n.region is not region for n in self.nodes[0].args)


def chain_of(phi: Phi) -> Chain:
    upstream = sources([phi.next] if phi.next else [], phi.region, earlier_iterations=False)
    reached: dict[Node, None] = {phi: None}
    for node in sorted(upstream, key=lambda node: node.id):
        if any(operand in reached for operand in node.args):
            reached[node] = None
    return Chain(phi, tuple(reached)[1:])


def reduction_of(phi: Phi) -> Reduction | Unproven:
    loop = phi.region
    tainted = dependents(phi, loop)
    users = [node for region in loop.regions() for node in (region.proceed, region.guard)]
    users += [other.next for other in loop.phis if other.next and other is not phi]
    after = (node for node in (loop.parent.nodes if loop.parent else ()) if isinstance(node, Exit))
    users += [node.args[0] for node in after if node.name != phi.name and node.args[0] is not phi.next]
    if not tainted.isdisjoint(users) or any(isinstance(node, Effect) for node in tainted):
        return Unproven(f"the loop needs the running value of `{phi.name}`", refuted=True)
    steps = {_step(node, tainted) for node in tainted - {phi}} - {"passes"}
    only = steps.pop() if len(steps) == 1 and phi.next in tainted else None
    if only is None or only == "passes" or any(_is_cut_short(node, phi, only) for node in tainted):
        return Unproven(f"`{phi.name}` is not updated by one associative operation alone")
    return Reduction(phi, only)


def _is_cut_short(node: Node, phi: Phi, combiner: Combiner) -> bool:
    """Whether an integer loses bits on its way, so that the order of the terms matters."""
    if phi.type.kind == "float" or node.op != "convert":
        return False
    if combiner in ("minimum", "maximum"):
        terms = unconverted(node).args[-2:] if unconverted(node) is not phi else ()
        return any(
            each.type.bits > node.type.bits and each.op != "constant" for each in map(unconverted, terms)
        )
    return node.type.bits < phi.type.bits


def _step(node: Node, tainted: set[Node]) -> Combiner | Literal["passes"] | None:
    uses = [operand in tainted for operand in node.args]
    if isinstance(node, Phi):
        return "passes" if uses[0] and node.next in tainted else None
    if node.op == "select" and uses[0]:
        return _extreme(node, tainted)
    if _tests(node, tainted):
        return "passes"  # The select that takes it is judged.
    if any(_tests(operand, tainted) for operand in node.args):
        return None
    if node.op == "convert":
        is_float = {each.type.kind == "float" for each in (node, *node.args)}
        return "passes" if len(is_float) == 1 and node.type.kind != "bool" else None
    if node.op in ("exit", "select", "lanes"):
        return "passes" if all(uses[-2:]) else None
    return _COMBINERS.get(node.op) if sum(uses) == 1 and (node.op != "sub" or uses[0]) else None


def _tests(condition: Node, tainted: set[Node]) -> list[Node]:
    """The comparisons with the running value, if a condition uses it in no other way."""
    own = [test for test in conjuncts(condition) if test in tainted]
    return own if all(test.op in _ORDERINGS for test in own) else []


def _extreme(select: Node, tainted: set[Node]) -> Combiner | None:
    """`x > m ? x : m`, in any of its spellings, and perhaps under further conditions."""
    condition, (then, otherwise) = select.args[0], map(unconverted, select.args[1:])
    match _tests(condition, tainted):
        case [test] if set(map(unconverted, test.args)) == {then, otherwise}:
            if test is condition or then not in tainted:
                is_greatest = (test.op in ("gt", "ge")) == (unconverted(test.args[0]) is then)
                return "maximum" if is_greatest else "minimum"
    return None

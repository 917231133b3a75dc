"""Whether a loop's iterations may run in any order, from the dependences that it carries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from loopsight.analyses.dependence import carried_dependences
from loopsight.analyses.facts import Dependence
from loopsight.analyses.ranges import unconverted
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import dependents
from loopsight.dataflow.graph import Access, ChannelCall, Effect, Node, Phi, Region
from loopsight.offload.results import Independence
from loopsight.source import figures
from loopsight.source.positions import SourceMap

Combiner = Literal["sum", "product", "minimum", "maximum", "and", "or", "xor"]
_COMBINERS: dict[str, Combiner] = {
    **dict.fromkeys(("add", "sub", "mad", "fma"), "sum"),
    **dict.fromkeys(("min", "fmin"), "minimum"),
    **dict.fromkeys(("max", "fmax"), "maximum"),
    "mul": "product",
    "and": "and",
    "or": "or",
    "xor": "xor",
}
_ORDERINGS = ("lt", "le", "gt", "ge")


class Reduction(NamedTuple):
    phi: Phi
    combiner: Combiner


class Chain(NamedTuple):
    """`first` waits for `last` of the iteration `distance` before."""

    first: Node
    last: Node
    distance: int


@dataclass(frozen=True, slots=True)
class Order:
    independence: Independence
    why: str
    reductions: tuple[Reduction, ...] = ()
    chains: tuple[Chain, ...] = ()

    @property
    def is_parallel(self) -> bool:
        return self.independence in ("independent", "reduction", "conditional")


def order_of(loop: Region, evolution: ScalarEvolution, texts: SourceMap) -> Order:
    carried = {phi: _combiner(phi) for phi in loop.phis if not evolution.is_counter(phi)}
    reductions = tuple(Reduction(phi, combiner) for phi, combiner in carried.items() if combiner)
    dependences = [each for each in carried_dependences(evolution, loop) if not _is_vouched_for(each)]
    chains = tuple(Chain(phi, phi.next, 1) for phi in carried if phi.next) + tuple(
        Chain(each.later, each.earlier, each.distance)
        for each in dependences
        if each.certainty == "proven" and each.later.op == "load"
    )
    for independence, why in _obstacles(loop, carried, dependences, evolution, texts):
        return Order(independence, why, reductions, chains)
    if reductions:
        names = figures.listing([f"the {each.combiner} in `{each.phi.name}`" for each in reductions])
        return Order("reduction", f"iterations are independent but for {names}", reductions, chains)
    return Order("independent", "iterations are independent")


def host_only(region: Region, texts: SourceMap) -> str | None:
    """What keeps this code off any accelerator."""
    for effect in region.effects():
        line = texts.locate(effect.span).line
        if effect.op == "print":
            return f"it prints at line {line}"
        if effect.op == "opaque":
            return f"it uses `{effect.name}` at line {line}, whose effects are unknown"
    return None


def _is_vouched_for(dependence: Dependence) -> bool:
    """The user's word settles what the analysis cannot, but not what it proves."""
    ivdep = dependence.ivdep
    return ivdep is not None and not ivdep.number and dependence.certainty != "proven"


def _obstacles(
    loop: Region,
    carried: dict[Phi, Combiner | None],
    dependences: list[Dependence],
    evolution: ScalarEvolution,
    texts: SourceMap,
) -> Iterator[tuple[Independence, str]]:
    """The surest first."""
    if reason := host_only(loop, texts):
        yield "unknown", reason
    for phi in (phi for phi, combiner in carried.items() if not combiner):
        yield "dependent", f"each iteration depends on `{phi.name}` from the one before"
    for call in (effect for effect in loop.effects() if isinstance(effect, ChannelCall)):
        yield "dependent", f"iterations depend on the order of channel `{call.channel.name}`"
    ranked = sorted(dependences, key=lambda each: (each.later.op != "load", each.distance))
    for each in ranked:
        addresses = (evolution.address(access) for access in (each.earlier, each.later))
        stays = not any(
            symbol.region is loop or symbol.op == "part" for at in addresses for symbol in at.symbols
        )
        if each.certainty == "proven" or stays:
            later, earlier = _quoted(each.later, texts), _quoted(each.earlier, texts)
            yield (
                "dependent",
                f"{later} depends on {earlier}, {figures.count(each.distance, 'iteration')} before",
            )
    if not ((trips := evolution.trips(loop)) and trips.exact):
        yield "dependent", "whether it goes on depends on what each iteration finds"
    for each in ranked:
        yield (
            "unknown",
            (
                f"{_quoted(each.later, texts)} may depend on {_quoted(each.earlier, texts)};"
                " if it cannot, say so with `#pragma ivdep`"
            ),
        )


def _quoted(access: Access, texts: SourceMap) -> str:
    where = texts.locate(access.span)
    text = " ".join(texts.texts[where.path][where.start : where.end].split())
    return f"the {'read' if access.op == 'load' else 'write'} of `{text}` at line {where.line}"


def _combiner(phi: Phi) -> Combiner | None:
    """The one operation through which a value gathers the iterations' terms, if nothing else sees it."""
    loop = phi.region
    tainted = dependents(phi, loop)
    controls = [node for region in loop.regions() for node in (region.proceed, region.guard)]
    others = [other.next for other in loop.phis if other is not phi]
    if phi.next not in tainted or not tainted.isdisjoint([*controls, *others]):
        return None
    steps = {_step(node, tainted) for node in tainted - {phi}} - {"passes"}
    only = steps.pop() if len(steps) == 1 else None
    return None if only == "passes" or any(_is_cut_short(node, phi, only) for node in tainted) else only


def _is_cut_short(node: Node, phi: Phi, combiner: str | None) -> bool:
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
    if isinstance(node, Effect):
        return None
    if isinstance(node, Phi):
        return "passes" if uses[0] and node.next in tainted else None
    if node.op == "select" and uses[0]:
        return _extreme(node)
    if node.op == "convert":
        is_float = {each.type.kind == "float" for each in (node, *node.args)}
        return "passes" if len(is_float) == 1 and node.type.kind != "bool" else None
    if node.op in ("exit", "select"):
        return "passes" if all(uses[-2:]) else None
    if node.op in _ORDERINGS:
        return "passes"  # The select that takes it is judged.
    only_place = {"sub": 0, "mad": 2, "fma": 2}.get(node.op)
    if sum(uses) != 1 or (only_place is not None and not uses[only_place]):
        return None
    return (
        None
        if any(each.op in _ORDERINGS and each in tainted for each in node.args)
        else _COMBINERS.get(node.op)
    )


def _extreme(select: Node) -> Combiner | None:
    """`x > m ? x : m`, in any of its spellings."""
    test, then, otherwise = map(unconverted, select.args)
    if test.op not in _ORDERINGS or set(map(unconverted, test.args)) != {then, otherwise}:
        return None
    return "maximum" if (test.op in ("gt", "ge")) == (unconverted(test.args[0]) is then) else "minimum"

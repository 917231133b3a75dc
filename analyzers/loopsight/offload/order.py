"""Whether a loop's iterations may run in any order, from the dependences that it carries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from loopsight.analyses.facts import Dependence
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.reductions import Combiner, Reduction
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access, ChannelCall, Node, Phi, Region
from loopsight.ir.answers import Unproven
from loopsight.ir.declarations import Variable
from loopsight.offload.program.openmp import promise_of
from loopsight.offload.results import Independence
from loopsight.source import figures
from loopsight.source.positions import NO_SPAN, SourceMap

OPENMP = "omp parallel for"


class CarriedChain(NamedTuple):
    """`first` waits for `last` of the iteration `distance` before."""

    first: Node
    last: Node
    distance: int


@dataclass(frozen=True, slots=True)
class Order:
    independence: Independence
    why: str
    reductions: tuple[Reduction, ...] = ()
    chains: tuple[CarriedChain, ...] = ()

    @property
    def is_parallel(self) -> bool:
        return self.independence in ("independent", "reduction", "conditional")


def order_of(loop: Region, facts: KernelFacts, texts: SourceMap, dependences: list[Dependence]) -> Order:
    promise = promise_of(loop.source, texts) if loop.source else None
    promised = promise.reductions if promise else {}
    carried = {
        phi: _reduction(phi, facts, promised) for phi in loop.phis if not facts.evolution.is_counter(phi)
    }
    reductions = tuple(filter(None, carried.values()))
    chains = tuple(CarriedChain(phi, phi.next, 1) for phi in carried if phi.next) + tuple(
        CarriedChain(each.later, each.earlier, each.distance)
        for each in dependences
        if each.certainty == "proven" and each.later.op == "load"
    )
    for independence, why in _obstacles(loop, carried, dependences, facts.evolution, texts):
        races = f", although it is an `{OPENMP}`" if promise and independence == "dependent" else ""
        return Order(independence, why + races, reductions, chains)
    needs_word = promise and (
        facts.dependences(loop) or not all(facts.reduction(each.phi) for each in reductions)
    )
    word = f", by the word of its `{OPENMP}`" if needs_word else ""
    if reductions:
        names = figures.listing([f"the {each.combiner} in `{each.phi.name}`" for each in reductions])
        return Order("reduction", f"iterations are independent but for {names}{word}", reductions, chains)
    return Order("independent", f"iterations are independent{word}")


def _reduction(phi: Phi, facts: KernelFacts, promised: Mapping[Variable, Combiner]) -> Reduction | None:
    """A `reduction` clause settles how the terms combine, but not that the loop has no use for the total."""
    found = facts.reduction(phi)
    if isinstance(found, Unproven) and not found.refuted and phi.variable and phi.variable in promised:
        return Reduction(phi, promised[phi.variable])
    return found or None


def voucher_of(loop: Region) -> str:
    """The user's word for the loop's `ivdep`."""
    is_openmp = any(each.name == "ivdep" and each.span == NO_SPAN for each, _ in loop.ivdeps)
    return OPENMP if is_openmp else "ivdep"


def unsettled(loop: Region, facts: KernelFacts) -> list[Dependence]:
    return [each for each in facts.dependences(loop) if not _is_vouched_for(each)]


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
    carried: dict[Phi, Reduction | None],
    dependences: list[Dependence],
    evolution: ScalarEvolution,
    texts: SourceMap,
) -> Iterator[tuple[Independence, str]]:
    """The surest first."""
    if reason := host_only(loop, texts):
        yield "unknown", reason
    for phi in (phi for phi, reduction in carried.items() if not reduction):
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

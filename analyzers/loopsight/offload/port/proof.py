"""The loop with none of the host's values built in: what is proven of it holds however it is reached."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from loopsight.analyses.conditions import Conditions
from loopsight.analyses.facts import Dependence
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.liveness import is_read_first
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.reductions import Combiner
from loopsight.dataflow.build import BuildOptions
from loopsight.dataflow.graph import Access, Region
from loopsight.ir import statements as s
from loopsight.ir.answers import Answer, Unproven
from loopsight.ir.queries import sole_statement
from loopsight.offload.order import OPENMP, host_only, order_of, unsettled, voucher_of
from loopsight.offload.port.premises import Premises
from loopsight.offload.port.source import CannotPort, NoSuchForm
from loopsight.offload.program.outline import outline
from loopsight.offload.program.sites import LoopVisit
from loopsight.source.positions import Span


class GeneralLoop:
    def __init__(self, site: LoopVisit, present: Mapping[str, int]) -> None:
        self.outlined, self._sources = outline(site, "none"), site.program.sources
        self._checkpoint = site.program.checkpoint
        options = BuildOptions(keep_loops=True, checkpoint=self._checkpoint)
        self.facts = facts = KernelFacts(self.outlined.kernel, options)
        top = facts.graph.top
        self.regions = [each for each in top.loops if each.source is self.outlined.loop]
        """Those of the perfectly nested loops."""
        while self.regions and (outer := self.regions[-1]).source and len(outer.loops) == 1:
            if outer.loops[0].source is not sole_statement(outer.source.body):
                break
            self.regions.append(outer.loops[0])
        facts.prover.pitches = {
            n for n in top.nodes if n.op == "argument" and n.value in self.outlined.pitches
        }
        self.premises = Premises(facts, {**present, **self.outlined.constants})
        self.vouchers: dict[str, None] = {}
        """The user's directives that stand in for a proof."""
        if any(is_read_first(each, site.loop) for each in self.outlined.private):
            self.vouchers["private"] = None

    def require_kernel(self) -> None:
        if reason := host_only(self.facts.graph.top, self._sources):
            raise NoSuchForm(reason)
        if not self.regions:
            raise CannotPort("it does not loop, or has no effect")

    @property
    def combiners(self) -> dict[str, Combiner]:
        reductions = order_of(self.regions[0], self.facts, self._sources, []).reductions
        return {each.phi.name or "": each.combiner for each in reductions}

    def demand_entry(self, within: Region) -> None:
        """Makes it a premise that these loops run, as a restructured kernel takes their data to exist."""
        for region in within.regions():
            trips = self.facts.evolution.trips(region) if region.source else None
            if trips and trips.is_positive and trips.distance.symbols:
                self.premises.demand(trips.distance - 1)

    def promised_loops(self) -> set[Span]:
        """Those that may carry a dependence, but for OpenMP's promise that they do not."""
        found = {
            region.source.span
            for region in self.facts.graph.top.regions()
            if region.source and voucher_of(region) == OPENMP and self.facts.dependences(region)
            if not unsettled(region, self.facts) and not self.outlined.has_private_memory
        }
        self.vouchers |= dict.fromkeys([OPENMP] * bool(found))
        return found

    def accesses(self, name: str) -> list[Access]:
        every = [each for each in self.facts.graph.top.effects() if isinstance(each, Access)]
        return [
            each
            for each in every
            if any(memory.name == name and memory.space == "global" for memory in (each.memory, *each.others))
        ]

    def has_range(self, loop: s.Loop) -> Answer:
        """Whether its iterations can be counted before the nest starts."""
        code = self.facts.code
        if isinstance(count := code.counted(loop), Unproven):
            return count
        for part in filter(None, (count.first, count.bound)):
            if not (answer := code.is_invariant(part, self.outlined.loop)):
                return answer
        return code.terminates(count)

    def is_parallel(self, region: Region) -> Answer:
        order = order_of(region, self.facts, self._sources, [])
        if not order.is_parallel:
            return Unproven(order.why)
        before, dependences = list(self.premises.used), unsettled(region, self.facts)
        if left := next((each for each in dependences if not self._rule_out(each)), None):
            self.premises.used = before
            return Unproven(f"for other values, {order_of(region, self.facts, self._sources, [left]).why}")
        if dependences != self.facts.dependences(region):
            self.vouchers[voucher_of(region)] = None
        if not all(self.facts.reduction(each.phi) for each in order.reductions):
            self.vouchers["reduction"] = None
        return True

    def _rule_out(self, dependence: Dependence) -> bool:
        ends = [Conditions(self.facts.evolution, each) for each in (dependence.earlier, dependence.later)]

        def is_apart(given: Sequence[Polynomial]) -> bool:
            self._checkpoint()
            return not self.facts.prover.may_meet(dependence, given=given)

        return self.premises.prove(
            is_apart,
            [value for each in ends for value in (each.address, *each.facts)],
        )

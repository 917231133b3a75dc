"""Regions: host code whose parallel nests are kernels, with their arrays left on the device between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from loopsight.dataflow.graph import Access, Effect
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.queries import is_pure, pointed_from
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.offload.models.terms import in_turn
from loopsight.offload.nests import Nest, sequence_at
from loopsight.offload.options import Device, Option, launches, link_to, total_copies
from loopsight.offload.port.plans import Plan, RegionPlan
from loopsight.offload.program.residents import spans_in, touched_at
from loopsight.offload.program.swaps import swaps_in
from loopsight.offload.results import Copies, Term
from loopsight.offload.studies import Study
from loopsight.offload.workload import Workload
from loopsight.settings.schema import Settings


def as_region(study: Study, device: Device) -> Option | None:
    """With each kernel as it would best run alone. None if it has no kernels, or one cannot run there."""
    kernels = study.kernels
    best = (each.chosen.get(device.name, each.alone[device.name]) for each in kernels)
    options = [each for each in best if isinstance(each, Option)]
    if not kernels or len(options) < len(kernels):
        return None
    parts = [_Parts(nest, kernels) for nest in study.nests]
    results = sum(2 * len(each.nest.work.order.reductions) * launches(each.nests) for each in kernels)
    copies = total_copies([*(each.copies() for each in parts), Copies(results, 0)])
    taxes = link_to(device).taxes(sum(launches(each.nests) for each in kernels), copies)
    on_host = study.nest.work.share_outside([each.nest.work.graph.kernel.span for each in kernels])
    taxes.append(Term("dependency", "the host code between its kernels", study.host_seconds * on_host))
    together = replace(in_turn([each.kernels for each in options]), roofline=None)
    run = in_turn([together], taxes)
    floor = sum(each.least_seconds - each.run.overhead_seconds for each in options)
    plans = {
        kernel.nest.location.start: option.plan
        for kernel, option in zip(kernels, options, strict=True)
        if isinstance(option.plan, Plan)
    }
    last = study.inner[-1].nest.location.start if study.is_sequence else None
    plan = RegionPlan(plans, study.nest.present, last)
    return Option(together, run, floor + run.overhead_seconds, copies, plan, tuple(parts[0].resident))


class _Parts:
    """One size of a region, split into its kernels and its host code."""

    def __init__(self, nest: Nest, kernels: Sequence[Study]) -> None:
        self.nest, self.work = nest, nest.work
        spans = {each.nest.work.graph.kernel.span for each in kernels}
        loops = (each for each in self.work.graph.top.regions() if each.source and each.source.span in spans)
        self.kernels = [each for each in loops if each.source is not (nest.outlined and nest.outlined.loop)]
        self.spans = spans_in(each.source for each in self.kernels if each.source)
        memories = touched_at(self.work.graph, self.spans)
        self.resident = list(dict.fromkeys(each.name for each in memories if each.space == "global"))

    def copies(self) -> Copies:
        """Once each way, and again whenever host code uses an array: a buffer moves as a whole."""
        work, sizes = self.work, self.work.array_spans
        exchanges = swaps_in(self.nest.outlined.site) if self.nest.outlined else ()
        swaps = {node.span for swap in exchanges for each in swap.statements for node in walk(each)}
        visits: dict[tuple[str, bool], float] = defaultdict(float)
        for effect in (each for each in work.graph.top.effects() if each.span not in self.spans | swaps):
            for name in set(self._arrays_of(effect)) & {*self.resident}:
                for writes in {False, effect.op != "load"}:
                    visits[name, writes] = max(visits[name, writes], self._visits(effect))
        moved = sum(
            count * sizes.get(name, max(sizes.values(), default=0)) for (name, _), count in visits.items()
        )
        between = Copies(sum(visits.values()) * work.executions, moved * work.executions)
        return total_copies([work.copies(self.resident), between])

    def _visits(self, effect: Effect) -> float:
        """A host loop without kernels fetches its arrays once for all its iterations."""
        counts, region = self.work.counts, effect.region
        visits = counts.of[region].iterations * counts.chance(effect.guard, region)
        while region.parent and not any(region.holds(each) for each in self.kernels):
            visits, region = min(visits, counts.of[region].starts), region.parent
        return visits

    def _arrays_of(self, effect: Effect) -> Iterator[str]:
        if isinstance(effect, Access):
            yield from (each.name for each in (effect.memory, *effect.others))
        elif self.nest.outlined:
            nodes = walk(self.nest.outlined.site.loop, into_calls=True)
            calls = (each for each in nodes if isinstance(each, e.Opaque) and each.span == effect.span)
            pointers = (each for call in calls for each in call.operands if isinstance(each.type, Pointer))
            yield from (variable.name for variable in map(pointed_from, pointers) if variable)


def with_sequences(studies: Sequence[Study], settings: Settings) -> list[Study]:
    """Nests that follow one another and share arrays go under a study of their own."""
    runs: list[list[Study]] = []
    for study in studies:
        if runs and _continues(runs[-1], study):
            runs[-1].append(study)
        else:
            runs.append([study])
    return [_sequence(run, settings) if run[1:] else run[0] for run in runs]


def _continues(run: Sequence[Study], study: Study) -> bool:
    last, own = run[-1].nest.outlined, study.nest.outlined
    if not (last and own and all(_can_join(each) for each in (run[-1], study))):
        return False
    rest = last.site.following()
    between = rest[1 : rest.index(own.site.loop)] if own.site.loop in rest else None
    shares = any(_arrays(each.nest.work) & _arrays(study.nest.work) for each in run)
    return between is not None and shares and all(map(_is_plain_assignment, between))


def _can_join(study: Study) -> bool:
    return (study.is_parallel or bool(study.kernels)) and not study.nest.work.host_only


def _arrays(work: Workload) -> set[str]:
    return {each.array for each in work.references}


def _is_plain_assignment(statement: s.Statement) -> bool:
    match statement:
        case s.Evaluate(expression=e.Assign(target=target, value=value)):
            return is_pure(target) and is_pure(value) and not isinstance(target.type, Pointer)
    return False


def _sequence(members: list[Study], settings: Settings) -> Study:
    first, last = members[0], members[-1].nest.outlined
    assert last
    nest = sequence_at(first.nest, last.site.loop, settings)
    nest.work.executions = launches(first.nests)
    alone = dict.fromkeys(first.alone, "it is several nests")
    study = Study([nest], in_turn([each.host for each in members]), dict(alone), members, is_sequence=True)
    study.host_seconds = sum(each.host_seconds for each in members)
    return study

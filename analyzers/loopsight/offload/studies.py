"""A nest with all that is known of it, and the nests within it that might move instead."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

from loopsight.offload.generality import generalise
from loopsight.offload.machines import Cpu, Gpu
from loopsight.offload.models.cpu import run_on_cpu
from loopsight.offload.models.terms import in_turn
from loopsight.offload.nests import Nest, inner_nests, inner_sites_at_the_ends, with_reorderings
from loopsight.offload.options import Device, Option, as_one_kernel, launches
from loopsight.offload.program.sites import LoopVisit
from loopsight.offload.results import Candidate, MachineRun, Verdict
from loopsight.offload.workload import Workload
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap


@dataclass(eq=False)
class Study:
    nests: list[Nest]
    """One for each size at which the program runs it, the costliest first."""
    host: MachineRun
    alone: dict[str, Option | str]
    """By target: how it would run as one kernel, or why it cannot."""
    inner: list[Study] = field(default_factory=list)
    """The loops within that might be moved instead, or be the kernels of a region."""
    is_sequence: bool = False
    """Whether it only stands for `inner`, which follow one another."""
    measured: bool = False
    blocked: dict[str, Option | str] = field(default_factory=dict)
    """By target, where its roofline advises cache blocking: the result, or why there is none."""
    not_optimized: dict[str, str] = field(default_factory=dict)
    """By target: why the result of `optimize` could not be used."""
    chosen: dict[str, Option] = field(default_factory=dict)
    """What each verdict rests on."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.nest, self.host_seconds = self.nests[0], self.host.seconds

    def all(self) -> Iterator[Study]:
        yield self
        for inner in self.inner:
            yield from inner.all()

    @property
    def is_parallel(self) -> bool:
        return not self.is_sequence and self.nest.work.order.is_parallel

    @property
    def is_shown(self) -> bool:
        """A sequence is of interest only where it is the thing to move."""
        return not self.is_sequence or any(each.offload for each in self.verdicts.values())

    @property
    def kernels(self) -> list[Study]:
        """As a region: the outermost parallel nests within."""
        inner = () if self.is_parallel else self.inner
        return [kernel for each in inner for kernel in ([each] if each.is_parallel else each.kernels)]

    def measure(self, seconds: float) -> None:
        """Inner loops keep their shares."""
        scale = seconds / (self.host_seconds or 1)
        for each in self.all():
            each.host_seconds *= 1 if each.measured else scale
        self.host_seconds, self.measured = seconds, True

    def saving(self, target: str) -> float:
        verdict = self.verdicts[target]
        if verdict.offload and verdict.run:
            return self.host_seconds - verdict.run.seconds
        # A measurement may leave this one shorter than the loops within.
        share = min(1, self.host_seconds / (sum(inner.host_seconds for inner in self.inner) or 1))
        return share * sum(inner.saving(target) for inner in self.inner)

    def candidate(self) -> Candidate:
        nest, order = self.nest, self.nest.work.order
        best_first = sorted(
            self.verdicts.values(),
            key=lambda each: -(((each.offload or each.moves_with) and each.speedup) or 0),
        )
        return Candidate(
            location=nest.location,
            function=nest.work.graph.kernel.name,
            kind="sequence" if self.is_sequence else "loop" if nest.outlined else "kernel",
            independence="dependent" if self.is_sequence else order.independence,
            why="its arrays can stay on the device"
            if best_first[0].offload and best_first[0].kernels
            else order.why,
            executions=launches(self.nests),
            float_operations=sum(each.work.float_operations for each in self.nests),
            integer_operations=sum(each.work.integer_operations for each in self.nests),
            host=self.host,
            host_seconds=self.host_seconds,
            measured=self.measured,
            sized=nest.sized,
            verdicts=tuple(best_first),
            assumptions=tuple(nest.assumptions),
            assumed_sizes=tuple(nest.assumed_sizes.items()),
        )


@dataclass(frozen=True, slots=True)
class Surveyor:
    """Makes the studies, each with its plain estimates."""

    host: Cpu
    devices: Sequence[Device]
    settings: Settings
    sources: SourceMap
    checkpoint: Callable[[], None]

    def studies(
        self, nests: Sequence[Nest], samples: Sequence[LoopVisit] = (), outermost: Workload | None = None
    ) -> list[Study]:
        """One for each loop. `samples` are further ways to them, which only test their independence."""
        by_place: dict[object, list[Nest]] = defaultdict(list)
        for nest in nests:
            by_place[nest.location if nest.outlined else nest].append(nest)
        return [self._study(alike, samples, outermost) for alike in by_place.values()]

    def _study(self, alike: list[Nest], samples: Sequence[LoopVisit], outermost: Workload | None) -> Study:
        self.checkpoint()
        ways = [nest.outlined.site for nest in alike if nest.outlined]
        ways += [site for site in samples if site.loop is ways[0].loop]
        nests = _distinct(alike)
        generalise(nests[0], ways, self.settings, outermost)
        for nest in nests[1:]:
            nest.work.adopt_obstacle(nests[0].work)
        nests = with_reorderings(nests, self.settings)
        host = in_turn([run_on_cpu(nest.work, self.host) for nest in nests])
        study = Study(
            nests, host, {each.name: as_one_kernel(nests, each, self.sources) for each in self.devices}
        )
        if not study.is_parallel or self._has_few_items(study.nest.reordered or study.nest):
            ends = inner_sites_at_the_ends(study.nest)
            inner = self.studies(inner_nests(nests, self.settings), ends, outermost or study.nest.work)
            study.inner = [each for each in inner if each.inner or each.is_parallel]
            study.host_seconds = _host_seconds(study)
        return study

    def _has_few_items(self, nest: Nest) -> bool:
        items = prod(level.trips for level in nest.work.parallel)
        return any(
            isinstance(each, Gpu) and items < each.execution_units * each.simd_lanes for each in self.devices
        )


def _host_seconds(study: Study) -> float:
    """The loops within were timed at many sizes and with exact pointers, but each with all the cache."""
    rest = study.nest.work.share_outside([each.nest.work.graph.kernel.span for each in study.inner])
    by_parts = sum(each.host_seconds for each in study.inner) + rest * study.host.seconds
    return by_parts if study.host.bound in ("compute", "dependency") else max(by_parts, study.host.seconds)


def _distinct(nests: Sequence[Nest]) -> list[Nest]:
    """Those with the same trip counts become more runs of one. The one with most iterations comes first."""
    found: dict[tuple[float, ...], Nest] = {}
    for nest in nests:
        same = found.setdefault(tuple(loop.iterations for loop in nest.work.loops), nest)
        same.work.executions += 0 if same is nest else nest.work.executions
    return [found[counts] for counts in sorted(found, key=sum, reverse=True)]

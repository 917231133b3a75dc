"""The whole offload estimate for one file."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from loopsight.errors import RefusedInput
from loopsight.ir.design import Design
from loopsight.lowering.design import lower_design
from loopsight.offload.generality import generalise
from loopsight.offload.machines import Accelerator, Gpu, built_in, find_host, find_target
from loopsight.offload.models.cpu import run_on_cpu
from loopsight.offload.models.fpga import run_on_fpga
from loopsight.offload.models.gpu import run_on_gpu
from loopsight.offload.nests import (
    Nest,
    inner_nests,
    inner_sites_at_the_ends,
    kernel_workload,
    outermost_nests,
)
from loopsight.offload.program.sites import LoopVisit
from loopsight.offload.results import Candidate, MachineRun, OffloadReport, ProgramGain
from loopsight.offload.verdicts import Study, decide
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.files import FileReader, read_file
from loopsight.targets.target import make_target


@dataclass(frozen=True, slots=True)
class OffloadOptions:
    host: str = "i7-7500u"
    targets: tuple[str, ...] = ()
    """All the built-in ones if empty."""
    host_seconds: tuple[tuple[int | None, float], ...] = ()
    """Measured times by line; with no line, of the nest that takes longest."""
    program_seconds: float | None = None


def advise_offload(
    path: str,
    settings: Settings,
    read: FileReader = read_file,
    options: OffloadOptions | None = None,
    *,
    checkpoint: Callable[[], None] = lambda: None,
) -> OffloadReport:
    options = options or OffloadOptions()
    advisor = Advisor(path, settings, read, options, checkpoint)
    studies, sources = advisor.studies(), advisor.design.sources
    names = [target.name for target in advisor.targets]
    candidates = sorted((each.candidate() for study in studies for each in study.all()), key=_rank)
    programs = tuple(_program_gains(studies, names, options.program_seconds))
    return OffloadReport(
        path, advisor.host.name, tuple(candidates), programs, sources.texts, advisor.design.gaps
    )


class Advisor:
    def __init__(
        self,
        path: str,
        settings: Settings,
        read: FileReader,
        options: OffloadOptions,
        checkpoint: Callable[[], None],
    ) -> None:
        self.path, self.settings, self.options, self.checkpoint = path, settings, options, checkpoint
        self.host = find_host(options.host)
        self.targets = [find_target(name) for name in dict.fromkeys(options.targets or built_in("target"))]
        self.design: Design = lower_design([path], settings, read, checkpoint=checkpoint, host_functions=True)
        # A host loop would be ported to SYCL, and so be built with that compiler's defaults.
        dialect = "sycl" if self.design.dialect == "cpp" else self.design.dialect
        self.fpga_target = make_target(settings, dialect, self.design.compiler)

    def studies(self) -> list[Study]:
        kernels = [
            Nest(
                self.design.sources.locate(kernel.name_span),
                kernel_workload(kernel, self.design, self.settings, self.checkpoint),
            )
            for kernel in self.design.kernels
        ]
        loops = outermost_nests(self.design, self.path, self.settings, self.checkpoint)
        studies = [self._study(nest) for nest in (*self._merged(loops), *kernels)]
        for line, seconds in self.options.host_seconds:
            _measure(studies, line, seconds)
        for study in studies:
            decide(study, [target.name for target in self.targets])
        return studies

    def _study(self, nest: Nest) -> Study:
        self.checkpoint()
        runs = {target.name: self._run(nest, target) for target in self.targets}
        study = Study(nest, run_on_cpu(nest.work, self.host), runs)
        if not nest.work.order.is_parallel or _has_few_items(nest, self.targets):
            within = self._merged(inner_nests(nest, self.settings), inner_sites_at_the_ends(nest))
            inner = [self._study(each) for each in within]
            study.inner = [each for each in inner if each.inner or each.nest.work.order.is_parallel]
        return study

    def _run(self, nest: Nest, target: Accelerator) -> MachineRun | str:
        """Or why it cannot run there."""
        if nest.outlined and nest.work.host_only:
            return nest.work.host_only
        if isinstance(target, Gpu):
            return run_on_gpu(nest.work, target)
        run = run_on_fpga(nest, target, self.fpga_target, self.settings, self.design.sources)
        return run or "it does not fit the device"

    def _merged(self, nests: Sequence[Nest], samples: Sequence[LoopVisit] = ()) -> list[Nest]:
        """A loop that is reached in several ways counts as so many runs of the longest."""
        by_place = defaultdict(list)
        for nest in nests:
            by_place[nest.location].append(nest)
        found = []
        for alike in by_place.values():
            seconds = {nest: run_on_cpu(nest.work, self.host).seconds if alike[1:] else 1 for nest in alike}
            longest = max(alike, key=seconds.__getitem__)
            longest.work.executions *= sum(seconds.values()) / (seconds[longest] or 1) or 1
            ways = [nest.outlined.site for nest in alike if nest.outlined]
            ways += [site for site in samples if site.loop is ways[0].loop]
            generalise(longest, ways, self.settings)
            found.append(longest)
        return found


def _has_few_items(nest: Nest, targets: Sequence[Accelerator]) -> bool:
    items = math.prod(level.trips for level in nest.work.parallel)
    return any(isinstance(each, Gpu) and items < each.execution_units * each.simd_lanes for each in targets)


def _measure(studies: Sequence[Study], line: int | None, seconds: float) -> None:
    everything = [each for study in studies for each in study.all()]
    matches = [each for each in everything if line in (None, each.nest.location.line)]
    if not matches and line is not None:
        lines = figures.listing([str(at) for at in sorted({each.nest.location.line for each in everything})])
        raise RefusedInput(
            f"--host-seconds: no nest starts at line {line}" + (lines and f"; nests start at {lines}")
        )
    if matches:
        chosen = max(matches, key=lambda each: each.host_seconds)
        for outer in (each for each in everything if each is not chosen and chosen in each.all()):
            outer.host_seconds = max(seconds, outer.host_seconds + seconds - chosen.host_seconds)
        chosen.measure(seconds)


def _rank(candidate: Candidate) -> tuple[float, float]:
    best = candidate.verdicts[0]
    saved = candidate.host_seconds - best.run.seconds if best.offload and best.run else 0
    return -saved, -candidate.host_seconds


def _program_gains(
    studies: Sequence[Study], targets: Sequence[str], measured: float | None
) -> Iterator[ProgramGain]:
    """By Amdahl's law. Unless the whole was measured, the program is taken to be its loops."""
    loops = [study for study in studies if study.nest.outlined]
    total = max(measured or 0, sum(study.host_seconds for study in loops))
    for target in targets if loops else ():
        moved = [each for study in loops for each in study.all() if each.verdicts[target].offload]
        saved = sum(study.saving(target) for study in loops)
        yield ProgramGain(target, total, total - saved, len(moved))

"""The whole offload estimate for one file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from loopsight.errors import RefusedInput
from loopsight.fixes.draft import Refuse
from loopsight.ir.design import Design
from loopsight.lowering.design import lower_design
from loopsight.offload.blocked import blocked
from loopsight.offload.machines import Gpu, built_in, constants, find_host
from loopsight.offload.models.fpga import Board
from loopsight.offload.nests import Nest, kernel_workload, outermost_nests
from loopsight.offload.optimizing import optimized, worth_optimizing
from loopsight.offload.options import Option, find_device
from loopsight.offload.port.everywhere import for_this_build
from loopsight.offload.regions import with_sequences
from loopsight.offload.results import Candidate, OffloadReport, ProgramGain
from loopsight.offload.studies import Study, Surveyor
from loopsight.offload.verdicts import decide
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
    on_estimate: Callable[[], None] = lambda: None,
) -> OffloadReport:
    """`on_estimate` is called for each version that `optimize` tries."""
    options = options or OffloadOptions()
    advisor = Advisor(path, settings, read, options, checkpoint, on_estimate)
    studies, sources = advisor.studies(), advisor.design.sources
    names = [device.name for device in advisor.devices]
    shown = (each for study in studies for each in study.all() if each.is_shown)
    candidates = sorted((each.candidate() for each in shown), key=_rank)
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
        on_estimate: Callable[[], None],
    ) -> None:
        self.path, self.settings, self.options = path, settings, options
        self.checkpoint, self.on_estimate, self.host = checkpoint, on_estimate, find_host(options.host)
        self.design: Design = lower_design([path], settings, read, checkpoint=checkpoint, host_functions=True)
        # A host loop would be ported to SYCL, and so be built with that compiler's defaults.
        dialect = "sycl" if self.design.dialect == "cpp" else self.design.dialect
        target_of = partial(make_target, dialect=dialect, release=self.design.compiler)
        devices = (
            find_device(name, settings, target_of, is_asked_for=bool(options.targets))
            for name in options.targets or built_in("target")
        )
        self.devices = list({each.name: each for each in devices}.values())

    def studies(self, is_wanted: Callable[[Study], bool] = lambda _: True) -> list[Study]:
        """The outermost ones, with their verdicts. Unwanted ones only take their share of an FPGA."""
        design, settings = self.design, self.settings
        kernels = [
            Nest(
                design.sources.locate(each.name_span),
                kernel_workload(each, design, settings, self.checkpoint),
            )
            for each in design.kernels
        ]
        surveyor = Surveyor(self.host, self.devices, settings, design.sources, self.checkpoint)
        studies = surveyor.studies([*outermost_nests(design, self.path, settings, self.checkpoint), *kernels])
        for line, seconds in self.options.host_seconds:
            _measure(studies, line, seconds)
        studies = with_sequences(studies, settings)
        wanted = [study for study in studies if any(map(is_wanted, study.all()))]
        parts = [each for study in wanted for each in study.all()]
        for device in self.devices:
            if isinstance(device, Gpu):
                self._block(parts, device)
            else:
                self._optimize(worth_optimizing(studies, device, self._refusal), parts, device)
            for study in wanted:
                decide(study, device, self._refusal)
        return wanted

    def _refusal(self, study: Study, option: Option) -> str | None:
        try:
            for_this_build(self.design, study.nest.location, option.plan, self.checkpoint)
        except Refuse as refusal:
            return str(refusal)
        return None

    def _optimize(self, studies: Sequence[Study], wanted: Sequence[Study], board: Board) -> None:
        for study in (each for each in studies if each in wanted):
            try:
                best = optimized(study, self.design, board, len(studies), self.checkpoint, self.on_estimate)
                study.alone[board.name] = best
            except Refuse as refusal:
                study.not_optimized[board.name] = str(refusal)

    def _block(self, studies: Sequence[Study], gpu: Gpu) -> None:
        for study in studies:
            plain = study.alone[gpu.name]
            chart = plain.run.roofline if isinstance(plain, Option) else None
            is_long = study.host_seconds >= constants("policy")["least_seconds"] or not study.nest.outlined
            if chart and chart.tile and is_long and study.is_parallel:
                try:
                    study.blocked[gpu.name] = blocked(
                        study, chart.tile, self.design, gpu, self.settings, self.checkpoint
                    )
                except Refuse as refusal:
                    study.blocked[gpu.name] = str(refusal)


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
        verdicts = (each.verdicts[target] for study in loops for each in study.all())
        moved = sum(len(each.kernels) or 1 for each in verdicts if each.offload)
        saved = sum(study.saving(target) for study in loops)
        yield ProgramGain(target, total, total - saved, moved)

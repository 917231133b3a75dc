"""For one loop: the estimate, and the rewrites that move it to each target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from loopsight.fixes.draft import Refuse
from loopsight.fixes.fix import Edit
from loopsight.offload.advise import Advisor, OffloadOptions
from loopsight.offload.machines import Gpu
from loopsight.offload.port.everywhere import port
from loopsight.offload.port.rewrite import Plan
from loopsight.offload.port.source import CannotPort
from loopsight.offload.results import Candidate, Verdict
from loopsight.offload.verdicts import Study
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.files import FileReader, read_file


@dataclass(frozen=True, slots=True)
class Port:
    target: str
    title: str
    edits: tuple[Edit, ...]
    notes: tuple[str, ...]
    """What it assumes, and what the build must do."""


@dataclass(frozen=True, slots=True)
class LoopOffer:
    candidate: Candidate
    ports: tuple[Port, ...]
    """The best first."""
    refusal: str | None
    """Why there is none."""


def offload_at(
    path: str,
    line: int,
    settings: Settings,
    read: FileReader = read_file,
    options: OffloadOptions | None = None,
    *,
    checkpoint: Callable[[], None] = lambda: None,
) -> LoopOffer | None:
    """For the innermost nest of the report that holds this line."""
    advisor = Advisor(path, settings, read, options or OffloadOptions(), checkpoint)
    around = [
        each
        for study in advisor.studies()
        for each in study.all()
        if each.nest.outlined and (at := each.nest.location).path == path and at.line <= line <= at.end_line
    ]
    if not around:
        return None
    study = max(around, key=lambda each: (each.nest.location.line, each.host_seconds))
    candidate, ports, refusals = study.candidate(), [], []
    for verdict in candidate.verdicts:
        try:
            ports.append(_port(study, verdict, advisor))
        except Refuse as refusal:
            refusals.append(str(refusal))
    return LoopOffer(candidate, tuple(ports), None if ports else refusals[0])


def _port(study: Study, verdict: Verdict, advisor: Advisor) -> Port:
    if verdict.run is None or verdict.speedup is None:
        raise CannotPort(verdict.reason)
    parallel = any(isinstance(each, Gpu) and each.name == verdict.target for each in advisor.targets)
    nest, work = study.nest, study.nest.work
    assert nest.outlined
    if work.host_only or (parallel and not work.order.is_parallel):
        raise CannotPort(work.host_only or work.order.why)
    present = {name: int(known.number) for name, known in nest.outlined.values.items()}
    plan = Plan(len(work.parallel_loops) * parallel, verdict.run.unroll, present)
    written = port(advisor.design, nest.location, plan, advisor.settings, advisor.checkpoint)
    rounding = ["Floating-point results may round differently."] if work.float_operations else []
    build = f"Build the file with `icpx -fsycl{'' if parallel else ' -fintelfpga'}`"
    as_cpp = (
        ", as C++17: `malloc` then needs a cast, and `abs`, `sqrt` and the like keep their argument's type"
    )
    build += f"{as_cpp if advisor.path.endswith('.c') else ''}."
    ratio, way = (verdict.speedup, "faster") if verdict.speedup >= 1 else (1 / verdict.speedup, "slower")
    title = f"Offload to {verdict.target} as a SYCL kernel: about {figures.factor(ratio)} {way}"
    return Port(
        verdict.target,
        title + ("" if verdict.offload else " (not recommended)"),
        written.edits,
        (*written.notes, *rounding, build),
    )

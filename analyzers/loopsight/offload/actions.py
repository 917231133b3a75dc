"""For one loop: the estimate, and the rewrites that move it to each target."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

from loopsight.fixes.draft import Refuse
from loopsight.fixes.fix import Edit
from loopsight.offload.advise import Advisor, OffloadOptions
from loopsight.offload.blocked import blocked_kernel
from loopsight.offload.machines import Gpu
from loopsight.offload.options import Device, Option
from loopsight.offload.port.everywhere import port
from loopsight.offload.port.plans import Plan
from loopsight.offload.port.source import CannotPort
from loopsight.offload.results import Candidate
from loopsight.offload.studies import Study
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.files import FileReader, read_file

Rewrite = Literal["port", "block"]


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
    host: str


def offload_at(
    path: str,
    line: int,
    settings: Settings,
    read: FileReader = read_file,
    options: OffloadOptions | None = None,
    *,
    rewrites: Collection[Rewrite] = ("port", "block"),
    checkpoint: Callable[[], None] = lambda: None,
    on_estimate: Callable[[], None] = lambda: None,
) -> LoopOffer | None:
    """For the innermost nest of the report that holds this line, or for a sequence that starts there."""
    advisor = Advisor(path, settings, read, options or OffloadOptions(), checkpoint, on_estimate)

    def holds_line(study: Study) -> bool:
        at = advisor.design.sources.locate(study.nest.work.graph.kernel.span)
        last = at.line if study.is_sequence else at.end_line
        return (
            at.path == path and at.line <= line <= last and bool(study.nest.outlined or "block" in rewrites)
        )

    studies = (each for study in advisor.studies(holds_line) for each in study.all())
    if not (around := [each for each in studies if holds_line(each) and each.is_shown]):
        return None
    if "port" not in rewrites:
        around = [each for each in around if each.blocked] or around
    study = max(around, key=lambda each: (not each.nest.outlined, each.nest.location.line, each.host_seconds))
    candidate, ports, refusals = study.candidate(), list[Port](), []
    for rewrite, verdict in product(rewrites, candidate.verdicts):
        device = next(each for each in advisor.devices if each.name == verdict.target)
        try:
            ports += (_port if rewrite == "port" else _blocked)(study, device, advisor)
        except Refuse as refusal:
            refusals.append(str(refusal))
    why = None if ports else next(iter(refusals), "its roofline on a GPU does not call for it")
    return LoopOffer(candidate, tuple(dict.fromkeys(ports)), why, advisor.host.name)


def _port(study: Study, device: Device, advisor: Advisor) -> Iterator[Port]:
    verdict, option, order = study.verdicts[device.name], study.chosen.get(device.name), study.nest.work.order
    if option is None:
        raise CannotPort(verdict.reason)
    if isinstance(option.plan, Plan) and option.plan.dimensions and not order.is_parallel:
        raise CannotPort(order.why)
    if study.nest.outlined:
        yield _ported(study, option, device, advisor, is_recommended=verdict.offload)


def _blocked(study: Study, device: Device, advisor: Advisor) -> Iterator[Port]:
    option, plain = study.blocked.get(device.name), study.alone[device.name]
    if isinstance(option, str):
        raise CannotPort(option)
    if option and study.nest.outlined:
        yield _ported(study, option, device, advisor, is_recommended=study.verdicts[device.name].offload)
    elif option and isinstance(plain, Option) and (chart := plain.run.roofline) and chart.tile:
        draft = blocked_kernel(study.nest, chart.tile, advisor.design, advisor.settings, advisor.checkpoint)
        title = f"{draft.action}: {_ratio(plain.run.seconds / option.run.seconds)} on {device.name}"
        yield Port(device.name, title, draft.edits, (f"It assumes that {draft.assumption}.",))


def _ported(study: Study, option: Option, device: Device, advisor: Advisor, *, is_recommended: bool) -> Port:
    written = port(advisor.design, study.nest.location, option.plan, advisor.settings, advisor.checkpoint)
    is_gpu = isinstance(device, Gpu)
    rounding = ["Floating-point results may round differently."] if study.nest.work.float_operations else []
    build = f"Build the file with `icpx -fsycl{'' if is_gpu else ' -fintelfpga'}`"
    as_cpp = (
        ", as C++17: `malloc` then needs a cast, and `abs`, `sqrt` and the like keep their argument's type"
    )
    build += f"{as_cpp if advisor.path.endswith('.c') else ''}."
    if isinstance(option.plan, Plan):
        how = "cache-blocked " if is_gpu else "restructured "
        form = f"a {how if option.plan.restructured else ''}SYCL kernel"
    else:
        form = f"{figures.count(len(option.plan.kernels), 'SYCL kernel')} whose data stay there"
    title = f"Offload to {device.name} as {form}: {_ratio(study.host_seconds / option.run.seconds)}"
    title += "" if is_recommended else " (not recommended)"
    return Port(device.name, title, written.edits, (*written.notes, *rounding, build))


def _ratio(speedup: float) -> str:
    return f"about {figures.factor(max(speedup, 1 / speedup))} {'faster' if speedup >= 1 else 'slower'}"

"""The ways in which a nest or a region could run on a device, each with its time and its port."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from loopsight.offload.machines import Fpga, Gpu, find_target
from loopsight.offload.models.fpga import Board
from loopsight.offload.models.gpu import link_of, run_on_gpu
from loopsight.offload.models.terms import Link, in_turn
from loopsight.offload.nests import Nest
from loopsight.offload.port.plans import Plan, RegionPlan
from loopsight.offload.results import Copies, MachineRun
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap
from loopsight.targets.device import families
from loopsight.targets.target import Target

Device = Gpu | Board
_BUILT_IN_FPGA = "arria10"


@dataclass(frozen=True, slots=True)
class Option:
    kernels: MachineRun
    """Without launches and transfers."""
    run: MachineRun
    least_seconds: float
    """What no version of its kernels could beat, with the same launches and transfers."""
    copies: Copies
    plan: Plan | RegionPlan
    resident: tuple[str, ...] = ()
    """The arrays that stay on the device between a region's kernels."""

    def with_kernels(self, kernels: MachineRun, plan: Plan) -> Option:
        return replace(self, kernels=kernels, run=in_turn([kernels], self.run.terms[1:]), plan=plan)


def find_device(
    name: str, settings: Settings, target_of: Callable[[Settings], Target], *, is_asked_for: bool
) -> Device:
    """The built-in FPGA is that of the board, unless another family is asked for by name."""
    is_family = name.lower() in families()
    machine = find_target(_BUILT_IN_FPGA if is_family else name)
    if not isinstance(machine, Fpga):
        return machine
    if is_family and is_asked_for and target_of(settings).device.family.key != name.lower():
        settings = replace(settings, board=name.lower())
    target = target_of(settings)
    return Board(
        structs.replace(machine, name=target.device.family.key) if is_family else machine, target, settings
    )


def link_to(device: Device) -> Link:
    return link_of(device) if isinstance(device, Gpu) else device.link


def as_one_kernel(nests: Sequence[Nest], device: Device, sources: SourceMap) -> Option | str:
    """Or why it cannot run there. `nests` are the sizes at which one loop runs, the costliest first."""
    first = nests[0]
    if first.outlined and first.work.host_only:
        return first.work.host_only
    orders = [list(nests)]
    if len(reordered := [each.reordered for each in nests if each.reordered]) == len(nests):
        orders.insert(0, reordered)
    if isinstance(device, Gpu):
        return min(
            (_on_gpu(each, device) for each in reversed(orders)), key=lambda option: option.run.seconds
        )
    # `optimize` does most for a perfect nest of parallel loops.
    return _on_fpga(orders[0], device, sources) or "it does not fit the device"


def _on_gpu(nests: Sequence[Nest], gpu: Gpu) -> Option:
    kernels, first = in_turn([run_on_gpu(each.work, gpu) for each in nests]), nests[0]
    dimensions = len(first.work.parallel_loops)
    # A serial nest is ported as a range or not at all.
    plan = Plan(max(1, dimensions), 1, first.present, first.reordered_at * (dimensions > first.reordered_at))
    return _taxed(nests, gpu, kernels, kernels.seconds, plan)


def _on_fpga(nests: Sequence[Nest], board: Board, sources: SourceMap) -> Option | None:
    """The user's own kernel keeps its unrolling."""
    first = nests[0]
    factor = board.best_unrolling(first.work, sources) if first.outlined else 1
    runs, floor = [], 0.0
    for nest in nests:
        if (timing := board.unrolled(nest.work, factor, sources)) is None:
            return None
        runs.append(board.run(timing, nest.work, board.settings, sources))
        floor += min(runs[-1].seconds, timing.floor().nominal_seconds * nest.work.executions)
    return _taxed(nests, board, in_turn(runs), floor, Plan(0, factor, first.present, first.reordered_at))


def _taxed(nests: Sequence[Nest], device: Device, kernels: MachineRun, floor: float, plan: Plan) -> Option:
    copies = total_copies([each.work.copies() for each in nests])
    run = in_turn([kernels], link_to(device).taxes(launches(nests), copies))
    return Option(kernels, run, floor + run.overhead_seconds, copies, plan)


def launches(nests: Sequence[Nest]) -> float:
    return sum(each.work.executions for each in nests)


def total_copies(parts: Sequence[Copies]) -> Copies:
    return Copies(sum(each.number for each in parts), sum(each.bytes for each in parts))

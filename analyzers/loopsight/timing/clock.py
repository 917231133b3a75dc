"""The clock that a design is likely to reach. All its kernels share one."""

from collections.abc import Iterable

from loopsight.ir.declarations import directive_number
from loopsight.model.estimates import KernelEstimate
from loopsight.targets.resources import total
from loopsight.targets.target import Target
from loopsight.timing.results import Clock


def expected_clock(kernels: Iterable[KernelEstimate], target: Target, given: float | None) -> Clock:
    if given:
        return Clock(given, given, given, given=True)
    kernels = list(kernels)
    spread = target.device.clock
    aim = aimed_clock(kernels, target)
    mhz = min([aim, *(loop.clock_mhz for k in kernels for loop in k.loops if loop.clock_mhz)])
    full = min(1, total(kernel.area for kernel in kernels).scarcest(target.capacity)[1])
    high = spread.high_when_empty + full * (spread.high_when_full - spread.high_when_empty)
    usual = min(mhz, spread.usual_mhz * spread.high_when_empty)
    is_pumped = any(memory.double_pumped for kernel in kernels for memory in kernel.memories)
    most = min(spread.most_mhz, spread.double_pumped_mhz) if is_pumped else spread.most_mhz
    return Clock(mhz, round(usual * spread.low, -1) or mhz, max(mhz, min(round(mhz * high, -1), most)))


def aimed_clock(kernels: Iterable[KernelEstimate], target: Target) -> float:
    """What the scheduler aims for in the slowest kernel, as far as the device can follow."""
    aims = (directive_number(k.kernel.directives, "scheduler_target_fmax_mhz") for k in kernels)
    aim = min((max(1, own) if own else target.target_mhz for own in aims), default=target.target_mhz)
    return min(target.on_boards(aim), target.device.clock.most_mhz)

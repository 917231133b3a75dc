"""When area is worth a warning."""

from loopsight.model.estimates import KernelEstimate
from loopsight.model.resources import Area
from loopsight.rules.support.context import Context
from loopsight.rules.support.thresholds import DEVICE_SHARE, KERNEL_SHARE


def device_share(context: Context, area: Area) -> float:
    return area.scarcest(context.target.capacity)[1]


def matters(context: Context, kernel: KernelEstimate, area: Area) -> bool:
    """Whether avoidable area is a good part of the device, or of its kernel's logic."""
    return device_share(context, area) >= DEVICE_SHARE or area.alut >= KERNEL_SHARE * kernel.area.alut

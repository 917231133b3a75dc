"""When area is worth a warning."""

from loopsight.rules.context import Context
from loopsight.rules.thresholds import DESIGN_SHARE, DEVICE_SHARE, NEARLY_FULL, SCARCE_SHARE
from loopsight.targets.resources import Area


def device_share(context: Context, area: Area) -> float:
    return area.scarcest(context.target.capacity)[1]


def crowds_device(context: Context, area: Area) -> bool:
    """Whether it is a large part of the device, or a noticeable part of a resource that is running out."""
    return context.ask(_crowds_device, area)


def _crowds_device(context: Context, area: Area) -> bool:
    used = context.estimate.total.shares(context.target.capacity)
    return any(
        share >= (SCARCE_SHARE if used[resource] >= NEARLY_FULL else DEVICE_SHARE)
        for resource, share in area.shares(context.target.capacity).items()
    )


def matters(context: Context, area: Area) -> bool:
    """For area that a small edit wins back."""
    return crowds_device(context, area) or context.ask(_is_much_of_design, area.alut)


def _is_much_of_design(context: Context, aluts: float) -> bool:
    return aluts >= DESIGN_SHARE * context.ask(_aluts_of_kernels)


def _aluts_of_kernels(context: Context) -> float:
    return sum(kernel.area.alut for kernel in context.estimate.kernels)

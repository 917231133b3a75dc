"""Whether a design is over the device whatever the model's errors are."""

import math

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.memo import per_kernel
from loopsight.targets.device import Device
from loopsight.targets.resources import Area, total

# The model's range is what known designs spanned. A new one may lie outside it, but hardly by this much.
_BEYOND_RANGE = 1.25
_PRODUCTS = ("float_multiply", "float_multiply_add", "float_dot_term")


def surely_overflows(context: Context) -> bool:
    estimate, capacity = context.estimate, context.target.capacity
    if not context.is_complete:
        return False
    needed = estimate.board + total(
        _indispensable(kernel, context.target.device) * kernel.compute_units for kernel in estimate.kernels
    )
    chosen = total(_chosen_copies(kernel) * kernel.compute_units for kernel in estimate.kernels)
    low, built = estimate.low - estimate.board, estimate.total - estimate.board
    least = estimate.low - Area(ram=chosen.ram * low.ram / max(built.ram, 1))
    return needed.scarcest(capacity)[1] > 1 or least.scarcest(capacity)[1] > _BEYOND_RANGE


@per_kernel
def _indispensable(kernel: KernelEstimate, device: Device) -> Area:
    """The bits of its arrays, once, spread over RAM blocks and MLABs; and a DSP for each `float` product."""
    products = (item for item in kernel.items if item.hardware in _PRODUCTS)
    stored = 8 * sum(memory.bytes * memory.memory.weight for memory in kernel.memories)
    room = device.capacity.ram * math.prod(device.blocks.ram[0])
    room += device.capacity.mlab * math.prod(device.blocks.mlab)
    return Area(ram=device.capacity.ram * stored / room, dsp=sum(item.area.dsp for item in products))


def _chosen_copies(kernel: KernelEstimate) -> Area:
    """Replicates and private copies, of which the compiler may build fewer."""
    return total(memory.area * (1 - 1 / (memory.replicates * memory.copies)) for memory in kernel.memories)

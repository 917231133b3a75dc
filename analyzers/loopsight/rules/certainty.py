"""Whether a design is over the device whatever the model's errors are."""

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.targets.resources import Area, total

# The model's range is what known designs spanned. A new one may lie outside it, but hardly by this much.
_BEYOND_RANGE = 1.25
_M20K_BYTES = 2560
_MLAB_SHARE = 0.25
"""What the logic can hold besides, as a share of the RAM blocks' bits."""


def surely_overflows(context: Context) -> bool:
    estimate, capacity = context.estimate, context.target.capacity
    if not context.is_complete:
        return False
    needed = estimate.board + total(
        _indispensable(kernel) * kernel.compute_units for kernel in estimate.kernels
    )
    chosen = total(_chosen_copies(kernel) * kernel.compute_units for kernel in estimate.kernels)
    low, built = estimate.low - estimate.board, estimate.total - estimate.board
    least = estimate.low - Area(ram=chosen.ram * low.ram / max(built.ram, 1))
    return needed.scarcest(capacity)[1] > 1 or least.scarcest(capacity)[1] > _BEYOND_RANGE


def _indispensable(kernel: KernelEstimate) -> Area:
    """The bits of its arrays, once, and a DSP for each `float` product."""
    products = (item for item in kernel.items if item.what.startswith(("float multiply", "float dot")))
    stored = sum(memory.bytes * memory.memory.weight for memory in kernel.memories)
    return Area(ram=stored / _M20K_BYTES / (1 + _MLAB_SHARE), dsp=sum(item.area.dsp for item in products))


def _chosen_copies(kernel: KernelEstimate) -> Area:
    """Replicates and private copies, of which the compiler may build fewer."""
    return total(memory.area * (1 - 1 / (memory.replicates * memory.copies)) for memory in kernel.memories)

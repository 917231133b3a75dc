"""The FIFO that the compiler builds for a channel or pipe."""

import math

from loopsight.ir.declarations import Channel
from loopsight.targets.device import Device
from loopsight.targets.resources import Area


def built_depth(depth: int, device: Device) -> int:
    """The tokens that fit once the depth asked for is rounded up to whole MLABs or RAM blocks."""
    fifo, blocks = device.fifo, device.blocks
    if depth <= fifo.most_in_registers:
        return max(depth, 0)
    whole_blocks = -(-depth // fifo.depth_multiple) * fifo.depth_multiple
    return next((words for words, _ in (blocks.mlab, blocks.ram[0]) if depth <= words), whole_blocks)


def fifo_area(depth: int, bits: int, device: Device) -> Area:
    depth, cost = built_depth(depth, device), device.fifo
    (mlab_words, mlab_bits), (block_words, block_bits) = device.blocks.mlab, device.blocks.ram[0]
    if depth == 0:
        return Area(bits, bits)
    if depth <= cost.most_in_registers:
        return Area(
            cost.alut + cost.alut_per_register * depth, cost.ff + bits * (depth + cost.extra_registers)
        )
    control = Area(cost.alut, cost.ff + cost.ff_per_bit * bits)
    if depth <= mlab_words:
        return control + Area(mlab=math.ceil(bits / mlab_bits))
    if depth > block_words:
        control = Area(cost.deep_alut, cost.ff + cost.deep_ff_per_bit * bits)
    return control + Area(ram=math.ceil(bits * depth / (block_words * block_bits)))


def channel_area(channel: Channel, device: Device, depth: int | None = None) -> Area:
    """Of all elements of an array, at the depth asked for or at another."""
    one = fifo_area(channel.depth if depth is None else depth, 8 * channel.element.size, device)
    return one * math.prod(channel.dimensions)

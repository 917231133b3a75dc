"""The FIFO that the compiler builds for a channel or pipe."""

import math

from loopsight.ir.declarations import Channel
from loopsight.targets.resources import Area
from loopsight.targets.tables import table


def built_depth(depth: int) -> int:
    """The tokens that fit once the depth asked for is rounded up to whole MLABs or RAM blocks."""
    sizes = table("channels")["depth"]
    if depth <= sizes["registers"]:
        return max(depth, 0)
    whole_blocks = -(-depth // sizes["multiple"]) * sizes["multiple"]
    return int(next((size for size in (sizes["mlab"], sizes["block"]) if depth <= size), whole_blocks))


def fifo_area(depth: int, bits: int) -> Area:
    sizes, cost = table("channels")["depth"], table("channels")["area"]
    depth = built_depth(depth)
    if depth == 0:
        return Area(bits, bits)
    if depth <= sizes["registers"]:
        registers = depth + cost["extra_registers"]
        return Area(cost["alut"] + cost["alut_per_register"] * depth, cost["ff"] + bits * registers)
    control = Area(cost["alut"], cost["ff"] + cost["ff_per_bit"] * bits)
    if depth <= sizes["mlab"]:
        return control + Area(mlab=math.ceil(bits / cost["mlab_bits"]))
    if depth > sizes["block"]:
        control = Area(cost["deep_alut"], cost["ff"] + cost["deep_ff_per_bit"] * bits)
    return control + Area(ram=math.ceil(bits * depth / (sizes["block"] * cost["block_bits"])))


def channel_area(channel: Channel, depth: int | None = None) -> Area:
    """Of all elements of an array, at the depth asked for or at another."""
    one = fifo_area(channel.depth if depth is None else depth, 8 * channel.element.size)
    return one * math.prod(channel.dimensions)

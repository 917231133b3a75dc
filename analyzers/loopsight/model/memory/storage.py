"""The blocks that a given number of words takes."""

from __future__ import annotations

import math

from loopsight.targets.device import Blocks
from loopsight.targets.resources import Area
from loopsight.targets.target import Target


def ram_area(
    depth: int, bits: float, blocks: Blocks, *, true_dual_port: bool = False, in_bytes: bool = False
) -> Area:
    """`in_bytes`: parts of a word are written on their own, which leaves the parity bits unused."""
    widest = blocks.true_dual_port_bits if true_dual_port else math.inf
    narrowest = min(bits, blocks.narrowest_slice_bits)
    usable = [
        (d, w) for d, w in (blocks.ram_in_bytes if in_bytes else blocks.ram) if narrowest <= w <= widest
    ]
    return Area(ram=min(math.ceil(depth / words) * math.ceil(bits / width) for words, width in usable))


def mlab_area(depth: int, bits: float, blocks: Blocks) -> Area:
    return Area(mlab=math.ceil(depth / blocks.mlab[0]) * math.ceil(bits / blocks.mlab[1]))


def delay_line_area(depth: int, bits: float, target: Target) -> Area:
    if depth <= target.compiler.deepest_register_delay:
        return Area(ff=depth * bits)
    if depth <= target.compiler.mlab_depth:
        return mlab_area(depth, bits, target.device.blocks)
    return ram_area(depth, bits, target.device.blocks, in_bytes=True)

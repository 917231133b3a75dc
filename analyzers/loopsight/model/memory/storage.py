"""The blocks that a given number of words takes."""

from __future__ import annotations

import math

from loopsight.targets.costs import Costs
from loopsight.targets.resources import Area
from loopsight.targets.tables import table


def m20k_area(depth: int, bits: float, *, true_dual_port: bool = False, in_bytes: bool = False) -> Area:
    """`in_bytes`: parts of a word are written on their own, which leaves the parity bits unused."""
    blocks = table("hardware")["blocks"]
    widest = blocks["true_dual_port_bits"] if true_dual_port else math.inf
    narrowest = min(bits, blocks["narrowest_slice_bits"])
    usable = [(d, w) for d, w in blocks["m20k_in_bytes" if in_bytes else "m20k"] if narrowest <= w <= widest]
    return Area(ram=min(math.ceil(depth / words) * math.ceil(bits / width) for words, width in usable))


def mlab_area(depth: int, bits: float) -> Area:
    words, width = table("hardware")["blocks"]["mlab"]
    return Area(mlab=math.ceil(depth / words) * math.ceil(bits / width))


def delay_line_area(depth: int, bits: float, costs: Costs) -> Area:
    if depth <= table("hardware")["choice"]["deepest_register_delay"]:
        return Area(ff=depth * bits)
    if depth <= costs.behaviour.mlab_depth:
        return mlab_area(depth, bits)
    return m20k_area(depth, bits, in_bytes=True)

"""The blocks that a given number of words takes."""

from __future__ import annotations

import math

from loopsight.model.costs import Costs
from loopsight.model.resources import Area
from loopsight.model.tables import table


def m20k_area(depth: int, bits: float, *, true_dual_port: bool = False) -> Area:
    shapes = table("hardware")["blocks"]
    usable = [(d, w) for d, w in shapes["m20k"] if not true_dual_port or w <= shapes["true_dual_port_bits"]]
    return Area(ram=min(math.ceil(depth / words) * math.ceil(bits / width) for words, width in usable))


def mlab_area(depth: int, bits: float) -> Area:
    words, width = table("hardware")["blocks"]["mlab"]
    return Area(mlab=math.ceil(depth / words) * math.ceil(bits / width))


def delay_line_area(depth: int, bits: float, costs: Costs) -> Area:
    if depth <= table("hardware")["choice"]["deepest_register_delay"]:
        return Area(ff=depth * bits)
    return mlab_area(depth, bits) if depth <= costs.behaviour.mlab_depth else m20k_area(depth, bits)

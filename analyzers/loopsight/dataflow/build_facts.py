"""Optimistic assumptions that one attempt at building a graph refuted, for the next to start from.

An attempt is optimistic: arrays are registers, loops change only what they visibly assign, and
loads can leave their loops. Where that proves wrong it is noted here, and the kernel is built again.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from loopsight.dataflow.graph import Memory
from loopsight.dataflow.loop_shapes import LoopShapes
from loopsight.dataflow.projections import Projections
from loopsight.ir.declarations import Variable
from loopsight.ir.statements import Loop
from loopsight.ir.types import Scalar


@dataclass(slots=True)
class BuildFacts:
    shapes: LoopShapes = field(default_factory=LoopShapes)
    projections: Projections = field(default_factory=Projections)
    in_memory: set[Variable] = field(default_factory=set)
    carried: defaultdict[Loop, dict[tuple[Variable, int], Scalar | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """Cells that a loop changes, with their types; None for a pointer."""
    retargeted: defaultdict[tuple[Loop, Variable], set[Variable]] = field(
        default_factory=lambda: defaultdict(set)
    )
    """The further arrays that a pointer is set to within a loop."""
    written: defaultdict[Loop, list[Memory]] = field(default_factory=lambda: defaultdict(list))
    taps: dict[Variable, dict[int, Scalar]] = field(default_factory=dict)
    """The cells of a long shift register that anything but its shift touches."""
    steps: dict[tuple[Loop, Variable], int] = field(default_factory=dict)
    """What a built iteration adds to a counter whose low bits matter; 0 if that is not always the same."""
    not_unrollable: dict[Loop, None] = field(default_factory=dict)
    learned: bool = False
    restarts: int = 2
    """How often an attempt may yet be given up, rather than finished to learn all that it can."""


class Refuted(Exception):
    """Gives up an attempt that has cost little so far, as when a first loop fills a table of weights."""

"""What the estimate chose for a port, and what comes of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from loopsight.fixes.fix import Edit
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.types import Array, Pointer
from loopsight.ir.walk import Node, walk
from loopsight.offload.program.sites import LoopVisit


@dataclass(frozen=True, slots=True)
class Restructured:
    """A better launch than the port's own, which `optimize` or cache blocking has made of that."""

    launch: tuple[str, ...]
    meaning: tuple[object, ...]
    """It holds for the builds in which the loop has this `meaning_of`."""
    steps: tuple[str, ...]
    limits: tuple[tuple[str, int], ...] = ()
    """The largest sizes that its memories on chip have room for."""
    whole_rows: frozenset[str] = frozenset()
    """The arrays of which it reads whole rows, whatever the loop needs of them."""
    assumptions: tuple[str, ...] = ()
    """Those that the port cannot test."""


@dataclass(frozen=True, slots=True)
class Plan:
    """For one nest as one kernel."""

    dimensions: int
    """At most so many loops become a `parallel_for`. With none, it is a single task for the FPGA."""
    unroll: int
    present: Mapping[str, int]
    """The values that the loop was estimated for. No proof rests on them."""
    reordered_at: int = 0
    """The depth of the loop whose inner loops are reordered, if any."""
    restructured: Restructured | None = None


@dataclass(frozen=True, slots=True)
class RegionPlan:
    """For host code that launches kernels, whose arrays stay on the device."""

    kernels: Mapping[int, Plan]
    """By where each nest starts in the file."""
    present: Mapping[str, int]
    last: int | None = None
    """Of a sequence of loops, where the last one starts."""


@dataclass(frozen=True, slots=True)
class PortedLoop:
    include: tuple[Edit, ...]
    """Of SYCL's header, until it is joined with the other edits."""
    edits: tuple[Edit, ...]
    notes: tuple[str, ...]
    launch: tuple[str, ...] = ()
    """Of a single kernel, without its indentation."""


def meaning_of(site: LoopVisit) -> tuple[object, ...]:
    """Equal in two builds if the loop's text means the same. The lengths of its arrays may differ."""

    def of(node: Node) -> object:
        if isinstance(node, s.Declare):
            return str(node.variable.type)
        if isinstance(node, e.Expression) and not isinstance(node.type, Array | Pointer):
            details = (getattr(node, name, None) for name in ("operator", "name"))
            return type(node), str(node.type), *details, isinstance(node, e.Constant) and node.value
        return type(node)

    return tuple(map(of, walk(site.loop, into_calls=True)))

"""Questions about a kernel's load-store units."""

from loopsight.analyses.flow import first_origin
from loopsight.analyses.patterns import per_work_item
from loopsight.dataflow.graph import Access, Memory, Node, Region
from loopsight.ir.types import Struct, next_power_of_two
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.loops import repeats
from loopsight.rules.memo import per_kernel
from loopsight.source.figures import percent

_LARGEST_RECORD = 256
"""Bytes. A larger struct that is read in parts is a container of arrays, and those decide the alignment."""


def unit_of(kernel: KernelEstimate, access: Access) -> Lsu | None:
    return next((unit for unit in kernel.units if access in unit.accesses), None)


def busy_units(kernel: KernelEstimate, pattern: str) -> list[list[Lsu]]:
    """The global units of one pattern that work in every cycle of a loop or NDRange, by buffer and loop."""
    return list(_busy_by_pattern(kernel).get(pattern, {}).values())


@per_kernel
def _busy_by_pattern(kernel: KernelEstimate) -> dict[str, dict[tuple[Memory, Region], list[Lsu]]]:
    busy = {region for region in kernel.graph.top.regions() if repeats(kernel, region) and not region.loops}
    groups: dict[str, dict[tuple[Memory, Region], list[Lsu]]] = {}
    for unit in kernel.units:
        if (
            unit.memory.space == "global"
            and unit.region in busy
            and unit.op != "atomic"
            and not odd_struct(unit)
            and (kernel.kernel.complete or not first_origin(unit.pattern.address.symbols, _is_unread))
        ):
            groups.setdefault(unit.pattern.kind, {}).setdefault((unit.memory, unit.region), []).append(unit)
    return groups


def _is_unread(node: Node) -> bool:
    return node.op in ("opaque", "undefined")


def leaves_gaps(unit: Lsu, neighbours: list[Lsu]) -> bool:
    """Units that between them use most of each stride waste nothing."""
    stride = unit.pattern.stride.constant if unit.pattern.stride else None
    if stride is None:
        return True
    alike = [
        u for u in neighbours if u.op == unit.op and u.pattern.address.varying == unit.pattern.address.varying
    ]
    near = [u for u in alike if abs(u.pattern.address.offset - unit.pattern.address.offset) < abs(stride)]
    return 2 * sum(u.used_bytes * u.count for u in near) <= abs(stride)


def odd_struct(unit: Lsu) -> Struct | None:
    """The element of the unit's buffer, if that is a struct whose size puts its accesses out of line."""
    struct = unit.memory.type
    if not isinstance(struct, Struct) or struct.size == next_power_of_two(struct.size):
        return None
    is_whole = unit.used_bytes * 2 > struct.size
    if not is_whole and struct.size > _LARGEST_RECORD:
        return None
    is_misaligned = "non-aligned" in unit.modifiers or (is_whole and unit.pattern.alignment < 4)
    return struct if is_misaligned and unit.pattern.kind not in ("invariant", "random") else None


def efficiency_text(context: Context, kernel: KernelEstimate, unit: Lsu) -> str:
    timing = context.timing_of(kernel).of_unit(unit)
    if not timing or timing.efficiency > 0.95:
        return ""
    return f", so it uses {percent(timing.efficiency)} of the bytes that DDR moves"


def step_name(kernel: KernelEstimate, unit: Lsu) -> str:
    """What the unit's pattern is along."""
    by_item = kernel.kernel.kind == "ndrange" and unit.pattern.address.symbols & along_items(kernel)
    return "work-item" if by_item else "iteration"


@per_kernel
def along_items(kernel: KernelEstimate) -> set[Node]:
    return per_work_item(kernel.graph, dimension=0)

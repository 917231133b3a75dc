"""The least time that a kernel's work can take on the board, however it is arranged: a roofline bound.

It is the largest of three: the bytes that must cross DDR at least once, the arithmetic spread over the whole
device, and the longest chain of iterations that truly wait for each other.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from loopsight.analyses.divergence import IDS
from loopsight.analyses.reductions import chain_of
from loopsight.dataflow.graph import Effect, Memory, Node, Phi
from loopsight.ir.types import FLOAT
from loopsight.model.estimates import Lsu
from loopsight.timing.evaluation.nominal import NOMINAL
from loopsight.timing.results import Floor, FloorBound, Reread
from loopsight.timing.run import Run
from loopsight.timing.traffic import Traffic

_NEAR = 1.02
_INT_RANGE = 1 << 31
"""Past this, the stand-ins for unbound sizes may make subscripts wrap."""
_LINEAR = ("add", "sub", "convert", "bits", "select")


def floor_of(run: Run, mhz: float) -> Floor:
    board, hertz = run.target.board, mhz * 1e6
    moved, rereads = Counter[bool](), list[Reread]()
    for memory in dict.fromkeys(each.unit.memory for each in run.traffic):
        loads, stores = (
            [
                each
                for each in run.traffic
                if each.unit.memory is memory and each.unit.op != other and each.bytes
            ]
            for other in ("store", "load")
        )
        distinct, read = _footprint(run, loads), sum(each.bytes for each in loads)
        written = _footprint(run, stores)
        own = written if stores and not _is_read_first(run, memory) else 0
        moved[True] += round(written)
        moved[False] += round(max(0, distinct - own))
        if distinct:
            unit = max(loads, key=lambda each: each.bytes).unit
            sources = run.counts.inputs.origin_of_all(unit.pattern.address.symbols)
            revisits = _visits(run, unit, sources.nodes, by_data=sources.data) > 1
            is_nominal = not run.counts.is_bound and read / distinct > NOMINAL.data_trips / 2
            rereads.append(Reread(unit, read / distinct, read, revisits, is_nominal))

    def ddr_seconds(read: float, written: float) -> float:
        words = max((read + written) / board.banks, read, written) / (board.port_bits // 8)
        return max(words / hertz, (read + written) / board.peak_bytes_per_second)

    dsp, logic = _arithmetic(run)
    bounds: dict[FloorBound, float] = {
        "ddr": ddr_seconds(moved[False], moved[True]),
        "dsp": dsp / run.target.capacity.dsp / hertz,
        "logic": logic / (run.target.capacity.alut - board.reserved.alut) / hertz,
        "dependency": max(_chains(run), default=0) / hertz,
    }
    bound = max(bounds, key=bounds.__getitem__)
    asked = ddr_seconds(
        *(sum(t.bytes for t in run.traffic if (t.unit.op == "store") == each) for each in (False, True))
    )
    return Floor(
        bounds[bound],
        bound,
        max(rereads, key=lambda each: each.bytes - each.bytes / each.times, default=None),
        asked,
    )


def _footprint(run: Run, traffics: Sequence[Traffic]) -> float:
    """The distinct bytes that some units touch. Where data picks the element, that may be a single one."""
    counts, total, places, rows = run.counts, 0.0, [], [0.0]
    for traffic in traffics:
        unit = traffic.unit
        walks = unit.region.parent and unit.pattern.address.split(unit.region.iteration)[0]
        if unit.pattern.kind == "random" and not walks:
            continue
        origin = counts.inputs.origin_of_all(unit.pattern.address.symbols)
        distinct = traffic.bytes / _visits(run, unit, origin.nodes, by_data=origin.data)
        overflows = origin.unbound and distinct / unit.count > _INT_RANGE
        if not origin.data and (overflows or _has_unbound_pitch(run, unit)):
            rows.append(distinct / unit.count)
            continue
        total += distinct
        points = counts.of[unit.region].points
        at, active = (
            points.addresses(unit.accesses[0], unit.used_bytes),
            counts.holds(unit.accesses[0].guard, points),
        )
        at = at[active] if len(active) == len(at) and active.any() else at
        places += [
            np.array([-np.inf, np.inf])
            if origin.data or unit.count > 1
            else np.append(at, at + unit.used_bytes)
        ]
    extent = float(np.ptp(np.concatenate(places))) if places else 0
    # Samples miss the very ends of a range, so the count is the better figure if the two are near.
    return max(total if total <= _NEAR * extent else extent, *rows)


def _has_unbound_pitch(run: Run, unit: Lsu) -> bool:
    """A stand-in for the length of a row need not suit the launch, and would set neighbouring rows apart."""
    origin = run.counts.inputs.origin
    return any(
        any(node.op == "argument" and origin(node).unbound for node in monomial)
        and any(each.op in IDS for node in monomial for each in origin(node).nodes)
        for monomial in unit.pattern.address.terms
    )


def _visits(run: Run, unit: Lsu, sources: frozenset[Node], *, by_data: bool) -> float:
    """How often the loops and dimensions that an address does not depend on come back to it."""
    counts, region, visits = run.counts, unit.region, 1.0
    if by_data:
        return visits
    limits = counts.id_limits(unit.accesses[0].guard, region)
    while region.parent:
        if not any(node.region is region and node.op in ("iteration", "phi") for node in sources):
            visits *= max(1, counts.of[region].mean_trips)
        region = region.parent
    for dimension, size in enumerate(counts.inputs.global_size):
        kinds = {node.op for node in sources if node.op in IDS and node.value == dimension}
        members = counts.inputs.local_size[dimension]
        if "global_id" not in kinds:
            items = 1 if "local_id" in kinds else limits.get(("local_id", dimension), members)
            groups = 1 if "group_id" in kinds else limits.get(("group_id", dimension), max(1, size / members))
            visits *= min(items * groups, limits.get(("global_id", dimension), items * groups))
    return visits


def _is_read_first(run: Run, memory: Memory) -> bool:
    """Whether elements are updated in place. Otherwise the kernel may read what it has written."""
    units = [each for each in run.estimate.units if each.memory is memory]
    first = min((each for each in units if each.op != "load"), key=lambda each: each.accesses[0].id)
    loads = (each for each in units if each.op != "store" and each.accesses[0].id <= first.accesses[0].id)
    return any(each.pattern.address == first.pattern.address for each in loads)


def _arithmetic(run: Run) -> tuple[float, float]:
    """DSPs times cycles, and ALUTs times cycles. A hard-float DSP does a product and a sum a cycle."""
    counts, floats, dsp, logic = run.counts, Counter[bool](), 0.0, 0.0
    from_data: set[Node] = set()
    for value in sorted((each for region in counts.of for each in region.nodes), key=lambda each: each.id):
        if isinstance(value, Effect) or not from_data.isdisjoint(value.args):
            from_data.add(value)
    for region, count in counts.of.items():
        for value in filter(_is_float_term, region.nodes):
            floats[value.op == "mul"] += round(count.iterations * value.weight / region.weight)
    for item in run.estimate.items:
        node = item.node if item.kind == "operator" else None
        if node is None or node.op == "select" or _is_float_term(node):
            continue
        if node.type.kind == "float" or node in from_data:
            runs = counts.of[node.region].iterations / node.region.weight / run.estimate.simd
            # A function may have a cheaper form, as a division has in a product.
            is_function = node.type == FLOAT and item.area.dsp > 0
            dsp += runs * (node.weight if is_function else item.area.dsp)
            logic += 0 if is_function else runs * item.area.alut
    if not run.target.device.features.hard_float:
        return dsp + floats[True], logic + floats[False] * run.target.device.operators["float_add"].area.alut
    return dsp + max(floats.values(), default=0), logic


def _is_float_term(node: Node) -> bool:
    return node.type == FLOAT and node.op in ("add", "sub", "mul")


def _chains(run: Run) -> Iterator[float]:
    """Cycles, for one start of each loop whose iterations cannot be regrouped."""
    for loop in run.estimate.loops:
        if (region := loop.region) is None:
            continue
        trips = run.counts.of[region].mean_trips
        # One element speaks for an array, which may have thousands. Missing a chain only lowers the bound.
        by_name = {phi.name: phi for phi in region.phis}
        slow = (
            each for each in loop.recurrences if each.name in by_name and _is_serial(run, by_name[each.name])
        )
        cycles = [each.cycles / each.distance for each in slow]
        yield trips * (max(cycles) if cycles else any(_is_serial(run, phi) for phi in by_name.values()))
        yield from (
            trips / each.distance
            for each in loop.dependences
            if each.certainty == "proven" and each.earlier.op == "store" and each.later.op == "load"
        )


def _is_serial(run: Run, phi: Phi) -> bool:
    """Counters, reductions and prefix sums can be split among lanes."""
    chain = chain_of(phi)
    is_mixed = any(node.op not in _LINEAR and node.type.kind != "bool" for node in chain.nodes)
    return is_mixed and not run.estimate.facts.reduction(phi)

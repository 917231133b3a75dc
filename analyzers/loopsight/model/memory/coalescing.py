"""Merges accesses to neighbouring addresses into load-store units."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from loopsight.analyses.footprints import Footprint, footprint_of, may_meet
from loopsight.analyses.patterns import item_stride, pattern_of
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.dataflow.graph import Access, Effect, Node, Region
from loopsight.dataflow.operations import exclusive
from loopsight.ir.types import next_power_of_two
from loopsight.model.estimates import Lsu

_Key = tuple[object, ...]
_MOST_TEAMS_TRIED = 16
_MOST_OPEN_GROUPS = 128


@dataclass(slots=True)
class Placed:
    """A unit and the bytes that one of its requests touches."""

    unit: Lsu
    footprint: Footprint


def coalesce(evolution: ScalarEvolution, along_items: set[Node], simd: int) -> list[Placed]:
    """The units of a kernel, in program order."""
    used = _used_bytes(evolution)
    placed = []
    for region in evolution.graph.top.regions():
        for group in _groups(evolution, region, used):
            for run in [[one] for one in group] if _is_stream(group[0], along_items) else _runs(group):
                for piece in _aligned_pieces(run) if run[0].access.memory.space == "local" else [run]:
                    placed.append(_unit(evolution, piece, along_items, simd))
    placed.sort(key=lambda place: min(access.id for access in place.unit.accesses))
    _share_between_branches([place.unit for place in placed])
    return placed


def _share_between_branches(units: list[Lsu]) -> None:
    """Like accesses on branches that exclude each other take turns in one unit."""
    teams: defaultdict[_Key, list[list[Lsu]]] = defaultdict(list)
    for unit in units:
        guard = unit.accesses[0].guard
        if guard.op == "constant":
            continue
        reach = unit.memory if unit.memory.space == "local" else unit.memory.space
        alike = teams[unit.region, unit.op, unit.width_bits, unit.count, reach]
        for team in alike[-_MOST_TEAMS_TRIED:]:
            if all(other.span != unit.span and exclusive(guard, other.accesses[0].guard) for other in team):
                unit.shares = team[0]
                team.append(unit)
                break
        else:
            alike.append([unit])


def _used_bytes(evolution: ScalarEvolution) -> dict[Node, tuple[int, int]]:
    """Of each load, the range of bytes that anything goes on to use."""
    used: dict[Node, tuple[int, int]] = {}
    for node in evolution.graph.nodes():
        if node.op == "part" and isinstance(node.value, int):
            start, end = used.get(node.args[0], (node.value, 0))
            used[node.args[0]] = min(start, node.value), max(end, node.value + node.type.size)
    return used


def _groups(
    evolution: ScalarEvolution, region: Region, used: dict[Node, tuple[int, int]]
) -> list[list[Footprint]]:
    """Accesses a constant apart that nothing in between keeps from moving together."""
    groups: list[list[Footprint]] = []
    open_groups: dict[_Key, list[Footprint]] = {}
    between: defaultdict[_Key, list[Footprint]] = defaultdict(list)
    for item in region.body:
        if not isinstance(item, Access):
            if not isinstance(item, Effect) or item.op in ("barrier", "fence", "opaque"):
                open_groups.clear()
            continue
        footprint = footprint_of(evolution, item)
        if item.op == "load" and item in used:
            start, end = used[item]
            footprint = Footprint(item, footprint.address + start, end - start, footprint.exact)
        key = _key(footprint)
        exact = Footprint(item, footprint.address, footprint.size, exact=not item.others)
        # Loads move up to the first of their group, and stores down to the last.
        own = open_groups.get(key)
        if own and item.op == "load" and any(may_meet(store, exact) for store in between[key]):
            del open_groups[key]
        for other, group in list(open_groups.items()):
            first = group[0].access
            if (
                (first.op != "load" or item.op != "load")
                and group is not own
                and first.memory.may_alias(item.memory)
            ):
                if first.op == "load":
                    between[other].append(exact)
                elif any(
                    may_meet(Footprint(store.access, store.address, store.size), exact) for store in group
                ):
                    del open_groups[other]
        if len(open_groups) > _MOST_OPEN_GROUPS:
            del open_groups[next(iter(open_groups))]
        if key not in open_groups:
            groups.append(open_groups.setdefault(key, []))
            between[key] = []
        open_groups[key].append(footprint)
    return groups


def _key(footprint: Footprint) -> _Key:
    access = footprint.access
    alone = access.op == "atomic" or access.others or (access.request and not access.request.coalesce)
    return (access,) if alone else (access.memory, access.op, access.request, footprint.address.varying)


def _is_stream(footprint: Footprint, along_items: set[Node]) -> bool:
    """Neighbouring work-items already take neighbouring elements, so a wider unit would fetch each twice."""
    access = footprint.access
    stride = item_stride(footprint.address, along_items) if access.memory.space == "global" else None
    return stride is not None and stride.constant == footprint.size and access.region.source is None


def _runs(group: list[Footprint]) -> list[list[Footprint]]:
    """Stretches without a gap. Different conditions mix only among the lanes of one source access."""
    runs: list[list[Footprint]] = []
    end, spans = 0, set()
    for footprint in sorted(group, key=lambda footprint: footprint.address.offset):
        last, access = runs[-1][-1].access if runs else None, footprint.access
        lanes = access.span in spans and access.memory.space != "local"
        repeats = last and access.op == "load" and _bytes(runs[-1][-1]) == _bytes(footprint)
        if last and (footprint.address.offset == end or repeats) and (last.guard is access.guard or lanes):
            runs[-1].append(footprint)
            spans.add(access.span)
        else:
            runs.append([footprint])
            spans = {access.span}
        end = footprint.address.offset + footprint.size
    return runs


def _bytes(footprint: Footprint) -> tuple[int, int]:
    return footprint.address.offset, footprint.size


def _aligned_pieces(run: list[Footprint]) -> list[list[Footprint]]:
    """On chip, a wide access must lie within one word, so a run is cut at its alignment."""
    word = run[0].address.varying.alignment or next_power_of_two(sum(footprint.size for footprint in run))
    pieces: defaultdict[int, list[Footprint]] = defaultdict(list)
    for footprint in run:
        pieces[footprint.address.offset // word].append(footprint)
    return list(pieces.values())


def _unit(evolution: ScalarEvolution, run: list[Footprint], along_items: set[Node], simd: int) -> Placed:
    first = run[0]
    access, least = first.access, min(footprint.access.weight for footprint in run)
    distinct = {_bytes(footprint): footprint for footprint in run}.values()
    size = round(sum(footprint.size * footprint.access.weight / least for footprint in distinct))
    count = max(1, round(least / access.memory.weight))
    address = first.address
    lanes: tuple[Polynomial, ...] = ()
    if simd > 1 and (address.symbols & along_items or access.op == "atomic"):
        stride = item_stride(address, along_items)
        if stride and stride.constant == size and access.guard not in along_items and access.op != "atomic":
            size, address = size * simd, _by_vectors(address, along_items, simd)
        else:
            count *= simd
            if stride and stride.constant and count == simd:
                first_lane = _by_vectors(address, along_items, simd)
                lanes = tuple(first_lane + stride * lane for lane in range(simd))
    footprint = Footprint(access, address, size, exact=not access.others and count == 1)
    pattern = pattern_of(evolution, footprint, along_items)
    accesses = tuple(footprint.access for footprint in run)
    width = 8 * next_power_of_two(size)
    return Placed(
        Lsu(accesses, access.op, access.memory, access.region, size, width, pattern, count, lanes), footprint
    )


def _by_vectors(address: Polynomial, along_items: set[Node], simd: int) -> Polynomial:
    """The address with the work-item id counting vectors of `simd` work-items."""
    for symbol in address.symbols & along_items:
        address = Polynomial({m: factor * simd ** m.count(symbol) for m, factor in address.terms.items()})
    return address

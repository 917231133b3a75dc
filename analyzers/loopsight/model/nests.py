"""Recurrences that pass through inner loops: strongly connected components of a nest's dependence graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from loopsight.analyses.components import strong_components
from loopsight.analyses.facts import Dependence
from loopsight.analyses.footprints import footprints_in, intra_iteration_conflicts
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import forwarded_phi, reached
from loopsight.dataflow.graph import Access, Exit, Node, Phi, Region
from loopsight.model.assumed_dependences import assumed_distance
from loopsight.model.estimates import SerialRegion

_MOST_TRIED = 8
"""Of the cells of one array, as each takes a walk over the nest."""

Steps = list[tuple[Node, Node]]


class _Carrier(NamedTuple):
    """`head` takes what `tail` gave `distance` iterations of the outer loop earlier."""

    tail: Node
    head: Node
    distance: int
    dependence: Dependence | None = None


_Edge = TypeVar("_Edge", _Carrier, tuple[Node, Node])


@dataclass(slots=True)
class NestFeedback:
    serial: list[SerialRegion] = field(default_factory=list)
    continued: set[Region] = field(default_factory=set)
    """Inner loops that go on where their last start ended. They need not drain, but cannot interleave."""


def nest_feedback(
    loop: Region, evolution: ScalarEvolution, dependences: Mapping[Region, Sequence[Dependence]]
) -> NestFeedback:
    found = NestFeedback()
    carriers = list(_carriers(loop, evolution, dependences[loop])) if loop.loops else []
    steps = list(_steps(loop, evolution, dependences)) if carriers else []
    following: dict[Node, list[Node]] = {}
    for source, user in (*steps, *(carrier[:2] for carrier in carriers)):
        following.setdefault(source, []).append(user)
    cycles = sorted(strong_components(following), key=lambda nodes: min(node.id for node in nodes))
    position = {node: at for at, cycle in enumerate(cycles) for node in cycle}
    closing, inside = _by_component(carriers, position), _by_component(steps, position)
    for at in sorted(closing):
        if _inner_loops(loop, cycles[at]):
            _add_cycle(found, loop, closing[at], cycles[at], inside[at])
    ordered = {serial.name: serial for serial in _in_program_order(loop, dependences[loop], steps)}
    others = [
        s
        for s in found.serial
        if not (s.dependence and s.name in ordered and {*s.loops} <= {*ordered[s.name].loops})
    ]
    found.serial = sorted([*others, *ordered.values()], key=lambda serial: serial.distance)
    return found


def _by_component(edges: list[_Edge], position: Mapping[Node, int]) -> defaultdict[int, list[_Edge]]:
    """Those with both ends in one."""
    found = defaultdict(list)
    for edge in edges:
        if (at := position.get(edge[0])) is not None and at == position.get(edge[1]):
            found[at].append(edge)
    return found


def _carriers(
    loop: Region, evolution: ScalarEvolution, dependences: Sequence[Dependence]
) -> Iterator[_Carrier]:
    for node in loop.nodes:
        if isinstance(node, Phi) and node.next and not evolution.is_counter(node):
            yield _Carrier(node.next, node, 1)
        elif node.op == "delay" and isinstance(node.value, int):
            yield _Carrier(node.args[0], node, node.value)
    for dependence in dependences:
        if _is_flow(dependence.earlier, dependence.later) and (distance := assumed_distance(dependence)):
            yield _Carrier(dependence.earlier, dependence.later, distance, dependence)


def _is_flow(earlier: Access, later: Access) -> bool:
    return earlier.op != "load" and later.op != "store" and earlier.memory is later.memory


def _steps(
    loop: Region, evolution: ScalarEvolution, dependences: Mapping[Region, Sequence[Dependence]]
) -> Iterator[tuple[Node, Node]]:
    """From each node to those that wait for it in one iteration: by value, by control or through memory."""
    for region in loop.regions():
        for node in region.nodes:
            inputs = [] if region is loop and node.op in ("phi", "delay") else list(node.args)
            if isinstance(node, Exit):
                inputs += (node.loop.guard, node.loop.proceed)
            elif isinstance(node, Phi) and node.next and region is not loop:
                inputs.append(node.next)
            elif node.op == "store" and region is not loop:
                inputs += (region.guard, region.proceed)
            yield from ((source, node) for source in inputs if loop.holds(source.region))
        for carried in dependences[region] if region is not loop else ():
            if _is_flow(carried.earlier, carried.later) and assumed_distance(carried):
                yield carried.earlier, carried.later
    pairs = intra_iteration_conflicts(footprints_in(evolution, loop))
    yield from ((a.access, b.access) for a, b in pairs if _is_flow(a.access, b.access))


def _between(head: Node, tail: Node, steps: Steps) -> set[Node]:
    return reached([head], steps) & reached([tail], [(user, source) for source, user in steps])


def _inner_loops(loop: Region, nodes: set[Node]) -> tuple[Region, ...]:
    regions = {node.loop if isinstance(node, Exit) else node.region for node in nodes}
    return tuple(inner for inner in loop.loops if any(map(inner.holds, regions)))


def _add_cycle(
    found: NestFeedback, loop: Region, carriers: list[_Carrier], cycle: set[Node], steps: Steps
) -> None:
    tried: Counter[str] = Counter()
    is_explained = False
    for carrier in carriers:
        name = _name(carrier)
        tried[name] += 1
        if tried[name] > _MOST_TRIED:
            continue
        chain = _between(carrier.head, carrier.tail, steps)
        if inner := _inner_loops(loop, chain):
            is_explained = True
            users = {user.op for source, user in steps if source is carrier.head and user in chain}
            if isinstance(carrier.head, Phi) and forwarded_phi(carrier.head) and users <= {"phi", "exit"}:
                found.continued.update(inner)
            elif not any(known.name == name and {*known.loops} >= {*inner} for known in found.serial):
                found.serial.append(_serial(carrier, inner, chain))
    if not is_explained:
        # It takes several carriers to close, as in a swap or a shift register, and no more than all of them.
        longest = carriers[0]._replace(distance=sum(carrier.distance for carrier in carriers))
        found.serial.append(_serial(longest, _inner_loops(loop, cycle), cycle))


def _in_program_order(
    loop: Region, dependences: Sequence[Dependence], steps: Steps
) -> Iterator[SerialRegion]:
    """An access waits for one that stands after it in the iteration before, whether or not data flows."""
    seen = set()
    for dependence in dependences if loop.loops else ():
        earlier, later = dependence.earlier, dependence.later
        if earlier.op == "load":
            orders = earlier.region is not later.region
        else:
            orders = later.op != "store" and (earlier.region is not loop or later.region is not loop)
        if (
            orders
            and assumed_distance(dependence) == 1
            and later.id < earlier.id
            and earlier.memory.name not in seen
        ):
            seen.add(earlier.memory.name)
            spanned = tuple(
                inner
                for inner in loop.loops
                if later.id < inner.iteration.id < earlier.id
                or inner.holds(earlier.region)
                or inner.holds(later.region)
            )
            yield _serial(_Carrier(earlier, later, 1, dependence), spanned, _between(later, earlier, steps))


def _name(carrier: _Carrier) -> str:
    return carrier.dependence.earlier.memory.name if carrier.dependence else carrier.head.name or "a value"


def _serial(carrier: _Carrier, loops: tuple[Region, ...], chain: set[Node]) -> SerialRegion:
    dependence, span = carrier.dependence, carrier.head.span
    if dependence:
        variable = dependence.earlier.memory.variable
        span = variable.span if variable else dependence.earlier.span
    nodes = tuple(sorted(chain, key=lambda node: node.id))
    return SerialRegion(_name(carrier), span, loops, dependence, carrier.distance, nodes)

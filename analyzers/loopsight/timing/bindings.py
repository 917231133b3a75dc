"""The run-time values that the user or the host code gives for one kernel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from loopsight.dataflow.graph import Graph, Region
from loopsight.ir.declarations import directive_number
from loopsight.ir.design import Design, Kernel
from loopsight.ir.expressions import WorkItemQuery
from loopsight.settings.comments import GLOBAL_SIZE, LOCAL_SIZE, Stated, stated_in
from loopsight.settings.schema import Settings
from loopsight.source.positions import SourceMap

_TRIPS = "trips"
LIMIT_COMMENT = "loopsight: limit of"


@dataclass(frozen=True, slots=True)
class Bindings:
    """Hashable, so that it can key a cache."""

    values: tuple[tuple[str, float], ...] = ()
    trips: tuple[tuple[Region, int], ...] = ()
    """Source iterations for each start, as stated for loops that the code does not bound."""
    global_size: tuple[int | None, ...] = ()
    local_size: tuple[int | None, ...] = ()
    """Of the launch, whatever the kernel requires."""
    banks: tuple[tuple[str, int], ...] = ()
    host_banks: tuple[tuple[str, int], ...] = ()
    """Those that the host asks for, which count only with interleaving off."""
    defaults: tuple[str, ...] = ()
    """In words, the host code's values that are used here and may differ at run time."""


def bind(graph: Graph, settings: Settings, sources: SourceMap) -> Bindings:
    """Settings outrank comments, and comments the host code."""
    kernel = graph.kernel
    values = {p.variable.name: p.value for p in kernel.parameters if p.value is not None}
    stated = _stated_for(graph, sources)
    values |= {entry.name: entry.value for entry in stated if entry.value or not entry.extents} | dict(
        settings.params
    )
    names = {parameter.variable.name for parameter in kernel.parameters}
    banks = {
        parameter.variable.name: bank
        for parameter in kernel.parameters
        if (bank := directive_number(parameter.variable.directives, "mem_channel")) is not None
    }
    given = [*stated, *(Stated(name, value, 0, alone=True) for name, value in settings.params)]
    sizes = _stated_sizes(graph, [entry for entry in given if entry.name not in names or entry.extents])
    overridden = {entry.name for entry in given} | sizes.keys()
    overridden |= {name for name in (GLOBAL_SIZE, LOCAL_SIZE) if getattr(settings, name)}
    return Bindings(
        values=tuple((name, value) for name, value in values.items() if name.split(".")[0] in names),
        trips=tuple(_stated_trips(graph, sources)),
        global_size=settings.global_size or sizes.get(GLOBAL_SIZE) or kernel.global_size,
        local_size=settings.local_size or sizes.get(LOCAL_SIZE) or kernel.local_size,
        banks=tuple((banks | dict(settings.banks)).items()),
        host_banks=tuple((each.variable.name, each.bank) for each in kernel.parameters if each.bank),
        defaults=tuple(dict.fromkeys(_defaults(graph, overridden, sources))),
    )


def _defaults(graph: Graph, overridden: set[str], sources: SourceMap) -> Iterator[str]:
    kernel = graph.kernel
    facts = [(p.variable.name, "`{}` is", p.given) for p in kernel.parameters if isinstance(p.value, int)]
    facts += [("", f"`{variable.name}` has a length of", fact) for variable, fact in kernel.local_lengths]
    facts += [(GLOBAL_SIZE, "a global size of", fact) for fact in kernel.global_range]
    facts += [(LOCAL_SIZE, "a work-group size of", fact) for fact in kernel.local_range]
    for name, what, fact in facts:
        if fact.assumptions is not None:
            yield from () if name in overridden else fact.assumptions
        elif fact.is_default and name not in overridden:
            line = sources.locate(fact.constant or fact.span).line
            yield f"{what.format(name)} {fact.number:,} (line {line}), though the host may give another value"


def states_own_groups(kernel: Kernel, design: Design) -> bool:
    """Whether a comment gives a local size after the kernel before this one, and before this one's end."""
    place = design.sources.locate(kernel.span)
    others = (design.sources.locate(each.span) for each in design.kernels)
    ends = (each.end_line for each in others if each.path == place.path and each.end_line < place.line)
    lines = range(max(ends, default=0) + 1, place.end_line + 1)
    return any(
        each.name == LOCAL_SIZE and each.line in lines for each in stated_in(design.sources.texts[place.path])
    )


def _stated_sizes(graph: Graph, stated: list[Stated]) -> dict[str, tuple[int, ...]]:
    """`65,536` is one number for a kernel of one dimension, and `256,256` two for a kernel of more."""
    sizes = {}
    for entry in stated:
        if entry.name in (GLOBAL_SIZE, LOCAL_SIZE):
            is_flat = not any(node.op in get_args(WorkItemQuery) and node.value for node in graph.top.nodes)
            is_number = entry.value >= 1 and (is_flat or not entry.extents)
            sizes[entry.name] = (int(entry.value),) if is_number else entry.extents
    return sizes


def _stated_for(graph: Graph, sources: SourceMap) -> list[Stated]:
    """All comments of the design, the strongest last: that is the last one before the kernel's end."""
    stated = {path: found for path, text in sources.texts.items() if (found := stated_in(text))}
    if not stated:
        return []
    place = sources.locate(graph.kernel.span)
    own = stated.pop(place.path, ())
    elsewhere = [entry for entries in stated.values() for entry in entries]
    return elsewhere + sorted(own, key=lambda entry: entry.line <= place.end_line)


def _stated_trips(graph: Graph, sources: SourceMap) -> Iterator[tuple[Region, int]]:
    commented = any(map(stated_in, sources.texts.values()))
    for region in graph.top.regions():
        if not (loop := region.source):
            continue
        trips = directive_number(loop.directives, "loop_count_avg")
        trips = trips or directive_number(loop.directives, "loop_count")
        if commented:
            place = sources.locate(loop.header)
            first = min([place.line, *(sources.locate(d.span).line for d in loop.directives)])
            for entry in stated_in(sources.texts[place.path]):
                above = entry.alone and first - 1 <= entry.line < place.line
                if entry.name == _TRIPS and (above or entry.line == place.line):
                    trips = int(entry.value)
        if trips and trips > 0:
            yield region, trips

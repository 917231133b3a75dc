"""Holds a port to every way in which the program reaches its loop, and to every build."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from loopsight.fixes.builds.build import Build
from loopsight.fixes.builds.gate import every_build, joined
from loopsight.fixes.draft import Draft
from loopsight.host.interpreter import Program
from loopsight.host.values import Store
from loopsight.ir.design import Design
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.offload.port.rewrite import Plan, PortedLoop, rewrite
from loopsight.offload.port.source import CannotPort
from loopsight.offload.program.outline import outline
from loopsight.offload.program.sites import LoopVisit, outermost_sites, visits_within
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.positions import Location


def port(
    design: Design, at: Location, plan: Plan, settings: Settings, checkpoint: Callable[[], None]
) -> PortedLoop:
    """Raises `Refuse`."""
    ported = _for_all_callers(design, at, plan, checkpoint)
    notes = list(ported.notes)
    *include, edit = ported.edits

    def redo(build: Build) -> Iterator[Draft]:
        again = _for_all_callers(build.design, at, plan, checkpoint)
        notes.extend(again.notes)
        yield Draft("", again.edits[-1:])

    proven = every_build(design, [at.path], settings, Draft("", (edit,)), redo, checkpoint)
    notes += [f"It assumes that {proven.assumption}."] if proven.assumption else []
    return PortedLoop(joined([*include, *proven.edits]), tuple(dict.fromkeys(notes)))


def _for_all_callers(design: Design, at: Location, plan: Plan, checkpoint: Callable[[], None]) -> PortedLoop:
    def is_it(loop: Loop) -> bool:
        place = design.sources.locate(loop.span)
        return (place.path, place.start) == (at.path, at.start)

    program = Program(design.sources, checkpoint)
    sites = outermost_sites(program, design.functions, at.path)
    instances: dict[Loop, LoopVisit] = {}
    for site in visits_within(sites, is_it):
        if shared := [f"`{name}`" for name in outline(site, "sure").starts]:
            raise CannotPort(f"{figures.listing(shared)} may lie in one array, and buffers must not overlap")
        instances.setdefault(site.loop, site)
    for function in design.functions if not instances else ():  # This build never comes to it.
        loops = (node for node in walk(function.body) if isinstance(node, Loop) and is_it(node))
        instances |= {loop: LoopVisit(program, loop, function, Store()) for loop in loops}
    ports = {rewrite(site, plan) for site in instances.values()}
    if len({each.edits for each in ports}) != 1:
        raise CannotPort(
            "its template's instances would need different ports" if ports else "it could not be read"
        )
    return max(ports, key=lambda each: each.notes)

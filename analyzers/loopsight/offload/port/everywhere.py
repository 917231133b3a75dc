"""Holds a port to every way in which the program reaches its loop, and to every build."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from loopsight.fixes.builds.build import Build
from loopsight.fixes.builds.gate import every_build, joined
from loopsight.fixes.draft import Draft
from loopsight.host.interpreter import Program
from loopsight.host.values import Store
from loopsight.ir.design import Design
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.offload.port.plans import Plan, PortedLoop, RegionPlan
from loopsight.offload.port.region import rewrite_region
from loopsight.offload.port.rewrite import rewrite
from loopsight.offload.port.source import CannotPort, NoSuchForm
from loopsight.offload.program.outline import outline
from loopsight.offload.program.sites import LoopVisit, outermost_sites, visits_within
from loopsight.settings.schema import Settings
from loopsight.source import figures
from loopsight.source.positions import Location


def port(
    design: Design, at: Location, plan: Plan | RegionPlan, settings: Settings, checkpoint: Callable[[], None]
) -> PortedLoop:
    """Raises `Refuse`."""
    ported = for_this_build(design, at, plan, checkpoint)
    notes = list(ported.notes)

    def redo(build: Build) -> Iterator[Draft]:
        with suppress(NoSuchForm):
            again = for_this_build(build.design, at, plan, checkpoint)
            notes.extend(again.notes if again.edits == ported.edits else ())
            yield Draft("", again.edits)

    # The proof reads only the loop's function, so the arms of its callers need not be tried together.
    places = {each: design.sources.locate(each.span) for each in design.functions}
    own = tuple(
        f for f, place in places.items() if place.path == at.path and place.start <= at.start < place.end
    )
    draft = Draft("", ported.edits, is_symbolic=True)
    proven = every_build(
        replace(design, functions=own or design.functions), [at.path], settings, draft, redo, checkpoint
    )
    notes += [f"It assumes that {proven.assumption}."] if proven.assumption else []
    # The compiler includes a header of its own before the file, so nothing in the file could hide them.
    if clashing := [f"`{name}`" for name, _ in settings.defines if re.fullmatch(r"[A-Z]\d?", name)]:
        notes.append(
            f"Define {figures.listing(clashing)} in the file, after SYCL's header, and not with `-D`: "
            "DPC++'s headers use such names themselves."
        )
    return PortedLoop((), joined([*ported.include, *proven.edits]), tuple(dict.fromkeys(notes)))


def for_this_build(
    design: Design, at: Location, plan: Plan | RegionPlan, checkpoint: Callable[[], None]
) -> PortedLoop:
    """For all callers, with the macros as they are."""

    def whole(site: LoopVisit) -> LoopVisit:
        if isinstance(plan, Plan) or plan.last is None:
            return site
        statements = site.following()
        starts = [design.sources.locate(each.span).start for each in statements]
        if plan.last not in starts:
            raise NoSuchForm("its loops do not follow one another")
        return site.of_statements(statements[: starts.index(plan.last) + 1])

    def is_it(loop: Loop) -> bool:
        place = design.sources.locate(loop.span)
        return (place.path, place.start) == (at.path, at.start)

    program = Program(design.sources, checkpoint)
    sites = outermost_sites(program, design.functions, at.path)
    instances: dict[Loop, LoopVisit] = {}
    for site in visits_within(sites, is_it):
        if shared := [f"`{name}`" for name in outline(whole(site), "sure").starts]:
            raise CannotPort(f"{figures.listing(shared)} may lie in one array, and buffers must not overlap")
        instances.setdefault(site.loop, site)
    for function in design.functions if not instances else ():  # This build never comes to it.
        loops = (node for node in walk(function.body) if isinstance(node, Loop) and is_it(node))
        instances |= {loop: LoopVisit(program, loop, function, Store()) for loop in loops}
    ports = {
        rewrite(site, plan) if isinstance(plan, Plan) else rewrite_region(whole(site), plan)
        for site in instances.values()
    }
    if len({each.edits for each in ports}) != 1:
        raise CannotPort(
            "its template's instances would need different ports" if ports else "it could not be read"
        )
    return max(ports, key=lambda each: each.notes)

"""A nest is estimated for one set of values, but may be called independent only for all that it meets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopsight.offload.nests import Nest, nest_at
from loopsight.offload.order import Order
from loopsight.offload.program.outline import Outlined, outline
from loopsight.offload.program.sites import LoopVisit
from loopsight.settings.schema import Settings
from loopsight.source import figures


def generalise(nest: Nest, other_ways: Sequence[LoopVisit], settings: Settings) -> None:
    """Weakens the nest's order until it holds in the other ways that the program reaches its loop."""
    if nest.outlined is None or not nest.work.order.is_parallel:
        return
    own, doubt = _inputs(nest.outlined), None
    distinct = {_inputs(outline(site, "sure")): site for site in (*other_ways, nest.outlined.site)}
    general = [nest_at(site, settings, "sure") for inputs, site in distinct.items() if inputs != own]
    depth = len(nest.work.parallel_loops)
    if unproven := [each for each in general if each and len(each.work.parallel_loops) < depth]:
        for site in {_inputs(outline(site)): site for site in other_ways}.values():
            if other := nest_at(site, settings):
                nest.work.adopt_obstacle(other.work)
        doubt = next((each for each in unproven if not each.work.order.is_parallel), None)
    order = nest.work.order
    if order.is_parallel and doubt:
        nest.work.overrule(_conditional(order, nest.outlined, doubt.work.order))
    elif order.is_parallel and nest.outlined.assumes_no_overlap:
        nest.work.overrule(replace(order, why=f"{order.why}, if its arrays do not overlap"))


def _inputs(outlined: Outlined) -> tuple[object, ...]:
    values = ((name, known.number) for name, known in outlined.values.items())
    starts = ((name, buffer, at and at.number) for name, (buffer, at) in outlined.starts.items())
    return (*values, *starts)


def _conditional(order: Order, outlined: Outlined, general: Order) -> Order:
    guesses = [
        f"`{name}` is {known.number:,}" for name, known in outlined.values.items() if not known.is_sure
    ]
    guesses += [
        f"`{name}` starts {at.number:,} bytes into `{buffer}`"
        for name, (buffer, at) in outlined.starts.items()
        if at and not at.is_sure
    ]
    why = f"{order.why} if {figures.listing(guesses) or 'the sizes are as assumed'}; otherwise {general.why}"
    return replace(order, independence="conditional", why=why)

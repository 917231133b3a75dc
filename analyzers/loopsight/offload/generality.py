"""A nest is estimated for some values, but may be called independent only for all that it meets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopsight.host.values import Known
from loopsight.offload.nests import Nest, nest_at
from loopsight.offload.order import Order
from loopsight.offload.program.outline import Outlined, outline
from loopsight.offload.program.sites import LoopVisit
from loopsight.offload.workload import Workload
from loopsight.settings.schema import Settings
from loopsight.source import figures


def generalise(nest: Nest, ways: Sequence[LoopVisit], settings: Settings, outermost: Workload | None) -> None:
    """Weakens the nest's order until it holds in all the ways that the program reaches its loop.

    `outermost` is the nest that it lies in, if any.
    """
    if nest.outlined is None or not nest.work.order.is_parallel:
        return
    own, doubt = _inputs(nest.outlined), None
    distinct = {_inputs(outline(site, "sure")): site for site in ways}
    general = [nest_at(site, settings, "sure") for inputs, site in distinct.items() if inputs != own]
    depth = len(nest.work.parallel_loops)
    if unproven := [each for each in general if each and len(each.work.parallel_loops) < depth]:
        for site in {_inputs(outline(site)): site for site in ways}.values():
            if other := nest_at(site, settings):
                nest.work.adopt_obstacle(other.work)
        if outermost:
            _for_every_iteration(nest, settings, outermost)
        doubt = next((each for each in unproven if not each.work.order.is_parallel), None)
    order = nest.work.order
    if order.is_parallel and doubt and (guesses := _guesses(nest.outlined, is_inner=bool(outermost))):
        why = f"{order.why} if {guesses}; otherwise {doubt.work.order.why}"
        nest.work.overrule(replace(order, independence="conditional", why=why))
    elif order.is_parallel and nest.outlined.assumes_no_overlap:
        nest.work.overrule(replace(order, why=f"{order.why}, if its arrays do not overlap"))


def _for_every_iteration(nest: Nest, settings: Settings, outermost: Workload) -> None:
    """The counters around it are either unknown, or have their ranges as in the outermost nest."""
    assert nest.outlined
    unsampled = nest_at(nest.outlined.site, settings, "unsampled")
    proven = len(unsampled.work.parallel_loops) if unsampled else 0
    for depth, region in list(enumerate(nest.work.parallel_loops))[proven:]:
        span = region.source and region.source.span
        copies = [
            each.order for each in outermost.loops if each.region.source and each.region.source.span == span
        ]
        obstacle = next((each for each in copies if not each.is_parallel), None)
        if obstacle or not copies:
            why = (
                obstacle.why
                if obstacle
                else "it was shown to be independent only in some iterations around it"
            )
            nest.work.overrule(Order("unknown", why), depth)
            return


def _inputs(outlined: Outlined) -> tuple[object, ...]:
    values = ((name, known.number) for name, known in outlined.values.items())
    starts = ((name, buffer, at and at.number) for name, (buffer, at) in outlined.starts.items())
    return (*values, *starts)


def _guesses(outlined: Outlined, *, is_inner: bool) -> str:
    def is_guess(known: Known) -> bool:
        return not (known.is_sure or known.sampled)

    guesses = [f"`{name}` is {known.number:,}" for name, known in outlined.values.items() if is_guess(known)]
    guesses += [
        f"`{name}` starts {at.number:,} bytes into `{buffer}`"
        for name, (buffer, at) in outlined.starts.items()
        if at and is_guess(at)
    ]
    return figures.listing(guesses) or ("" if is_inner else "the sizes are as assumed")

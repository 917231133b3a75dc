"""Writes a chosen point into the text."""

import re
from collections.abc import Callable
from dataclasses import replace

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.builds.replay import proven, reach_of
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.launches import constant_group
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.fix import Fix, Refusal, apply_edits, differences
from loopsight.fixes.offers import followed_up
from loopsight.fixes.site import Site
from loopsight.fixes.trial import try_draft
from loopsight.fixes.tuning.groups import group_size, stated_group
from loopsight.fixes.tuning.knobs import trips_of
from loopsight.fixes.tuning.macros import redefinitions
from loopsight.fixes.tuning.points import Choice, Point, summing_loops
from loopsight.ir.declarations import find_directive
from loopsight.source.figures import quoted

_OF_GROUPS = re.compile(r"\w*barrier|get_(?:local|group|num_groups)\w*")


def fix_of(
    analysis: Analysis, point: Point, *, checkpoint: Callable[[], None] = lambda: None
) -> Fix | Refusal:
    """`analysis` is the one that was tuned. A point that trades time for area is the user's to choose."""
    varied, estimate = point.evaluator.analysis, point.evaluator.estimate
    action = f"Use {point.label}"
    within = next(each for each in analysis.estimate.kernels if each.kernel.name == estimate.kernel.name)
    try:
        site, cache = Site(varied, estimate, None, estimate, checkpoint), Cache()
        draft = draft_of(site, point.choice, action)
        draft = replace(
            followed_up(proven(draft, site, lambda _: [draft]) if draft.edits else draft, site, cache),
            mends="",
        )
        if point.choice.macros:
            draft = _with_macros(draft, analysis, point)
        return try_draft("tune", draft, Site(analysis, within, None, within, checkpoint), cache)
    except Refuse as reason:
        return Refusal("tune", action, str(reason))


def _with_macros(draft: Draft, analysis: Analysis, point: Point) -> Draft:
    varied, (_, flags) = point.evaluator.analysis, redefinitions(analysis, point.choice.macros)
    typed = " ".join(f"`-D{name}={value}`" for name, value in flags)
    assumptions = ["the host suits the new values of the macros", draft.assumption]
    return replace(
        draft,
        edits=differences(
            analysis.design.sources.texts, apply_edits(varied.design.sources.texts, draft.edits)
        ),
        assumption=" and ".join(filter(None, assumptions)),
        host="; ".join(filter(None, [draft.host, typed and f"compile the kernel with {typed}"])) or None,
        settings=varied.settings,
        work=point.evaluator.work,
    )


def draft_of(site: Site, choice: Choice, action: str) -> Draft:
    patch, kernel = Patch(site), site.kernel
    for loop, factor in choice.unrolls.items():
        directives.set_unroll(patch, loop, factor, full=1 < factor == trips_of(site.estimate, loop))
    added, assumption, host = [], None, None
    if choice.simd and choice.simd > 1:
        assumption = _divides(site, choice.simd)
        if not find_directive(kernel.directives, "reqd_work_group_size"):
            size = group_size(site.analysis, site.estimate)
            if size is None:
                raise Refuse("the work-group size does not divide the global size")
            added.append(directives.spelt_group_size(site, size))
            host = _asked_of_the_host(site, size)
            directives.remove(
                patch, *(each for each in kernel.directives if each.name == "max_work_group_size")
            )
    for name, value in (("num_simd_work_items", choice.simd), ("num_compute_units", choice.compute_units)):
        present = find_directive(kernel.directives, name)
        if value and present:
            directives.set_number(patch, present.argument_spans[0], value)
        elif value:
            added.append(directives.spelt(site, name, value))
    if added:
        directives.add_to_kernel(patch, added)
    summing = summing_loops(site.estimate, choice)
    return Draft(action, patch.edits(), assumption, host, basis="hardware", then="unrolled-terms", at=summing)


def _divides(site: Site, width: int) -> str | None:
    """What SIMD assumes of a group size that the command line can change. The compiler checks it."""
    required = find_directive(site.kernel.directives, "reqd_work_group_size")
    spans = required.argument_spans[:1] if required else [each.span for each in constant_group(site)[:1]]
    macros = sorted(name for span in spans for name in reach_of(site).macros_in(span))
    names = quoted(macros) if macros else None
    return names and f"the work-group size stays a multiple of {width} for other values of {names}"


def _asked_of_the_host(site: Site, size: tuple[int, ...]) -> str | None:
    """Nothing, if the attribute repeats the launch's own constants. A size that was seen is no proof."""
    if constant_group(site):
        return None
    is_stated = stated_group(site.analysis, site.estimate)
    if not is_stated and any(_OF_GROUPS.fullmatch(word) for word in reach_of(site).words):
        raise Refuse("in another build, the result may depend on the size of the work-groups")
    sides = [
        str(side) for at, side in enumerate(size) if at < max(len(site.kernel.global_size), 1) or side > 1
    ]
    listed = ", ".join(reversed(sides) if site.is_sycl else sides)
    launch = "always launch" if is_stated else "launch"
    return f"{launch} with a local size of {listed}, which must divide the global size"

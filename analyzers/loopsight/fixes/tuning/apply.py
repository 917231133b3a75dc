"""Writes a chosen point into the text."""

from collections.abc import Callable
from dataclasses import replace

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.fix import Fix, Refusal, apply_edits, differences
from loopsight.fixes.offers import followed_up
from loopsight.fixes.site import Site
from loopsight.fixes.trial import try_draft
from loopsight.fixes.tuning.knobs import trips_of
from loopsight.fixes.tuning.macros import redefinitions
from loopsight.fixes.tuning.points import Choice, Point, group_size, summing_loops
from loopsight.ir.declarations import find_directive


def fix_of(
    analysis: Analysis, point: Point, *, checkpoint: Callable[[], None] = lambda: None
) -> Fix | Refusal:
    """`analysis` is the one that was tuned. A point that trades time for area is the user's to choose."""
    varied, estimate = point.evaluator.analysis, point.evaluator.estimate
    action = f"Use {point.label}"
    within = next(each for each in analysis.estimate.kernels if each.kernel.name == estimate.kernel.name)
    try:
        site, cache = Site(varied, estimate, None, estimate, checkpoint), Cache()
        draft = replace(followed_up(draft_of(site, point.choice, action), site, cache), mends="")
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
    added, host = [], None
    if (choice.simd or 1) > 1 and not find_directive(kernel.directives, "reqd_work_group_size"):
        size = group_size(kernel)
        added.append(directives.spelt_group_size(site, size))
        if not (kernel.local_size and all(kernel.local_size)):
            host = f"launch with a local size of {size[0]}, which must divide the global size"
        if limit := find_directive(kernel.directives, "max_work_group_size"):
            directives.remove(patch, limit)
    for name, value in (("num_simd_work_items", choice.simd), ("num_compute_units", choice.compute_units)):
        present = find_directive(kernel.directives, name)
        if value and present:
            directives.set_number(patch, present.argument_spans[0], value)
        elif value:
            added.append(directives.spelt(site, name, value))
    if added:
        directives.add_to_kernel(patch, added)
    return Draft(
        action, patch.edits(), host=host, then="unrolled-terms", at=summing_loops(site.estimate, choice)
    )
